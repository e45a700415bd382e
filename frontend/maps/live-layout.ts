/** While a crawl runs, existing nodes keep their positions, and new ones take the nearest free position. */

import { getDistance, type MapNode, type Point, type Scene } from "./scene";

const CELL = 60;
const GAP = 4;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

export function preservePositions(scene: Scene, currentNodes: Map<string, MapNode>): void {
  const planned = new Map(scene.nodes.map(({ id, x, y }) => [id, { x, y }]));
  const nodes = new Map(scene.nodes.map((node) => [node.id, node]));
  const grid = new Map<string, MapNode[]>();
  const positionNode = (node: MapNode, { x, y }: Point) => {
    Object.assign(node, { x, y });
    for (const cell of getCoveredCells(node, node.size)) grid.set(cell, [...(grid.get(cell) ?? []), node]);
  };
  const isFree = (point: Point, size: number) =>
    getCoveredCells(point, size).every((cell) =>
      (grid.get(cell) ?? []).every((other) => getDistance(point, other) >= (size + other.size) / 2 + GAP),
    );

  for (const node of scene.nodes) {
    const before = currentNodes.get(node.id);
    node.halo = before?.halo;
    if (before) positionNode(node, before);
  }
  for (const node of scene.nodes.filter(({ id }) => !currentNodes.has(id))) {
    const [parent, plan] = [nodes.get(node.parent ?? ""), planned.get(node.parent ?? "")];
    const preferred = parent && plan ? { x: parent.x + node.x - plan.x, y: parent.y + node.y - plan.y } : node;
    for (let step = 0; ; step++) {
      const [radius, angle] = [node.size * Math.sqrt(step), GOLDEN_ANGLE * step];
      const point = { x: preferred.x + radius * Math.cos(angle), y: preferred.y + radius * Math.sin(angle) };
      if (isFree(point, node.size)) {
        positionNode(node, point);
        break;
      }
    }
  }
}

function getCoveredCells({ x, y }: Point, size: number): string[] {
  const [reach, cells] = [size / 2 + GAP, []] as [number, string[]];
  for (let column = Math.floor((x - reach) / CELL); column * CELL <= x + reach; column++) {
    for (let row = Math.floor((y - reach) / CELL); row * CELL <= y + reach; row++) cells.push(`${column},${row}`);
  }
  return cells;
}
