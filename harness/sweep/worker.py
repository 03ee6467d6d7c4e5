"""The inside of a worker process. It takes orders on its standard input, and answers on its standard output."""

import importlib
import io
import os
import pickle
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any

from corebound.harness.sweep.hashes import is_installed
from corebound.harness.sweep.measuring import Bench, cause
from corebound.harness.sweep.methods import Given
from corebound.harness.sweep.plan import OF_DATA, Settings, Step, key_of
from corebound.numerics import clock
from corebound.points import Points

TICK = 0.25  # Seconds.


def send(pipe: IO[bytes], *message: Any) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def received(pipe: IO[bytes]) -> Iterator[tuple[Any, ...]]:
    """Messages, until the other end is closed."""
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


def serve(orders: IO[bytes], answers: IO[bytes]) -> None:
    """Each order names a method of `_Server`. The process ends with its parent, whatever it is doing."""
    server, queue = _Server(answers), SimpleQueue[tuple[Any, ...]]()

    def listen() -> None:
        try:
            for order in received(orders):
                queue.put(order)
        finally:
            os._exit(0)

    sys.stdout, sys.stderr = _Forwarded(server, "stdout"), _Forwarded(server, "stderr")
    for watcher in (listen, server.report_pauses):
        threading.Thread(target=watcher, daemon=True).start()
    while True:
        name, *arguments = queue.get()
        getattr(server, name)(*arguments)


class _Server:
    def __init__(self, answers: IO[bytes]) -> None:
        self._answers, self._lock, self._pid = answers, threading.Lock(), os.getpid()
        self._bench, self._modules = Bench(), set(sys.modules)

    def answer(self, *message: Any) -> bool:
        """False in a process that the user's code has forked, which must leave the pipe alone."""
        if os.getpid() != self._pid:
            return False
        with self._lock:
            send(self._answers, *message)
        return True

    def report_pauses(self) -> None:
        """Compilation counts towards no timeout."""
        while True:
            before = clock.now()
            time.sleep(TICK)
            if clock.now() == before:
                self.answer("paused")

    def begins(self, activity: str, own: bool) -> None:
        self.answer("begins", activity, own)

    def recorded(self, content: bytes) -> None:
        self.answer("recorded", content)

    def join(self, folder: str, path: list[str], environment: dict[str, str], given: Given) -> None:
        """Take on the surroundings of a sweep."""
        os.chdir(folder)
        sys.path[:] = path
        os.environ.clear()
        os.environ.update(environment)
        sys.dont_write_bytecode = bool(environment.get("PYTHONDONTWRITEBYTECODE"))
        importlib.invalidate_caches()
        self._bench = Bench(given)

    def make(self, settings: Settings) -> None:
        """Answers with the instance's points, or with why there are none."""
        try:
            made: Points | str = self._bench.method("instance", settings).make(settings["data_seed"])
        except BaseException as error:
            made = cause(error)
        self._finish("made", made)

    def measure(self, step: Step, output: Path, points: Points | None) -> None:
        if points is not None:
            self._bench.instances[key_of(OF_DATA)(step.settings)] = points
        try:
            self._bench.run(step, output, self)
        except BaseException as error:  # The user's code can raise anything.
            step.failed = cause(error)
        self._finish("done", step.skipped, step.failed)

    def _finish(self, *message: Any) -> None:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        self.answer(*message)

    def leave(self) -> None:
        """Let go of a sweep's data, folder and modules, so that the next sweep gets the user's code as it is then."""
        self._bench = Bench()
        os.chdir(Path.cwd().anchor)
        for name in sys.modules.keys() - self._modules:
            places = getattr(sys.modules[name], "__dict__", {})
            file = places.get("__file__")
            if name.partition(".")[0] == "corebound" or (file and is_installed(Path(file))):
                continue
            if file and not file.endswith(".py"):  # A compiled module cannot be loaded anew.
                os._exit(0)
            if file or not any(is_installed(Path(folder)) for folder in places.get("__path__", [sys.prefix])):
                del sys.modules[name]
        self.answer("left")


class _Forwarded(io.TextIOBase):
    """What is printed goes to the parent's stream of that name, which may be a notebook's cell."""

    encoding = "utf-8"

    def __init__(self, server: _Server, stream: str) -> None:
        self._server, self._stream, self._held = server, stream, ""

    def write(self, text: str) -> int:
        self._held += text
        if "\n" in text:  # Whole lines, so that those of two workers do not mix.
            self.flush()
        return len(text)

    def flush(self) -> None:
        text, self._held = self._held, ""
        if text and not self._server.answer("printed", self._stream, text):
            os.write(2, text.encode(errors="backslashreplace"))

    def fileno(self) -> int:
        return 2
