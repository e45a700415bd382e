/** Suggests pages as the user types. Choosing one jumps to it, and Enter alone highlights all matches. */

import { requestJson } from "../shared/http";
import { createElement, debounce, formatCount, getElement, getErrorMessage } from "./dom";
import { getBoundingBox } from "./drawing/camera";
import type { Explorer } from "./explorer";
import { notify } from "./notice";

interface Result {
  id: string;
  label: string;
  url: string;
}

export function attachSearch(explorer: Explorer): void {
  const [input, list] = [getElement<HTMLInputElement>("map-search"), getElement("map-results")];
  let results: Result[] = [];
  let active = -1;

  const show = (found: Result[], message = "") => {
    [results, active] = [found, -1];
    const options = found.map((result, index) => {
      const option = createElement(
        "li",
        { id: `map-result-${index}`, role: "option" },
        createElement("span", {}, result.label),
      );
      option.append(
        createElement("span", { className: "muted small" }, result.url.replace(/^https?:\/\/[^/]*(?=\/.)/, "")),
      );
      option.addEventListener("mousedown", (event) => event.preventDefault());
      option.addEventListener("click", () => choose(result));
      return option;
    });
    if (message)
      options.push(createElement("li", { role: "option", ariaDisabled: "true", className: "muted" }, message));
    list.replaceChildren(...options);
    list.hidden = !options.length;
    input.setAttribute("aria-expanded", String(!list.hidden));
    input.removeAttribute("aria-activedescendant");
  };
  const choose = (result: Result) => {
    show([]);
    explorer.canvas.container.focus();
    explorer.revealNode(result.id);
  };
  const fetchResults = async (text: string): Promise<Result[]> => {
    if (!text) return [];
    const found = await requestJson<{ results: Result[] }>(`${explorer.api}map/search/?q=${encodeURIComponent(text)}`);
    // Directory and prefix groups have labels that the server does not search.
    const named = explorer.canvas.scene.nodes
      .filter((node) => node.label.toLowerCase().includes(text.toLowerCase()))
      .filter((node) => !found.results.some((result) => result.id === node.id))
      .map(({ id, label, key, type }) => ({ id, label, url: type === "url" ? key : "" }));
    return [...found.results, ...named].slice(0, 14);
  };
  const suggest = async () => {
    const text = input.value.trim();
    const [found, problem] = await fetchResults(text).then(
      (all) => [all, text && !all.length ? "Nothing matches." : ""] as const,
      (error) => [[] as Result[], getErrorMessage(error)] as const,
    );
    if (text === input.value.trim() && document.activeElement === input) show(found, problem);
  };
  const highlightResults = async (q: string) => {
    explorer.urlState.set({ q });
    await explorer.load({
      onPositions: (nodes) =>
        q && explorer.canvas.camera.panIntoView(getBoundingBox([...nodes.values()].filter((node) => node.lit))),
    });
  };
  const submit = async () => {
    const text = input.value.trim();
    input.blur();
    explorer.canvas.container.focus();
    const found = await fetchResults(text).catch(() => []);
    if (!explorer.picking) await highlightResults(found.length === 1 ? "" : text);
    if (found.length) await explorer.revealNode(found[0].id);
  };
  const clear = () => {
    input.value = "";
    highlightResults("");
  };

  input.value = explorer.urlState.get("q");
  input.addEventListener("input", debounce(suggest, 150));
  input.addEventListener("input", () => !input.value && explorer.urlState.get("q") && clear());
  input.addEventListener("blur", () => show([]));
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter") results[active] ? choose(results[active]) : submit();
    else if (event.key === "Escape") explorer.canvas.container.focus();
    else if (step && results.length) {
      active = (Math.max(active, step < 0 ? 0 : -1) + step + results.length) % results.length;
      for (const [index, option] of [...list.children].entries()) option.ariaSelected = String(index === active);
      input.setAttribute("aria-activedescendant", list.children[active].id);
      list.children[active].scrollIntoView({ block: "nearest" });
    } else return;
    event.preventDefault();
  });
  explorer.addEventListener("scene", () => {
    const [q, { results: count = 0, problem = "" } = {}] = [explorer.urlState.get("q"), explorer.scene ?? undefined];
    const text = problem || `${formatCount(count, "result")} for “${q}”`;
    notify("search", q && text, problem ? "warn" : "info", { Clear: clear });
  });
}
