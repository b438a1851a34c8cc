"""Puts the demo portraits' heads into frames, at known places."""

import cv2
import numpy as np

from fexpr_core import Analyzer
from fexpr_stream.sources.demo import portraits

# Model-labelled: the centre of each portrait's face, and its height.
FACES = [(201, 168, 168), (207, 181, 179)]


def staged(*heads, size=(640, 480), background=110):
    """A BGR frame. Each head is (who, x, y, face height) and perhaps a roll in degrees; later ones are in front."""
    frame = np.full((size[1], size[0], 3), background, np.uint8)
    for who, x, y, height, *roll in heads:
        face_x, face_y, face_height = FACES[who]
        picture = cv2.GaussianBlur(portraits()[who], (0, 0), 0.4 * face_height / height)
        matrix = cv2.getRotationMatrix2D((face_x, face_y), -sum(roll), height / face_height)
        matrix[:, 2] += x - face_x, y - face_y
        mask = np.zeros(frame.shape[:2], np.uint8)
        cv2.ellipse(mask, ((x, y), (1.25 * height, 1.6 * height), sum(roll)), 1, -1)
        cv2.copyTo(cv2.warpAffine(picture, matrix, size, borderMode=cv2.BORDER_REPLICATE), mask, frame)
    return frame


def centre(face):
    x, y, width, height = face.box
    return x + width / 2, y + height / 2


def play(frame_at, seconds, fps, analyzer=None):
    """The faces in each frame of a video, which is given as a function of the time."""
    analyzer = analyzer or Analyzer()
    return [analyzer.frame(frame_at(i / fps), i / fps) for i in range(round(seconds * fps))]


def tracks_in(results):
    return [face.track for faces in results for face in faces]
