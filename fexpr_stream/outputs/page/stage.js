// Draws a frame and its faces. Mirroring flips the picture and the positions, and leaves the text readable.
import { INK, beginDrawing, colorOf, fillRounded } from "./paint.js";

export function drawStage(canvas, record, bitmap, mirrored) {
  const { context, width, height } = beginDrawing(canvas);
  if (bitmap) {
    context.save();
    if (mirrored) context.transform(-1, 0, 0, 1, width, 0);
    context.drawImage(bitmap, 0, 0, width, height);
    context.restore();
  }
  const toX = (x) => (mirrored ? 1 - x / record.width : x / record.width) * width;
  const toY = (y) => (y / record.height) * height;

  for (const face of record.faces) {
    const [x, y, w, h] = face.box;
    const [left, top] = [Math.min(toX(x), toX(x + w)), toY(y)];
    const boxWidth = Math.abs(toX(x + w) - toX(x));
    const color = face.reliable ? colorOf(face.steady_expression) : "#aab1bc";

    context.strokeStyle = color;
    context.lineWidth = 2.5;
    context.setLineDash(face.reliable ? [] : [6, 5]);
    context.beginPath();
    context.roundRect(left, top, boxWidth, toY(h), Math.min(8, boxWidth / 8));
    context.stroke();
    const dot = Math.min(2, boxWidth / 50);
    for (const [px, py] of face.landmarks ?? []) {
      fillRounded(context, color, toX(px) - dot, toY(py) - dot, 2 * dot, 2 * dot, dot);
    }

    const size = boxWidth < 70 ? 11 : 14;
    context.font = `600 ${size}px system-ui, sans-serif`;
    const text = `${face.track === null ? "" : `#${face.track} `}${face.steady_expression}`;
    const [tagWidth, tagHeight] = [context.measureText(text).width + size, size + 8];
    const tagLeft = Math.max(0, Math.min(left - 1, width - tagWidth));
    const tagTop = top >= tagHeight + 5 ? top - tagHeight - 5 : top + 4;
    fillRounded(context, color, tagLeft, tagTop, tagWidth, tagHeight, 5);
    context.fillStyle = INK;
    context.fillText(text, tagLeft + size / 2, tagTop + tagHeight / 2 + 1);
  }
}
