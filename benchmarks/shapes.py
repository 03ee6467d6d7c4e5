"""Generated inputs of any size and dimension."""

import numpy as np

from corebound.checks import Floats


def mixture(n: int, d: int) -> Floats:
    """25 Gaussian clusters of unequal weight and width, on axes whose variances fall as 1/i."""
    rng = np.random.default_rng([25, d])
    centres, widths, shares = rng.normal(0, 2, (25, d)), rng.lognormal(0, 0.4, (25, 1)), rng.dirichlet(np.ones(25))
    labels = rng.choice(25, n, p=shares)
    return (centres[labels] + widths[labels] * rng.standard_normal((n, d))) / np.sqrt(np.arange(1, d + 1))


def sheet(n: int, d: int) -> Floats:
    """A curved sheet of three dimensions, with a little noise."""
    rng = np.random.default_rng([3, d])
    rates, phases = rng.normal(0, 3, (3, d)), rng.uniform(0, 6, d)
    return np.sin(rng.random((n, 3)) @ rates + phases) + rng.normal(0, 0.03, (n, d))
