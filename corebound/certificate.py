"""What an adversary is asked, what it finds, and the certificate that a caller gets."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from numpy.typing import NDArray

from corebound.checks import Floats
from corebound.fingerprints import Fingerprint, fingerprint
from corebound.numerics import clock
from corebound.points import Points

Stop = Literal["gap", "decided", "rounding", "time_limit", "exhausted"]
Evidence = Mapping[str, NDArray[Any]]  # What a checker needs to repeat a proof. A name is "method.part".

_SHOWN_NUMBERS = 24


@dataclass(frozen=True, eq=False)
class Certificate:
    """`lower <= eps <= upper` for `k` centres and the power `z`, rounding included.

    `upper` is infinite unless `proved_by` names its proof. `witness` is a finite (k, d) query whose own error is at
    least `lower`. `stopped` says why the search ended: the `gap` was reached, a given eps was `decided`, only
    `rounding` was left, the `time_limit` passed, or the method was `exhausted` and has nothing tighter to offer.
    """

    lower: float
    upper: float
    witness: Floats
    proved_by: str | None
    stopped: Stop
    k: int = 1
    z: float = 1.0
    evidence: Evidence = field(default_factory=dict)
    data: Fingerprint | None = None
    summary: Fingerprint | None = None

    @property
    def data_hash(self) -> str | None:
        """The hash of the input. A stream keeps none, since its parts come in any order."""
        return self.data.value if self.data else None

    @property
    def summary_hash(self) -> str | None:
        return self.summary.value if self.summary else None

    def about(self, data: Points | None, summary: Points) -> "Certificate":
        """The same claim, tied to these two sets."""
        return replace(self, data=None if data is None else fingerprint(data), summary=fingerprint(summary))

    def shown_witness(self) -> str:
        """The witness to the last digit, or only its shape if it is long."""
        k, d = self.witness.shape
        return str(self.witness.tolist()) if k * d <= _SHOWN_NUMBERS else f"<{k:,} x {d:,} array>"

    def __repr__(self) -> str:
        return (
            f"Certificate(k={self.k}, z={self.z:g}, lower={self.lower!r}, upper={self.upper!r}, "
            f"witness={self.shown_witness()}, proved_by={self.proved_by!r}, stopped={self.stopped!r})"
        )


@dataclass(frozen=True, eq=False)
class Finding:
    """An adversary's result. It has no lower end: that comes from replaying the witness, of at most k centres.

    `proved_by` is needed only where it is not the adversary's own name.
    """

    witness: Floats
    upper: float = math.inf
    stopped: Stop = "exhausted"
    proved_by: str | None = None
    evidence: Evidence = field(default_factory=dict)


def _silent(lower: float, upper: float) -> None:
    """Report no progress."""


@dataclass(frozen=True)
class Budget:
    """When an adversary may stop. With `eps`, it need only tell on which side of it the error lies."""

    gap: float = 0.01
    deadline: float = math.inf  # As told by `clock.now`.
    seed: int = 0
    eps: float | None = None
    report: Callable[[float, float], None] = _silent  # Takes the current lower and upper end.
    known: tuple[float, float] = (0.0, math.inf)  # The interval that other adversaries have already reached.
    work: float = math.inf  # A limit that is counted and not timed, in seconds of a nominal core, for endless searches.
    witness: bool = True  # False where only the upper end is of use.

    def level(self, lower: float) -> float:
        """The upper bound that is enough to prove, given the worst error found. It leaves room for the replay."""
        return max((1 + 0.98 * self.gap) * lower, self.eps or 0.0)

    def settled(self, lower: float, upper: float) -> Stop | None:
        """Why this interval is good enough, or None."""
        if upper <= (1 + self.gap) * lower:
            return "gap"
        return "decided" if self.eps is not None and not lower <= self.eps < upper else None

    @property
    def remaining(self) -> float:
        """Seconds left."""
        return self.deadline - clock.now()

    def share(self, fraction: float) -> "Budget":
        """The same budget with that fraction of the work, and of the time left."""
        if fraction == 1:
            return self
        return replace(self, deadline=clock.now() + fraction * self.remaining, work=fraction * self.work)
