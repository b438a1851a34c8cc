"""What is held out together, and the figures that come of it."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from fexpr_trainer.datasets.crops import Crops, Origin
from fexpr_trainer.datasets.folds import deal
from fexpr_trainer.datasets.labels import Item
from fexpr_trainer.scores import Scores, SignalScores


def texture(seed, take=0):
    """Takes of one seed are near copies."""
    grey = cv2.resize(np.random.default_rng(seed).uniform(40, 215, (12, 12)), (48, 48), interpolation=cv2.INTER_CUBIC)
    return (grey + np.random.default_rng([seed, take]).normal(0, 8, (48, 48))).clip(0, 255).astype(np.uint8)


def crops_of(rows):
    """Each row: the class, the pixels and the origin."""
    classes, pixels, origins = zip(*rows)
    labels = tuple("abcd"[: max(classes) + 1])
    return Crops(np.array(pixels), labels, np.eye(len(labels), dtype=np.float32)[list(classes)], origins)


def stay_together(folds, keys):
    return len(set(zip(keys, folds))) == len(set(keys))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("unit", ["people", "clips", "pictures"])
def test_people_clips_and_near_copies_are_held_out_whole(seed, unit):
    random, rows, keys = np.random.default_rng(seed), [], []
    n_labels = random.integers(2, 5)
    for person in range(random.integers(3, 8)):
        for label in range(n_labels):
            clip = 100 * seed + 4 * person + label
            for frame in range(random.integers(3, 6)):
                if unit == "pictures":
                    rows.append((label, texture(clip, frame), Origin(Item(Path(f"{clip}_{frame}.png")))))
                else:
                    item = Item(Path(f"{clip}.mp4"), None, str(person) * (unit == "people"))
                    rows.append((label, texture(1000 * clip + frame), Origin(item, frame / 10)))
                keys.append(person if unit == "people" else clip)
    folds, held_out = deal(crops := crops_of(rows))
    assert held_out.unit.startswith(unit) and bool(held_out.caution) == (unit != "people")
    assert stay_together(folds, keys)
    assert all(len(set(crops.classes[folds != fold])) == n_labels for fold in set(folds))


@pytest.mark.parametrize("alike", ["faces", "scenes"])
def test_the_frames_of_two_clips_cannot_be_held_out(alike):
    def frame(label, i):
        face, scene = (
            (texture(label, i), None) if alike == "faces" else (texture(10 + 2 * i + label), texture(label, i))
        )
        return label, face, Origin(Item(Path(f"{label}/{i}.png")), scene=scene)

    strays = [(label, texture(500 + label), Origin(Item(Path(f"{label}/blurred.png")))) for label in (0, 1)]
    _, held_out = deal(crops_of([frame(label, i) for label in (0, 1) for i in range(20)] + strays))
    assert held_out.unit is None and "a, b are from one clip" in held_out.caution


def test_clips_are_held_out_where_people_cannot_be_and_that_is_said():
    rows = [
        (clip % 2, texture(0, 10 * clip + i), Origin(Item(Path(f"{clip}.mp4"), None, "anna"), i))
        for clip in range(4)
        for i in range(5)
    ]
    folds, held_out = deal(crops_of(rows))
    assert held_out.unit == "clips" and "People could not be held out" in held_out.caution
    assert stay_together(folds, [origin.item.file for *_, origin in rows])


def test_the_mean_recall_is_the_mean_of_those_listed():
    classes = np.array([0] * 100 + [1, 1, 2])
    assert Scores(np.eye(4)[[0] * 101 + [1, 0]], classes).mean_recall == pytest.approx((1 + 0.5 + 0) / 3)


def test_a_signals_figures():
    scores = SignalScores(("a",), np.array([[0.9, 0.4, 0.6, 0.4, 0.1, 0.1]]).T, np.arange(6)[:, None] < 2)
    assert scores.each == [("a", 2, 0.5, 0.25, 6.5 / 8)] and scores.accuracy == 0.625
    assert [mistake.face for mistake in scores.mistakes] == [1, 2]
