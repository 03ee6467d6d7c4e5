"""Users' own methods: they work, and nothing that they claim is believed."""

import math
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from sweeping import table

import corebound as cb
from corebound.adversaries.scan import Scan
from corebound.certificate import Certificate, Finding
from corebound.methods import Adversary, Construction

POINTS = cb.Points(np.arange(100.0))
SUMMARY = cb.Points([49.5], [100])
CLAIM = Certificate(0.0, 0.0, np.zeros((1, 1)), "me", "gap")


def thin(coords, size, offset=0):
    return coords[offset :: len(coords) // size][:size]


class Thin:
    def __init__(self, offset):
        self.offset = offset

    def __call__(self, coords, size):
        return thin(coords, size, self.offset)


@pytest.mark.parametrize(("method", "options"), [(thin, {"offset": 3}), (Thin, {"offset": 3}), (Thin(3), {})])
def test_functions_classes_and_objects_build(method, options):
    summary = cb.build(POINTS, method, size=4, **options)
    assert summary.coords[:, 0].tolist() == [3, 28, 53, 78]
    assert summary.weights.tolist() == [25] * 4


def test_a_function_can_be_asked_for_a_proved_eps():
    summary = cb.build(POINTS, thin, eps=0.1)
    assert summary.n < 100
    assert cb.certify(POINTS, summary, adversary="scan").upper <= 0.1


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        (lambda: None, "returned nothing"),
        (lambda coords: coords, "more than size=4"),
        (lambda: [[1, 2]], "dimension 2"),
        (lambda: [1, math.nan], "NaN"),
        (lambda: ([1, 2], [1, 2, 3]), "weights must have shape"),
        (lambda: "text", "not valid"),
        (lambda coords: [coords[:4], np.ones(4)], "weights go in a tuple"),
        (type("Broken", (), {"__init__": lambda _: 1 / 0}), "cannot make Broken: ZeroDivisionError"),
        (lambda data: data, "it can ask for size, points"),
        (Thin, "offset"),
        (3, "must be a name, a function or a class"),
    ],
)
def test_what_a_construction_returns_is_checked(method, cause):
    with pytest.raises(cb.InputError, match=cause):
        cb.build(POINTS, method, size=4)


@pytest.mark.parametrize("result", [([1.0, 2.0], None), (1.0, 2.0, 3.0), [1, 2]])
def test_points_without_weights_share_the_total(result):
    assert cb.build(POINTS, lambda: result, size=4).total == pytest.approx(100)


def test_row_numbers_are_not_taken_for_coordinates():
    with pytest.raises(cb.InputError, match="row numbers"):
        cb.build(POINTS.coords / 7, lambda rng, size: rng.choice(100, size), size=4)


def test_an_option_takes_the_type_of_its_default_and_a_failure_names_the_users_line(run, capsys):
    Path("mine.py").write_text(
        "def noise(rng, n=10): return rng.normal(size=n)\ndef mix(rng, coords): rng.shuffle(coords)\n"
    )
    assert run("experiment=curve", "instance=mine.noise", "instance.n=1e2", "construction=[uniform,mine.mix]") == 1
    assert {row["n"] for row in table("runs/curve/measurements.csv")} == {"100"}
    assert "(mine.py, line 2)" in capsys.readouterr().err


def test_rows_are_kept_only_if_they_are_true():
    assert cb.build(POINTS, lambda points: points.take([5, 7]), size=4).rows.tolist() == [5, 7]
    assert cb.build(POINTS, lambda points: points.take([5, 7]).take([1]), size=4).rows is None


def test_a_foreign_proof_is_proved_again():
    class Boaster(Construction):
        def sized(self, job, size):
            raise NotImplementedError

        def proved(self, job, eps):
            return cb.Points([24.5, 74.5], [50, 50]).labelled(proof=CLAIM)

    with pytest.raises(cb.UnprovedError):
        cb.build(POINTS, Boaster, eps=0.01)
    assert 0.1 < cb.build(POINTS, Boaster(), eps=0.9).proof.upper <= 0.9


class Claimant(Adversary):
    def attack(self, problem, summary, budget):
        return Finding(np.array([[40.0]]), 0.7, "gap", "scan")


@dataclass(frozen=True)
class Heir(Scan):
    attack = Claimant.attack


@pytest.mark.parametrize(
    "adversary", [Claimant, Claimant(), Heir(), lambda: Certificate(0.7, 0.7, [40.0], "me", "gap"), lambda: [40]]
)
def test_a_foreign_upper_bound_is_never_taken_for_proved(adversary):
    proof = cb.certify(POINTS, SUMMARY, adversary=adversary)
    assert (proof.upper, proof.proved_by, proof.stopped) == (math.inf, None, "exhausted")
    assert proof.lower == pytest.approx(1 - 950 / np.abs(np.arange(100) - 40).sum())


@pytest.mark.parametrize(("query", "cause"), [([1, 2], "more than k=1"), ([math.inf], "infinity"), ([[1, 2]], "shape")])
def test_what_an_adversary_returns_is_checked(query, cause):
    with pytest.raises(cb.InputError, match=cause):
        cb.certify(POINTS, SUMMARY, adversary=lambda: query)


def test_a_subclass_keeps_its_scope():
    with pytest.raises(cb.UnsupportedError, match="Heir needs k=1"):
        cb.certify(POINTS, SUMMARY, k=2, adversary=Heir)


def test_the_worked_example(run, folder):
    shutil.copytree(Path(__file__).parents[2] / "examples", folder, dirs_exist_ok=True)
    assert run("experiment=mine") == 0
    rows = table("runs/mine/measurements.csv")
    assert len(rows) == 2 * 3 * 2 * 3 * 3
    assert {(row["adversary"], row["interval"], bool(row["upper"])) for row in rows} == {
        ("scan", "closed", True),
        ("mine.Guesses", "lower only", False),
    }
    ranking = [row for row in table("runs/mine/ranking.csv") if row["asked"] == "size=64"]
    assert [row["construction"] for row in ranking] == ["minimum_link", "mine.stratified", "uniform"] * 2
    assert [row["proved_ahead_of_next"] for row in ranking] == ["True", "True", ""] * 2
    exact, guesses = table("runs/mine/adversaries.csv")
    assert (exact["adversary"], float(exact["least_share_found"])) == ("scan", pytest.approx(1))
    assert float(guesses["least_share_found"]) < 0.9
