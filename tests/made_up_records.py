"""Records of made-up faces, whose every movement is known."""

import math

LABELS = ("neutral", "happy", "sad")
SIGNALS = {"smile": 0.05, "eyes_closed": 0.1, "gaze_x": 0.0, "gaze_y": 0.0}


def face(track=1, label="neutral", box=(100.0, 80.0, 100.0, 120.0), yaw=0.0, pitch=0.0, **more):
    """`more` has signals, or any key of a face. `unreliable_reason` makes it unreliable."""
    signals = {name: round(more.pop(name, rest), 4) for name, rest in SIGNALS.items()}
    return {
        "track": track,
        "box": box,
        "score": 1.0,
        "landmarks": None,
        "expression": label,
        "probabilities": {name: 0.8 if name == label else 0.1 for name in LABELS},
        "steady_expression": label,
        "cluster": None,
        "pose": (round(yaw, 1), round(pitch, 1), 0.0),
        "reliable": "unreliable_reason" not in more,
        "unreliable_reason": None,
        "still": False,
        "signals": signals,
    } | more


def record(frame, time_s, faces, source="v.mp4", run=None):
    about = {"schema": 1, "source": source, "run": run, "frame": frame, "time": round(time_s, 6), "captured_at": None}
    return about | {"width": 640, "height": 480, "model": "m@0", "faces": faces}


def records(faces_at, length_s, fps=30, **more):
    """`faces_at(time_s)` gives a face, a list of them, or None."""
    for frame in range(round(length_s * fps)):
        faces = faces_at(frame / fps) or []
        yield record(frame, frame / fps, faces if isinstance(faces, list) else [faces], **more)


def during(time_s, *spans, ramp_s=1e-9):
    """From 0 to 1: it rises from each span's start, and has fallen by its end."""
    return max(0, *(min(1, (time_s - start + 1e-8) / ramp_s, (end - 1e-8 - time_s) / ramp_s) for start, end in spans))


def waves(time_s, start_s, n, hertz=2.0):
    """From 0 to 1 and back, `n` times."""
    return (1 - math.cos(2 * math.pi * hertz * min(max(time_s - start_s, 0), n / hertz))) / 2
