"""The figures of docs/model.md that score.py does not give: recall by group, head pose, and labels under stress."""

import argparse
from pathlib import Path

import cv2
import numpy as np
from score import rows

from fexpr_core import Analyzer


def largest(analyzer, picture):
    return max(analyzer.image(picture), key=lambda face: face.box[3], default=None)


def padded(picture, share):
    margin = int(share * max(picture.shape))
    return cv2.copyMakeBorder(picture, *[margin] * 4, cv2.BORDER_CONSTANT, value=(128,) * 3)


def dim(picture):
    """A quarter of the brightness, with sensor noise."""
    return (picture / 4 + np.random.default_rng(0).normal(0.5, 1.5, picture.shape)).clip(0, 255).astype(np.uint8)


def compressed(picture):
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 15])[1], cv2.IMREAD_COLOR)


def tilted(picture):
    height, width = picture.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), 20, 1)
    return cv2.warpAffine(picture, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)


STRESSES = {"dim light": dim, "JPEG quality 15": compressed, "mirrored": np.fliplr, "tilted 20 degrees": tilted}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the benchmark folder, with groups/ and smiles/")
    parser.add_argument("--model", default="default")
    args = parser.parse_args()
    analyzer = Analyzer(args.model)

    for group in sorted((args.data / "groups").iterdir()):
        found = [largest(analyzer, padded(cv2.imread(str(file)), 0.5)) is not None for file in group.iterdir()]
        print(f"{group.name}: {sum(found)} of {len(found)} found")

    labels = rows(args.data / "smiles/labels.csv")
    photos = [cv2.imread(str(args.data / "smiles" / row["file"])) for row in labels]
    cases = [(face, photo, row) for photo, row in zip(photos, labels) if (face := largest(analyzer, photo))]
    print(f"smiles: {len(cases)} of {len(labels)} found, {sum(face.reliable for face, _, _ in cases)} reliable")
    for name, stress in STRESSES.items():
        pairs = [(face, largest(analyzer, stress(photo))) for face, photo, _ in cases]
        same = [again is not None and again.expression == face.expression for face, again in pairs]
        print(f"{name}: the same label for {np.mean(same):.3f}, counting {sum(not again for _, again in pairs)} lost")
    for i, (name, sign) in enumerate({"yaw": 1, "pitch": 1, "roll": 1}.items()):  # GENKI's signs, against ours
        truth = sign * np.degrees([float(row[f"{name}_rad"]) for _, _, row in cases])
        ours = np.array([face.pose[i] for face, _, _ in cases])
        print(
            f"{name}: mean error {abs(ours - truth).mean():.1f} degrees (always 0: {abs(truth).mean():.1f}),"
            f" correlation {np.corrcoef(ours, truth)[0, 1]:.2f}"
        )


if __name__ == "__main__":
    main()
