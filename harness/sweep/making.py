"""Makes the user's own instances in a worker, so that one which crashes or hangs fails only its own steps."""

from collections.abc import Iterator
from contextlib import contextmanager
from queue import Empty

from corebound.errors import InputError
from corebound.harness.sweep import pool
from corebound.harness.sweep.hydra_config import Experiment
from corebound.harness.sweep.measuring import Bench
from corebound.harness.sweep.methods import Given
from corebound.harness.sweep.plan import OF_DATA, Settings, key_of
from corebound.harness.sweep.running import PATIENCE, relay
from corebound.numerics import machine
from corebound.points import Points


@contextmanager
def guarded_bench(experiment: Experiment) -> Iterator[Bench]:
    """The bench of the command's own process. With `workers=0` nothing is isolated."""
    maker = _Maker(experiment.given, experiment.timeout or PATIENCE)
    try:
        yield Bench(experiment.given, None if experiment.workers == 0 else maker.make)
    except BaseException:
        maker.stop()
        raise
    if maker.worker:
        maker.worker.rest()


class _Maker:
    def __init__(self, given: Given, timeout: float) -> None:
        self.given, self.timeout = given, min(timeout, 1e6)  # A queue cannot wait for ever.
        self.worker: pool.Worker | None = None
        self.failures: dict[str, str] = {}

    def make(self, settings: Settings) -> Points:
        if (key := key_of(OF_DATA)(settings)) not in self.failures:
            if isinstance(made := self._ask(settings), Points):
                return made
            self.failures[key] = made
        raise InputError(self.failures[key])

    def stop(self) -> None:
        if self.worker:
            self.worker.stop()
        self.worker = None

    def _ask(self, settings: Settings) -> Points | str:
        """The points, or why there are none."""
        worker = self.worker = self.worker or pool.hire(machine.cores(), self.given.for_worker(), pool.Inbox())
        worker.order("make", settings)
        try:
            while (message := worker.inbox.get(timeout=self.timeout)[1])[0] not in ("made", "ended"):
                if message[0] == "printed":
                    relay(*message[1:])
        except Empty:
            self.stop()
            return f"stopped after {self.timeout:g} s of making the instance; if it needs longer, raise timeout="
        if message[0] == "ended":
            self.worker = None
            return f"{worker.fate()} while making the instance"
        made: Points | str = message[1]
        return made
