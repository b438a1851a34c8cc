"""Other public pipelines: the reference with another detector."""

from functools import partial
from types import SimpleNamespace

import cv2
from reference import Reference


def with_detector(make, weights):
    pipeline = Reference(weights)
    pipeline.detector = SimpleNamespace(detect=make())
    return pipeline


def haar():
    cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml")

    def detect(bgr):
        boxes, neighbours = cascade.detectMultiScale2(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), 1.2, 2, minSize=(48, 48))
        return [(*box, float(count)) for box, count in zip(boxes, neighbours)]

    return detect


def mediapipe(full_range):
    from mediapipe.python.solutions.face_detection import FaceDetection

    detector = FaceDetection(min_detection_confidence=0.5, model_selection=int(full_range))

    def detect(bgr):
        height, width = bgr.shape[:2]
        return [
            (box.xmin * width, box.ymin * height, box.width * width, box.height * height, found.score[0])
            for found in detector.process(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)).detections or []
            for box in [found.location_data.relative_bounding_box]
        ]

    return detect


PEERS = {
    "haar": partial(with_detector, haar),
    "mediapipe-short": partial(with_detector, partial(mediapipe, full_range=False)),
    "mediapipe-full": partial(with_detector, partial(mediapipe, full_range=True)),
}
