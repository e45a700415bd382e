// Scrolls a page and opens its hash routes, and collects the links that each view shows.

import { afterCall, exposeFunction } from "./spy";

const LINK_SELECTOR = "a[href], area[href], img, picture, video, audio, iframe[src], embed, object[data]";
const ROUTE_PATTERN = /^#[/!]/;
const MAX_SCROLL_STEPS = 40;
const MAX_COLLECTED_LINKS = 20_000;
const MAX_ROUTE_LINKS = 1000;
const MAX_LINK_LENGTH = 4000;

const requestFrame = window.requestAnimationFrame.bind(window);
const waitForFrame = () => new Promise((resolve) => requestFrame(resolve));
const stripFragment = (url: string) => url.split("#")[0];

/** Expose the functions that the crawl calls. Return a function that marks the current view as serialized. */
export function enableExploration(getShadowRoots: () => ShadowRoot[]): () => void {
  const collectedLinks = new Set<string>();
  const routeLinks = new Map<string, string>(); // routes by link HTML
  let serializedLinks = new Set<string>();
  let reportedRouteCount = 0;
  let hasScrollListener = false;
  let lastSignature = "";

  const selectAll = (selector: string) =>
    [document, ...getShadowRoots()].flatMap((root) => [...root.querySelectorAll(selector)]);

  // A virtual list or the next route removes elements, so they are collected after every step.
  function collectLinks(): string[] {
    return selectAll(LINK_SELECTOR).map((element) => {
      const html = element.outerHTML;
      if (collectedLinks.size < MAX_COLLECTED_LINKS) collectedLinks.add(html);
      const isLink = element instanceof HTMLAnchorElement || element instanceof HTMLAreaElement;
      if (isLink && ROUTE_PATTERN.test(element.hash) && routeLinks.size < MAX_ROUTE_LINKS) {
        const isSamePage = stripFragment(element.href) === stripFragment(document.URL);
        if (isSamePage || element.getAttribute("href")?.startsWith("#")) routeLinks.set(html, element.hash);
      }
      return html;
    });
  }

  function findScrollContainers(): Element[] {
    return selectAll("*").filter(
      (element) =>
        element.scrollHeight > element.clientHeight + 1 &&
        (element === document.scrollingElement || /auto|scroll/.test(getComputedStyle(element).overflowY)),
    );
  }

  function scrollOneStep(container: Element): boolean {
    const previousTop = container.scrollTop;
    container.scrollBy({ top: container.clientHeight * 0.9, behavior: "instant" });
    return container.scrollTop > previousTop;
  }

  afterCall(EventTarget.prototype, "addEventListener", (_, [type]) => {
    hasScrollListener ||= type === "scroll";
  });

  // Scroll towards the current end of the content, and return whether that may load more.
  exposeFunction("__sentinelScroll", async () => {
    collectLinks();
    const containers = findScrollContainers();
    const heights = containers.map((container) => container.scrollHeight);
    let stepCount = 0;
    while (stepCount < MAX_SCROLL_STEPS && containers.filter(scrollOneStep).length) {
      stepCount++;
      await waitForFrame();
      await waitForFrame(); // Intersection observers run after the first frame's callbacks.
      collectLinks();
      if (containers.some((container, index) => container.scrollHeight !== heights[index])) break;
    }
    const signature = `${collectedLinks.size} ${document.body?.scrollHeight}`;
    const hasChanged = signature !== lastSignature;
    lastSignature = signature;
    if (stepCount) return true;
    // Content that fits the tall viewport cannot scroll, although it would on a visitor's screen.
    if (!hasChanged || !(hasScrollListener || window.onscroll || document.onscroll)) return false;
    document.dispatchEvent(new Event("scroll", { bubbles: true }));
    return true;
  });

  exposeFunction("__sentinelNewRouteLinks", () => {
    collectLinks();
    const links = [...routeLinks].slice(reportedRouteCount);
    reportedRouteCount = routeLinks.size;
    return links.map(([html, route]) => [route, html.slice(0, MAX_LINK_LENGTH)]);
  });

  exposeFunction("__sentinelOpenRoute", (route: string) => {
    for (const container of findScrollContainers()) container.scrollTo({ top: 0, behavior: "instant" });
    lastSignature = "";
    location.hash = route;
  });

  exposeFunction("__sentinelOtherLinks", (maxLength: number) => {
    collectLinks();
    const html = [...collectedLinks].filter((link) => !serializedLinks.has(link)).join(" ");
    return html.length > maxLength ? null : html;
  });

  return () => {
    serializedLinks = new Set(collectLinks());
  };
}
