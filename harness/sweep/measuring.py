"""One measurement: load, build, certify, record."""

import json
import math
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar

from cachetools import LRUCache, cached

from corebound.api.build import build
from corebound.api.certify import certify
from corebound.api.size_bound import size_lower_bound
from corebound.api.user_methods import Own
from corebound.certificate import Certificate
from corebound.errors import InputError, UnsupportedError
from corebound.harness.sweep import measures, methods, records
from corebound.harness.sweep.hashes import code_digest, points_digest, product_digest, versions
from corebound.harness.sweep.plan import OF_DATA, OF_SUMMARY, SIZE_BOUND, SOLUTION_RATIO, Settings, Step, key_of
from corebound.harness.sweep.records import Record
from corebound.harness.sweep.speedups import speedup
from corebound.numerics import clock
from corebound.points import Points
from corebound.problem import Problem
from corebound.replay import cost

T = TypeVar("T")

_SUMMARY_BYTES = 2**26
_REPEAT_BELOW = 2.0  # Seconds.


class Observer(Protocol):
    """Whoever has asked for a step."""

    def begins(self, activity: str, own: bool) -> None:
        """The step is now at this, which may run the user's own code."""

    def recorded(self, content: bytes) -> None:
        """The step's record, as far as it has come."""


@dataclass(frozen=True)
class _Times:
    wall: float
    cpu: float
    loaded: bool  # Whether code was imported, loaded or compiled meanwhile.


