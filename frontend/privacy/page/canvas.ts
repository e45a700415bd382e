// Canvas and font fingerprinting, by the tests of Englehardt and Narayanan (2016).

import { sendEvent } from "./report";
import { afterAccess, afterCall, getCallingScript, getOrInsert } from "./spy";

const MIN_SIDE = 16;
const MIN_COLORS = 2;
const MIN_CHARACTERS = 10;
const MIN_FONTS = 50;
const MIN_MEASUREMENTS = 50;

const drawings = new WeakMap<HTMLCanvasElement, { id: string; colors: Set<unknown>; characters: Set<string> }>();

function getDrawing(canvas: HTMLCanvasElement) {
  return getOrInsert(drawings, canvas, { id: String(Math.random()), colors: new Set(), characters: new Set<string>() });
}

function recordReadBack(canvas: HTMLCanvasElement, method: string): void {
  const { id, colors, characters } = getDrawing(canvas);
  if (Math.min(canvas.width, canvas.height) < MIN_SIDE) return;
  if (colors.size < MIN_COLORS && characters.size < MIN_CHARACTERS) return;
  const detail =
    `Wrote ${characters.size} different characters in ${colors.size} colour${colors.size > 1 ? "s" : ""} ` +
    `on a ${canvas.width}×${canvas.height} canvas, and read it back with ${method}.`;
  sendEvent({ topic: "fingerprint", name: "canvas", script: getCallingScript(), subject: id, detail });
}

/** It may come after the canvas was read, so the verdict is left to the receiver. */
function excludeCanvas(canvas: HTMLCanvasElement): void {
  sendEvent({ topic: "acquittal", name: "canvas", script: getCallingScript(), subject: getDrawing(canvas).id });
}

export function watchCanvases(): void {
  const context = CanvasRenderingContext2D.prototype;
  for (const style of ["fill", "stroke"] as const) {
    afterCall(context, `${style}Text`, (target, [text]) => {
      const drawing = getDrawing(target.canvas);
      for (const character of String(text)) drawing.characters.add(character);
      if (String(text)) drawing.colors.add(target[`${style}Style`]);
    });
  }
  afterCall(HTMLCanvasElement.prototype, "toDataURL", (canvas) => recordReadBack(canvas, "toDataURL"));
  afterCall(context, "getImageData", (target, _, image: ImageData) => {
    if (Math.min(image.width, image.height) >= MIN_SIDE) recordReadBack(target.canvas, "getImageData");
  });
  for (const name of ["save", "restore"]) afterCall(context, name, (target) => excludeCanvas(target.canvas));
  afterCall(HTMLCanvasElement.prototype, "addEventListener", excludeCanvas);
}

export function watchFonts(): void {
  const scripts = new Map<string, { fonts: Set<string>; counts: Map<string, number>; maxCount: number }>();
  const recordFontUse = (change: (use: NonNullable<ReturnType<typeof scripts.get>>) => void) => {
    const script = getCallingScript();
    const use = getOrInsert(scripts, script, { fonts: new Set<string>(), counts: new Map(), maxCount: 0 });
    change(use);
    if (use.fonts.size < MIN_FONTS || use.maxCount < MIN_MEASUREMENTS) return;
    const detail = `Set ${MIN_FONTS} or more fonts, and measured one string ${MIN_MEASUREMENTS} or more times.`;
    sendEvent({ topic: "fingerprint", name: "font", script, detail });
  };
  for (const context of [CanvasRenderingContext2D.prototype, OffscreenCanvasRenderingContext2D.prototype]) {
    // Without its size: fitting a headline tries one font at many.
    afterAccess(context, "font", "set", (target) =>
      recordFontUse((use) => use.fonts.add(target.font.replace(/^.*?px /, ""))),
    );
    afterCall(context, "measureText", (_, [text]) =>
      recordFontUse((use) => {
        const count = (use.counts.get(String(text)) ?? 0) + 1;
        use.counts.set(String(text), count);
        use.maxCount = Math.max(use.maxCount, count);
      }),
    );
  }
}
