"""One unbroken sighting of a face."""

from math import inf

from .. import kernels
from ..detection.measurer import Measurement, Proposal
from .appearance import Appearance, Thumbnails
from .smoothing import SteadyExpression
from .stillness import Stillness

CHECK_INTERVAL_S = 0.5
MOST_TRUST_S = 2.0
LONGEST_TRUST_STEP_S = 0.5


class Track:
    def __init__(self, number: int, measured: Measurement, thumbnail: Thumbnails, time_s: float) -> None:
        self.number, self.started_s, self.visible = number, time_s, True
        self.motion = kernels.geometry.Motion(measured.face, time_s)
        self.appearance = Appearance(measured, thumbnail, time_s)
        self.steady_expression, self.stillness = SteadyExpression(), Stillness()
        self._checked_s = -inf
        self._trust_s = 0.0
        """How much longer it may live on doubtful sightings. Sure ones earn this, so a mistake does not linger."""

    def expected(self, time_s: float) -> Proposal:
        face, detail = self.motion.expected(time_s), self.appearance.last.detail
        return Proposal(
            self.number, face, detail, not self.visible, self._trust_s > 0, time_s - self._checked_s > CHECK_INTERVAL_S
        )

    def place(self, time_s: float) -> tuple[float, float, float]:
        """Where the whole face should be, and its height."""
        face = self.motion.expected(time_s)
        return face.x, face.y, face.height if self.visible else max(face.height, self.motion.usual_height)

    def move_to(self, measured: Measurement, time_s: float) -> None:
        face, step_s = measured.face, min(time_s - self.motion.seen_s, LONGEST_TRUST_STEP_S)
        trust_s = self._trust_s
        self._trust_s = max(trust_s - step_s, 0) if face.doubtful else min(trust_s + 2 * step_s, MOST_TRUST_S)
        if measured.checked:
            self._checked_s = time_s
        if face.cluster is None:
            face.cluster = self.motion.face.cluster
        self.appearance.keep(measured, time_s)
        self.motion.move_to(face, time_s)
        self.visible = True

    def forget_model(self) -> None:
        """Drop what came from a bundle that has been replaced."""
        self.motion.face.cluster, self.steady_expression = None, SteadyExpression()
