"""Lets a few threads work at a time, strictly in the order in which they came."""

import threading
from collections import deque


class FairSemaphore:
    """Unlike a semaphore, it gives a freed place to the longest waiter, and never back to the thread that freed it.

    It shares no lock, since on a busy machine threads pile up behind one whose holder is waiting for a core.
    """

    def __init__(self, n_places: int) -> None:
        self._free = deque(range(n_places))
        self._line: deque[threading.Lock] = deque()

    def __enter__(self) -> None:
        call = threading.Lock()
        call.acquire()
        self._line.append(call)
        self._admit()
        call.acquire()

    def __exit__(self, *_: object) -> None:
        self._free.append(0)
        self._admit()

    def _admit(self) -> None:
        while self._line:
            try:
                place = self._free.pop()
            except IndexError:
                return
            try:
                self._line.popleft().release()
            except IndexError:
                self._free.append(place)  # Another thread admitted the last waiter.
