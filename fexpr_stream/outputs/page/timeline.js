// A lane for each recent track, coloured by its steady expression, with the present at the right.
import { INK, beginDrawing, colorOf, fillRounded } from "./paint.js";

const SPAN_MS = 20_000;
const TICK_MS = 5000;
const REDRAW_MS = 60;
const MAX_LANES = 6;
const GUTTER = 40;
const AXIS = 18;

export class Timeline {
  #canvas;
  #lanes = new Map();
  #previousMs = -Infinity;
  #drawnMs = -Infinity;

  constructor(canvas) {
    this.#canvas = canvas;
  }

  add({ run, faces }, nowMs) {
    for (const { track, steady_expression: label, reliable } of faces) {
      const key = `${run}/${track}`;
      if (!this.#lanes.has(key)) this.#lanes.set(key, { track, spans: [] });
      const { spans } = this.#lanes.get(key);
      const last = spans.at(-1);
      const continues = last?.toMs === this.#previousMs && nowMs - last.toMs < SPAN_MS / 2;
      if (continues) last.toMs = nowMs;
      if (!continues || last.label !== label || last.reliable !== reliable) {
        spans.push({ label, reliable, fromMs: nowMs, toMs: nowMs });
      }
    }
    this.#previousMs = nowMs;
    for (const [key, { spans }] of this.#lanes) {
      while (spans.length && spans[0].toMs < nowMs - SPAN_MS) spans.shift();
      if (!spans.length) this.#lanes.delete(key);
    }
  }

  draw(nowMs) {
    if (nowMs - this.#drawnMs < REDRAW_MS) return;
    this.#drawnMs = nowMs;
    const { context, width, height } = beginDrawing(this.#canvas);
    const toX = (ms) => Math.max(GUTTER, width - ((nowMs - ms) / SPAN_MS) * (width - GUTTER));
    fillRounded(context, "#11151b", GUTTER, 0, width - GUTTER, height - AXIS, 6);

    context.font = "11px system-ui, sans-serif";
    for (let agoMs = 0; agoMs <= SPAN_MS; agoMs += TICK_MS) {
      const x = toX(nowMs - agoMs);
      context.textAlign = agoMs === 0 ? "right" : agoMs === SPAN_MS ? "left" : "center";
      context.fillStyle = "#272d38";
      if (context.textAlign === "center") context.fillRect(x, 0, 1, height - AXIS);
      context.fillStyle = "#939cab";
      context.fillText(agoMs ? `−${agoMs / 1000} s` : "now", x, height - AXIS / 2 + 2);
    }

    context.textAlign = "left";
    const lanes = this.#latestLanes(nowMs);
    const pitch = (height - AXIS - 6) / Math.max(lanes.length, 2);
    lanes.forEach(({ track, spans }, row) => {
      const [top, tall] = [4 + row * pitch, pitch - 2];
      context.fillStyle = "#939cab";
      if (track !== null) context.fillText(`#${track}`, 0, top + tall / 2 + 1, GUTTER - 4);
      for (const { label, reliable, fromMs, toMs } of spans) {
        if (toMs < nowMs - SPAN_MS) continue;
        const [left, long] = [toX(fromMs), Math.max(toX(toMs) - toX(fromMs), 1)];
        context.globalAlpha = reliable ? 1 : 0.3;
        fillRounded(context, colorOf(label), left, top, long, tall, 3);
        context.globalAlpha = 1;
        context.fillStyle = INK;
        const fits = tall >= 12 && context.measureText(label).width + 16 < long;
        if (reliable && fits) context.fillText(label, left + 8, top + tall / 2 + 1);
      }
    });
  }

  // The lanes seen most recently, in the order in which they began.
  #latestLanes(nowMs) {
    const lastMs = (lane) => lane.spans.at(-1).toMs;
    const visible = [...this.#lanes.values()].filter((lane) => lastMs(lane) > nowMs - SPAN_MS);
    const latest = new Set(visible.toSorted((a, b) => lastMs(b) - lastMs(a)).slice(0, MAX_LANES));
    return visible.filter((lane) => latest.has(lane));
  }
}
