// The recent tracks in lanes, coloured by their steady expressions and marked with their gestures, with a legend.
import { fill, setText } from "./dom.js";
import { SPAN_MS } from "./history.js";
import { DIM, INK, beginDrawing, fillRounded } from "./paint.js";
import { GESTURES, numberOf } from "./words.js";

const TICK_MS = 5000;
const GUTTER = 40;
const AXIS = 18;

// The tracks beyond `maxLanes` are counted in words.
export function drawTimeline(root, tracks, maxLanes, nowMs) {
  const shown = tracks.filter(({ lane }) => lane < maxLanes);
  const newest = new Map(shown.map((track) => [track.lane, track]));
  const nLanes = Math.max(0, ...newest.keys()) + 1;
  const pitch = nLanes > 4 ? 15 : 22;
  const canvas = root.querySelector("canvas");
  canvas.style.height = `${nLanes * pitch + AXIS + 4}px`;
  const { context, width, height } = beginDrawing(canvas);
  const toX = (ms) => Math.max(GUTTER, width - ((nowMs - ms) / SPAN_MS) * (width - GUTTER));
  context.font = "11px system-ui, sans-serif";
  drawAxis(context, width, height, (agoMs) => toX(nowMs - agoMs));

  const [labels, marks] = [new Map(), new Map()];
  for (const track of shown) {
    const { number, spans, gestures, lane } = track;
    const [top, tall] = [3 + lane * pitch, pitch - 2];
    for (const { label, color, fromMs, toMs } of spans.filter(({ toMs }) => toMs > nowMs - SPAN_MS)) {
      labels.set(label, { name: label, color, mark: "" });
      fillRounded(context, color, toX(fromMs), top, Math.max(toX(toMs) - toX(fromMs), 1), tall, 3);
    }
    // The margin names a lane's newest track. An earlier one is named in its bar.
    const [isNewest, left] = [newest.get(lane) === track, toX(spans[0].fromMs)];
    context.textAlign = "left";
    context.fillStyle = isNewest ? DIM : INK;
    const hasRoom = [track.lastMs, ...gestures.map(({ startMs }) => startMs)].every((ms) => toX(ms) > left + GUTTER);
    if (isNewest || hasRoom) {
      context.fillText(numberOf(number), isNewest ? 0 : left + 4, top + tall / 2 + 1, GUTTER - 4);
    }
    context.textAlign = "center";
    [context.fillStyle, context.strokeStyle, context.lineWidth] = [INK, "#ffffff", 2];
    for (const { type, startMs } of gestures.filter(({ startMs }) => startMs > nowMs - SPAN_MS)) {
      marks.set(type, GESTURES.get(type));
      const mark = [GESTURES.get(type).mark, toX(startMs), top + tall / 2 + 1];
      context.strokeText(...mark);
      context.fillText(...mark);
    }
  }

  const byName = (entries) => [...entries.values()].sort((a, b) => a.name.localeCompare(b.name));
  fill(root.querySelector(".legend"), "entry", [...byName(labels), ...byName(marks)], (entry, { name, color, mark }) => {
    entry.style.setProperty("--tone", color ?? "transparent");
    setText(entry, ".mark", mark);
    setText(entry, ".name", name);
  });
  setText(root, ".more", tracks.length > shown.length ? `${shown.length} of ${tracks.length} tracks are shown` : "");
}

function drawAxis(context, width, height, toX) {
  fillRounded(context, "#11151b", GUTTER, 0, width - GUTTER, height - AXIS, 6);
  for (let agoMs = 0; agoMs <= SPAN_MS; agoMs += TICK_MS) {
    context.textAlign = agoMs === 0 ? "right" : agoMs === SPAN_MS ? "left" : "center";
    context.fillStyle = "#272d38";
    if (context.textAlign === "center") context.fillRect(toX(agoMs), 0, 1, height - AXIS);
    context.fillStyle = DIM;
    context.fillText(agoMs ? `−${agoMs / 1000} s` : "now", toX(agoMs), height - AXIS / 2 + 2);
  }
}
