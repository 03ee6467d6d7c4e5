import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import corebound as cb
from corebound.adversaries.subspace.placements import one_centre, two_centres
from corebound.harness.instances import INSTANCES

seeds, powers = st.integers(0, 10**6), st.sampled_from([1, 1.5, 2, 3, 4])


def instance(name, **settings):
    return INSTANCES.create(name, **settings).make(0)


def cost(points, centres, z):
    return cdist(points.coords, centres).min(axis=1) ** z @ points.weights


def error(points, summary, centres, z):
    return abs(cost(summary, centres, z) / cost(points, centres, z) - 1)


def forced(points, summary, k, z):
    return cb.certify(points, summary, k=k, z=z, adversary="subspace").lower


def group(points):
    return points.coords, points.weights


@given(seed=seeds, k=st.integers(1, 4), d=st.integers(2, 12))
def test_inequalities_8_and_9(seed, k, d):
    rng, points = np.random.default_rng(seed), instance("kd_subsets", k=k, d=d)
    weights = rng.uniform(0.5, 3, (k, d)) * (rng.random((k, d)) < 0.5)
    weights[0, 0] = 2
    summary, norms = cb.Points(points.coords, weights.ravel()), np.linalg.norm(weights - 1, axis=1)
    origins = points.coords[::d] * np.eye(1, d + 1)
    moved = origins + np.column_stack([np.zeros(k), (weights - 1) / norms[:, None]])
    gap = cost(points, moved, 2) - cost(summary, moved, 2)
    assert gap == pytest.approx(2 * k * d - 2 * summary.total + 2 * norms.sum(), abs=1e-9)
    e = max(error(points, summary, centres, 2) for centres in (origins, moved))
    assert np.sqrt((weights == 0).sum(axis=1)).sum() <= norms.sum() + 1e-12 <= 3 * e * k * d
    assert forced(points, summary, k, 2) >= e * (1 - 1e-9)


@pytest.mark.parametrize(("k", "d", "s"), [(1, 16, 8), (3, 16, 4), (5, 64, 20)])
def test_equal_weights_err_by_the_closed_form(k, d, s):
    points = instance("kd_subsets", k=k, d=d)
    summary = points.take(np.flatnonzero(np.arange(k * d) % d < s), np.full(k * s, d / s))
    exact = np.sqrt((d - s) / (s * d))
    assert forced(points, summary, k, 2) == pytest.approx(exact)
    assert forced(points, summary, k, 1) == pytest.approx(exact / 2, rel=0.15)


