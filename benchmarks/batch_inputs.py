"""Makes the inputs of batch_speed.py from one clip, and keeps them for the next run."""

from fractions import Fraction
from itertools import cycle, islice

import av
import cv2
import numpy as np

FPS = 30
# Width, height, and the bit rate that a webcam or a video site would use.
SIZES = {
    "240p": (320, 240, 400_000),
    "480p": (640, 480, 1_200_000),
    "720p": (1280, 720, 2_500_000),
    "1080p": (1920, 1080, 5_000_000),
    "4K": (3840, 2160, 20_000_000),
}


class Inputs:
    def __init__(self, clip, folder):
        self.clip, self.folder = clip, folder / clip.stem
        self.folder.mkdir(parents=True, exist_ok=True)

    def video(self, size, n_frames, with_gaps=False, folder=".", copy=0):
        """H.264: the clip's first seconds, repeated. With gaps, the faces leave for two seconds in every five."""
        path = self.folder / folder / f"{size}-{n_frames}{'-gaps' * with_gaps}-{copy}.mp4"
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            with av.open(self._piece(size, with_gaps)) as piece, av.open(path.with_suffix(".part"), "w", "mp4") as out:
                source = piece.streams.video[0]
                stream = out.add_stream_from_template(source)
                packets = [(bytes(p), p.pts, p.dts, p.is_keyframe) for p in piece.demux(source) if p.size]
                for index, (data, pts, dts, is_keyframe) in enumerate(islice(cycle(packets), n_frames)):
                    offset = index // len(packets) * source.duration
                    packet = av.Packet(data)
                    packet.stream, packet.time_base, packet.is_keyframe = stream, source.time_base, is_keyframe
                    packet.pts, packet.dts, packet.duration = (
                        pts + offset,
                        dts + offset,
                        source.duration // len(packets),
                    )
                    out.mux(packet)
            path.with_suffix(".part").rename(path)
        return path

    def images(self, n_images):
        """A folder of 320x240 JPEGs."""
        folder = self.folder / f"images-{n_images}"
        if not folder.exists():
            draft = folder.with_suffix(".part")
            draft.mkdir(exist_ok=True)
            for index, picture in enumerate(islice(cycle(self._pictures(320, 240, 150)), n_images)):
                cv2.imwrite(str(draft / f"{index:05}.jpg"), picture)
            draft.rename(folder)
        return folder

    def _piece(self, size, with_gaps):
        path = self.folder / f"piece-{size}{'-gaps' * with_gaps}.mp4"
        width, height, bit_rate = SIZES[size]
        if not path.exists():
            with av.open(path.with_suffix(".part"), "w", "mp4") as out:
                stream = out.add_stream("libx264", rate=FPS, options={"preset": "veryfast"}, width=width, height=height)
                stream.bit_rate = bit_rate
                for index, picture in enumerate(self._pictures(width, height, 150)):
                    frame = av.VideoFrame.from_ndarray(
                        picture // 255 if with_gaps and index >= 90 else picture, "bgr24"
                    )
                    frame.pts, frame.time_base = index, Fraction(1, FPS)
                    out.mux(stream.encode(frame))
                out.mux(stream.encode(None))
            path.with_suffix(".part").rename(path)
        return path

    def _pictures(self, width, height, n_frames):
        """The clip's frames, scaled and cropped to fill the size."""
        with av.open(self.clip) as container:
            for frame in islice(container.decode(video=0), n_frames):
                scale = max(width / frame.width, height / frame.height)
                scaled = cv2.resize(frame.to_ndarray(format="bgr24"), None, fx=scale, fy=scale)
                top, left = (scaled.shape[0] - height) // 2, (scaled.shape[1] - width) // 2
                yield np.ascontiguousarray(scaled[top : top + height, left : left + width])
