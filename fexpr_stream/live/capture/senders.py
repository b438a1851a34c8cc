"""The capture node's end of FrameSender."""

import time
from collections import deque
from dataclasses import dataclass, field

import numpy as np
import zmq

from fexpr_stream.runtime import messages
from fexpr_stream.runtime.transport import new_socket
from fexpr_stream.settings.live import MAX_SOURCES, FrameSettings
from fexpr_stream.sources.frames import ArrayPicture, SourceFrame

from .feed import Feed, Waiting

_QUIET_S = 2.0
_GONE_S = 60.0


@dataclass
class _Sender:
    feed: Feed
    session: int
    heard_s: float
    displaced: deque[int] = field(default_factory=lambda: deque(maxlen=16))
    """Earlier sessions."""


class Senders:
    """Adds a feed to `feeds` for each name that is sent under."""

    def __init__(
        self, feeds: dict[str, Feed], settings: FrameSettings, waiting: Waiting, rejects: messages.Rejects
    ) -> None:
        self.socket = new_socket(zmq.ROUTER, messages.CUT_OFF * messages.MAX_FRAME_BYTES)
        self.socket.rcvhwm = 2
        self._feeds, self._settings, self._waiting, self._rejects = feeds, settings, waiting, rejects
        self._senders: dict[str, _Sender] = {}
        self._answer: tuple[memoryview, bytes] | None = None

    @property
    def are_gone(self) -> bool:
        return not self._senders

    def hear(self) -> None:
        """Take one frame. Call `answer` next, once the frame is on its way."""
        address, *parts = messages.receive(self.socket)
        try:
            refusal = self._accept(messages.read_offer(parts), parts[1])
        except messages.Malformed as error:
            self._rejects.add(error)
            refusal = f"a malformed frame: {error}"
        self._answer = address, refusal.encode()

    def answer(self) -> None:
        if self._answer:
            self.socket.send_multipart(self._answer)
            self._answer = None

    def expire(self) -> list[Feed]:
        """Mark quiet senders, and remove and return those that are long gone."""
        gone = []
        for name, sender in list(self._senders.items()):
            quiet_s = time.monotonic() - sender.heard_s
            if quiet_s > _GONE_S:
                gone.append(self._feeds.pop(name))
                del self._senders[name]
            elif quiet_s > _QUIET_S:
                sender.feed.state, sender.feed.detail = "down", "the sender has gone quiet"
        return gone

    def _accept(self, offer: messages.Offer, pixels: memoryview) -> str:
        name, now_s = offer.source, time.monotonic()
        if (sender := self._senders.get(name)) is None:
            if name in self._feeds:
                return f"the service already has a source named {name!r}"
            if len(self._feeds) >= MAX_SOURCES:
                return f"the service already has {MAX_SOURCES} sources, which is the limit"
            self._feeds[name] = Feed(name, self._settings, self._waiting)
            sender = self._senders[name] = _Sender(self._feeds[name], offer.session, now_s)
        if offer.session != sender.session:
            if offer.session in sender.displaced and sender.feed.state == "live":
                return f"a newer sender has taken the name {name!r}"
            sender.displaced.append(sender.session)
            sender.session = offer.session
            sender.feed.open()
        sender.heard_s, sender.feed.state, sender.feed.detail = now_s, "live", ""
        shape = (offer.height, offer.width, offer.channels)[: 2 if offer.channels == 1 else 3]
        picture = ArrayPicture(np.frombuffer(pixels, np.uint8).reshape(shape))
        sender.feed.put(SourceFrame(picture, offer.time), offer.captured_at)
        return ""
