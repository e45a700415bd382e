/** A grid that records which parts of the screen are occupied. */

export const CELL = 3;
/** Extends the grid beyond the canvas, so that labels are ready after a short pan. */
export const MARGIN = 150;

export class OccupancyGrid {
  private readonly columns: number;
  private readonly rows: number;
  private readonly cells: Uint8Array;

  constructor(width: number, height: number) {
    [this.columns, this.rows] = [Math.ceil((width + 2 * MARGIN) / CELL), Math.ceil((height + 2 * MARGIN) / CELL)];
    this.cells = new Uint8Array(this.columns * this.rows);
  }

  occupy(x: number, y: number, width: number, height: number): void {
    const [left, right, top, bottom] = this.getCellRange(x, y, width, height);
    for (let row = top; row <= bottom; row++)
      this.cells.fill(1, row * this.columns + left, row * this.columns + right + 1);
  }

  occupyDisc(x: number, y: number, radius: number): void {
    for (let dy = -radius; dy < radius; dy += CELL) {
      const nearest = Math.max(0, dy, -dy - CELL);
      const height = Math.min(CELL, radius - dy);
      this.occupy(x, y + dy + height / 2, 2 * Math.sqrt(radius ** 2 - nearest ** 2), height);
    }
  }

  isFree(x: number, y: number, width: number, height: number): boolean {
    const [left, right, top, bottom] = this.getCellRange(x, y, width, height);
    for (let row = top; row <= bottom; row++) {
      for (let column = left; column <= right; column++) if (this.cells[row * this.columns + column]) return false;
    }
    return true;
  }

  private getCellRange(x: number, y: number, width: number, height: number): number[] {
    const cell = (at: number, count: number) => Math.max(0, Math.min(count - 1, Math.floor((at + MARGIN) / CELL)));
    const [columns, rows] = [this.columns, this.rows];
    return [
      cell(x - width / 2, columns),
      cell(x + width / 2, columns),
      cell(y - height / 2, rows),
      cell(y + height / 2, rows),
    ];
  }
}
