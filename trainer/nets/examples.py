"""What the face nets learn from: the spots that the cascade proposes, drawn by how hard the net finds each."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from fexpr_core.toolkit import GROUP_OVERLAP, Cascade, Network, Scanner, Spots, as_spots, merge

from ..augment.drawn import FIGURE_PX, FIGURE_SCENE_PX, figure, patterns
from ..augment.views import cut_each, spots_of
from ..datasets.scenes import Portrait, Scene, Scenes, portraits_of

ON_FACE = 0.3  # the overlap at which a candidate stands for a face
# How often the easy ones are still drawn. Every face teaches landmarks, and the hardest are often masks or cartoons.
FACE_FLOOR, NON_FACE_FLOOR = 0.1, 0.004
HARDEST = 0.35  # a cap, because wrong labels, such as faces that nobody marked, would be the hardest of all


@dataclass
class Examples:
    scenes: list[Scene]
    """The one that each spot is in."""
    spots: Spots
    are_faces: bool
    errors: NDArray[np.float64] = field(init=False)
    """The probability that the net gave to the wrong answer, lately."""

    def __post_init__(self) -> None:
        self.errors = np.full(len(self.spots), 0.1)

    def draw(self, shape: tuple[int, int], random: np.random.Generator) -> NDArray[np.intp]:
        weights = np.minimum(self.errors, HARDEST) ** 0.65 + (FACE_FLOOR if self.are_faces else NON_FACE_FLOOR)
        return random.choice(len(weights), shape, p=weights / weights.sum())

    def note(self, seen: slice | NDArray[np.intp], logits: NDArray[np.float32]) -> None:
        scores = 1 / (1 + np.exp(-logits.clip(-30, 30)))
        # One view says more of how it was degraded than of the face.
        self.errors[seen] = (self.errors[seen] + 1 - scores) / 2 if self.are_faces else scores

    def rescore(self, net: Network, zoom: float) -> None:
        for start in range(0, len(self.spots), 4096):
            part = slice(start, start + 4096)
            self.note(part, net(cut_each(self.scenes[part], self.spots[part], zoom, net.side))[:, 0])


@dataclass(frozen=True)
class Candidates:
    portraits: list[Portrait]
    faces: Examples
    """For each portrait, the cascade's best candidate, or else its own box."""
    non_faces: Examples


def propose(cascade: Cascade, scenes: Scenes, random: np.random.Generator) -> Candidates:
    scanner, best, wrong = Scanner(cascade), list[Spots](), list[tuple[Scene, Spots]]()
    mirrored = [scene.mirrored() for scene in scenes.backgrounds]
    everything = scenes.portraits + scenes.backgrounds + mirrored + patterns(len(scenes.backgrounds) // 10, random)
    for number, scene in enumerate(tqdm(everything, desc="candidates", unit="picture", mininterval=2)):
        spots = merge(scanner.windows(scene.octaves, random.uniform(20, 26)), GROUP_OVERLAP, limit=300)
        for face in portraits_of([scene]) if number < len(scenes.portraits) else []:
            overlaps = scene.overlaps(spots)[:, face[1]]
            best.append(spots[[overlaps.argmax()]] if overlaps.max(initial=0) > ON_FACE else spots_of([face]))
        # A track can also be left on any part of a picture, when its face goes.
        anywhere = as_spots([[*random.uniform(0, scene.grey.shape[::-1]), random.uniform(24, 90), 0, 1, 0]])
        spots = np.vstack([spots, anywhere])
        wrong.append((scene, spots[scene.misses_faces(spots)]))
    portraits = portraits_of(scenes.portraits)
    centred = as_spots([(FIGURE_SCENE_PX / 2, FIGURE_SCENE_PX / 2, FIGURE_PX, 0, 1, 0)])
    wrong += [(figure(scenes.backgrounds, random), centred) for _ in portraits]
    owners = [scene for scene, spots in wrong for _ in range(len(spots))]
    return Candidates(
        portraits,
        Examples([scene for scene, _ in portraits], np.concatenate(best), are_faces=True),
        Examples(owners, np.concatenate([spots for _, spots in wrong]), are_faces=False),
    )
