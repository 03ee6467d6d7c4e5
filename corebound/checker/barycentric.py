"""Any k with z = 1 or 2, from two plans and a floor. docs/derivations/barycentric.md gives each step."""

import math

import numpy as np

from .bids import SMALL, TINY, Cloud, blur, corners, least_sum, slack, squares
from .case import Array, Case, require
from .floor import displaced, floor, unit_of

NAME = "barycentric."


def bound(case: Case) -> float:
    if NAME + "scale" not in case.evidence or case.z not in (1, 2):
        return math.inf
    unit, eta = unit_of(case, NAME + "scale", np.vstack([case.data.x, case.summary.x])), slack(case)
    weight = -math.frexp(max(case.data.w.max(), case.summary.w.max()))[1]
    data, summary = (Cloud(x * unit, np.ldexp(w, weight), 0 * w) for x, w in (case.data, case.summary))
    least = floor(case, NAME + "floor.", case.data.x, data.w, unit)
    if not (min(data.w.min(), summary.w.min()) > 2.0**-101 and least > 2.0**-151):
        return math.inf
    sources = corners(case, NAME + "over.levels", data.x, data.w) if data.x.shape[1] <= 3 else data
    t, deficit = _side(case, NAME + "over.", sources, summary, np.arange(len(summary.w)))
    over, under = t + deficit / least - 1, 1.0
    if NAME + "under.t" in case.evidence:
        labels = case.array(NAME + "under.labels", len(data.w), below=len(data.w))
        t, deficit = _side(case, NAME + "under.", summary, data, np.unique(labels, return_inverse=True)[1])
        under = 1 - (1 - deficit / least) / t
    return float(np.maximum(over, np.minimum(under, 1)) * (1 + eta) + eta)


def _side(case: Case, name: str, sources: Cloud, targets: Cloud, labels: Array) -> tuple[float, float]:
    """A t, and at least how far t * (the sources' cost) - (the targets' cost) can be under zero."""
    (n, d), eta = sources.x.shape, slack(case)
    tails, edges = _plan(case, name, sources.x, targets, labels)
    t, whole = float(case.array(name + "t")) * (1 + 5 * eta), _merged(edges, tails, n, eta)
    spare, lifted = t * sources.w - whole.w, squares(whole.x) + whole.variances
    if not (spare.min() > 0 and edges.w.min() > SMALL):
        return math.inf, math.inf
    if case.z == 2:  # Complete the square. What is left is the cost of the points y.
        steps = whole.x * (whole.w / spare)[:, None]
        y, debt = sources.x - steps, whole.w @ lifted + spare @ squares(steps) + t * sources.w @ sources.variances
        moves = 2.0**-51 * squares(steps) ** 0.5 + 1.2e-16 * squares(y) ** 0.5
        total = displaced(case, floor(case, name + "floor.", y, spare, 1.0), spare, moves)
    elif name + "bids" not in case.evidence or d > 3:  # The triangle inequality.
        total, debt = 0.0, whole.w @ np.sqrt(lifted) + t * sources.w @ np.sqrt(sources.variances)
    else:  # A heavy edge is a piece of its own, and a source's other edges make one.
        alone = edges.w > max(float(case.array(name + "heavy")), 0.05) * whole.w[tails]
        earlier: Array = np.cumsum(alone) - alone
        slots = alone * (1 + earlier - earlier[np.searchsorted(tails, tails)])
        merged = _merged(edges, slots * n + tails, (slots.max() + 1) * n, eta)
        pieces = np.vstack([merged.w, merged.variances, merged.x.T]).reshape(2 + d, -1, n)
        pieces, bids = np.hstack([pieces, blur(case, sources, t)]), case.array(name + "bids", n)
        lengths = np.sqrt(pieces[1] + (pieces[2:] ** 2).sum(axis=0)) + TINY
        radii = (2 * (abs(bids) + (pieces[0] * lengths).sum(axis=0)) / spare)[:, None]  # Beyond, a term pays nothing.
        box = np.nextafter([(sources.x - radii).min(axis=0), (sources.x + radii).max(axis=0)], [[-np.inf], [np.inf]])
        total, debt = least_sum(case, name, sources.x, spare, pieces, bids, box), 0.0
    return t * (1 + 3 * eta), float(np.maximum(debt * (1 + 6 * eta) + TINY - total, 0)) * (1 + eta)


def _plan(case: Case, name: str, sources: Array, targets: Cloud, labels: Array) -> tuple[Array, Cloud]:
    """Each edge's source, and its share of a group of targets, as seen from that source."""
    m, eta = labels.max() + 1, slack(case)
    counts, heads = case.array(name + "counts", len(sources), below=m + 1), case.array(name + "heads", None, below=m)
    shares, degrees = case.array(name + "shares", counts.sum()), np.bincount(heads, minlength=m)
    require(len(heads) == len(shares) and degrees.all() and degrees.max() <= len(sources), name + "heads")
    require(shares.min() > 1e-31 and len(shares) <= 32 * (len(sources) + m), name + "shares")
    anchors, tails = _merged(targets, labels, m, eta).x, np.repeat(np.arange(len(sources)), counts)
    groups = _merged(targets._replace(x=targets.x - anchors[labels]), labels, m, eta)
    flows = (groups.w / np.bincount(heads, shares))[heads] * shares * (1 + eta)
    return tails, Cloud(anchors[heads] - sources[tails] + groups.x[heads], flows, groups.variances[heads])


def _merged(cloud: Cloud, labels: Array, count: int, eta: float) -> Cloud:
    """One blurred point for each label, which no centre serves more cheaply than it does the points of that label."""
    masses = np.bincount(labels, cloud.w, count)
    shares = cloud.w / masses[labels]
    means = np.column_stack([np.bincount(labels, shares * axis, count) for axis in cloud.x.T])
    spreads = squares(cloud.x - means[labels]) + cloud.variances + eta * squares(cloud.x)  # The last is for rounding.
    return Cloud(means, masses * (1 + eta), np.bincount(labels, shares * spreads, count))
