"""Random clustering problems of many kinds."""

from collections.abc import Callable

import numpy as np

import corebound as cb
from corebound.checks import Floats

Rng = np.random.Generator


def blobs(rng: Rng, noise: Floats) -> Floats:
    count = int(rng.choice([5, 30, 300]))
    labels = rng.choice(count, len(noise), p=rng.dirichlet(np.full(count, 0.4)))
    middles = rng.choice([3, 30]) * rng.standard_normal((count, noise.shape[1]))
    return noise * rng.lognormal(0, 0.7, (count, 1))[labels] + middles[labels]


def curve(rng: Rng, noise: Floats) -> Floats:
    rates, phases = rng.random((2, noise.shape[1]))
    return np.sin(18 * rng.random((len(noise), 1)) * rates + 6 * phases) + noise / 100


def outliers(rng: Rng, noise: Floats) -> Floats:
    noise[: rng.choice([3, 30, 100])] *= rng.choice([30, 1000])
    return noise


def categories(rng: Rng, noise: Floats) -> Floats:
    counts = rng.integers(2, 12, max(noise.shape[1] // 5, 2))
    return np.hstack([*(np.eye(count)[rng.zipf(1.6, len(noise)) % count] for count in counts), 0.3 * noise[:, :1]])


KINDS: list[Callable[[Rng, Floats], Floats]] = [
    blobs,
    curve,
    outliers,
    categories,
    lambda rng, noise: (rng.random((len(noise), noise.shape[1] + 10)) < 0.3 * rng.random(noise.shape[1] + 10)) * 1.0,
    lambda rng, noise: noise * np.geomspace(1, 1e-4, noise.shape[1]),
    lambda rng, noise: rng.poisson(rng.lognormal(0, 1, (len(noise), 1)) * rng.lognormal(-1, 1, noise.shape[1])) * 1.0,
    lambda rng, noise: noise / np.abs(rng.standard_normal((len(noise), 1))),
    lambda rng, noise: rng.standard_t(3, noise.shape),
    lambda rng, noise: noise / np.linalg.norm(noise, axis=1, keepdims=True) + (noise.shape[1] == 1) * noise / 10,
    lambda rng, noise: np.round(2 * noise),
    lambda rng, noise: rng.random(noise.shape),
]


def random_problem(seed: int) -> tuple[cb.Points, int, float, int]:
    """The points, k, z and a size. The kinds take turns."""
    rng = np.random.default_rng(seed)
    n, d = int(rng.choice([600, 3000, 12_000])), int(rng.choice([1, 2, 3, 5, 10, 30, 100]))
    k, z = int(rng.choice([2, 3, 5, 8, 10, 20])), float(rng.choice([1, 2, 2, 2, 3]))
    weights = [None, None, rng.lognormal(0, 2, n), 1 + rng.pareto(1, n)][rng.integers(4)]
    coords = KINDS[seed % len(KINDS)](rng, rng.standard_normal((n, d)))
    return cb.Points(coords, weights), k, z, min(k * int(rng.choice([2, 5, 20, 50])), n // 2, 500)
