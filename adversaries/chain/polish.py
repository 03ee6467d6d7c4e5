"""Local search for a worse query: the best choice among a few candidates for every centre at once."""

import numpy as np

from corebound.adversaries._duel import Duel
from corebound.adversaries.chain.claim import Claim, sample
from corebound.checks import Floats
from corebound.jit import kernel
from corebound.line.costs import between, beyond, midpoint, query_costs, side_of
from corebound.line.table import LEFT


def error_of(duel: Duel, centres: Floats) -> float:
    """The signed relative error of sorted centres, less what rounding could account for."""
    full, summary = (complex(query_costs(line, centres[None])[0]) for line in (duel.full, duel.summary))
    excess = (summary.real - full.real) + (summary.imag - full.imag)
    noise = len(centres) * (duel.first_noise if duel.full.z == 1 else duel.second_noise)
    return float(np.copysign(max(abs(excess) - noise, 0) / (abs(full.real) + noise), excess))


def improve(claim: Claim, centres: Floats, steps: Floats) -> Floats:
    """The query that does the claim most harm, with each centre moved by its step or to a nearby summary point."""
    points = claim.duel.summary.x
    below, above = np.searchsorted(points, centres) - 1, np.searchsorted(points, centres, "right")
    nearby = points[np.column_stack([below, above]).clip(0, len(points) - 1)]
    return _best(claim, np.column_stack([centres, centres - steps, centres + steps, nearby]))


@kernel
def _best(claim: Claim, candidates: Floats) -> Floats:
    k, count = candidates.shape
    z = claim.duel.full.z
    ramps, values = np.empty((k, count, 2), np.complex128), np.full((k, count), -np.inf)
    previous = np.zeros((k, count), np.int64)
    for position in range(k):
        for j in range(count):
            b = candidates[position, j]
            for half in range(2):
                found = sample(claim, complex(b), LEFT, 2.0 * half - 1)
                ramps[position, j, half] = found[1] if z == 1 else found[2]
            if position == 0:
                values[0, j] = ramps[0, j, 0].real
                continue
            for i in range(count):
                a = candidates[position - 1, i]
                if a <= b:
                    side = side_of(claim.duel.full, a / 2 + b / 2)
                    at_a, at_b = ramps[position - 1, i, int(side > 0)], ramps[position, j, int(side > 0)]
                    link = between(a, b, at_a, at_b, sample(claim, midpoint(a, b), LEFT, side)[1], z)
                    value = values[position - 1, i] + link.real
                    if value > values[position, j]:
                        values[position, j], previous[position, j] = value, i
    best, choice, path = -np.inf, 0, np.empty(k)
    for j in range(count):
        value = values[k - 1, j] + beyond(ramps[k - 1, j, 1], z).real
        if value > best:
            best, choice = value, j
    for position in range(k - 1, -1, -1):
        path[position], choice = candidates[position, choice], previous[position, choice]
    return path
