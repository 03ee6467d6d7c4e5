"""The checker confirms what `sphere` proves, and no change to the evidence makes it confirm what is false."""

import math
from dataclasses import replace

import numpy as np
import pytest
from awkward import pairs, worst_found
from hypothesis import given, settings
from hypothesis import strategies as st

import corebound as cb
from corebound import checker
from corebound.checker import sphere
from corebound.checker.case import Case, Set
from corebound.sphere import rungs


def proved(points, summary, z, count, ladder):
    upper, evidence = rungs.Rung(rungs.Pair(points, summary, z, math.inf), count, ladder, 0).proof()
    sets = (Set(each.coords, each.weights) for each in (points, summary))
    return Case(*sets, 1, z, upper, evidence, math.inf)


def confirmed(case, **changes):
    evidence = case.evidence | {f"sphere.{name}": np.array(value) for name, value in changes.items()}
    with np.errstate(all="ignore"):
        return sphere.bound(replace(case, evidence=evidence))


@pytest.fixture(scope="module")
def sets():
    points = cb.Points(np.random.default_rng(0).standard_normal((120, 20)))
    return points, cb.build(points, "uniform", size=12)


@given(
    pairs(dimensions=(1, 3, 12, 70)), st.sampled_from([1, 1, 1.5, 3, 4, 5, 7]), st.sampled_from([1, 3]), st.booleans()
)
def test_it_confirms_every_rung(pair, z, count, ladder):
    case = proved(*pair, z, count, ladder and z != 4)
    assert float(confirmed(case)) == pytest.approx(case.upper, rel=1e-15) and confirmed(case) <= case.upper


def test_it_confirms_a_proof_file(sets, tmp_path):
    proof = cb.certify(*sets)
    cb.save(proof, tmp_path / "p.proof")
    verdict = checker.check(*((each.coords, each.weights) for each in sets), tmp_path / "p.proof")
    assert (verdict.status, verdict.upper, verdict.by) == (0, proof.upper, "sphere")


@pytest.mark.parametrize("ladder", [False, True])
def test_each_part_of_the_evidence_is_tested(sets, ladder):
    case = proved(*sets, 1, 2, ladder)
    levels, sides, order = (case.evidence[f"sphere.{name}"] for name in ("levels", "sides", "order"))
    for index in np.ndindex(levels.shape):
        lowered = levels.copy()
        lowered[index] *= 0.3
        assert confirmed(case, levels=lowered) == math.inf
    for side, towards in ((0, 1), (1, -1)):
        narrowed = sides.copy()
        narrowed[side, 0] += towards * 0.01 * case.upper
        assert confirmed(case, sides=narrowed) == math.inf
    assert confirmed(case, sides=sides * [1, -1, 1]) == math.inf
    assert confirmed(case, window=[1, 1]) == math.inf
    assert confirmed(case, order=order[order != 5]) == math.inf
    assert confirmed(case, radius=0.0) == confirmed(case, radius=1e300) == math.inf
    assert confirmed(replace(case, k=2)) == math.inf
    with pytest.raises(TimeoutError):
        confirmed(replace(case, deadline=0))
    if ladder:
        assert confirmed(case, factors=0 * case.evidence["sphere.factors"]) == math.inf
        with pytest.raises(checker.BadInput):
            confirmed(case, heights=-case.evidence["sphere.heights"])


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.sampled_from([1, 3]))
def test_evidence_for_one_summary_proves_nothing_false_of_another(sets, seed, z):
    case, rng = proved(*sets, z, 1, seed % 2 == 0), np.random.default_rng(seed)
    noise = 10 ** rng.uniform(-4, 0)
    other = cb.Points(sets[1].coords + noise * rng.standard_normal((12, 20)), sets[1].weights * rng.lognormal(0, noise))
    bound = confirmed(replace(case, summary=Set(other.coords, other.weights)))
    assert worst_found(sets[0], other, 1, z, rng, steps=20) <= bound
