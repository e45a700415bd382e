/** The what-if panel: the effect of the edits on the site. */

import { requestJson } from "../shared/http";
import { type Commands, createElement, getElement, getErrorMessage } from "./dom";
import type { Explorer } from "./explorer";

export function createWhatIfCommands(explorer: Explorer): Commands {
  const [section, output] = [getElement("map-what-if"), getElement("map-what-if-result")];
  let shownVersion: number | undefined;

  const update = async () => {
    const version = explorer.scene?.edits.version;
    if (section.hidden || version === shownVersion) return;
    shownVersion = version;
    output.setAttribute("aria-busy", "true");
    try {
      const { html } = await requestJson<{ html: string }>(`${explorer.api}map/what-if/`);
      if (version === shownVersion) output.innerHTML = html; // from our own template
    } catch (error) {
      shownVersion = undefined;
      output.replaceChildren(createElement("p", { className: "error" }, getErrorMessage(error)));
    }
    output.removeAttribute("aria-busy");
  };
  explorer.addEventListener("scene", update);
  return {
    "what-if": () => {
      section.hidden = !section.hidden;
      getElement("map-what-if-button").setAttribute("aria-pressed", String(!section.hidden));
      explorer.dispatchEvent(new Event("selection"));
      update();
    },
  };
}
