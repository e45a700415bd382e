// Detects when a page is idle, so that the wait adapts to the page.

import { afterCall, exposeFunction } from "./spy";

const MAX_TIMER_DELAY = 5000;
const realTimeout = window.setTimeout.bind(window);
const pending = new Set<unknown>();
let changeCount = 0;

export function trackPromise(work: Promise<unknown>): void {
  const done = () => {
    pending.delete(work);
    changeCount++;
  };
  pending.add(work);
  work.then(done, done);
}

export function watchActivity(): void {
  for (const name of ["setTimeout", "setInterval"]) {
    afterCall(window, name, (_, [, delay], id) => {
      if (Number(delay) > MAX_TIMER_DELAY) return;
      pending.add(id);
      realTimeout(() => pending.delete(id) && changeCount++, delay);
    });
  }
  for (const name of ["clearTimeout", "clearInterval"]) afterCall(window, name, (_, [id]) => pending.delete(id));
  window.open = () => null; // As with a pop-up blocker. Chromium's own treats our calls as clicks.
  new MutationObserver(() => changeCount++).observe(document, { childList: true, subtree: true });

  exposeFunction("__sentinelStaysIdle", async (milliseconds: number) => {
    const before = changeCount;
    await new Promise((resolve) => realTimeout(resolve, milliseconds));
    return document.readyState === "complete" && !pending.size && changeCount === before;
  });
}
