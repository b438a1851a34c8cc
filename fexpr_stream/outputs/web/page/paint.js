// What the stage, the curves and the timeline have in common.
import service from "./service.js";

export const INK = "#10131a";
export const DIM = "#939cab";
export const UNRELIABLE = service.colors.unreliable;

const labelColors = new Map(Object.entries(service.colors.labels));

// A name with no colour of its own takes one by its place in the bundle's list, as it does in batch's reports.
export const colorAt = (place) => service.colors.others.at(place % service.colors.others.length);

export const colorOf = (label, face) => labelColors.get(label) ?? colorAt(Object.keys(face.probabilities).indexOf(label));

export const toneOf = (face) => (face.reliable ? colorOf(face.steady_expression, face) : UNRELIABLE);

// Clears a canvas, sharp at any zoom, to be drawn on in CSS pixels.
export function beginDrawing(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) [canvas.width, canvas.height] = [across, down];
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  context.textBaseline = "middle";
  return { context, width, height };
}

export function fillRounded(context, color, x, y, width, height, radius) {
  context.fillStyle = color;
  context.beginPath();
  context.roundRect(x, y, width, height, radius);
  context.fill();
}
