"""One round of halving, which builds Definition A.1's mixed coreset of every ring."""

import math
from collections.abc import Iterator

import numpy as np

from corebound.algorithms._limits import check
from corebound.algorithms.discrepancy.kernels import Kernel
from corebound.algorithms.discrepancy.pairing import pair_up
from corebound.algorithms.discrepancy.rings import Rings, ring_of
from corebound.algorithms.discrepancy.walk import round_together
from corebound.checks import Floats, Ints
from corebound.size_search import Job

_SPREAD = 2.5  # A pair waits for a later round if merging it risks this many times the median pair's error.
_WINDOW = 64
_BATCH = 2**17  # Matrix entries handled at once.


def halve(job: Job, rings: Rings, most: int, kernel: Kernel, block: int, rng: np.random.Generator) -> Rings:
    """Merge up to `most` pairs, each into one of its ends, chosen in proportion to weight."""
    first, second, gaps = pair_up(job, rings.coords, rings.weights, min(block, _WINDOW))
    z, radii = job.problem.z, np.maximum(rings.radii[first], rings.radii[second])
    # The walk's error is that of its longest vector, so the risks are evened out. That also shares the size among the
    # rings. They are logarithms of a standard deviation times the slope of the cost.
    log_weights = np.log(rings.weights)
    risks = (log_weights[first] + log_weights[second]) / 2 + np.log(gaps + 1e-300) + (z - 1) * np.log1p(radii)
    chosen = np.flatnonzero(risks <= np.median(risks) + math.log(_SPREAD))
    if len(chosen) > most:
        chosen = np.sort(np.argsort(risks, kind="stable")[:most])
    ends, radii = np.column_stack([first[chosen], second[chosen]]), radii[chosen]
    weights, levels = rings.weights.copy(), ring_of(radii)
    for level in np.unique(levels):
        pairs, radius = ends[levels == level], radii[levels == level].max() or 1.0
        weights[pairs] = _merged(job, rings, pairs, radius, kernel, block, rng)
    return rings._replace(weights=weights).take(np.flatnonzero(weights))


def _merged(
    job: Job, rings: Rings, pairs: Ints, radius: float, kernel: Kernel, block: int, rng: np.random.Generator
) -> Floats:
    """The new weights of both ends of each pair of one ring.

    A walk errs most in its last steps, when few vectors are left to cancel each other. So each block stops halfway, and
    what the blocks leave undecided is pooled into new ones.
    """
    masses = rings.weights[pairs[:, 0]] + rings.weights[pairs[:, 1]]
    chances = rings.weights[pairs[:, 0]] / masses
    while len(undecided := np.flatnonzero((chances > 0) & (chances < 1))):
        for batch in _batches(undecided, block, rings.coords.shape[1]):
            check(job)
            m = batch.shape[1]
            matrices = kernel(rings.coords.take(np.hstack([pairs[batch, 0], pairs[batch, 1]]), axis=0) / radius)
            matrices = matrices[:, :m] - matrices[:, m:]
            grams, spare = matrices[:, :, :m] - matrices[:, :, m:], m // 2 if m < len(undecided) else 0
            chances[batch] = round_together(grams, masses[batch], chances[batch], spare, rng)
    return np.column_stack([masses * chances, masses * (1 - chances)])


def _batches(pairs: Ints, block: int, d: int) -> Iterator[Ints]:
    """Consecutive pairs in blocks of nearly equal size, as arrays with a block in each row."""
    blocks = math.ceil(len(pairs) / block)
    small, extra = divmod(len(pairs), blocks)
    cut = extra * (small + 1)
    step = max(_BATCH // (2 * small * (2 * small + d)), 1)
    for table in (pairs[:cut].reshape(-1, small + 1), pairs[cut:].reshape(-1, small)):
        for start in range(0, len(table), step):
            yield table[start : start + step]
