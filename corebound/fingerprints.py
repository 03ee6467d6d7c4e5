"""The hashes by which a proof knows its two sets."""

import hashlib
import threading

from corebound.checks import Floats
from corebound.points import Points

_KEPT = 2**20  # Coordinates of up to this many bytes are held until their hash is asked for.


class Fingerprint:
    """A SHA-256 in hexadecimal. A large set is hashed beside the caller's work, and is let go of afterwards."""

    _value = ""
    _arrays: tuple[Floats, ...] = ()
    _worker: threading.Thread | None = None

    def __init__(self, source: Points | str) -> None:
        if isinstance(source, str):
            self._value = source
            return
        self._arrays = (source.coords,) if source.unweighted else (source.coords, source.weights)
        if source.coords.nbytes > _KEPT:
            self._worker = threading.Thread(target=self._finish, daemon=True)
            self._worker.start()

    @property
    def value(self) -> str:
        if self._worker and self._worker.is_alive():
            self._worker.join()
        self._finish()  # Also after a fork, which leaves the thread behind.
        return self._value

    def __reduce__(self) -> tuple[type["Fingerprint"], tuple[str]]:
        return Fingerprint, (self.value,)

    def _finish(self) -> None:
        if arrays := self._arrays:
            state = hashlib.sha256("{} {}".format(*arrays[0].shape).encode())
            for array in arrays:
                state.update(array.astype("<f8", copy=False).data)
            self._value, self._arrays = state.hexdigest(), ()


def fingerprint(points: Points) -> Fingerprint:
    """Of the rows of non-zero weight: the text "n d", their coordinates, and their weights unless all are 1."""
    return points.support().derived(Fingerprint)