@pytest.mark.parametrize("d", [16, 256])
def test_half_of_the_basis_vectors(d):
    points = instance("basis_vectors", d=d)
    summary = points.take(np.arange(d // 2), np.full(d // 2, 2))
    assert forced(points, summary, 1, 1) * 2 * d**0.5 == pytest.approx(1, rel=0.03)


@given(seed=seeds, z=powers, t=st.integers(1, 8))
def test_the_placements_for_arbitrary_points(seed, z, t):
    rng, d, n = np.random.default_rng(seed), 32, 16
    data = cb.Points(np.eye(n, d + 1, 1))
    summary = cb.Points(rng.standard_normal((t, d + 1)) * rng.uniform(0.01, 0.5, (t, 1)), rng.uniform(0.1, 5, t))
    missed, aimed, *hadamard = two_centres(group(data), group(summary), z)
    weights, lifted = summary.weights, (summary.coords**2).sum(axis=1) + 1
    assert np.allclose(np.linalg.norm([missed, aimed, *hadamard], axis=2), 1)
    assert cost(data, missed, z) == pytest.approx(n * 2 ** (z / 2))
    assert cost(summary, missed, z) == pytest.approx(weights @ lifted ** (z / 2))
    # Lemmas D.2 and E.2, then E.1.
    pull = weights * lifted ** (z / 2 - 1) @ np.linalg.norm(summary.coords[:, 1:], axis=1)
    assert cost(summary, aimed, z) <= weights @ lifted ** (z / 2) - min(1, z / 2) * 2 * pull / t**0.5 + 1e-9
    assert cost(data, aimed, z) >= 2 ** (z / 2) * (n - max(1, z / 2) * d**0.5)
    for centres in hadamard:
        assert cost(data, centres, z) == pytest.approx(n * (2 - 2 / n**0.5) ** (z / 2))


def test_lemma_d1_is_false():
    d, data = 64, cb.Points(np.eye(32))
    opposite, halves = np.outer([1, -1], np.full(32, 32**-0.5)), np.kron(np.eye(2), np.full(16, 0.25))
    assert cost(data, opposite, 2) == pytest.approx(d - (2 * d) ** 0.5)
    assert cost(data, halves, 2) == pytest.approx(d - 2 * d**0.5)
    assert cost(data, opposite, 2) < d - d**0.5


@pytest.mark.parametrize(("name", "k", "place"), [("kd_subsets", 3, one_centre), ("kd_points", 4, two_centres)])
@given(seed=seeds, z=powers)
def test_the_choice_is_the_best_of_all_combinations(name, k, place, seed, z):
    rng, points = np.random.default_rng(seed), instance(name, k=k, d=8)
    summary = cb.Points(
        points.coords[::2] + 0.2 * rng.standard_normal((points.n // 2, 9)), rng.normal(2, 1, points.n // 2)
    )
    menus = []
    for offset in np.unique(points.coords[:, 0]):
        origin = offset * np.eye(1, 9)
        near = [(each, np.abs(each.coords[:, 0] - offset) < 100) for each in (points, summary)]
        menus.append(origin + place(*[(each.coords[own] - origin, each.weights[own]) for each, own in near], z))
    best = max(error(points, summary, np.vstack(choice), z) for choice in itertools.product(*menus))
    assert forced(points, summary, k, z) == pytest.approx(best)


@pytest.mark.parametrize("z", [1, 2])
def test_new_points_escape_the_subset_bound_but_not_the_general_one(z):
    def two_points_a_group(points, members):  # They have the mean and the spread of their group.
        means = points.coords.reshape(-1, members, points.d).mean(axis=1)
        step = np.eye(1, points.d) * (1 - 1 / members) ** 0.5
        return cb.Points(np.vstack([means + step, means - step]), np.full(2 * len(means), members / 2))

    subsets, general = instance("kd_subsets", k=2, d=32), instance("kd_points", k=4, d=64)
    assert forced(subsets, two_points_a_group(subsets, 32), 2, z) < 1e-9
    assert forced(general, two_points_a_group(general, 32), 4, z) > 0.05 * z


@pytest.mark.parametrize(("name", "k"), [("kd_subsets", 2), ("kd_points", 4)])
@pytest.mark.parametrize("coordinate", [0.0, 1e200])
def test_a_summary_that_is_nowhere_near(name, k, coordinate):
    points = instance(name, k=k, d=8)
    assert forced(points, cb.Points(np.full((1, 9), coordinate), [points.n]), k, 2) > 1000


@pytest.mark.parametrize(
    ("coords", "k", "reason"),
    [
        (np.arange(9), 1, "needs a kd instance"),
        (np.random.default_rng(0).random((9, 3)), 1, "needs a kd instance"),
        (instance("kd_subsets").coords[1:], 2, "needs a kd instance"),
        (instance("kd_subsets").coords, 4, "needs k=2 on this instance"),
        (instance("kd_points", k=4).coords, 3, "needs k=4 on this instance"),
    ],
)
def test_other_inputs_are_refused(coords, k, reason):
    with pytest.raises(cb.UnsupportedError, match=reason):
        forced(coords, coords[:2], k, 1)


@pytest.mark.parametrize(("settings", "reason"), [({"k": 3}, "even"), ({"d": 48}, "power of two")])
def test_bad_settings(settings, reason):
    with pytest.raises(cb.InputError, match=reason):
        instance("kd_points", **settings)
