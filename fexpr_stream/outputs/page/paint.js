// What the stage, the bars and the timeline have in common.
export const INK = "#10131a";

const colors = new Map([
  ["neutral", "#9db4d3"],
  ["happy", "#ffc94d"],
  ["surprise", "#4fd8d0"],
  ["sad", "#6c95ff"],
  ["angry", "#ff6f61"],
  ["disgust", "#8fd35c"],
  ["fear", "#bb8cff"],
  ["contempt", "#f48fc4"],
]);

// A bundle may have any labels. The golden angle keeps each new hue far from the ones before it.
export function colorOf(label) {
  if (!colors.has(label)) colors.set(label, `hsl(${(colors.size * 137.5) % 360} 75% 68%)`);
  return colors.get(label);
}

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
