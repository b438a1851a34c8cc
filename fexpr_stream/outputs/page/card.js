// One source's part of the page. Names and labels are the user's own text, and are only ever set as textContent.
import { colorOf } from "./paint.js";
import { drawStage } from "./stage.js";
import { Timeline } from "./timeline.js";

const PICTURE_PATIENCE_MS = 1500;
const SILENCE_MS = 2000;
const MAX_PANELS = 50;
const BAR_PX = 21; // These two follow style.css.
const PANEL_PX = 58;
const NOTICES = {
  opening: "Opening the source…",
  down: "The source is down",
  ended: "The source has ended",
  offline: "No connection to fexpr-stream",
};

const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

function setText(parent, selector, text) {
  const element = parent.querySelector(selector);
  if (element.textContent !== text) element.textContent = text;
}

export class SourceCard {
  #root = fromTemplate("source");
  #canvas = this.#root.querySelector(".stage canvas");
  #timeline = new Timeline(this.#root.querySelector(".timeline"));
  #shown = null; // The record on the stage, which belongs to #bitmap where there is one.
  #bitmap = null;
  #pictureAtMs = -Infinity;
  #recordAtMs = -Infinity;
  #isDrawn = false;
  #isMirrored = false;

  constructor(name, parent) {
    setText(this.#root, "h2", name);
    const later = (card) => card.querySelector("h2").textContent.localeCompare(name, "en", { numeric: true }) > 0;
    parent.insertBefore(this.#root, [...parent.children].find(later) ?? null);
    new ResizeObserver(() => (this.#isDrawn = false)).observe(this.#canvas);
  }

  get isSilent() {
    return performance.now() - this.#recordAtMs > SILENCE_MS;
  }

  remove() {
    this.#root.remove();
    this.#bitmap?.close();
  }

  addRecord(record) {
    const nowMs = performance.now();
    // After a pause, this record's picture is probably just behind it.
    if (this.#bitmap && nowMs - this.#recordAtMs > PICTURE_PATIENCE_MS / 2) this.#pictureAtMs = nowMs;
    this.#recordAtMs = nowMs;
    this.#timeline.add(record, nowMs);
    this.showState("live");
    if (nowMs - this.#pictureAtMs > PICTURE_PATIENCE_MS) this.#show(record, null);
  }

  addPicture(record, bitmap) {
    this.#pictureAtMs = performance.now();
    this.#show(record, bitmap);
  }

  showStatus({ state, detail, fps, delay_ms, dropped }) {
    this.showState(state, detail);
    setText(this.#root, ".rate", `${fps.toFixed(1)} fps`);
    setText(this.#root, ".delay", delay_ms === null ? "–" : `${delay_ms.toFixed(1)} ms`);
    setText(this.#root, ".dropped", dropped.toLocaleString());
  }

  showState(state, detail = "") {
    const badge = this.#root.querySelector(".state");
    if (state === "live" && badge.dataset.state === state) return;
    badge.dataset.state = badge.textContent = state;
    this.#root.querySelector(".notice").hidden = state === "live";
    setText(this.#root, ".notice strong", NOTICES[state] ?? state);
    setText(this.#root, ".notice span", detail);
    if (state === "live") return;
    for (const figure of [".rate", ".delay"]) setText(this.#root, figure, "–");
    if (this.#shown) this.#shown = { ...this.#shown, faces: [] };
    this.#isDrawn = false;
  }

  draw(nowMs, mirrored) {
    this.#timeline.draw(nowMs);
    if (!this.#shown || (this.#isDrawn && mirrored === this.#isMirrored)) return;
    this.#canvas.parentElement.style.setProperty("--aspect", this.#shown.width / this.#shown.height);
    drawStage(this.#canvas, this.#shown, this.#bitmap, mirrored);
    this.#drawPanels(this.#shown.faces);
    this.#isDrawn = true;
    this.#isMirrored = mirrored;
  }

  #show(record, bitmap) {
    this.#bitmap?.close();
    this.#shown = record;
    this.#bitmap = bitmap;
    this.#isDrawn = false;
  }

  #drawPanels(faces) {
    const listed = faces.toSorted((a, b) => a.track - b.track).slice(0, MAX_PANELS);
    const panels = this.#root.querySelector(".faces");
    // Where there is no room for every bar of every face, each face shows its likeliest labels.
    const nRows = Math.ceil(listed.length / getComputedStyle(panels).gridTemplateColumns.split(" ").length);
    const nBars = Math.max(2, Math.floor(((panels.clientHeight + 10) / nRows - PANEL_PX) / BAR_PX));
    fill(panels, "face", listed, (panel, face) => {
      panel.classList.toggle("reliable", face.reliable);
      panel.style.setProperty("--tone", colorOf(face.steady_expression));
      setText(panel, ".track", face.track === null ? "" : `#${face.track}`);
      setText(panel, ".label", face.steady_expression);
      fill(panel.querySelector(".bars"), "bar", likeliest(face.probabilities, nBars), (bar, [label, probability]) => {
        bar.classList.toggle("top", label === face.expression);
        bar.style.setProperty("--tone", colorOf(label));
        bar.querySelector(".fill").style.transform = `scaleX(${probability})`;
        setText(bar, ".name", label);
        setText(bar, ".value", `${Math.round(100 * probability)}%`);
      });
    });
  }
}

function likeliest(probabilities, count) {
  const entries = Object.entries(probabilities);
  return entries.length <= count ? entries : entries.sort((a, b) => b[1] - a[1]).slice(0, count);
}

// Gives the parent one child for each item, reusing those that it has.
function fill(parent, template, items, update) {
  while (parent.children.length > items.length) parent.lastElementChild.remove();
  while (parent.children.length < items.length) parent.append(fromTemplate(template));
  items.forEach((item, index) => update(parent.children[index], item));
}
