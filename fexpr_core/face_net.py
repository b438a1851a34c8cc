"""The two looks that follow the cascade: a quick one at every candidate, and a close one at the few that pass."""

from dataclasses import dataclass
from math import cos, exp, hypot, inf, log, sin

import numpy as np

from .errors import require
from .network import Network
from .patches import SCORE, SIZE, Pixels, Spots, as_spots, cut, merge
from .sighting import Sighting

# Both networks answer in units of the spot's size, from its centre.
N_SCREEN_OUTPUTS = 4  # logit, x, y, log height
N_REFINE_OUTPUTS = 15  # those, log width, then x and y of each landmark

# After each look, the logits between which another is worth its time. To start a track, the bar is higher.
Doubts = tuple[tuple[float, float], ...]
DOUBTS: Doubts = (-1.0, 4.0), (0.3, 3.0), (inf, inf)
DOUBTS_TO_START: Doubts = (-0.6, 6.5), (0.3, 5.5), (inf, inf)
SCREEN_LIFT = 0.5  # for each logit that the bar is above find_score, the screening net's threshold rises by this
FAR = 0.16  # shift, log scale and half the roll together


@dataclass(frozen=True)
class FaceNetSettings:
    zoom: float
    """A patch's side over the face's height."""
    screen_score: float
    """What a candidate needs for the close look."""
    keep_score: float
    """What a face needs where a track expects one."""
    find_score: float
    """What a face needs in a still picture."""
    start_score: float
    """What it needs to start a track. A video gives a mistake many chances, and a track would then keep it."""

    def __post_init__(self) -> None:
        require(0.5 <= self.zoom <= 4, "the face net's zoom is not between 0.5 and 4")
        require(0 < self.screen_score < 1, "screen_score is not between 0 and 1")
        require(0 < self.keep_score <= self.find_score <= self.start_score < 1, "the face net's scores do not rise")


class FaceNet:
    def __init__(self, settings: FaceNetSettings, screen: bytes, refine: bytes) -> None:
        self.settings = settings
        self._screen = Network("the screening net", screen, N_SCREEN_OUTPUTS)
        self._refine = Network("the refining net", refine, N_REFINE_OUTPUTS)
        self._screen_logit = _logit(settings.screen_score)

    def screen(self, octaves: list[Pixels], candidates: Spots, lowest_score: float) -> Spots:
        """The candidates that may be faces of that score, moved to where the face seems to be."""
        if not len(candidates):
            return candidates
        answers = self._screen(cut(octaves, candidates, self.settings.zoom, self._screen.side))
        lift = SCREEN_LIFT * (_logit(lowest_score) - _logit(self.settings.find_score))
        passed = answers[:, 0] > self._screen_logit + lift
        spots, answers = candidates[passed], answers[passed]
        if len(spots):
            shifts = answers[:, 1:].clip(-1, 1)
            spots[:, :SIZE] += shifts[:, :2] * spots[:, SIZE, None]
            spots[:, SIZE] *= np.exp(shifts[:, 2])
            spots[:, SCORE] = np.exp(answers[:, 0].clip(-20, 20))
        return merge(spots, overlap=0.35, limit=len(spots)) if len(spots) > 1 else spots

    def may_be_faces(self, octaves: list[Pixels], spots: Spots) -> list[bool]:
        answers = self._screen(cut(octaves, spots, self.settings.zoom, self._screen.side))
        return (answers[:, 0] > self._screen_logit).tolist()

    def refine(self, octaves: list[Pixels], spots: Spots, doubts: Doubts = DOUBTS) -> list[Sighting]:
        """One sighting for each spot, however low its score.

        A face that is off-centre or in doubt is looked at again where it seemed to be, and the logits are averaged.
        """
        sightings: dict[int, Sighting] = {}
        totals, open_cases = [0.0] * len(spots), list(range(len(spots)))
        for n_looks, (hopeless, sure) in enumerate(doubts, 1):
            if not open_cases:
                break
            looks = zip(open_cases, self._look(octaves, spots, mirrored=n_looks == 2))
            open_cases = []
            for i, (logit, shift, sighting) in looks:
                totals[i] += logit
                sightings[i], sighting.score = sighting, 1 / (1 + exp(-(mean := totals[i] / n_looks)))
                if mean > hopeless and (mean < sure or shift > FAR):
                    open_cases.append(i)
            spots = as_spots([sightings[i].spot() for i in open_cases]) if open_cases else spots
        return list(sightings.values())

    def _look(self, octaves: list[Pixels], spots: Spots, mirrored: bool) -> list[tuple[float, float, Sighting]]:
        """For each spot: the logit, how far off the face was, and the face."""
        patches = cut(octaves, spots, self.settings.zoom, self._refine.side)
        answers = self._refine(patches[:, :, ::-1] if mirrored else patches).tolist()
        order = (1, 7, 5, 9, 13, 11) if mirrored else (1, 5, 7, 9, 11, 13)
        looks = []
        for (x, y, size, roll, _, cluster), answer in zip(spots.tolist(), answers):
            logit, across, down, tall, wide = answer[:5]
            down_x, down_y = -size * sin(roll), size * cos(roll)
            across_x, across_y = (-down_y, down_x) if mirrored else (down_y, -down_x)
            centre, *landmarks = [
                (x + across_x * answer[i] + down_x * answer[i + 1], y + across_y * answer[i] + down_y * answer[i + 1])
                for i in order
            ]
            width, height = size * exp(min(max(wide, -2), 1)), size * exp(min(max(tall, -1), 1))
            sighting = Sighting(*centre, width, height, 0.0, None if cluster < 0 else int(cluster), tuple(landmarks))
            looks.append((min(max(logit, -30), 30), hypot(across, down, tall, (sighting.roll - roll) / 2), sighting))
        return looks


def _logit(score: float) -> float:
    return log(score / (1 - score))
