// Runs before every script of a page that a crawl renders.

import { enableExploration } from "../page/exploration";
import { watchActivity } from "../page/idle";
import { afterCall, exposeFunction } from "../page/spy";

const shadowRoots: ShadowRoot[] = [];

watchActivity();
afterCall(Element.prototype, "attachShadow", (_, __, root) => shadowRoots.push(root));

// A crawl never submits a form.
HTMLFormElement.prototype.submit = () => {};
window.addEventListener("submit", (event) => event.preventDefault(), true);

// What a page sends as it closes, or from a shared worker, would not pass through the crawl's fetcher.
for (const type of ["beforeunload", "visibilitychange", "pagehide", "unload"]) {
  window.addEventListener(type, (event) => event.stopImmediatePropagation(), true);
}
for (const name of ["SharedWorker", "fetchLater"]) Reflect.deleteProperty(window, name);

const initialUrl = document.URL;

function getShadowRoots(): ShadowRoot[] {
  const declared = [...document.querySelectorAll("*")].flatMap((element) => element.shadowRoot ?? []);
  return [...new Set([...shadowRoots, ...declared])].filter((root) => root.isConnected);
}

const markSerialized = enableExploration(getShadowRoots);

exposeFunction("__sentinelHtml", (maxLength: number) => {
  const shadows = getShadowRoots();
  markSerialized();
  // A router may have changed the address that relative links start from.
  const base = document.URL === initialUrl ? "" : `<base href="${document.baseURI.replaceAll('"', "%22")}">`;
  const parts = [base, document.documentElement?.outerHTML, ...shadows.map((root) => `<div>${root.innerHTML}</div>`)];
  const html = `<!doctype html>${parts.join("")}`;
  return html.length > maxLength ? null : html;
});
