"""An independent search for the worst query: scipy's L-BFGS-B from many starts. It shares no code with the product."""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist


def cost_and_gradient(coords, weights, centres, z):
    table = cdist(coords, centres)
    owner, distance = table.argmin(axis=1), table.min(axis=1)
    pull = np.zeros_like(table)
    pull[np.arange(len(coords)), owner] = z * weights * np.where(distance > 0, distance, 1) ** (z - 2) * (distance > 0)
    return weights @ distance**z, pull.sum(axis=0)[:, None] * centres - pull.T @ coords


def multistart(points, summary, k, z, starts, seed=0, steps=100):
    """The largest error met, and its query."""
    rng = np.random.default_rng(seed)
    origin = np.median(points.coords, axis=0)
    unit = np.abs(points.coords - origin).mean()
    full, small = (points.coords - origin) / unit, (summary.coords - origin) / unit
    best = [0.0, small[:k]]

    def objective(flat, sign):
        centres = flat.reshape(k, -1)
        cost, gradient = cost_and_gradient(full, points.weights, centres, z)
        other, other_gradient = cost_and_gradient(small, summary.weights, centres, z)
        error = other / cost - 1
        if abs(error) > best[0]:
            best[:] = abs(error), centres.copy()
        return -sign * error, -sign * (other_gradient - other / cost * gradient).ravel() / cost

    for start in range(starts):
        source = (small, full)[start // 2 % 2]
        centres = source[rng.integers(len(source), size=k)] * (1, 0.3, 1, 3)[start // 4 % 4]
        centres += (start % 3 == 2) * 0.3 * rng.standard_normal(centres.shape)
        options = {"maxfun": steps, "gtol": 1e-12, "ftol": 1e-12}
        minimize(objective, centres.ravel(), args=((-1) ** start,), jac=True, method="L-BFGS-B", options=options)
    return best[0], best[1] * unit + origin
