// What crawler/browser/script_events.py receives.

export interface ScriptEvent {
  topic: "cookie" | "storage" | "fingerprint" | "acquittal";
  script: string;
  /** A cookie as it was written, a stored key, or a technique. */
  name: string;
  /** A storage area, or the evidence for a technique. */
  detail?: string;
  /** Which canvas it is about. */
  subject?: string;
}

const MAX_EVENTS = 2000;
const sent = new Set<string>();
const stringify = JSON.stringify;

export function sendEvent(event: ScriptEvent): void {
  // Half a character is not valid JSON to the receiver.
  const text = stringify({ ...event, name: event.name.replace(/\p{Surrogate}/gu, "\ufffd"), origin: window.origin });
  if (sent.has(text) || sent.size >= MAX_EVENTS) return;
  sent.add(text);
  Reflect.get(window, "__sentinelEvent")(text);
}
