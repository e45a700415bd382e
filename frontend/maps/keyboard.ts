/** Keys, as templates/maps/help.html lists them. */

import { type Commands, getElement } from "./dom";
import { getBoundingBox } from "./drawing/camera";
import type { Editor } from "./editor/editor";
import type { Explorer } from "./explorer";
import { getDistance, type MapNode, type Point } from "./scene";

const KEYS: Record<string, string> = {
  "+": "zoom-in",
  "=": "zoom-in",
  "-": "zoom-out",
  "0": "fit",
  "?": "help",
  enter: "toggle",
  b: "select-branch",
  l: "links-of",
  f2: "rename",
  n: "add",
  c: "connect",
  d: "disconnect",
  p: "reparent",
  g: "group",
  delete: "delete",
  backspace: "delete",
  "ctrl+a": "select-all",
  "ctrl+z": "undo",
  "ctrl+shift+z": "redo",
  "ctrl+y": "redo",
};
const ARROWS: Record<string, Point> = {
  arrowleft: { x: -1, y: 0 },
  arrowright: { x: 1, y: 0 },
  arrowup: { x: 0, y: -1 },
  arrowdown: { x: 0, y: 1 },
};
const MOVE_STEP = 12; // pixels

export function attachKeyboard(explorer: Explorer, editor: Editor | null, commands: Commands): void {
  const { canvas } = explorer;
  let cursor = "";
  canvas.cy.on("select", "node", ({ target }) => {
    cursor = target.id();
  });
  canvas.cy.on("tapstart", () => canvas.container.focus({ preventScroll: true }));

  const moveSelection = (direction: Point, extend: boolean) => {
    const from = canvas.nodes.get(cursor);
    const next = from ? findNearestNode(canvas.scene.nodes, from, direction) : canvas.scene.nodes[0];
    if (!next) return;
    explorer.select([...(extend ? canvas.getSelectedNodes().map((node) => node.id) : []), next.id]);
    cursor = next.id;
    canvas.camera.panIntoView(getBoundingBox([next]));
  };
  const selectNextEdge = () => {
    const node = canvas.nodes.get(cursor);
    if (node) canvas.drawParentEdge(node);
    const edges = canvas.cy.$id(cursor).connectedEdges().toArray();
    const next = edges[(edges.findIndex((edge) => edge.selected()) + 1) % edges.length];
    if (next) explorer.select([next.id()]);
  };

  document.addEventListener("keydown", (event) => {
    const target = event.target as HTMLElement;
    if (target.closest("input:not([type=checkbox], [type=range]), textarea, select, dialog") || event.altKey) return;
    const [key, control] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
    const command = KEYS[control ? `ctrl+${event.shiftKey ? "shift+" : ""}${key}` : key];
    // Single keys act only on the map itself, so that they cannot be set off by accident.
    if (target !== canvas.container && command !== "undo" && command !== "redo") return;
    const [direction, step] = [ARROWS[key], MOVE_STEP / canvas.cy.zoom()];
    if (direction && event.shiftKey) editor?.moveSelectionBy({ x: direction.x * step, y: direction.y * step });
    else if (direction) moveSelection(direction, control);
    else if (key === "enter" && explorer.picking) canvas.getSelectedNodes().slice(0, 1).map(explorer.picking);
    else if (key === "escape")
      for (const name of ["stop-cose", explorer.picking ? "stop-picking" : "deselect"]) commands[name]();
    else if (key === "home") explorer.revealNode(canvas.scene.nodes[0]?.id);
    else if (key === "/") getElement("map-search").focus();
    else if (key === "e" && !control) selectNextEdge();
    else if (commands[command]) commands[command]();
    else return;
    event.preventDefault();
  });
}

function findNearestNode(nodes: MapNode[], from: MapNode, direction: Point): MapNode | undefined {
  const cost = (node: MapNode) => {
    const ahead = (node.x - from.x) * direction.x + (node.y - from.y) * direction.y;
    return ahead > 0.5 ? getDistance(from, node) ** 2 / ahead : Infinity;
  };
  const best = nodes.reduce((one, other) => (cost(other) < cost(one) ? other : one), from);
  return best === from ? undefined : best;
}