class Bench:
    """Measures steps in one process. It keeps the latest instances, and summaries for the next adversary.

    If `maker` is given, that makes the instances which are the user's own code.
    """

    def __init__(self, given: methods.Given | None = None, maker: Callable[[Settings], Points] | None = None) -> None:
        self.given, self._maker = given or methods.Given(), maker
        self._method = cache(lambda group, spec: methods.create(group, json.loads(spec), self.given))
        self.measure = cache(lambda name: measures.OwnMeasure(self.given.find(name), {}))
        self.code_digest = cache(lambda name: self.given.digests.get(name) or code_digest(name))
        self.instances: LRUCache[str, Points] = LRUCache(2)
        self.points = cached(self.instances, key_of(OF_DATA))(self._make)
        self._data_digest = cached({}, key_of(OF_DATA))(self._hash_data)
        summaries: Any = LRUCache(_SUMMARY_BYTES, lambda built: built[0].coords.nbytes + 2**12)
        self._summary = cached(summaries, key_of(OF_SUMMARY))(self._build)

    def method(self, group: str, settings: Settings) -> Any:
        return self._method(group, json.dumps(settings[group]))

    def problem(self, settings: Settings) -> Problem:
        return Problem.checked(self.points(settings), settings["k"], settings["z"])

    def sources(self, settings: Settings) -> dict[str, str]:
        """The hashes of the code, and of the user's data. A built-in instance follows from its settings."""
        sources = {"corebound": product_digest(settings)}
        for group in ("construction", "adversary"):
            if (name := settings[group]["name"]) not in methods.built_in_names(group):
                sources[name] = self.code_digest(name)
        if methods.is_users_data(instance := settings["instance"]):
            name = records.data_source(methods.describe(instance), settings["data_seed"])
            sources[name] = self._data_digest(settings)
        return sources

    def measure_digest(self, name: str) -> str:
        return measures.solver_digest() if name == SOLUTION_RATIO else self.code_digest(name)

    def _refusal(self, settings: Settings) -> str | None:
        """Why the construction or the adversary does not apply, or None."""
        name = settings["construction"]["name"]
        if name == SIZE_BOUND:
            if "timed" in settings:
                return f"{name} has no summary to time"
            return None if "eps" in settings and settings["z"] == 1 else f"{name} needs eps, and z=1"
        if "nominal_eps" in settings and "nominal_eps" not in methods.defaults("construction", name, self.given):
            return f"{name} has no nominal_eps"
        for group in ("construction", "adversary"):
            if reason := self.method(group, settings).refusal(self.problem(settings)):
                return f"{settings[group]['name']} {reason}"
        return None

    def applicable(self, steps: list[Step]) -> list[Step]:
        """The steps that are not refused. The others are marked as skipped."""
        for step in steps:
            with suppress(Exception):  # The measurement meets the same error, and reports it.
                step.skipped = self._refusal(step.settings)
        return [step for step in steps if not step.skipped]

    def run(self, step: Step, output: Path, observer: Observer) -> None:
        """Give the observer a record, or say in the step why there is none, or why it lacks a measure."""
        path = records.record_path(output, step.key)
        try:
            observer.begins("preparing", False)
            unchanged = all(self.measure_digest(name) == code for name, code in step.measures.items())
            if not (unchanged and self.sources(step.settings) == step.sources):
                raise InputError("the code or the data has changed since this process read it")
            if (record := records.read_record(path)) is not None:
                content, summary = path.read_bytes(), records.read_summary(path) if step.measures else None
            elif reason := self._refusal(step.settings):
                raise UnsupportedError(reason)
            else:
                record, summary, proof = self._measure(step, observer)
                observer.recorded(content := records.with_facts(records.packed(summary, proof), record))
        except UnsupportedError as error:
            step.skipped = str(error)
        except (Exception, SystemExit) as error:
            step.failed = cause(error)
        else:
            if summary is not None:
                self._add_measures(step, record, content, summary, output, observer)

    def _add_measures(
        self, step: Step, record: Record, content: bytes, summary: Points, output: Path, observer: Observer
    ) -> None:
        seed = step.settings["seed"]
        for name in step.lacking(record):
            observer.begins(f"measuring {name}", name != SOLUTION_RATIO)
            try:
                problem = self.problem(step.settings)
                if name == SOLUTION_RATIO:
                    value = measures.solution_ratio(problem, summary, seed, output)
                else:
                    value = self.measure(name)(problem, summary, record.witness, seed)
            except UnsupportedError:
                value = None
            except (Exception, SystemExit) as error:
                step.failed = f"measuring {name}: {cause(error)}"
                continue
            record = replace(record, values=record.values | {step.slot(name): value})
            observer.recorded(records.with_facts(content, record))

    def _make(self, settings: Settings) -> Points:
        instance = self.method("instance", settings)
        if self._maker and isinstance(instance, Own):
            return self._maker(settings)
        points: Points = instance.make(settings["data_seed"])
        return points

    def _hash_data(self, settings: Settings) -> str:
        try:
            return points_digest(self.points(settings))
        except Exception:
            if settings["instance"]["name"] == methods.FILE:
                raise
            return "none"  # Its own measurements fail with the cause, and the others go on.

    def _build(self, settings: Settings) -> tuple[Points, _Times]:
        points, method = self.points(settings), self.method("construction", settings)
        if "nominal_eps" in settings:
            spec = settings["construction"] | {"nominal_eps": settings["nominal_eps"]}
            method = methods.create("construction", spec, self.given)
        asked = {key: settings[key] for key in ("k", "z", "size", "eps", "seed", "time_limit") if key in settings}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "time_limit=")  # The results say which builds were late.
            summary, times = _timed(lambda: build(points, method, **asked))
            if times.loaded and times.wall < _REPEAT_BELOW and not isinstance(method, Own):
                return _timed(lambda: build(points, method, **asked))  # The first time was mostly that of loading.
        return summary, times

    def _measure(self, step: Step, observer: Observer) -> tuple[Record, Points | None, bytes]:
        """The record, and the summary and the proof file that are kept with it."""
        settings, points = step.settings, self.points(step.settings)
        summary = None
        if settings["construction"]["name"] == SIZE_BOUND:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "proof")
                size, times = _timed(lambda: size_lower_bound(points, settings["eps"], settings["k"], proof=path))
                proof_file = path.read_bytes()
            found = {"size": size, "lower": settings["eps"], "upper": settings["eps"]}
        else:
            observer.begins("building", settings["construction"]["name"] in step.sources)
            summary, times = self._summary(settings)
            observer.begins("certifying", settings["adversary"]["name"] in step.sources)
            proof, found = self._certified(settings, points, summary)
            proof_file = records.as_proof_file(proof) if math.isfinite(proof.upper) else b""
        record = Record(
            settings=settings,
            sources=step.sources,
            versions=versions(),
            data_hash=self._data_digest(settings),
            n=points.n,
            d=points.d,
            whole=not points.support().exceeds(found["size"]),
            build_seconds=times.wall,
            build_cpu_seconds=times.cpu,
            checkable=bool(proof_file),
            **found,
        )
        return record, summary, proof_file

    def _certified(self, settings: Settings, points: Points, summary: Points) -> tuple[Certificate, Settings]:
        asked = {key: settings[key] for key in ("k", "z", "gap", "time_limit", "seed")}
        asked["adversary"] = self.method("adversary", settings)
        proof, times = _timed(lambda: certify(points, summary, **asked))
        if proof.stopped == "gap" and (built := summary.proof) is not None and built.upper < proof.upper:
            # The gap alone could leave `upper` just above the eps that was asked for, and that the build has proved.
            proof = replace(proof, upper=built.upper, proved_by=built.proved_by, evidence=built.evidence)
        found = {name: getattr(proof, name) for name in ("lower", "upper", "proved_by", "stopped")}
        return proof, found | _at_witness(points, summary, proof) | {
            "certify_seconds": times.wall,
            "witness": proof.witness.tolist(),
            "size": summary.n,
            "summary_hash": points_digest(summary),
            "subset": summary.rows is not None,
            "signed": summary.signed,
            "speedup": speedup(settings["timed"], points, summary, settings) if "timed" in settings else None,
        }


def _at_witness(points: Points, summary: Points, proof: Certificate) -> Settings:
    """With r the summary's cost over the input's: r - 1, and max(r, 1/r). Nothing if float64 cannot hold the costs."""
    if proof.lower == 0:
        return {"signed_error": 0.0, "distortion": 1.0}
    summarised, full = (cost(each, proof.witness, proof.z) for each in (summary, points))
    if summarised == full or not math.isfinite(summarised - full):
        return {}
    distortion = max(summarised / full, full / summarised) if min(summarised, full) > 0 else math.inf
    return {"signed_error": math.copysign(proof.lower, summarised - full), "distortion": distortion}


def _timed(call: Callable[[], T]) -> tuple[T, _Times]:
    """Compilation does not count: the clock stands still for it, and its share of the CPU time is taken off."""
    modules, outer, started, cpu = len(sys.modules), time.monotonic(), clock.now(), time.process_time()
    result = call()
    cpu, wall, whole = time.process_time() - cpu, clock.now() - started, time.monotonic() - outer
    return result, _Times(wall, cpu * wall / whole if whole else cpu, len(sys.modules) > modules or whole > wall + 1e-3)


def cause(error: BaseException) -> str:
    """The message, and for an error that no check raised, its type and where it happened."""
    if isinstance(error, InputError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename.endswith(".py") and "site-packages" not in frame.filename]
    place = (own or frames)[-1]
    return f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"
