"""What one source of a tree, a point or a node, adds to the slack of a box's polynomials."""

import math

from corebound.adversaries.branch_and_bound.taylor.series import RATIO, STEPS, Remainder
from corebound.adversaries.branch_and_bound.tree import Radii
from corebound.checks import Floats
from corebound.numerics.jit import inlined, inner
from corebound.numerics.rounding import relative, term_roundings

NEAREST = 2.0**-100  # Every centre is taken to move at least this far, so that no series divides by less.
MOVES, DISTANCES = range(2)  # The rows of `lengths`: how far each centre moves in the box, and is from the source.


@inner
def moves_in(halves: Floats, lengths: Floats) -> float:
    """Fill in the moves. Returns the relative rounding that is allowed for in a length."""
    k, d = halves.shape
    fuzz = relative(8 * term_roundings(d, 1.0))
    for j in range(k):
        square = 0.0
        for axis in range(d):
            square += (halves[0, axis] + (halves[j, axis] if j else 0.0)) ** 2
        lengths[MOVES, j] = math.sqrt(square) * (1 + fuzz) + NEAREST
    return fuzz


@inlined
def owner(place: Floats, centres: Floats, lengths: Floats) -> int:
    """Fill in the distances. Returns the centre whose greatest distance is least."""
    own, far = 0, math.inf
    for j in range(len(centres)):
        square = 0.0
        for axis in range(centres.shape[1]):
            square += (centres[j, axis] - place[axis]) ** 2
        lengths[DISTANCES, j] = distance = math.sqrt(square)
        if distance + lengths[MOVES, j] < far:
            own, far = j, distance + lengths[MOVES, j]
    return own


@inner
def power(base: float, exponent: float) -> float:
    return base if exponent == 1 else base * base if exponent == 2 else 1.0 if exponent == 0 else base**exponent


@inlined
def smooth(rule: Remainder, r: float, h: float, radius: float, mean: float) -> float:
    """The series' remainder for a unit weight at distance r from a centre that moves by h, or -1 if it is too near."""
    if rule.z == rule.order == 2 and r > NEAREST:
        return 0.0
    inverse = 1 / r
    step = (h + radius) * inverse * (STEPS / RATIO)
    if not step < STEPS:
        return -1.0
    error, ratio = power(r, rule.z) * rule.factors[int(step)], (h + mean) * inverse
    for _ in range(rule.order + 1):
        error *= ratio
    return float(error)


@inner
def rough(z: float, r: float, move: float, far: float) -> tuple[float, float, float]:
    """A plane value + slope * y.v under |y + v|**z, and the most that it is under on average.

    r is |y|, `move` bounds the mean of |v|**2, and `far` bounds |y + v|.
    """
    if z == 1:
        pivot = math.sqrt(max(r * r, move - r * r))
        return r * r / pivot, 1 / pivot, (pivot * pivot - r * r + move) / (2 * pivot)
    if r < NEAREST:
        return 0.0, 0.0, far**z
    slope = z * r ** (z - 2)
    gap = min(slope * move / 2, 2 ** (2 - z) * move ** (z / 2)) if z < 2 else z * (z - 1) / 2 * far ** (z - 2) * move
    return r**z, slope, gap


@inner
def _hinge(low: float, high: float, deviation: float, mix: bool) -> tuple[float, float]:
    """A share s, and the most that max(q, 0) - s * q averages, for a mean of q in [low, high] and this deviation."""
    at_low = (low + math.sqrt(low * low + deviation * deviation)) / 2
    at_high = (high + math.sqrt(high * high + deviation * deviation)) / 2
    share = min(max((at_high - at_low) / (high - low), 0.0), 1.0) if mix else 0.0
    return share, max(at_low - share * low, at_high - share * high)


