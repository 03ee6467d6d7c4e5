"""A status line for work that takes a while. It draws on a terminal only, and only once the work has proved slow."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_QUIET_SECONDS = 2.0


class _Line:
    def __init__(self, verb: str) -> None:
        self.verb, self.stage, self.started = verb, "", time.monotonic()

    def report(self, stage: str) -> None:
        self.stage = f": {stage}"

    def __rich__(self) -> str:
        return f"{self.verb}{self.stage} after {time.monotonic() - self.started:.0f} s"


@contextmanager
def progress(verb: str) -> Iterator[Callable[[str], None]]:
    """A callback for the current stage. The line shows the time even if that is never called."""
    line = _Line(verb)
    if sys.stderr is None or not sys.stderr.isatty():
        yield line.report
        return

    def show() -> None:
        from rich.console import Console

        stack.enter_context(Console(stderr=True).status(line))

    with ExitStack() as stack:
        timer = threading.Timer(_QUIET_SECONDS, show)
        timer.start()
        try:
            yield line.report
        finally:
            timer.cancel()
            timer.join()


@contextmanager
def proof_progress() -> Iterator[Callable[[float, float], None]]:
    """A callback for the current interval."""
    with progress("proving") as report:
        yield lambda lower, upper: report(f"{lower:.4g} <= eps <= {upper:.4g}")
