import { createElement, getElement } from "./dom";

/** One line over the map for each topic, until it is cleared by a notice with no text. */
export function notify(topic: string, text = "", tone = "info", buttons: Record<string, () => unknown> = {}): void {
  const id = `map-notice-${topic}`;
  const present = document.getElementById(id);
  if (present?.firstChild?.textContent === text) return;
  present?.remove();
  if (!text) return;
  const actions = Object.entries(buttons).map(([label, onclick]) =>
    createElement("button", { type: "button", className: "button small", onclick }, label),
  );
  const role = tone === "bad" ? "alert" : "status";
  getElement("map-notices").append(
    createElement("div", { id, role, className: `notice ${tone}` }, createElement("span", {}, text), ...actions),
  );
}

export function notifyUntilDismissed(topic: string, text: string, tone = "bad"): void {
  notify(topic, text, tone, { Close: () => notify(topic) });
}