@inlined
def shared(
    z: float, fuzz: float, place: Floats, radii: Radii, centres: Floats, halves: Floats, own: int, lengths: Floats
) -> tuple[int, float, float, int]:
    """The least charge is a mix of the owner's and one rival's, less a dip. Further rivals only add to the dip.

    It gives that rival, its share, a bound on the dip, and the centre whose term in that is greatest.
    """
    rival, share, dip, chief, most = own, 0.0, 0.0, own, 0.0
    far = (lengths[DISTANCES, own] + lengths[MOVES, own] + radii[0]) * (1 + fuzz)
    for j in range(len(centres)):
        if j != own and lengths[DISTANCES, j] * (1 - fuzz) - lengths[MOVES, j] - radii[0] < far:
            both = (lengths[DISTANCES, own], lengths[DISTANCES, j]), (lengths[MOVES, own], lengths[MOVES, j])
            mix, gap = _kink(z, fuzz, place, radii, centres, halves, (own, j), *both, share == 0)
            rival, share = (j, mix) if mix > 0 else (rival, share)
            chief, most = (j, gap) if gap > most else (chief, most)
            dip += gap
    return rival, share, dip, chief


@inlined
def swings(place: Floats, centres: Floats, halves: Floats, pair: tuple[int, int], axis: int) -> tuple[float, ...]:
    """Half the first-order change in the difference of two squared distances, as both centres move, and each alone."""
    own, other = pair
    mine, theirs = halves[own, axis] if own else 0.0, halves[other, axis] if other else 0.0
    together = halves[0, axis] * (abs(centres[own, axis] - centres[other, axis]) + mine + theirs)
    return together, mine * abs(centres[own, axis] - place[axis]), theirs * abs(centres[other, axis] - place[axis])


@inlined
def _kink(
    z: float,
    fuzz: float,
    place: Floats,
    radii: Radii,
    centres: Floats,
    halves: Floats,
    pair: tuple[int, int],
    distances: tuple[float, float],
    moves: tuple[float, float],
    may_mix: bool,
) -> tuple[float, float]:
    """The lesser charge of a pair of centres is a mix of both, less a kink: the second's share, and the most kink."""
    (own, other), (radius, _, deviation, drift) = pair, radii
    far = (distances[0] + moves[0] + radius) * (1 + fuzz)
    near = max(distances[1] * (1 - fuzz) - moves[1] - radius, 0.0)
    # The difference q of the squared distances is linear in the point and quadratic in the moves.
    swing = rise = fall = widest = narrowest = 0.0
    for axis in range(centres.shape[1]):
        mine, theirs = halves[own, axis] if own else 0.0, halves[other, axis] if other else 0.0
        apart = abs(centres[own, axis] - centres[other, axis])
        swing += sum(swings(place, centres, halves, pair, axis))
        rise, fall = rise + mine * mine, fall + theirs * theirs
        widest += (apart + mine + theirs) ** 2
        narrowest += max(apart * (1 - fuzz) - mine - theirs, 0.0) ** 2
    widest = math.sqrt(widest) * (1 + fuzz) + NEAREST
    farther = max(far, (distances[1] + moves[1] + radius) * (1 + fuzz))
    middle, rounding = distances[0] ** 2 - distances[1] ** 2, 16 * fuzz * farther * farther
    low, high = middle - 2 * swing - fall - rounding, middle + 2 * swing + rise + rounding
    if high + 2 * widest * radius <= 0:
        return 0.0, 0.0
    share, gap = _hinge(low - 2 * widest * drift, high + 2 * widest * drift, 2 * widest * deviation, may_mix)
    if z < 2:
        nearer = max(distances[0] * (1 - fuzz) - moves[0] - radius, 0.0)
        length = max(near + nearer, math.sqrt(narrowest)) * (1 - fuzz) / 2
        gap = (gap + rounding) * z / 2 / power(length, 2 - z)
    else:
        gap = (gap + rounding) * z / 2 * power(farther, z - 2)
    plain = min(power(far, z) * (1 + z * fuzz) - power(near, z), z * power(far, z - 1) * widest)
    return (share, gap) if gap <= plain else (0.0, plain)
