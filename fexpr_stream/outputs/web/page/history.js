// What each track of a source did lately, by the page's own clock.
import { toneOf } from "./paint.js";
import service from "./service.js";
import { GESTURES, UNREADABLE } from "./words.js";

export const SPAN_MS = 20_000;
export const CURVE_MS = 10_000;
const FLASH_MS = 700;
const HIDDEN_MS = 1500; // A track that was hidden for less may come back.

class Track {
  spans = []; // Spells of one steady label.
  samples = [];
  gestures = [];
  counts = new Map();
  lane = null; // On the timeline. A track that has gone leaves its lane to a later one.
  #ongoing = new Set();

  constructor(run, number) {
    this.run = run;
    this.number = number;
  }

  get lastMs() {
    return this.spans.at(-1)?.toMs ?? -Infinity;
  }

  addFace(face, nowMs, previousMs) {
    const label = face.reliable ? face.steady_expression : UNREADABLE;
    const last = this.spans.at(-1);
    const continues = last?.toMs === previousMs;
    if (continues) last.toMs = nowMs;
    if (!continues || last.label !== label) this.spans.push({ label, color: toneOf(face), fromMs: nowMs, toMs: nowMs });
    this.samples.push({ face, ms: nowMs, continues });
    while (this.spans[0].toMs < nowMs - SPAN_MS) this.spans.shift();
    while (this.samples[0].ms < nowMs - CURVE_MS) this.samples.shift();
  }

  addGesture({ type, time, start }, nowMs) {
    for (const begun of this.#ongoing) if (service.ends[begun] === type) this.#ongoing.delete(begun);
    if (!GESTURES.has(type)) return;
    if (type in service.ends) this.#ongoing.add(type);
    this.counts.set(type, (this.counts.get(type) ?? 0) + 1);
    this.gestures = this.gestures.filter(({ heardMs }) => heardMs > nowMs - SPAN_MS);
    this.gestures.push({ type, heardMs: nowMs, startMs: nowMs - 1000 * (time - start) });
  }

  // The gestures that are going on or have just happened, the newest last.
  lit(nowMs) {
    const recent = this.gestures.filter(({ heardMs }) => nowMs - heardMs < FLASH_MS).map(({ type }) => type);
    return [...[...this.#ongoing].filter((type) => !recent.includes(type)), ...recent];
  }
}

export class History {
  #tracks = new Map();
  #previousMs = null;

  track(run, number) {
    const key = `${run}/${number}`;
    if (!this.#tracks.has(key)) this.#tracks.set(key, new Track(run, number));
    return this.#tracks.get(key);
  }

  addRecord({ run, faces }, nowMs) {
    for (const face of faces.toSorted((a, b) => a.track - b.track)) {
      const track = this.track(run, face.track);
      if (track.lane === null) {
        const held = this.recent(nowMs).filter((other) => other.run === run && other.lastMs > (this.#previousMs ?? nowMs) - HIDDEN_MS);
        track.lane = 0;
        while (held.some((other) => other.lane === track.lane)) track.lane++;
      }
      track.addFace(face, nowMs, this.#previousMs);
    }
    this.#previousMs = nowMs;
    for (const [key, track] of this.#tracks) if (track.lastMs < nowMs - SPAN_MS) this.#tracks.delete(key);
  }

  // The next record does not continue the last.
  interrupt() {
    this.#previousMs = null;
  }

  recent(nowMs) {
    return [...this.#tracks.values()].filter((track) => track.lastMs > nowMs - SPAN_MS);
  }
}
