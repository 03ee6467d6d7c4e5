"""Confirms a proof file. This folder imports nothing else of corebound's, and runs with numpy and scipy alone.

Each part is a function from a `Case` to a bound on the error that it has proved itself, or infinity if it has none. It
raises `Refuted` only on proof that the error exceeds the claim. docs/checker.md states the format and the arguments.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import barycentric, closed, line, plane, size, sphere, witness
from .case import Array, BadInput, Case, Refuted, Set, read

__all__ = ["PARTS", "WIDER", "BadInput", "Verdict", "check", "read"]
CONFIRMED, REFUTED, WIDER = 0, 1, 3
PARTS: dict[str, Callable[[Case], float | Fraction]] = {
    "weights": closed.by_weights,
    "moments": closed.by_moments,
    "line": line.bound,
    "plane": plane.bound,
    "sphere": sphere.bound,
    "barycentric": barycentric.bound,
}


class Verdict(NamedTuple):
    status: int
    text: str
    lower: float = 0.0  # What is confirmed: of the error, or for a size bound of the size.
    upper: float = math.inf
    by: str | None = None  # The part that confirmed `upper`.


def check(
    data: Any, summary: Any, proof: str | Path, time_limit: float = 300, evidence: dict[str, Array] | None = None
) -> Verdict:
    """Check a proof file, with any further evidence. A set is an array or a tuple (coordinates, weights).

    A size bound needs no summary. Raises `BadInput` if the file is damaged or is about other sets.
    """
    deadline, (tiny, small) = time.monotonic() + time_limit, np.array([2.0**-1022, 2.0**-54])
    if not (tiny / 4 * 4 == tiny and 1 + small == 1 == 1 - small / 2):
        raise BadInput("another library has changed how this process rounds: check in a process without it")
    facts, stored = read(proof)
    k, z = int(_number(facts, "k", 1, 10_000, whole=True)), _number(facts, "z", 1, 32)
    if "size" not in facts and (summary is None or facts.get("witness") is None):
        raise BadInput("give the summary too" if summary is None else f"{proof} holds a k and a z, but no proof")
    full = Set.of("data", data, facts.get("data_hash"))
    other = full if "size" in facts else Set.of("summary", summary, facts.get("summary_hash", ""))
    if full.w.min() <= 0 or full.x.shape[1] != other.x.shape[1]:
        raise BadInput("the data must have positive weights, and the summary's dimension")
    upper = _number(facts, "eps", 0, 1 - 2**-53) if "size" in facts else _number(facts, "upper", 0, math.inf)
    case = Case(full, other, k, z, upper, stored | (evidence or {}), deadline)
    try:
        with np.errstate(all="ignore"):  # Every test is written so that NaN fails it.
            return _size(case, facts) if "size" in facts else _interval(case, facts)
    except Refuted as reason:
        return Verdict(REFUTED, f"the proof does not hold: {reason}")


def _number(facts: dict[str, Any], name: str, least: float, most: float, whole: bool = False) -> float:
    """A fact in this range. JSON has no infinity, so null stands for it."""
    value: Any = math.inf if facts.get(name, "") is None else facts.get(name)
    if type(value) in ((int,) if whole else (int, float)) and least <= value <= most and not 1e308 < value < math.inf:
        return float(value)
    raise BadInput(f"the proof is damaged: its {name} is {facts.get(name, 'missing')!r:.40}")


def _interval(case: Case, facts: dict[str, Any]) -> Verdict:
    claimed = _number(facts, "lower", 0, math.inf)
    lower, upper, by = min(witness.bound(case, claimed), claimed), math.inf, None
    for name, part in PARTS.items():
        with suppress(TimeoutError):
            if upper > case.upper and (bound := part(case)) < min(upper, 1e308):
                rounded_up = float(bound) if float(bound) >= bound else math.nextafter(bound, math.inf)
                upper, by = max(rounded_up, case.upper), name
    text = f"{lower!r} <= eps <= {upper!r} for k={case.k}, z={case.z:g}" + (f", by the part '{by}'" if by else "")
    if (lower, upper) == (claimed, case.upper):
        return Verdict(CONFIRMED, f"confirmed: {text}", lower, upper, by)
    return Verdict(WIDER, f"confirmed only: {text}; the claim is [{claimed!r}, {case.upper!r}]", lower, upper, by)


def _size(case: Case, facts: dict[str, Any]) -> Verdict:
    claimed = int(_number(facts, "size", 1, 1e15, whole=True))
    least = min(size.bound(case), claimed)
    text = f"every summary with eps <= {case.upper!r} for k={case.k}, z={case.z:g} has at least {least} points"
    if least == claimed:
        return Verdict(CONFIRMED, f"confirmed: {text}", least)
    return Verdict(WIDER, f"confirmed only: {text}; the claim is {claimed}", least)
