"""Says which face in this frame is which face of the frames before, by place and by look."""

from dataclasses import dataclass, field
from math import exp, hypot

import cv2
import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..detection.measurer import Proposal
from ..imaging.patches import as_spots
from ..imaging.picture import Picture
from ..limits import TRACK_PATIENCE_S
from ..nets.sighting import Sighting
from .smoothing import Steadier

# A look is a thumbnail of the head, too coarse to tell who it is. Two are compared by their correlation.
LOOK_PX = 8
LOOK_ZOOM = 1.5
SAME_LOOK = 0.72  # after no time at all; less will do after a gap
SAME_LOOK_AFTER_GAP = 0.6
SAME_LOOK_IF_COVERED = 0.25  # while another head is in the way
SURELY_SAME_LOOK = 0.88  # enough across a cut, or however far the face has jumped

REACH = 0.7  # how far a face may be from where it was expected, in face heights
REACH_PER_S = 2.0
SETTLED = 0.05  # a face that has moved less than this is looked for at the very same spot, so its box does not wander
COAST_S = 0.5
MOST_TRUST_S = 2.0

Looks = NDArray[np.float32]


@dataclass(slots=True, eq=False)
class Track:
    number: int
    face: Sighting
    seen_s: float
    looks: Looks
    """(2, n): the last look, and the mean of the last second's."""
    anchor: Sighting
    usual_height: float
    """The mean of the last half second's. A box shrinks as its face goes behind something, and the face does not."""
    speed_x: float = 0.0
    speed_y: float = 0.0
    visible: bool = True
    trust_s: float = 0.0
    """How much longer it may live on doubtful sightings. Sure ones earn this, so a passing mistake does not linger."""
    steadier: Steadier = field(default_factory=Steadier)

    def expected(self, time_s: float) -> Proposal:
        face, elapsed_s = self.anchor, min(time_s - self.seen_s, COAST_S)
        across, down = self.speed_x * elapsed_s, self.speed_y * elapsed_s
        if abs(across) + abs(down) >= SETTLED * face.height:
            face = face.moved(across, down)
        face.cluster = self.face.cluster
        return Proposal(self.number, face, not self.visible, self.trust_s > 0)

    def place(self, time_s: float) -> tuple[float, ...]:
        """Where the whole face should be, and its height."""
        x, y, size = self.expected(time_s).face.spot()[:3]
        return x, y, size if self.visible else max(size, self.usual_height)

    def move_to(self, face: Sighting, look: Looks, time_s: float) -> None:
        elapsed_s = time_s - self.seen_s
        if elapsed_s > 0:
            share = 1 - exp(-elapsed_s / 0.15)
            jumped = abs(face.x - self.face.x) + abs(face.y - self.face.y) > face.height * (0.3 + 8 * elapsed_s)
            self.speed_x = 0 if jumped else self.speed_x + share * ((face.x - self.face.x) / elapsed_s - self.speed_x)
            self.speed_y = 0 if jumped else self.speed_y + share * ((face.y - self.face.y) / elapsed_s - self.speed_y)
            self.usual_height += (1 - exp(-elapsed_s / COAST_S)) * (face.height - self.usual_height)
            cv2.accumulateWeighted(look[None], self.looks[1:], 1 - exp(-elapsed_s))
        self.looks[0] = look
        step_s = min(elapsed_s, COAST_S)
        self.trust_s = max(self.trust_s - step_s, 0) if face.doubtful else min(self.trust_s + 2 * step_s, MOST_TRUST_S)
        if face.cluster is None:
            face.cluster = self.face.cluster
        x, y, size, roll = self.anchor.spot()[:4]
        moved = max(abs(face.x - x), abs(face.y - y), abs(face.height - size) / 2, abs(face.roll - roll) * size / 2)
        self.anchor = face if moved > SETTLED * size else self.anchor
        self.face, self.seen_s, self.visible = face, time_s, True


def look_at(picture: Picture, faces: list[Sighting]) -> Looks:
    """(n_faces, n), of length one."""
    # Cut larger and then averaged, so that a box which is a little off hardly changes the look.
    patches = picture.cut(as_spots([(face.x, face.y, face.height, 0, 0, 0) for face in faces]), LOOK_ZOOM, 3 * LOOK_PX)
    patches = cv2.resize(
        patches.reshape(-1, 3 * LOOK_PX), (LOOK_PX, len(faces) * LOOK_PX), interpolation=cv2.INTER_AREA
    )
    looks = np.empty((len(faces), LOOK_PX**2), np.float32)
    kernels.patches.to_unit_vectors(patches.reshape(looks.shape), looks)
    return looks


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._n_started = 0

    def expire(self, time_s: float) -> list[Track]:
        """End the tracks that have been hidden too long, or all of them if time has gone back. Return the rest."""
        self.tracks = [
            track
            for track in self.tracks
            if time_s >= track.seen_s and (track.visible or time_s - track.seen_s <= TRACK_PATIENCE_S)
        ]
        return self.tracks

    def update(self, picture: Picture, faces: list[Sighting], time_s: float, after_cut: bool) -> list[Track]:
        """The track of each face."""
        places = [track.place(time_s) for track in self.tracks]
        for track in self.tracks:
            track.visible = False
        if not faces:
            return []
        looks = look_at(picture, faces)
        owners: dict[int, Track] = {}
        for _, i, track in sorted(self._pairs(faces, looks, places, time_s, after_cut), key=lambda pair: pair[0]):
            if i not in owners and not track.visible:
                owners[i] = track
                track.move_to(faces[i], looks[i], time_s)
        for i, face in enumerate(faces):
            if i not in owners:
                self._n_started += 1
                owners[i] = Track(self._n_started, face, time_s, looks[[i, i]], face, face.height)
                self.tracks.append(owners[i])
        return [owners[i] for i in range(len(faces))]

    def _pairs(
        self, faces: list[Sighting], looks: Looks, places: list[tuple[float, ...]], time_s: float, after_cut: bool
    ) -> list[tuple[float, int, Track]]:
        """The cost, the face's index and the track, for each face that could be a track's."""
        pairs = []
        for track, place in zip(self.tracks, places):
            (x, y, size), elapsed_s = place, time_s - track.seen_s
            recency = exp(-elapsed_s / 0.15)
            if after_cut:  # between frames that are far apart, mere movement looks like a cut
                needed = SAME_LOOK_AFTER_GAP + (SAME_LOOK - SAME_LOOK_AFTER_GAP) * exp(-elapsed_s / COAST_S)
                needed += (SURELY_SAME_LOOK - needed) * recency
            elif any(other is not place and abs(other[0] - x) < size > abs(other[1] - y) for other in places):
                needed = SAME_LOOK_IF_COVERED
            else:
                needed = SAME_LOOK_AFTER_GAP + (SAME_LOOK - SAME_LOOK_AFTER_GAP) * recency
            for i, likeness in enumerate(map(max, looks.dot(track.looks.T).tolist())):
                if likeness < needed:
                    continue
                distance = hypot(faces[i].x - x, faces[i].y - y) / size
                near = distance <= REACH + REACH_PER_S * min(elapsed_s, 1) and 0.6 < faces[i].height / size < 1.6
                if near or likeness >= SURELY_SAME_LOOK:
                    pairs.append((0.2 * min(distance, 1) + 0.001 * distance + 0.1 * elapsed_s - likeness, i, track))
        return pairs
