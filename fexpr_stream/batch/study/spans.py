"""One track's time, cut wherever its person or its steady expression changes."""

import msgspec

_LONGEST_LAG = 4  # in smoothing times


class Span(msgspec.Struct, array_like=True):
    start: float
    end: float
    person: str | None
    label: str | None
    """None where the face is not usable."""
    peak: float
    """The label's highest probability."""


class Spans:
    """The steady expression follows the face late, so each change is dated from the frames that brought it about."""

    def __init__(self, smoothing_s: float) -> None:
        self._smoothing_s = smoothing_s
        self._spans: list[Span] = []
        self._undecided: list[tuple[Span, float]] = []
        """Frames that agree on an expression other than the steady one, each with that expression's probability."""
        self._rival: str | None = None

    def add(self, frame: Span, expression: str | None, probability: float) -> None:
        """`frame` has the steady expression. `expression` is the frame's own, or None if it is not usable."""
        if self._undecided and expression != self._rival:
            self._settle()
        if frame.end - frame.start > 2 * self._smoothing_s:  # held for so long that the smoothing would have followed
            frame.label, frame.peak = expression, probability
        if expression == frame.label:
            for earlier, its_probability in self._undecided:
                earlier.label, earlier.peak = expression, its_probability
            self._settle()
            self._append(frame)
            return
        self._rival = expression
        self._undecided.append((frame, probability))
        if frame.start - self._undecided[0][0].start > _LONGEST_LAG * self._smoothing_s:
            self._append(self._undecided.pop(0)[0])

    def finish(self) -> list[Span]:
        self._settle()
        return self._spans

    def _settle(self) -> None:
        for frame, _ in self._undecided:
            self._append(frame)
        self._undecided.clear()

    def _append(self, frame: Span) -> None:
        last = self._spans[-1] if self._spans else None
        if last and last.end == frame.start and last.label == frame.label and last.person == frame.person:
            last.end, last.peak = frame.end, max(last.peak, frame.peak)
        else:
            self._spans.append(frame)
