"""The one reader of video files, pictures and network streams. `opening` is the way in, and loads PyAV."""

from .errors import MediaError

__all__ = ["VIDEO_EXTENSIONS", "MediaError"]

VIDEO_EXTENSIONS = frozenset(
    """.264 .265 .3g2 .3gp .apng .asf .avi .dav .divx .dv .f4v .flv .gif .h264 .h265 .hevc .ivf .m2t .m2ts .m2v .m4v
    .mjpeg .mjpg .mkv .mod .mov .mp4 .mpeg .mpg .mts .mxf .nut .ogv .qt .rm .rmvb .tod .ts .vob .webm .wmv .wtv
    .y4m""".split()  # noqa: SIM905
)
