"""The limit on a picture's size."""

from ..errors import PictureError
from ..limits import MAX_PIXELS, MAX_SIDE_PX

SIZE_LIMIT = f"the limit is {MAX_SIDE_PX} pixels a side and {MAX_PIXELS // 10**6} megapixels"


def check_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE_PX or width * height > MAX_PIXELS:
        raise PictureError(f"the picture is {width}x{height}; {SIZE_LIMIT}")
