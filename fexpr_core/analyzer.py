"""Pixels in, faces out."""

import os
from collections.abc import Iterable, Sequence
from math import isfinite

import cv2
import numpy as np

from . import kernels
from .detector import Detector
from .errors import PictureError
from .expressions import fit_crop
from .face import NO_READING, Box, Face
from .follower import Follower
from .limits import DEFAULT_SMOOTHING_S, MAX_FACES, MAX_SIDE_PX, SMALLEST_MIN_FACE_PX
from .model import Model
from .patches import Pixels
from .picture import Canvas, check, to_octaves
from .reliability import pose, unreliable_reason
from .sighting import Sighting
from .smoothing import Steadier
from .tracker import Tracker

cv2.setNumThreads(1)  # parallelism is by process

ModelSource = str | os.PathLike[str] | Model
Boxes = Iterable[Sequence[float]]


class Analyzer:
    """Finds faces and reads their expressions. Use one for each video, and from one thread at a time.

    model is "default", "dtc", a bundle's path or a Model. min_face_px is the height of the smallest face to find:
    48 unless the picture is small. smoothing_s is the time constant of `steady_expression`.
    """

    def __init__(
        self, model: ModelSource = "default", min_face_px: float | None = None, smoothing_s: float = DEFAULT_SMOOTHING_S
    ) -> None:
        if min_face_px is not None and not SMALLEST_MIN_FACE_PX <= min_face_px <= MAX_SIDE_PX:
            raise ValueError(f"min_face_px must be from {SMALLEST_MIN_FACE_PX} to {MAX_SIDE_PX}, not {min_face_px}")
        if not smoothing_s >= 0:
            raise ValueError(f"smoothing_s must be 0 or more seconds, not {smoothing_s}")
        self._min_face_px, self._smoothing_s = min_face_px, smoothing_s
        self._tracker, self._follower, self._canvas = Tracker(), Follower(), Canvas()
        self._use(model)

    @property
    def model(self) -> Model:
        """May be replaced between frames. Tracks are kept; their smoothing starts again if the labels differ."""
        return self._model

    @model.setter
    def model(self, model: ModelSource) -> None:
        labels = self._model.labels
        self._use(model)
        if self._model.labels != labels:
            for track in self._tracker.tracks:
                track.steadier = Steadier()

    @property
    def n_tracks(self) -> int:
        """How many tracks are alive, hidden ones included."""
        return len(self._tracker.tracks)

    def image(self, pixels: Pixels, boxes: Boxes | None = None) -> list[Face]:
        """The faces in one picture: uint8, grey, BGR or BGRA. boxes (x, y, width, height) take the search's place."""
        check(pixels)
        octaves = self._canvas.draw(pixels)
        if boxes is None:
            return self._read(octaves, self._detector.search(octaves))[0]
        given = _checked(boxes, pixels)
        return self._read(octaves, self._detector.describe(octaves, given), given)[0]

    def frame(self, pixels: Pixels, time_s: float, boxes: Boxes | None = None) -> list[Face]:
        """The faces in the next frame of a video, with their tracks. time_s is the frame's own time."""
        if not isfinite(time_s := float(time_s)):
            raise ValueError(f"time_s must be a number of seconds, not {time_s}")
        check(pixels)
        given = None if boxes is None else _checked(boxes, pixels)
        alive = self._tracker.expire(time_s)
        octaves, sightings, after_cut = self._follower.next_frame(self._detector, pixels, time_s, alive, given)
        tracks = self._tracker.update(octaves, sightings, time_s, after_cut)
        faces, readings = self._read(octaves, sightings, given)
        for face, track, probabilities in zip(faces, tracks, readings):
            steady = track.steadier.update(probabilities, face.reliable, time_s, self._smoothing_s)
            face.track, face.steady_expression = (
                track.number,
                NO_READING if steady is None else self._model.labels[steady],
            )
        return faces

    def classify(self, face_crop: Pixels) -> dict[str, float]:
        """Each label's probability, for a crop that is framed as FER2013's are: from the brows to the chin."""
        reader = self._model.expressions
        crop = fit_crop(to_octaves(face_crop)[0], reader.side)
        return dict(zip(self._model.labels, reader.read(crop[None])[0]))

    def _use(self, model: ModelSource) -> None:
        self._model = model if isinstance(model, Model) else Model.load(model)
        self._detector = Detector(self._model, self._min_face_px)

    def _read(
        self, octaves: list[Pixels], sightings: list[Sighting], given: list[Sighting] | None = None
    ) -> tuple[list[Face], list[list[float]]]:
        """Each face as a still picture's, and its probabilities before rounding."""
        if not sightings:
            return [], []
        height, width = octaves[0].shape
        labels, reader = self._model.labels, self._model.expressions
        crops = self._model.contents.framing.crops(octaves, sightings, reader.side)
        faces, readings = [], reader.read(crops)
        for sighting, outline, crop, probabilities in zip(sightings, given or sightings, crops, readings):
            box, angles = outline.clipped(width, height), pose(sighting)
            expression = labels[probabilities.index(max(probabilities))]
            reason = unreliable_reason(sighting, width, height, angles, kernels.patches.sharpness(crop))
            points = sighting.landmarks
            face = Face(
                track=None,
                box=_rounded(box),
                score=round(sighting.score, 6),
                landmarks=points and tuple([(round(x, 1), round(y, 1)) for x, y in points]),
                expression=expression,
                probabilities={label: round(value, 4) for label, value in zip(labels, probabilities)},
                steady_expression=NO_READING if reason else expression,
                cluster=sighting.cluster,
                pose=angles,
                reliable=reason is None,
                unreliable_reason=reason,
            )
            faces.append(face)
        return faces, readings


def _rounded(box: Box) -> Box:
    """In quarter pixels, which add up exactly, so that the right edge never lands outside the picture."""
    x, y, width, height = box
    left, top = round(x * 4) / 4, round(y * 4) / 4
    return Box(left, top, round((x + width) * 4) / 4 - left, round((y + height) * 4) / 4 - top)


def _checked(boxes: Boxes, pixels: Pixels) -> list[Sighting]:
    try:
        table = np.array(list(boxes), float)
        table = table.reshape(len(table), 4)
    except (TypeError, ValueError):
        raise PictureError("boxes must be a list of (x, y, width, height)") from None
    if len(table) > MAX_FACES:
        raise PictureError(f"there are {len(table)} boxes; the limit is {MAX_FACES}")
    height, width = pixels.shape[:2]
    for x, y, across, down in table.tolist():
        sized = 1 <= across <= 2 * MAX_SIDE_PX and 1 <= down <= 2 * MAX_SIDE_PX
        if not (sized and -across < x < width and -down < y < height):
            raise PictureError(f"the box {x, y, across, down} covers no part of the {width}x{height} picture")
    return [Sighting.of_box(box) for box in table.tolist()]
