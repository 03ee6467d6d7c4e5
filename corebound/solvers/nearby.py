"""Near neighbours in any dimension, in about linear time. A few are missed, so they serve searches only."""

import numpy as np

from corebound.checks import Floats, Ints
from corebound.numerics.jit import summing_kernel
from corebound.numerics.products import Singles, dual, lifted, squared_lengths, tiles
from corebound.numerics.threads import in_chunks
from corebound.points import Points
from corebound.solvers.seeding import assign, seed_centres

_MOST_REGIONS, _PIECE = 1024, 8192
_CANDIDATES, _POOL = 2048, 16_384  # A region's points look among so many others, chosen from so many around it.


def nearby(coords: Floats, others: Floats, count: int, deadline: float) -> Ints:
    """For each point, the rows of about the nearest others, in rising order of distance. Lengths are of order 1."""
    m, count, rng = len(others), min(count, len(others)), np.random.default_rng(0)
    wanted = min(16 + m // 128, 1 + len(coords) // 8, _MOST_REGIONS)
    seeds, homes, depths = seed_centres(Points(others), wanted, 2, rng, deadline)
    sites, residents = others[seeds], _members(homes)
    regions = residents if coords is others else _members(assign(coords, sites, deadline)[0])
    pieces = [(i, rows[at : at + _PIECE]) for i, rows in enumerate(regions) for at in range(0, len(rows), _PIECE)]
    sizes, found = np.bincount(homes), np.empty((len(coords), count), np.int64)

    def job(some: slice) -> None:
        for region, rows in pieces[some]:
            around = np.argsort(squared_lengths(sites - sites[region]))
            pool = np.concatenate([residents[i] for i in around[: 1 + np.searchsorted(sizes[around].cumsum(), _POOL)]])
            # Single precision needs a near origin. The candidates are those that come closest to lying in the region.
            own, offsets = coords[rows] - sites[region], others.take(pool, 0) - sites[region]
            most = min(max(_CANDIDATES, 2 * sizes[region]), len(pool))
            kept = np.argpartition(np.sqrt(squared_lengths(offsets)) - depths[pool], most - 1)[:most]
            unit = max(np.abs(own).max(), 1e-6 * np.abs(offsets[kept]).max(), 1e-300)
            table, duals = lifted(own / unit), dual(offsets[kept] / unit).T.copy()
            for run in tiles(len(own), most):
                found[rows[run]] = pool[kept[_least(table[run] @ duals, count)]]

    work = len(coords) / len(pieces) * min(_CANDIDATES, m) * (4 + coords.shape[1] / 4)
    for _ in in_chunks(job, len(pieces), work, deadline):
        pass
    return found


def _members(labels: Ints) -> list[Ints]:
    return np.split(np.argsort(labels.astype(np.int16), kind="stable"), np.cumsum(np.bincount(labels))[:-1])


@summing_kernel
def _least(table: Singles, count: int) -> Ints:
    """The columns of each row's least entries, in rising order. Most runs of a row are dismissed at a glance."""
    columns, values = np.zeros((len(table), count), np.int64), np.empty(count, np.float32)
    for row in range(len(table)):
        for i in range(count):
            values[i] = np.inf
        for start in range(0, table.shape[1], 32):
            run, bar, under = table[row, start : start + 32], values[count - 1], 0
            for j in range(len(run)):
                under += run[j] < bar
            for j in range(len(run) if under else 0):
                i = count - 1
                if run[j] < values[i]:
                    while i and run[j] < values[i - 1]:
                        values[i], columns[row, i] = values[i - 1], columns[row, i - 1]
                        i -= 1
                    values[i], columns[row, i] = run[j], start + j
    return columns
