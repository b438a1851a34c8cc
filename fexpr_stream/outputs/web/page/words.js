// What the page calls things.
import service from "./service.js";

const REASONS = new Map([
  ["small", ["too small", "the face is too small. Come closer, or use a larger picture."]],
  ["turned", ["turned", "the head is turned too far from the camera."]],
  ["blurred", ["blurred", "the face is blurred. More light helps."]],
  ["cut_off", ["cut off", "the edge of the picture cuts the face off."]],
  ["covered", ["covered", "something covers part of the face."]],
  ["doubtful", ["doubtful", "this may not be a face."]],
]);
const MARKS = ["●", "▲", "◆", "■", "✚", "★"];

export const UNREADABLE = "hard to read";

// The gestures that begin something or are over at once, each with its name and its mark on the timeline.
export const GESTURES = new Map(
  service.gestures
    .filter((type) => !Object.values(service.ends).includes(type))
    .map((type, at) => [type, { name: type.replace(/_started$/, "").replaceAll("_", " "), mark: MARKS[at % MARKS.length] }]),
);

export const numberOf = (track) => (track === null ? "" : `#${track}`);

// A face that is hard to read shows why, in place of a label.
export function readingOf(face) {
  const reading = face.reliable ? face.steady_expression : (REASONS.get(face.unreliable_reason)?.[0] ?? UNREADABLE);
  return face.still ? `${reading}, still` : reading;
}

export function cautionOf(face) {
  if (!face.reliable) return `Hard to read: ${REASONS.get(face.unreliable_reason)?.[1] ?? "no reason was recorded."}`;
  return face.still ? "This face does not move. It may be a photo, a poster or a frozen picture." : "";
}
