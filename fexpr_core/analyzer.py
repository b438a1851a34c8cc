"""Pixels in, faces out."""

import os
from math import isfinite

import cv2

from .detection.detector import SIZE_TOLERANCE, Detector
from .detection.measurer import Measurement, Measurer
from .detection.results import FaceBuilder
from .face import NO_READING, Face
from .imaging.inputs import AnyPicture, Boxes, as_boxes, as_pixels
from .imaging.picture import Picture, to_octaves
from .limits import DEFAULT_SMOOTHING_S, MAX_SIDE_PX, SMALLEST_MIN_FACE_PX
from .model import Model
from .nets.framing import fit_crop
from .nets.sighting import Sighting, distinct
from .tracking.schedule import Schedule
from .tracking.smoothing import Steadier
from .tracking.tracker import Tracker

cv2.setNumThreads(1)  # parallelism is by process

ModelSource = str | os.PathLike[str] | Model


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
        self._tracker, self._schedule, self._picture = Tracker(), Schedule(), Picture()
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

    def image(self, pixels: AnyPicture, boxes: Boxes | None = None) -> list[Face]:
        """The faces in one picture: uint8, grey, BGR or BGRA. boxes (x, y, width, height) take the search's place."""
        picture = self._picture.load(pixels)
        if boxes is not None:
            return self._in_boxes(picture, boxes)[1]
        measured = self._measurer.read(picture, self._detector.search(picture))
        return [self._builder.build(each, picture) for each in measured]

    def frame(self, pixels: AnyPicture, time_s: float, boxes: Boxes | None = None) -> list[Face]:
        """The faces in the next frame of a video, with their tracks. time_s is the frame's own time."""
        if not isfinite(time_s := float(time_s)):
            raise ValueError(f"time_s must be a number of seconds, not {time_s}")
        picture = self._picture.load(pixels := as_pixels(pixels))
        after_cut, due = self._schedule.next_frame(pixels, time_s)
        proposals = [track.expected(time_s) for track in self._tracker.expire(time_s)]
        if boxes is None:
            smallest = self._detector.smallest(picture)
            followed = {
                id(each.face): each for each in self._measurer.follow(picture, proposals, smallest * SIZE_TOLERANCE**2)
            }
            seen = distinct([each.face for each in followed.values()])
            forced = len(followed) < sum(not each.hidden for each in proposals) or after_cut or not self._model.face_net
            if (due or forced) and self._schedule.must_search(picture.octaves, smallest, forced):
                seen = self._detector.search(picture, seen)
            new = iter(self._measurer.read(picture, [face for face in seen if id(face) not in followed]))
            measured = [followed.get(id(face)) or next(new) for face in seen]
            faces = [self._builder.build(each, picture) for each in measured]
        else:
            measured, faces = self._in_boxes(picture, boxes)
        tracks = self._tracker.update(picture, [each.face for each in measured], time_s, after_cut)
        for face, track, each in zip(faces, tracks, measured):
            steady = track.steadier.update(each.reading.probabilities, face.reliable, time_s, self._smoothing_s)
            face.track, face.cluster = track.number, each.face.cluster
            face.steady_expression = NO_READING if steady is None else self._model.labels[steady]
        return faces

    def classify(self, face_crop: AnyPicture) -> dict[str, float]:
        """Each label's probability, for a crop that is framed as FER2013's are: from the brows to the chin."""
        reader = self._model.reader
        crop = fit_crop(to_octaves(face_crop)[0], reader.side)
        return dict(zip(self._model.labels, reader.read(crop[None])[0].probabilities))

    def _use(self, model: ModelSource) -> None:
        self._model = model if isinstance(model, Model) else Model.load(model)
        self._detector = Detector(self._model, self._min_face_px)
        self._measurer, self._builder = Measurer(self._model), FaceBuilder(self._model)

    def _in_boxes(self, picture: Picture, boxes: Boxes) -> tuple[list[Measurement], list[Face]]:
        given = list(map(Sighting.of_box, as_boxes(boxes, picture.width, picture.height)))
        measured = self._measurer.read(picture, self._detector.describe(picture, given))
        return measured, [self._builder.build(each, picture, box) for each, box in zip(measured, given)]
