"""Limits and defaults that the programs around the core share. Importing this loads no library."""

MAX_SIDE_PX = 16_384
MAX_PIXELS = 128_000_000
MAX_SCANNED_PIXELS = 64_000_000  # in the largest level of the pyramid
MAX_FACES = 500
MAX_BUNDLE_BYTES = 64 * 2**20
MAX_LABELS = 256
MAX_SIGNALS = 64
MAX_NAME_CHARS = 100  # of a bundle, a label or a signal
SMALLEST_MIN_FACE_PX = 12

TRACK_PATIENCE_S = 1.0
"""A track that is missing from a frame never comes back later than this after it was last seen."""
DEFAULT_SMOOTHING_S = 0.5
STILL_AFTER_S = 8.0
"""How long a track shows no life before it is `still`."""
