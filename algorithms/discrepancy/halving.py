"""One round of halving, which builds Definition A.1's mixed coreset of every ring."""

import math
from collections.abc import Iterator

import numpy as np

from corebound.algorithms.discrepancy.kernels import Kernel
from corebound.algorithms.discrepancy.pairing import pair_up
from corebound.algorithms.discrepancy.rings import Rings, ring_of
from corebound.algorithms.discrepancy.walk import round_together
from corebound.checks import Ints

_SPREAD = 2.0  # A pair waits for a later round if merging it risks this many times the median pair's error.
_WINDOW = 64
_BATCH = 2**17  # Matrix entries handled at once.


def halve(rings: Rings, z: float, most: int, kernel: Kernel, block: int, rng: np.random.Generator) -> Rings:
    """Merge up to `most` pairs, each into one of its ends, chosen in proportion to weight."""
    first, second, gaps = pair_up(rings.coords, rings.weights, min(block, _WINDOW))
    radii = np.maximum(rings.radii[first], rings.radii[second])
    # The walk's error is that of its longest vector, so the risks are evened out. That also shares the size among the
    # rings. They are logarithms of a standard deviation times the slope of the cost.
    log_weights = np.log(rings.weights)
    risks = (log_weights[first] + log_weights[second]) / 2 + np.log(gaps + 1e-300) + (z - 1) * np.log1p(radii)
    chosen = np.flatnonzero(risks <= np.median(risks) + math.log(_SPREAD))
    if len(chosen) > most:
        chosen = np.sort(np.argsort(risks, kind="stable")[:most])
    weights, levels = rings.weights.copy(), ring_of(radii[chosen])
    for level in np.unique(levels):
        pairs = chosen[levels == level]
        radius = radii[pairs].max() or 1.0
        for batch in _batches(pairs, block, rings.coords.shape[1]):
            ones, others, m = first[batch], second[batch], batch.shape[1]
            matrices = kernel(rings.coords.take(np.hstack([ones, others]), axis=0) / radius)
            matrices = matrices[:, :m] - matrices[:, m:]
            masses = weights[ones] + weights[others]
            kept = round_together(matrices[:, :, :m] - matrices[:, :, m:], masses, weights[ones] / masses, rng)
            weights[ones], weights[others] = masses * kept, masses * ~kept
    return rings._replace(weights=weights).take(np.flatnonzero(weights))


def _batches(pairs: Ints, block: int, d: int) -> Iterator[Ints]:
    """Consecutive pairs in blocks of nearly equal size, as arrays with a block in each row."""
    blocks = math.ceil(len(pairs) / block)
    small, extra = divmod(len(pairs), blocks)
    cut = extra * (small + 1)
    step = max(_BATCH // (2 * small * (2 * small + d)), 1)
    for table in (pairs[:cut].reshape(-1, small + 1), pairs[cut:].reshape(-1, small)):
        for start in range(0, len(table), step):
            yield table[start : start + step]
