"""The clock of all time limits. It stands still during compilation, so a first call gets as far as any later one."""

import logging
import time
from typing import Any

from numba.core import event


class _Pauses(event.Listener):  # type: ignore[misc]
    """Hears of compilations, which nest but never run side by side, and explains the first of ours."""

    depth, explained = 0, False
    frozen: float | None = None
    skipped = 0.0

    def on_start(self, started: Any) -> None:
        self.frozen, self.depth = now(), self.depth + 1
        if not self.explained and started.data["dispatcher"].py_func.__module__.startswith("corebound"):
            self.explained = True
            logging.getLogger("corebound").warning("corebound: compiling for this machine; later runs reuse the result")

    def on_end(self, ended: Any) -> None:
        self.depth -= 1
        if not self.depth:
            self.skipped = time.monotonic() - now()
            self.frozen = None


_PAUSES = _Pauses()
event.register("numba:compile", _PAUSES)


def now() -> float:
    """Seconds from an arbitrary start, in this process."""
    return _PAUSES.frozen or time.monotonic() - _PAUSES.skipped
