// What scripts keep in the browser, and which script did it.

import { trackPromise } from "./idle";
import { sendEvent } from "./report";
import { afterAccess, afterCall, getCallingScript } from "./spy";

const AREAS = ["localStorage", "sessionStorage"] as const;
const known = new Set<string>();
let scanDue = false;

function recordKey(area: string, name: string, script: string): void {
  if (!known.has(area + name)) sendEvent({ topic: "storage", name, detail: area, script });
  known.add(area + name);
}

function scan(script: string): void {
  scanDue = true;
  try {
    for (const area of AREAS) for (const key of Object.keys(window[area])) recordKey(area, key, script);
  } catch {
    // A sandboxed frame has no storage.
  }
  scanDue = false;
}

/** `localStorage.key = value` calls nothing, so look at what is there once the script is done. */
function scanAfterScript(): void {
  if (scanDue) return;
  scanDue = true;
  const script = getCallingScript();
  queueMicrotask(() => scan(script));
}

/** Also finds what workers stored. */
export async function reportAllStorage(): Promise<void> {
  scan("");
  for (const { name } of await indexedDB.databases().catch(() => [])) recordKey("IndexedDB", name ?? "", "");
}

export function watchStorage(): void {
  for (const area of AREAS) afterAccess(window, area, "get", scanAfterScript);
  afterCall(Storage.prototype, "setItem", (storage, [key]) => {
    const detail = storage === window.localStorage ? "localStorage" : "sessionStorage";
    const script = getCallingScript();
    // A key that is written again counts for the current visit. A probe that is removed at once does not.
    queueMicrotask(() => {
      if (storage.getItem(key) !== null)
        sendEvent({ topic: "storage", name: String(key), detail, script, subject: "write" });
    });
  });
  afterCall(IDBFactory.prototype, "open", (_, [name], request: IDBOpenDBRequest) => {
    recordKey("IndexedDB", String(name), getCallingScript());
    trackPromise(new Promise((done) => ["success", "error"].map((type) => request.addEventListener(type, done))));
  });
}

export function watchCookies(): void {
  const recordCookie = (name: string) => sendEvent({ topic: "cookie", name, script: getCallingScript() });
  afterAccess(Document.prototype, "cookie", "set", (_, [text]) => recordCookie(String(text)));
  afterCall(window.CookieStore?.prototype, "set", (_, [first], result) => {
    recordCookie(typeof first === "string" ? `${first}=` : `${first.name}=; domain=${first.domain ?? ""}`);
    trackPromise(result);
  });
}
