"""Summaries with a proved error for any k, in memory and in one pass, and those with a searched one."""

import math

import numpy as np
import pytest
from awkward import worst_found

import corebound as cb
from corebound.algorithms.balanced.groups import Grouping
from corebound.api.certify import measure
from corebound.certificate import Budget
from corebound.harness.cli import main
from corebound.problem import Problem

PLANE = np.random.default_rng(0).standard_normal((3000, 2))


def found(summary, k, z, coords=PLANE):
    return worst_found(cb.Points(coords), summary, k, z, np.random.default_rng(0), starts=30, steps=20)


def test_the_default_is_small_and_proved():
    summary = cb.build(PLANE, k=4, z=2, eps=0.15, time_limit=math.inf)
    assert summary.n < 45 and summary.proof.proved_by == "barycentric"
    assert summary.proof.lower > 0.05 and found(summary, 4, 2) <= summary.proof.upper <= 0.15


def test_balanced_weights_prove_more_than_plain_ones():
    def upper(method):
        summary = cb.build(PLANE, method, 2, 2, size=100, time_limit=math.inf)
        return measure(Problem(cb.Points(PLANE), 2, 2.0), summary, Budget(witness=False), "barycentric").upper

    assert upper("balanced") < 0.95 * upper("centroids")


@pytest.mark.parametrize("z", [1, 2])
def test_a_stream_for_many_centres_reduces_its_chunks(z):
    stream = cb.Stream(k=3, z=z, eps=0.5, chunk=1500, time_limit=math.inf)
    stream.update(PLANE)
    assert stream.held < 500 and stream.summary().n < 40
    assert found(stream.summary(), 3, z) <= stream.upper <= 0.5


def test_a_sized_stream_proves_nearly_what_its_summary_allows():
    stream = cb.Stream(k=3, z=2, size=24, chunk=1500)
    stream.update(PLANE)
    direct = cb.certify(PLANE, stream.summary(), time_limit=math.inf)
    assert direct.lower <= stream.upper <= 3 * direct.upper


def test_an_unproved_summary_is_smaller_and_has_no_proof():
    coords = np.random.default_rng(0).standard_normal((600, 10))
    summary = cb.build(coords, "centroids", k=3, z=2, eps=0.4, proved=False, time_limit=math.inf)
    assert summary.proof is None and (summary.k, summary.z) == (3, 2) and summary.n < 200
    assert 0.3 < cb.certify(coords, summary, adversary="gradient", seed=1, time_limit=math.inf).lower <= 0.4
    with pytest.raises(cb.InputError, match="no proof"):
        cb.guarantee(summary, coords[:3])


@pytest.mark.parametrize("settings", [{"size": 9}, {"size": 9, "eps": 0.1}, {}, {"eps": 0.1, "proved": "no"}])
def test_an_unproved_summary_needs_eps_alone(settings):
    with pytest.raises(cb.InputError, match="proved"):
        cb.build(PLANE, **{"proved": False} | settings)


def test_a_proof_that_keeps_most_points_points_to_the_search():
    with pytest.warns(UserWarning, match="600 of the 600 points.*proved=False"):
        summary = cb.build(np.random.default_rng(0).standard_normal((600, 30)), k=3, z=2, eps=0.01)
    assert summary.n == 600 and summary.proof.upper <= 0.01


def test_the_command_says_that_nothing_is_proved(tmp_path, capsys):
    np.save(tmp_path / "data.npy", PLANE[:300])
    arguments = ["-o", str(tmp_path / "s.csv"), "-k", "3", "-z", "2", "--method", "centroids", "--unproved"]
    assert main(["build", str(tmp_path / "data.npy"), *arguments, "--eps", "0.3", "--time-limit", "1e6"]) == 0
    assert "not proved" in capsys.readouterr().out
    assert cb.load(tmp_path / "s.csv").proof is None
    assert main(["build", str(tmp_path / "data.npy"), *arguments, "--size", "9"]) == 2
    assert main(["build", "-", *arguments, "--eps", "0.3"]) == 2


def test_merged_groups_hold_less_variance_than_centroids_when_they_are_small():
    points = cb.Points(np.random.default_rng(0).standard_normal((1000, 8)))
    means = Grouping(Problem(points, 3, 2.0)).means(400)
    assert means.n == 400 and means.total == pytest.approx(1000)
    assert cb.cost(points, means.coords, 2) < 0.9 * cb.cost(points, cb.build(points, "centroids", size=400).coords, 2)


def test_a_sized_stream_of_subsets_keeps_rows_of_the_input():
    stream = cb.Stream(k=3, z=2, size=24, chunk=1500, subset=True)
    stream.update(PLANE)
    assert {*map(tuple, stream.summary().coords)} <= {*map(tuple, PLANE)}
    assert found(stream.summary(), 3, 2) <= stream.upper < 1
