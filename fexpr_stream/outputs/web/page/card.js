// One source's part of the page.
import { fill, fromTemplate, setText } from "./dom.js";
import { beginDrawing, toneOf } from "./paint.js";
import { Panel } from "./panel.js";
import { Source } from "./source.js";
import { drawStage } from "./stage.js";
import { drawTimeline } from "./timeline.js";
import { numberOf, readingOf } from "./words.js";

const TIMELINE_MS = 100;
const MAX_LANES = { alone: 50, among: 4 };
const NOTICES = {
  opening: "Opening the source…",
  stalled: "No results are coming from this source",
  down: "The source is down",
  ended: "The source has ended",
  failed: "The source gave no picture",
  offline: "No connection to fexpr-stream",
  silent: "fexpr-stream is not answering",
};
const CAPTIONS = {
  replay: "Boxes only: this is a replay, and a recording holds no pictures.",
  absent: "Boxes only: pictures stay with the capture, which is not part of this command.",
  locked: "Boxes only: pictures need the token.",
  open: "Waiting for pictures…",
};

export class SourceCard {
  source = new Source();
  root = fromTemplate("source");
  #canvas = this.root.querySelector(".stage canvas");
  #panel = new Panel(this.root.querySelector(".panel"));
  #boxes = [];
  #picked = null; // The track that the user clicked.
  #followed = null; // The track in the panel.
  #stageKey = [];
  #timelineMs = 0;

  // `enlarge(on)` asks for this source to fill the page, or to stop.
  constructor(name, parent, enlarge) {
    setText(this.root, "h2", name);
    const later = (card) => card.querySelector("h2").textContent.localeCompare(name, "en", { numeric: true }) > 0;
    parent.insertBefore(this.root, [...parent.children].find(later) ?? null);
    const pick = (face) => {
      this.#picked = face?.track ?? this.#picked;
      enlarge(true);
    };
    this.root.querySelector(".enlarge").onclick = () => enlarge(!this.root.classList.contains("alone"));
    this.root.querySelector(".roster").onclick = ({ target }) => pick(target.closest(".face")?.face);
    this.#canvas.onclick = ({ offsetX, offsetY }) =>
      pick(this.#boxes.find(({ x, y, w, h }) => offsetX >= x && offsetX <= x + w && offsetY >= y && offsetY <= y + h)?.face);
  }

  remove() {
    this.root.remove();
    this.source.dropPicture();
  }

  // `pictures` is "open", "locked" or "absent".
  draw(nowMs, { mirrored, alone, pictures }) {
    const { frame, history } = this.source;
    const faces = frame?.record.faces ?? [];
    const trackOf = (face) => history.track(frame.record.run, face.track);
    const litOf = (face) => trackOf(face).lit(nowMs);
    const chosen = alone ? this.#choose(faces) : undefined;
    this.root.classList.toggle("alone", alone);
    this.root.style.setProperty("--aspect", this.source.aspect);
    this.#drawState(frame, pictures);

    const key = [frame?.record, frame?.bitmap, mirrored, chosen, this.#canvas.clientWidth, faces.map(litOf).join()];
    if (key.some((part, at) => part !== this.#stageKey[at])) {
      this.#stageKey = key;
      if (!frame) beginDrawing(this.#canvas);
      this.#boxes = frame ? drawStage(this.#canvas, frame.record, frame.bitmap, { mirrored, chosen, litOf }) : [];
      this.#drawRoster(alone && faces.length < 2 ? [] : faces, chosen, litOf);
      if (alone) this.#panel.draw(chosen, chosen && trackOf(chosen), nowMs);
    }
    if (nowMs - this.#timelineMs > TIMELINE_MS) {
      this.#timelineMs = nowMs;
      drawTimeline(this.root.querySelector(".history"), history.recent(nowMs), MAX_LANES[alone ? "alone" : "among"], nowMs);
    }
  }

  // The face that was clicked, or else the one already shown, unless a living or much larger one is there.
  #choose(faces) {
    const weight = ({ track, still, box }) =>
      track === this.#picked && track !== null ? Infinity : box[3] * (still ? 0.01 : 1) * (track === this.#followed ? 1.5 : 1);
    const chosen = faces.reduce((best, face) => (weight(face) > weight(best) ? face : best), faces[0]);
    this.#followed = chosen?.track ?? this.#followed;
    return chosen;
  }

  #drawState(frame, pictures) {
    const { status } = this.source;
    const state = this.source.state === "ended" && status?.frames === 0 && status.state === "ended" ? "failed" : this.source.state;
    const [isLive, isReplay] = [state === "live", status?.detail === "replayed"];
    const detail = isReplay || status?.state !== this.source.state ? "" : status.detail;
    this.root.querySelector(".state").dataset.state = state;
    setText(this.root, ".state", isLive && isReplay ? "replay" : state);
    this.root.querySelector(".notice").hidden = isLive;
    setText(this.root, ".notice strong", isLive ? "" : (NOTICES[state] ?? state));
    setText(this.root, ".notice span", isLive ? "" : detail);
    setText(this.root, ".detail", isLive ? detail : "");
    const caption = isReplay ? CAPTIONS.replay : status && CAPTIONS[pictures];
    setText(this.root, ".caption", (isLive && !frame?.bitmap && caption) || "");
    setText(this.root, ".rate", isLive && status ? `${status.fps.toFixed(1)} fps` : "–");
    setText(this.root, ".delay", isLive && Number.isFinite(status?.delay_ms) ? `${status.delay_ms.toFixed(1)} ms` : "–");
    setText(this.root, ".dropped", status?.dropped.toLocaleString() ?? "–");
  }

  #drawRoster(faces, chosen, litOf) {
    fill(this.root.querySelector(".roster"), "face", faces.toSorted((a, b) => a.track - b.track), (button, face) => {
      button.face = face;
      button.ariaPressed = String(face === chosen);
      button.classList.toggle("lit", litOf(face).length > 0);
      button.style.setProperty("--tone", toneOf(face));
      setText(button, ".track", numberOf(face.track));
      setText(button, ".label", readingOf(face));
    });
  }
}
