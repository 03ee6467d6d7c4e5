"""The least that a sum of terms can be when each takes the best of k centres, in up to three dimensions.

Let every term make a bid. Then the sum is at least the bids' total, less k times the most that one centre can collect
from the terms that bid more than their value there. That maximum over all of space is bounded here, box by box.
"""

import heapq
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corebound.certificate import Evidence
from corebound.checks import Floats, Ints
from corebound.numerics import clock
from corebound.numerics.jit import kernel, summing_kernel
from corebound.numerics.rounding import UNDERFLOW, above, below, relative, term_roundings

Keys = NDArray[np.uint32]  # Indices that a kernel need not test for a sign.
MOST_D = 3
_BOX_WORK = 1000  # What a box takes besides its terms.
_DEEPEST = 3 * 1300 * 8  # Floats allow 1,300 halvings of an axis, and each rounds an inherited plane up to 8 times.
_SMALL, _LARGE = 2.0**-300, 2.0**200  # Shorter lengths count as none, and below the other no constant overflows.


@dataclass(frozen=True)
class Terms:
    """For a centre c, the term of a place x is its mass * |x - c| ** z, less what its pieces cost beyond |x - c|.

    Pieces are for z=1. Each is a row (mass, variance, offset), and costs sqrt(|x + offset - c|**2 + variance) for each
    unit of its mass. Those of term i are the rows from `starts[i]` to `starts[i + 1]`.
    """

    coords: Floats
    masses: Floats
    z: float
    starts: Ints
    pieces: Floats

    @classmethod
    def plain(cls, coords: Floats, masses: Floats, z: float) -> "Terms":
        return cls(coords, masses, z, np.zeros(len(masses) + 1, np.int64), np.empty((0, 2 + coords.shape[1])))


class Limits(NamedTuple):
    """The search stops at a bound that is `enough`, or within about `gap` of what the bids can prove."""

    enough: float
    gap: float
    work: float
    deadline: float


def least_sum(terms: Terms, bids: Floats, k: int, box: tuple[Floats, Floats], limits: Limits) -> tuple[float, Evidence]:
    """At most the sum, for any k centres in the box."""
    enough, gap, work, deadline = limits
    n, d = terms.coords.shape
    spare = ((0, 0), (0, MOST_D - d))
    table, pieces = np.column_stack([np.pad(terms.coords, spare), terms.masses, bids]), np.pad(terms.pieces, spare)
    if not all((np.abs(each) < _LARGE).all() for each in (table, pieces, np.array(box))):
        return -math.inf, {}
    pieces[:, 1] += _SMALL**2
    squares = np.einsum("ij,ij->i", pieces[:, 2:], pieces[:, 2:])
    pieces = np.column_stack([pieces, np.sqrt(squares), np.sqrt(squares + pieces[:, 1])])
    slack = relative(2 * n + 8 * (np.diff(terms.starts).max() + term_roundings(MOST_D, terms.z)) + 2 * _DEEPEST)
    total = float(np.abs(bids).sum()) + _SMALL
    settings = np.array([terms.z, slack, gap / total / 2])

    # A box is its two ends, then a plane that its ancestors left it: the slopes, and the height at the low end.
    boxes: list[Floats] = [np.pad(box, ((0, 1), (0, MOST_D + 1 - d)))]
    active: Keys = np.arange(n, dtype=np.uint32)
    kept, planes = np.empty_like(active), np.empty((4, n + 1))
    pending: list[tuple[float, int, Floats, Keys]] = []
    affordable = (bids.sum() - enough - gap / 40) / k
    collected, settled, each, count = 0.0, 0.0, 1 + len(pieces) / n, 0
    while boxes:
        for ends in boxes:
            paying, middle = _planes(table, terms.starts, pieces, settings, active, ends, kept, planes)
            most = _highest_corner(planes, paying + 1)
            collected, count, work = max(collected, middle), count + 1, work - each * len(active) - _BOX_WORK
            if most <= max(collected + gap / k, affordable):
                settled = max(settled, most)
            else:
                heapq.heappush(pending, (-most, count, ends, kept[:paying].copy()))
        if not pending or -pending[0][0] <= collected + gap / k or work <= 0 or clock.now() > deadline:
            break
        if boxes := _halves(pending[0][2]):
            active = heapq.heappop(pending)[3]
    price = max(settled, -pending[0][0] if pending else 0.0) + gap / k / 50  # Leaves a checker some room.
    least = below(float(bids.sum()) - slack * total - above(k * price, n + 8) - UNDERFLOW, 3)
    return least, {"price": np.array(price / total)}


def _halves(ends: Floats) -> list[Floats]:
    """No halves if floats cannot divide the box."""
    axis = (ends[1] - ends[0]).argmax()
    low, high = ends[0, axis], ends[1, axis]
    if not low < (middle := (low + high) / 2) < high:
        return []
    lower, upper = ends.copy(), ends.copy()
    lower[1, axis] = upper[0, axis] = middle
    upper[2, 3] += ends[2, axis] * (middle - low)
    return [lower, upper]


