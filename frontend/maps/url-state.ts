/** The view state in the page's URL, so that a reload or a link restores it. */

import { debounce } from "./dom";

const DEFAULTS: Record<string, string> = { view: "structure", colour: "section", size: "subtree", role: "pages" };

export class UrlState {
  private readonly values = new URLSearchParams(location.search);
  // Browsers rate-limit `replaceState`.
  private readonly updateHistory = debounce(() => {
    history.replaceState(
      null,
      "",
      `${location.pathname}${this.values.size ? "?" : ""}${this.formatQuery(this.values)}`,
    );
  }, 60);

  get(name: string): string {
    return this.values.get(name) || DEFAULTS[name] || "";
  }

  getList(name: string): string[] {
    return this.get(name).split(",").filter(Boolean);
  }

  set(changes: Record<string, string | string[]>): void {
    for (const [name, input] of Object.entries(changes)) {
      const value = Array.isArray(input) ? [...new Set(input)].join(",") : input;
      if (value && value !== DEFAULTS[name]) this.values.set(name, value);
      else this.values.delete(name);
    }
    this.updateHistory();
  }

  setOpen(ids: string[], open: boolean): void {
    const [addedList, removedList] = open ? ["open", "closed"] : ["closed", "open"];
    this.set({
      [addedList]: [...this.getList(addedList), ...ids],
      [removedList]: this.getList(removedList).filter((id) => !ids.includes(id)),
    });
  }

  /** Returns the query string without the viewport, which the server does not use. */
  getServerQuery(): string {
    return this.formatQuery(new URLSearchParams([...this.values].filter(([name]) => name !== "at")));
  }

  private formatQuery(values: URLSearchParams): string {
    return values.toString().replaceAll("%2C", ",");
  }
}
