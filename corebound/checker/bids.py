"""The least that a sum of terms can be when each takes the best of k centres, for d <= 3 and z = 1 or 2.

Each term makes a bid. The sum is at least the bids' total, less k times the most that one centre can collect from the
terms that bid more than their value there. That price is bounded box by box. docs/derivations/floor.md gives each step.
"""

import math
import time
from itertools import product
from typing import NamedTuple

import numpy as np

from .case import Array, Case

TINY, SMALL = 2.0**-200, 2.0**-300  # All that underflow does to a cost, and a length that counts as none.


class Cloud(NamedTuple):
    """Blurred points. One costs its weight times (its squared distance + its variance) ** (z / 2)."""

    x: Array
    w: Array
    variances: Array


def slack(case: Case) -> float:
    """Twice the roundings of any sum over the points or their corners, in whatever order."""
    return float(len(case.data.w) + len(case.summary.w) + case.data.x.shape[1] + 50) * 2.0**-49


def squares(rows: Array) -> Array:
    return np.asarray(np.einsum("...j,...j", rows, rows))


def corners(case: Case, name: str, x: Array, w: Array) -> Cloud:
    """Each point shared among the corners of its cube, in order. A corner has the mean variance of its shares."""
    sides = np.ldexp(1.0, np.clip(case.array(name, len(w)), -400, 9).astype(int))[:, None]
    low = np.where(sides > 2.0**-400, np.floor(x / sides) * sides, x)
    up, down = np.maximum(x - low, 0), np.where(x > low, low + sides - x, sides)
    ends = np.array(list(product((0, 1), repeat=x.shape[1])))[:, None]
    places, masses = np.concatenate(low + ends * sides), (w * np.where(ends, up / sides, down / sides).prod(2)).ravel()
    order = np.lexsort(places.T[::-1])
    starts = np.flatnonzero(np.append(True, (places[order[1:]] != places[order[:-1]]).any(axis=1)))
    spreads = masses * np.tile((up * down).sum(axis=1), len(ends))
    masses, spreads = np.add.reduceat(np.array([masses, spreads])[:, order], starts, axis=1)
    return Cloud(*(each[masses > 2.0**-400] for each in (places[order[starts]], masses, spreads / masses)))


def blur(case: Case, cloud: Cloud, factor: float) -> Array:
    """For z=1, the pieces that take back what sharing among corners adds, if it adds anything."""
    piece: Array = np.vstack([factor * cloud.w, 3 * cloud.variances, 0 * cloud.x.T]) * (1 + 4 * slack(case))
    return piece[:, None][:, : int(cloud.variances.any())]


def least_sum(case: Case, name: str, x: Array, w: Array, pieces: Array, bids: Array, box: Array) -> float:
    """For centres in the box. A term is w * |x - c| ** z, less for z=1 what its pieces cost beyond |x - c|.

    `pieces[:, p, i]` holds the mass, the variance and the offset from x of term i's piece p.
    """
    terms, eta = np.hstack([np.vstack([w, bids, x.T])[:, None], pieces]), slack(case)
    if not ((abs(terms) < 2.0**200).all() and (abs(box) < 2.0**200).all()):
        return -math.inf
    price = max(float(case.array(name + "price")) * abs(bids).sum(), 0)
    signs, stack = np.array(list(product((-1, 1), repeat=x.shape[1]))), [(box[0], box[1], terms)]
    while stack:
        low, high, terms = stack.pop()
        middle = (low + high) / 2
        half = np.maximum(middle - low, high - middle)
        value, slope = _planes(case.z, terms, middle, math.sqrt(half @ half) * (1 + 2.0**-40) + SMALL)
        # A sum of the positive parts of planes is convex, so it is largest at a corner.
        most = np.maximum(value + (signs * half) @ slope, 0).sum(axis=1).max()
        cut = np.arange(len(low)) == np.argmax(high - low)
        if most > price and ((low < middle) & (middle < high))[cut] and time.monotonic() < case.deadline:
            paying = terms.compress(value + half @ abs(slope) > 0, axis=2)
            stack += (low, np.where(cut, middle, high), paying), (np.where(cut, middle, low), high, paying)
        else:
            price = np.maximum(price, most)
    return float(bids.sum() - eta * abs(bids).sum() - case.k * price * (1 + eta) - TINY)


def _planes(z: float, terms: Array, middle: Array, h: float) -> tuple[Array, Array]:
    """A plane over each bid less its term, within h of the middle: its height there, and its slope."""
    (w, bids), v = terms[:2, 0], terms[2:, 0] - middle[:, None]
    length = np.sqrt(squares(v.T) + SMALL**2)
    value, slope, size = bids - w * length**z, z * w * length ** (z - 2) * v, abs(bids) + w * (length + h) ** z
    if terms.shape[1] > 1:
        mass, variance, e = terms[0, 1:], terms[1, 1:] + SMALL**2, terms[2:, 1:]
        to, step, near = v[:, None] + e, np.sqrt(squares(e.T).T), np.maximum(length - h, SMALL)
        far, held, clear = np.sqrt(squares(to.T).T + variance), mass.sum(axis=0), np.maximum(near - step, 0)
        # Clear of the box, a piece bends much as the term's own place does, and the two nearly cancel.
        closest = clear * clear + variance
        curvature = 1.5 * step * (step + 2.0**-44 * near) / (clear * clear * clear) + variance / closest / np.sqrt(
            closest
        )
        smooth = curvature * far < 1
        bend = (mass * np.where(smooth, curvature, 1 / far)).sum(axis=0)
        bend += 1.155 * np.sqrt(squares((mass * smooth * e).sum(axis=1).T)) / near**2
        cost = (mass * far).sum(axis=0) + bend * h * h / 2
        value, size = value + cost - held * length, size + cost + held * (length + h)
        slope += held / length * v - (mass / far * to).sum(axis=1)
    return value + 2.0**-44 * size, slope