@kernel
def _planes(
    table: Floats,
    starts: Ints,
    pieces: Floats,
    settings: Floats,
    active: Keys,
    ends: Floats,
    kept: Keys,
    planes: Floats,
) -> tuple[int, float]:
    """Lists the terms that may pay in the box, each with a plane over its bid less its value, level or tangent.

    A plane is its height at the middle and its rise to the end of each axis. One that is positive and close all over
    the box joins the box's own, which comes last. Returns how many terms are left, and about what the middle collects.
    """
    z, slack, tolerance = settings[0], settings[1], settings[2]
    lx, ly, lz, ux, uy, uz = ends[0, 0], ends[0, 1], ends[0, 2], ends[1, 0], ends[1, 1], ends[1, 2]
    cx, cy, cz = (lx + ux) / 2, (ly + uy) / 2, (lz + uz) / 2
    hx, hy, hz = max(cx - lx, ux - cx), max(cy - ly, uy - cy), max(cz - lz, uz - cz)
    half = math.sqrt(hx * hx + hy * hy + hz * hz) + _SMALL
    ox, oy, oz = ends[2, 0], ends[2, 1], ends[2, 2]
    count, own = 0, ends[2, 3] + ox * (cx - lx) + oy * (cy - ly) + oz * (cz - lz)
    middle = own
    for i in active:
        px, py, pz, mass, bid = table[i, 0], table[i, 1], table[i, 2], table[i, 3], table[i, 4]
        vx, vy, vz = max(lx - px, px - ux, 0.0), max(ly - py, py - uy, 0.0), max(lz - pz, pz - uz, 0.0)
        near = vx * vx + vy * vy + vz * vz
        vx, vy, vz = px - cx, py - cy, pz - cz
        square = vx * vx + vy * vy + vz * vz
        if z == 2:
            least, power, length, pull = near, square, 0.0, 2 * mass
        else:
            near, length = math.sqrt(near), math.sqrt(square)
            least, power = (near, length) if z == 1 else (math.pow(near, z), math.pow(length, z))
            pull = mass * (z * power / square)
        top, value, gx, gy, gz = bid - mass * least, bid - mass * power, pull * vx, pull * vy, pull * vz
        size, bend = abs(bid) + mass * power, 0.0
        if starts[i] < starts[i + 1]:
            held = moved = second = rx = ry = rz = sx = sy = sz = 0.0
            for j in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                share, variance, ex, ey, ez = pieces[j, 0], pieces[j, 1], pieces[j, 2], pieces[j, 3], pieces[j, 4]
                step, lifted = pieces[j, 5], pieces[j, 6]
                wx, wy, wz = vx + ex, vy + ey, vz + ez
                far = math.sqrt(wx * wx + wy * wy + wz * wz + variance)
                inverse, clear = 1 / far, near - step
                value += share * (far - length)
                gx, gy, gz = gx - share * inverse * wx, gy - share * inverse * wy, gz - share * inverse * wz
                held, moved, second = held + share, moved + share * lifted, second + share * lifted * lifted
                rx, ry, rz = rx + share * ex, ry + share * ey, rz + share * ez
                # Far from the box, a piece bends much as the place itself does, and the two nearly cancel.
                curvature = 1.5 * step * step / (clear * clear * clear)
                closest = clear * clear + variance
                curvature += variance / closest / math.sqrt(closest) if variance > 1e-12 * closest else 1e-12 / clear
                if clear > _SMALL and curvature < inverse:
                    bend, sx, sy, sz = bend + share * curvature, sx + share * ex, sy + share * ey, sz + share * ez
                else:
                    bend += share * inverse
            gx, gy, gz = gx + held / length * vx, gy + held / length * vy, gz + held / length * vz
            if near > _SMALL:
                bend += 1.155 * (math.sqrt(sx * sx + sy * sy + sz * sz) + slack * moved + _SMALL) / (near * near)
                top += min(moved, math.sqrt(rx * rx + ry * ry + rz * rz) + (second + _SMALL**3) / (2 * near))
            else:
                top += moved
            size += moved + held * (length + half)
            bend *= half * half / 2
        top += slack * size
        swing = abs(gx) * hx + abs(gy) * hy + abs(gz) * hz
        middle += max(value, 0.0)
        value += bend + slack * (size + bend + swing + (mass * half if z == 1 else 0.0))
        if (square < _SMALL * _SMALL) | (not value + swing / 2 < top):
            value, gx, gy, gz, swing = top, 0.0, 0.0, 0.0, 0.0
        elif (bend + pull * half * half / 2 < tolerance * bid) & (value > 1.001 * swing):
            own, ox, oy, oz = own + value, ox + gx, oy + gy, oz + gz
            continue
        kept[count], planes[0, count] = i, value
        planes[1, count], planes[2, count], planes[3, count] = gx * hx, gy * hy, gz * hz
        count += not ((top <= 0) | (value + swing <= 0))
    planes[0, count], planes[1, count], planes[2, count], planes[3, count] = own, ox * hx, oy * hy, oz * hz
    ends[2, 0], ends[2, 1], ends[2, 2], ends[2, 3] = ox, oy, oz, own - ox * (cx - lx) - oy * (cy - ly) - oz * (cz - lz)
    return count, middle


@summing_kernel
def _highest_corner(planes: Floats, count: int) -> float:
    """The sum of the planes' positive parts is convex, so this is its greatest value in the box."""
    a = b = c = d = e = f = g = h = 0.0
    for i in range(count):
        value, x, y, z = planes[0, i], planes[1, i], planes[2, i], planes[3, i]
        a += max(value + x + y + z, 0.0)
        b += max(value + x + y - z, 0.0)
        c += max(value + x - y + z, 0.0)
        d += max(value + x - y - z, 0.0)
        e += max(value - x + y + z, 0.0)
        f += max(value - x + y - z, 0.0)
        g += max(value - x - y + z, 0.0)
        h += max(value - x - y - z, 0.0)
    return max(a, b, c, d, e, f, g, h)
