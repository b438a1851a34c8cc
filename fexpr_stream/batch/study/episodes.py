"""Each person's gestures and spells of a steady expression."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from fexpr_core.limits import TRACK_PATIENCE_S
from fexpr_stream.protocol import gesture_rules as rules

from .measures import Episode
from .spans import Span

GESTURE_KINDS = ("smile", "blink", "nod", "shake", "look_away")

_LASTING = (rules.Smile.KIND, rules.LookAway.KIND)


def kind_of(label: str) -> str:
    """A user's own label may be called `smile` too."""
    return f"steady_{label}" if label in GESTURE_KINDS else label


def episodes_by_person(
    spans: dict[int, list[Span]], gestures: dict[int, list[rules.Episode]]
) -> dict[str, list[Episode]]:
    """In the order of their starts. A smile or look that goes on into another region is cut at the border."""
    found: dict[str, list[Episode]] = defaultdict(list)
    for track, own in spans.items():
        waiting = sorted(gestures.get(track, []), key=lambda gesture: -gesture.start)
        going: list[rules.Episode] = []
        for person, group in groupby(own, lambda span: span.person):
            stay = list(group)
            start_s, end_s = stay[0].start, stay[-1].end
            going = [gesture for gesture in going if gesture.kind in _LASTING and gesture.end > start_s]
            while waiting and waiting[-1].start < end_s:
                going.append(waiting.pop())
            if person is not None:
                found[person] += _spells(track, stay)
                found[person] += [
                    Episode(track, one.kind, max(one.start, start_s), min(one.end, end_s), one.peak) for one in going
                ]
    return {person: sorted(episodes, key=lambda one: (one.start, one.kind)) for person, episodes in found.items()}


def _spells(track: int, spans: list[Span]) -> Iterator[Episode]:
    """A moment in which the face cannot be read does not break a spell."""
    spell = None
    for span in spans:
        if span.label is None:
            continue
        if spell and spell.kind == kind_of(span.label) and span.start - spell.end <= TRACK_PATIENCE_S:
            spell.end, spell.peak = span.end, max(spell.peak, span.peak)
        else:
            yield (spell := Episode(track, kind_of(span.label), span.start, span.end, span.peak))
