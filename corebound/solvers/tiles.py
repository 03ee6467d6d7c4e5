"""Distances in bulk. Points are laid out in tiles of shape (d, width), so that loops over them vectorise in any d."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba
import numpy as np

from corebound import clock
from corebound.checks import Floats, Ints
from corebound.jit import inner, kernel

T = TypeVar("T")

_CHUNK_WORK = 3e7  # Differences of coordinates in one call of a kernel: a few milliseconds.


def tile_width(n: int, d: int) -> int:
    """A multiple of 32 that keeps a tile in cache and wastes little on few points."""
    return 32 * min(-(-n // 32), max(2, min(16, 1024 // d)))


def tiled(coords: Floats, width: int, scale: float = 1.0) -> Floats:
    """The scaled points, in shape (tiles, d, width). Copies of the last point fill the last tile."""
    n, d = coords.shape
    tiles = np.empty((-(-n // width), d, width))
    rows = np.ascontiguousarray(coords).view()
    rows.flags.writeable = False  # One type for the kernel.
    _transpose(rows, scale, tiles)
    return tiles


def tiled_values(values: Floats, width: int) -> Floats:
    """One value for each point, in shape (tiles, width). Zeros fill the last tile."""
    return np.concatenate([values, np.zeros(-len(values) % width)]).reshape(-1, width)


def scale_below(exponent: int, *arrays: Floats) -> float:
    """A power of two that brings every entry under 2**exponent in size, and the largest close to it if it can."""
    largest = max(max(-array.min(), array.max()) for array in arrays)
    return 2.0 ** min(exponent - math.frexp(largest)[1], 1000)


def in_chunks(job: Callable[[slice], T], count: int, work: float, deadline: float = math.inf) -> Iterator[T]:
    """`job` on consecutive slices of `count` items that take `work` each, on all cores.

    The slices and the order of the results do not depend on the threads. Past the deadline it raises
    `TimeoutError`, unless one slice is all there is: small jobs give their result however long they took to compile.
    """
    step = max(1, int(_CHUNK_WORK / work))
    if count <= step:
        yield job(slice(0, count))
        return

    def run(start: int) -> T:
        if clock.now() > deadline:
            raise TimeoutError
        return job(slice(start, start + step))

    threads, starts = numba.config.NUMBA_NUM_THREADS, range(0, count, step)
    pool = ThreadPoolExecutor(threads)
    try:
        for first in range(0, len(starts), 32 * threads):
            yield from pool.map(run, starts[first : first + 32 * threads])
    except Exception:
        pool.shutdown()  # Callers that outlive a timeout read what the jobs wrote.
        raise
    finally:
        pool.shutdown(wait=False)  # Ctrl-C does not wait for them.


@kernel
def _transpose(coords: Floats, scale: float, tiles: Floats) -> None:
    count, d, width = tiles.shape
    for tile in range(count):
        for j in range(d):
            for i in range(width):
                tiles[tile, j, i] = coords[min(tile * width + i, len(coords) - 1), j] * scale


@inner
def squared_distances(tiles: Floats, tile: int, centres: Floats, centre: int, out: Floats) -> None:
    """From one centre to the points of one tile. Each is a sum of squares with at most d + 2 roundings in a term."""
    _, d, width = tiles.shape
    x = centres[centre, 0]
    if d % 2:
        for i in range(width):
            a = tiles[tile, 0, i] - x
            out[i] = a * a
    else:
        y = centres[centre, 1]
        for i in range(width):
            a, b = tiles[tile, 0, i] - x, tiles[tile, 1, i] - y
            out[i] = a * a + b * b
    for j in range(2 - d % 2, d, 2):
        x, y = centres[centre, j], centres[centre, j + 1]
        for i in range(width):
            a, b = tiles[tile, j, i] - x, tiles[tile, j + 1, i] - y
            out[i] += a * a + b * b


@inner
def raise_to(squares: Floats, z: float) -> None:
    """Turn squared distances into distances to the power z, in place."""
    if z == 1:
        for i in range(len(squares)):
            squares[i] = math.sqrt(squares[i])
    elif z == 3:
        for i in range(len(squares)):
            squares[i] *= math.sqrt(squares[i])
    elif z != 2:
        for i in range(len(squares)):
            squares[i] = math.pow(squares[i], z / 2)


@inner
def update_nearest(squares: Floats, centre: int, nearest: Floats, labels: Ints) -> None:
    """Give this centre the points to which it is nearer than any before it."""
    for i in range(len(squares)):
        square, least, label = squares[i], nearest[i], labels[i]
        nearest[i] = square if square < least else least
        labels[i] = centre if square < least else label
