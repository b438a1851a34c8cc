// Draws a frame and its faces. Mirroring flips the picture and the positions, and leaves the text readable.
import { INK, beginDrawing, fillRounded, toneOf } from "./paint.js";
import { GESTURES, numberOf, readingOf } from "./words.js";

const GAP = 3;
const MAX_TAGS = 60;

const overlap = (a, b) => a.x < b.x + b.w && b.x < a.x + a.w && a.y < b.y + b.h && b.y < a.y + a.h;

// `litOf(face)` gives its current gestures. Returns each face with its box on the canvas.
export function drawStage(canvas, record, bitmap, { mirrored, chosen, litOf }) {
  const { context, width, height } = beginDrawing(canvas);
  if (bitmap) {
    context.save();
    if (mirrored) context.transform(-1, 0, 0, 1, width, 0);
    context.drawImage(bitmap, 0, 0, width, height);
    context.restore();
  }
  const place = ([x, y]) => [(mirrored ? 1 - x / record.width : x / record.width) * width, (y / record.height) * height];
  const boxes = record.faces.map((face) => {
    const [x, y, w, h] = face.box;
    const [[x0, y0], [x1, y1]] = [place([x, y]), place([x + w, y + h])];
    return { face, x: Math.min(x0, x1), y: y0, w: Math.abs(x1 - x0), h: y1 - y0 };
  });
  for (const box of boxes) {
    drawBox(context, box, box.face === chosen);
    if (box.face.pose && box.face.landmarks) drawDirection(context, box, box.face.landmarks.map(place), mirrored);
  }
  drawTags(context, width, height, boxes, litOf);
  return boxes;
}

// A tag goes where it covers no face and no other tag. Every face gets its number before any gets its label.
function drawTags(context, width, height, boxes, litOf) {
  const tags = new Map();
  const place = (key, box, text, color, sides) => {
    const size = box.w < 70 ? 11 : 14;
    const font = (context.font = `600 ${size}px system-ui, sans-serif`);
    const [w, h] = [context.measureText(text).width + 0.8 * size, size + 6];
    const x = Math.max(0, Math.min(box.x + (w > box.w ? (box.w - w) / 2 : -1), width - w));
    const tops = { above: box.y - h - GAP, below: box.y + box.h + GAP, within: box.w > 140 ? box.y + GAP : -1 };
    const others = [...boxes, ...tags.values()].filter((other) => other !== box && other !== tags.get(key));
    const spots = sides.map((side) => ({ x, y: tops[side], w, h, text, color, font }));
    const spot = spots.find((one) => one.y >= 0 && one.y + h <= height && w <= width && !others.some((other) => overlap(one, other)));
    if (spot && text) tags.set(key, spot);
  };
  const tagged = boxes.toSorted((a, b) => a.face.track - b.face.track).slice(0, MAX_TAGS);
  for (const textOf of [(face) => numberOf(face.track), (face) => `${numberOf(face.track)} ${readingOf(face)}`.trim()]) {
    for (const box of tagged) place(box, box, textOf(box.face), toneOf(box.face), ["above", "below", "within"]);
  }
  for (const box of tagged) {
    const names = new Set(litOf(box.face).map((type) => GESTURES.get(type).name));
    place(box.face, box, [...names].join(" · "), "#ffffff", ["below", "above", "within"]);
  }
  context.textAlign = "center";
  for (const { x, y, w, h, text, color, font } of tags.values()) {
    fillRounded(context, color, x, y, w, h, 5);
    [context.font, context.fillStyle] = [font, INK];
    context.fillText(text, x + w / 2, y + h / 2 + 1);
  }
}

function drawBox(context, { face, x, y, w, h }, isChosen) {
  context.strokeStyle = toneOf(face);
  context.lineWidth = isChosen ? 3 : w < 70 ? 1.5 : 2;
  context.setLineDash(face.reliable ? [] : [6, 5]);
  context.beginPath();
  context.roundRect(x, y, w, h, Math.min(8, w / 8));
  context.stroke();
  context.setLineDash([]);
}

// The landmarks, and a line from their middle towards where the head points.
function drawDirection(context, { face, w }, points, mirrored) {
  const dot = Math.min(2, w / 60);
  for (const [x, y] of points) fillRounded(context, toneOf(face), x - dot, y - dot, 2 * dot, 2 * dot, dot);
  const [x, y] = [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
  const [yaw, pitch] = face.pose.map((degrees) => (degrees * Math.PI) / 180);
  const [tipX, tipY] = [x + (mirrored ? -w : w) * Math.sin(yaw) * Math.cos(pitch), y - w * Math.sin(pitch)];
  context.strokeStyle = "#ffffffdd";
  context.lineWidth = 1.2 * dot;
  context.beginPath();
  context.moveTo(x, y);
  context.lineTo(tipX, tipY);
  context.stroke();
  fillRounded(context, "#ffffff", tipX - 2 * dot, tipY - 2 * dot, 4 * dot, 4 * dot, 2 * dot);
}
