"""Turns what was measured into the `Face` that a caller gets."""

from .. import kernels
from ..face import NO_READING, Box, Face, Pose
from ..imaging.picture import Picture
from ..model import Model
from .measurer import Measurement
from .reliability import Reliability


class FaceBuilder:
    def __init__(self, model: Model) -> None:
        self._labels, self._signals = model.labels, tuple(signal.name for signal in model.signals)
        self._reliability = Reliability(model.contents)

    def build(self, measured: Measurement, picture: Picture) -> Face:
        """The face as a still picture's. If the caller gave a box, that is reported in place of the measured one."""
        face, (probabilities, signals, _) = measured.face, measured.reading
        pose = Pose._make(kernels.faces.round_each(measured.angles, 10)) if measured.angles else None
        reason = self._reliability.fault(measured, picture, pose)
        expression = self._labels[probabilities.index(max(probabilities))]
        return Face(
            track=None,
            box=Box._make((measured.given or face).clipped(picture.width, picture.height)),
            score=round(face.score, 6),
            landmarks=face.landmarks and kernels.faces.round_points(face.landmarks, 10),
            expression=expression,
            probabilities=kernels.faces.round_named(self._labels, probabilities, 10_000),
            steady_expression=NO_READING if reason else expression,
            cluster=face.cluster,
            pose=pose,
            reliable=reason is None,
            unreliable_reason=reason,
            signals=kernels.faces.round_named(self._signals, signals, 10_000),
        )
