/** Rings, counts and badges on the nodes. */

import type { MapNode, Point } from "../scene";
import { traceDisc } from "./background";
import type { Surface } from "./surface";
import { BROKEN, KEYWORD } from "./theme";

const compact = new Intl.NumberFormat("en", { notation: "compact" });

/** Returns the broken-link badge of a collapsed `node`, with its offset from the node's center. */
export function getBadge(node: MapNode, radius: number, view: string) {
  if (!node.broken || !node.folded || radius <= 5) return null;
  const text = compact.format(node.broken);
  const width = Math.max(13, 5.8 * text.length + 6);
  // Rows lie too close for a badge at the corner.
  const [dx, dy] = view === "outline" ? [-radius - width / 2 - 3, 0] : [0.8 * radius + 3, -0.8 * radius - 3];
  return { text, dx, dy, width, height: 13 };
}

export function drawMarks(canvas: Surface, context: CanvasRenderingContext2D): void {
  const { cy, theme } = canvas;
  const [project, zoom, width, height] = [canvas.camera.getProjection(), cy.zoom(), cy.width(), cy.height()];
  const drawRing = (node: MapNode, strokeStyle: string, lineWidth: number, gap: number) => {
    traceDisc(context, project(node), (node.size * zoom) / 2 + gap);
    Object.assign(context, { strokeStyle, lineWidth }).stroke();
  };
  const drawDot = (point: Point, radius: number, fillStyle: string) => {
    traceDisc(context, point, radius);
    Object.assign(context, { fillStyle, strokeStyle: theme.background, lineWidth: 1 }).fill();
    context.stroke();
  };
  Object.assign(context, { textAlign: "center", textBaseline: "middle" });
  // A dead link in the site's footer would put a dot on every page, which at a low zoom hides the colors.
  const widespread = canvas.scene.nodes.filter((node) => node.broken).length > canvas.scene.nodes.length / 2;
  for (const node of canvas.scene.nodes) {
    if (!(node.folded || node.broken || node.matches || node.lit || node.note)) continue;
    const [{ x, y }, radius] = [project(node), (node.size * zoom) / 2];
    if (x < -radius || y < -radius || x > width + radius || y > height + radius) continue;
    const dotRadius = Math.min(5, Math.max(2, 0.42 * radius));
    if (node.matches) {
      drawRing(node, theme.background, 1.5, 0.5); // or it would merge with a yellow node
      drawRing(node, KEYWORD, Math.min(3, 0.5 * radius), 2.2);
    }
    if (node.lit) drawRing(node, theme.text, 1.5, 2);
    if (node.folded) {
      drawRing(node, `${node.colour}70`, 1, Math.min(2.5, 3 * zoom));
      const text = compact.format(node.count ?? 0);
      const size = Math.floor(Math.min(15, radius * 1.1, (3 * radius) / text.length));
      context.font = `700 ${size}px ${theme.font}`;
      if (size >= 7) Object.assign(context, { fillStyle: "#fff" }).fillText(text, x, y + 0.5);
    }
    const [corner, badge] = [{ x: x + 0.8 * radius, y: y - 0.8 * radius }, getBadge(node, radius, canvas.scene.view)];
    if (badge) {
      context.beginPath();
      context.roundRect(x + badge.dx - badge.width / 2, y + badge.dy - badge.height / 2, badge.width, badge.height, 7);
      Object.assign(context, { fillStyle: BROKEN, strokeStyle: theme.background, lineWidth: 1.5 }).fill();
      context.stroke();
      Object.assign(context, { fillStyle: "#fff", font: `700 9px ${theme.font}` });
      context.fillText(badge.text, x + badge.dx, y + badge.dy + 0.5);
    } else if (node.broken && (radius >= 6 || !widespread)) drawDot(corner, dotRadius, BROKEN);
    if (node.note) drawDot({ x: x - 0.8 * radius, y: corner.y }, Math.max(3, dotRadius), theme.text);
  }
  for (const node of canvas.getSelectedNodes()) drawRing(node, theme.accent, 2.5, 4);
  if (canvas.hovered) drawRing(canvas.hovered, theme.muted, 1.5, 3);
}
