/** The choice of view, colours, sizes and what is shown. */

import { getElement } from "./dom";
import type { Explorer } from "./explorer";

export function attachSettings(explorer: Explorer): void {
  const { urlState } = explorer;
  const controls = [...explorer.frame.querySelectorAll<HTMLInputElement>("[data-setting]")];
  const updateControls = () => {
    for (const control of controls) {
      if (control.type === "checkbox") control.checked = urlState.getList(control.name).includes(control.value);
      else control.value = urlState.get(control.name);
    }
  };
  for (const control of controls) {
    control.addEventListener("change", () => {
      const { name, value, type } = control;
      if (name === "view") return explorer.changeView(value);
      const checkedValues = controls
        .filter((candidate) => candidate.name === name && candidate.checked)
        .map((candidate) => candidate.value);
      urlState.set({ [name]: type === "checkbox" ? checkedValues : value });
      explorer.load({
        fit: name !== "colour" && !explorer.canvas.getSelectedNodes().length,
        anchor: urlState.get("node"),
      });
    });
  }
  explorer.addEventListener("scene", updateControls);
  updateControls();
  getElement<HTMLDetailsElement>("map-key").open = explorer.frame.offsetWidth >= 720;
}
