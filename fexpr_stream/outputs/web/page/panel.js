// One face in full: its reading, its gestures, a curve for each signal and for the head, and its likeliest labels.
import { fill, setText } from "./dom.js";
import { CURVE_MS } from "./history.js";
import { DIM, beginDrawing, colorAt, colorOf, toneOf } from "./paint.js";
import { GESTURES, cautionOf, numberOf, readingOf } from "./words.js";

const MAX_BARS = 3; // Beside signals. A bundle that has none shows every label.
const HEAD = ["yaw", "pitch"].map((name, axis) => ({
  name: `head ${name}`,
  color: DIM,
  range: [-30, 30],
  valueOf: (face) => face.pose?.[axis],
  format: (degrees) => `${Math.round(degrees)}°`,
}));

export class Panel {
  #root;
  #ranges = new Map();

  constructor(root) {
    this.#root = root;
  }

  draw(face, track, nowMs) {
    const root = this.#root;
    root.classList.toggle("unreliable", Boolean(face && !face.reliable));
    root.style.setProperty("--tone", face ? toneOf(face) : DIM);
    setText(root, ".track", face ? numberOf(face.track) : "");
    setText(root, ".label", face ? readingOf(face) : "No face in view");
    setText(root, ".reason", face ? cautionOf(face) : "");

    const lit = track?.lit(nowMs);
    fill(root.querySelector(".gestures"), "gesture", face ? [...GESTURES] : [], (chip, [type, { name }]) => {
      chip.classList.toggle("lit", lit.includes(type));
      setText(chip, ".name", name);
      setText(chip, ".count", String(track.counts.get(type) ?? 0));
    });

    const signals = Object.keys(face?.signals ?? {}).map((name, place) => this.#curveOf(name, place));
    fill(root.querySelector(".curves"), "curve", [...signals, ...(face?.pose ? HEAD : [])], (row, curve) => {
      setText(row, ".name", curve.name);
      setText(row, ".value", curve.format(curve.valueOf(face)));
      drawCurve(row.querySelector("canvas"), curve, track.samples, nowMs);
    });

    const labels = Object.entries(face?.probabilities ?? {});
    const shown = signals.length ? labels.sort((a, b) => b[1] - a[1]).slice(0, MAX_BARS) : labels;
    fill(root.querySelector(".bars"), "bar", shown, (bar, [label, probability]) => {
      bar.classList.toggle("top", face.reliable && label === face.expression);
      bar.style.setProperty("--tone", colorOf(label, face));
      bar.querySelector(".fill").style.transform = `scaleX(${probability})`;
      setText(bar, ".name", label);
      setText(bar, ".value", `${Math.round(100 * probability)}%`);
    });
  }

  #curveOf(name, place) {
    if (!this.#ranges.has(name)) this.#ranges.set(name, [0, 1]);
    const valueOf = (face) => face.signals?.[name];
    return { name, color: colorAt(place), range: this.#ranges.get(name), valueOf, format: (value) => value.toFixed(2) };
  }
}

// Records carry no ranges, so a range grows to hold what it has seen, and centres on 0 once a value is negative.
function widen(range, value) {
  range[1] = Math.max(range[1], Math.abs(value));
  if (value < 0 || range[0] < 0) range[0] = -range[1];
}

function drawCurve(canvas, { color, range, valueOf }, samples, nowMs) {
  const { context, width, height } = beginDrawing(canvas);
  const points = samples.map((sample) => ({ ...sample, value: valueOf(sample.face) })).filter(({ value }) => Number.isFinite(value));
  for (const { value } of points) widen(range, value);
  const toY = (value) => height - 2 - ((value - range[0]) / (range[1] - range[0])) * (height - 4);
  const [sure, unsure, area] = [new Path2D(), new Path2D(), new Path2D()];
  let [lastX, lastY] = [null, null];
  for (const { ms, value, face, continues } of points) {
    const [x, y] = [width * (1 - (nowMs - ms) / CURVE_MS), toY(value)];
    if (continues && lastX !== null) {
      const path = face.reliable ? sure : unsure;
      path.moveTo(lastX, lastY);
      path.lineTo(x, y);
      if (face.reliable) area.rect(lastX, y, x - lastX, toY(0) - y);
    }
    [lastX, lastY] = [x, y];
  }
  context.fillStyle = context.strokeStyle = color;
  context.lineWidth = 1.5;
  context.lineCap = "round";
  context.globalAlpha = 0.22;
  context.fill(area);
  context.stroke(unsure);
  context.globalAlpha = 1;
  context.stroke(sure);
}
