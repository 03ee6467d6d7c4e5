"""Measures steps in worker processes, so that a step which crashes or hangs fails alone."""

import math
import sys
import time
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty
from typing import Any

from corebound.harness.sweep import methods, pool
from corebound.harness.sweep.measuring import Bench, cause
from corebound.harness.sweep.plan import GROUPS, OF_DATA, OF_SUMMARY, Plan, Step, key_of
from corebound.harness.sweep.records import read_record, record_path, write_record
from corebound.harness.sweep.worker import TICK
from corebound.numerics import machine

_WORKER_BYTES, _BYTES_PER_NUMBER = 2**29, 128  # What a worker may need: for itself, and for each coordinate.
_GRACE, PATIENCE = 10, 3600  # Seconds beyond its time limit: for the user's code, and for what is known to end.
_instance_of, _summary_of = key_of(OF_DATA), key_of(OF_SUMMARY)


def missing_steps(plan: Plan, output: Path) -> list[list[Step]]:
    """For each curve, the steps whose record is missing or lacks a measure."""

    def is_missing(step: Step) -> bool:
        return (record := read_record(record_path(output, step.key))) is None or bool(step.lacking(record))

    return [list(filter(is_missing, curve.steps)) for curve in plan.curves]


def run_steps(
    steps: list[Step], output: Path, bench: Bench, workers: int | None, timeout: float | None, cores: int | None = None
) -> None:
    """Afterwards each step has a record, or says why it was skipped or failed. An error in writing one is raised."""
    sweep = _Sweep(steps, output.absolute(), bench, timeout)
    if workers == 0:
        return sweep.run_here()
    cores = cores or machine.cores()
    if workers is None:
        numbers = max(_numbers(bundles[0][0], bench) for bundles in sweep.waiting.values())
        workers = max(1, min(cores, machine.memory() // (_WORKER_BYTES + _BYTES_PER_NUMBER * numbers)))
    workers = min(workers, sum(map(len, sweep.waiting.values())))
    return sweep.run(workers, max(1, cores // workers))


def relay(stream: str, text: str) -> None:
    """Print here what a worker has printed to its stream of this name."""
    file = getattr(sys, stream)
    encoding = getattr(file, "encoding", None) or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), end="", file=file)


def _numbers(step: Step, bench: Bench) -> int:
    """How many coordinates a step's instance has, as far as that is known without making it."""
    if methods.is_users_data(instance := step.settings["instance"]):
        return max((points.coords.size for points in bench.instances.values()), default=0)
    options = methods.defaults("instance", instance["name"], bench.given) | instance
    return math.prod(options.get(key) or 1 for key in ("n", "d"))


@dataclass(eq=False)
class _Seat:
    """A worker's place. It keeps the steps that share a summary, and outlasts a worker that dies."""

    output: Path
    worker: pool.Worker | None = None
    instance: str | None = None  # The one that its worker has.
    steps: deque[Step] = field(default_factory=deque)  # The first is under way.
    activity: str = "starting"
    own: bool = False
    spent: float = 0.0  # Seconds, on that activity.
    content: bytes | None = None  # A record that is not yet written.

    def begins(self, activity: str, own: bool) -> None:
        self.activity, self.own, self.spent = activity, own, 0.0

    def recorded(self, content: bytes) -> None:
        self.content = content

    def paused(self) -> None:
        self.spent -= TICK

    def write(self) -> None:
        content, self.content = self.content, None
        if content is not None:
            write_record(record_path(self.output, self.steps[0].key), content)


class _Sweep:
    def __init__(self, steps: list[Step], output: Path, bench: Bench, timeout: float | None) -> None:
        self.output, self.bench, self.timeout = output, bench, timeout
        self.inbox, self.seats, self.threads = pool.Inbox(), list[_Seat](), 1
        self.shown: set[tuple[str, ...]] = set()
        self.twins: dict[str, list[Step]] = defaultdict(list)  # Several curves may have the same step.
        for step in steps:
            self.twins[_task(step)].append(step)
        bundles: dict[str, dict[str, deque[Step]]] = defaultdict(lambda: defaultdict(deque))
        for step, *_ in self.twins.values():
            bundles[_instance_of(step.settings)][_summary_of(step.settings)].append(step)
        self.waiting = {instance: deque(group.values()) for instance, group in bundles.items()}

    def run_here(self) -> None:
        seat = _Seat(self.output, steps=deque(step for group in self.waiting.values() for one in group for step in one))
        while seat.steps:
            self.bench.run(step := seat.steps[0], self.output, seat)
            self._finish(seat, step.skipped, step.failed)

    def run(self, workers: int, threads: int) -> None:
        self.seats, self.threads = [_Seat(self.output) for _ in range(workers)], threads
        try:
            for seat in self.seats:
                self._next(seat)
            ticked = time.monotonic()
            while any(seat.steps for seat in self.seats):
                with suppress(Empty):
                    self._take(*self.inbox.get(timeout=TICK))
                if (passed := time.monotonic() - ticked) >= TICK:
                    ticked += passed
                    self._tick(min(passed, 4 * TICK))  # A longer gap means that the whole sweep was suspended.
        finally:
            for seat in self.seats:
                if seat.worker and seat.steps:
                    seat.worker.stop()
                elif seat.worker:
                    seat.worker.rest()

    def _take(self, worker: pool.Worker, message: tuple[Any, ...]) -> None:
        name, *arguments = message
        for seat in (seat for seat in self.seats if seat.worker is worker):
            if name == "ended":
                self._lose(seat, f"{worker.fate()} while {seat.activity}")
            elif name == "printed":
                self._print(*arguments)
            elif name == "done":
                self._finish(seat, *arguments)
                self._next(seat)
            else:
                getattr(seat, name)(*arguments)

    def _print(self, stream: str, text: str) -> None:
        """What a worker has printed. corebound's own notices are shown once, though each worker gives them."""
        if not text.startswith("corebound: ") or self._is_news(text):
            relay(stream, text)

    def _is_news(self, *message: str) -> bool:
        is_news = message not in self.shown
        self.shown.add(message)
        return is_news

    def _tick(self, seconds: float) -> None:
        for seat in (seat for seat in self.seats if seat.steps and seat.worker):
            seat.write()
            seat.spent += seconds
            if seat.spent > (limit := self._limit(seat)) and seat.worker:
                seat.worker.stop()
                self._lose(seat, f"stopped after {limit:g} s of {seat.activity}; if it needs longer, raise timeout=")

    def _limit(self, seat: _Seat) -> float:
        """corebound's own methods are known to end, so they are given longer."""
        if self.timeout is None or seat.activity == "starting":
            return float(10 * seat.steps[0].settings["time_limit"] + (_GRACE if seat.own else PATIENCE))
        return self.timeout

    def _lose(self, seat: _Seat, reason: str) -> None:
        seat.worker = seat.instance = None
        if seat.steps:
            self._finish(seat, None, reason)
            self._next(seat)

    def _finish(self, seat: _Seat, skipped: str | None, failed: str | None) -> None:
        seat.write()
        step = seat.steps.popleft()
        for twin in self.twins[_task(step)]:
            twin.skipped, twin.failed = skipped, failed
        names = tuple(methods.describe(step.settings[group]) for group in GROUPS)
        if failed and self._is_news(*names, failed):  # Each cause is shown once for the same methods.
            print(f"failed: {names[1]} on {names[0]} against {names[2]}, {step.values}: {failed}", file=sys.stderr)

    def _next(self, seat: _Seat) -> None:
        """Set its worker to the next step, if there is one."""
        while seat.steps or self._refill(seat):
            step, points = seat.steps[0], None
            instance = _instance_of(step.settings)
            if instance != seat.instance and methods.is_users_data(step.settings["instance"]):
                try:
                    points = self.bench.points(step.settings)  # Read here, since a pipe can be read only once.
                except Exception as error:
                    self._finish(seat, None, cause(error))
                    continue
            seat.worker = seat.worker or pool.hire(self.threads, self.bench.given.for_worker(), self.inbox)
            seat.instance = instance
            seat.begins("starting", False)
            return seat.worker.order("measure", step, self.output, points)
        return None

    def _refill(self, seat: _Seat) -> bool:
        """Steps on the instance that it has, or else on one that no worker has, or else on that with the most left."""
        if not self.waiting:
            return False
        taken = {other.instance for other in self.seats}
        instance = seat.instance if seat.instance in self.waiting else None
        instance = instance or next((one for one in self.waiting if one not in taken), None)
        instance = instance or max(self.waiting, key=lambda one: len(self.waiting[one]))
        seat.steps = self.waiting[instance].popleft()
        if not self.waiting[instance]:
            del self.waiting[instance]
        return True


def _task(step: Step) -> str:
    return f"{step.key} {sorted(step.measures)}"
