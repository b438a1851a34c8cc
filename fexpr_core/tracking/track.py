"""One unbroken sighting of a face, and where that face should be next."""

from dataclasses import dataclass, field
from math import exp

from ..detection.measurer import Measurement, Proposal
from ..nets.sighting import Sighting
from .appearance import Appearance
from .smoothing import SteadyExpression
from .stillness import Stillness

SETTLED = 0.05  # a face that has moved less than this is looked for at the very same spot, so its box does not wander
COAST_S = 0.5
SPEED_SMOOTHING_S = 0.15
MOST_TRUST_S = 2.0


@dataclass(slots=True, eq=False)
class Track:
    number: int
    face: Sighting
    seen_s: float
    appearance: Appearance
    anchor: Sighting = field(init=False)
    """The face where it last settled."""
    started_s: float = field(init=False)
    usual_height: float = field(init=False)
    """The mean of the last half second's. A box shrinks as its face goes behind something, and the face does not."""
    speed_x: float = 0.0
    speed_y: float = 0.0
    visible: bool = True
    trust_s: float = 0.0
    """How much longer it may live on doubtful sightings. Sure ones earn this, so a passing mistake does not linger."""
    steady_expression: SteadyExpression = field(default_factory=SteadyExpression)
    stillness: Stillness = field(default_factory=Stillness)

    def __post_init__(self) -> None:
        self.anchor, self.started_s, self.usual_height = self.face, self.seen_s, self.face.height

    def expected(self, time_s: float) -> Proposal:
        face, elapsed_s = self.anchor, min(time_s - self.seen_s, COAST_S)
        across, down = self.speed_x * elapsed_s, self.speed_y * elapsed_s
        if abs(across) + abs(down) >= SETTLED * face.height:
            face = face.moved(across, down)
        return Proposal(self.number, face, self.appearance.last.detail, not self.visible, self.trust_s > 0)

    def place(self, time_s: float) -> tuple[float, float, float]:
        """Where the whole face should be, and its height."""
        face = self.expected(time_s).face
        return face.x, face.y, face.height if self.visible else max(face.height, self.usual_height)

    def move_to(self, measured: Measurement, time_s: float) -> None:
        self.appearance.keep(measured, time_s)
        face, last, anchor, elapsed_s = measured.face, self.face, self.anchor, time_s - self.seen_s
        if elapsed_s > 0:
            across, down, share = face.x - last.x, face.y - last.y, 1 - exp(-elapsed_s / SPEED_SMOOTHING_S)
            jumped = abs(across) + abs(down) > face.height * (0.3 + 8 * elapsed_s)
            self.speed_x = 0 if jumped else self.speed_x + share * (across / elapsed_s - self.speed_x)
            self.speed_y = 0 if jumped else self.speed_y + share * (down / elapsed_s - self.speed_y)
            self.usual_height += (1 - exp(-elapsed_s / COAST_S)) * (face.height - self.usual_height)
        step_s = min(elapsed_s, COAST_S)
        self.trust_s = max(self.trust_s - step_s, 0) if face.doubtful else min(self.trust_s + 2 * step_s, MOST_TRUST_S)
        if face.cluster is None:
            face.cluster = last.cluster
        resized, turned = abs(face.height - anchor.height), abs(face.roll - anchor.roll) * anchor.height
        if max(abs(face.x - anchor.x), abs(face.y - anchor.y), resized / 2, turned / 2) > SETTLED * anchor.height:
            self.anchor = face
        self.face, self.seen_s, self.visible = face, time_s, True

    def forget_model(self) -> None:
        """Drop what came from a bundle that has been replaced."""
        self.face.cluster = self.anchor.cluster = None
        self.steady_expression = SteadyExpression()
