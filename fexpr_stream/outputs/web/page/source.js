// What is known of one source. A face is held only while its records keep coming.
import { History } from "./history.js";

const SILENCE_MS = 2500;
const PICTURE_PATIENCE_MS = 1500;

export class Source {
  history = new History();
  status = null;
  aspect = 4 / 3;
  #record = null;
  #recordAtMs = null;
  #intervalMs = 0;
  #createdMs = performance.now();
  #picture = null; // A bitmap, with the record of its own frame.
  #stop = null; // Why no record is expected: "opening", "down", "ended", "offline" or "silent".

  // "live", "stalled", or the reason for the stop.
  get state() {
    if (this.#stop) return this.#stop;
    return this.isQuiet ? "stalled" : this.#record ? "live" : "opening";
  }

  get isQuiet() {
    return performance.now() - (this.#recordAtMs ?? this.#createdMs) > Math.max(SILENCE_MS, 2 * this.#intervalMs);
  }

  // The frame to show: the last one that has a picture, or else the newest. Null unless the source is live.
  get frame() {
    if (this.state !== "live") this.#forget();
    if (performance.now() - this.#picture?.overtakenMs > PICTURE_PATIENCE_MS) this.dropPicture();
    return this.#picture ?? (this.#record && { record: this.#record, bitmap: null });
  }

  addRecord(record) {
    const nowMs = performance.now();
    if (this.state !== "live" || record.run !== this.#record.run) this.#forget();
    if (this.#picture) this.#picture.overtakenMs ??= nowMs;
    this.#intervalMs = this.#stop ? 0 : nowMs - (this.#recordAtMs ?? nowMs);
    [this.#record, this.#recordAtMs, this.#stop] = [record, nowMs, null];
    this.aspect = record.width / record.height;
    this.history.addRecord(record, nowMs);
  }

  addPicture(record, bitmap) {
    if (this.state !== "live" || record.run !== this.#record.run) return bitmap.close();
    this.dropPicture();
    this.#picture = { record, bitmap };
  }

  addGesture(gesture) {
    this.history.track(gesture.run, gesture.track).addGesture(gesture, performance.now());
  }

  addStatus(status) {
    this.status = status;
    if (status.state !== "live") this.stop(status.state);
    else if (this.#stop) [this.#stop, this.#recordAtMs, this.#createdMs] = [null, null, performance.now()];
  }

  stop(why) {
    this.#stop = why;
    this.#forget();
  }

  dropPicture() {
    this.#picture?.bitmap.close();
    this.#picture = null;
  }

  #forget() {
    this.#record = null;
    this.dropPicture();
    this.history.interrupt();
  }
}
