"""build, certify and solve on files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

import corebound as cb
from corebound.harness.cli import main

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"a": RNG.normal(size=300), "b": RNG.normal(5, 2, 300), "pop": RNG.integers(1, 9, 300)})
DATA = ["data.csv", "--columns", "a,b", "--weights", "pop", "-z", "2"]
SUMMARY = pd.DataFrame({"a": [-1.0, 1.0], "b": [3.0, 7.5], "weight": FRAME["pop"].sum() * np.array([0.45, 0.55])})


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("data.csv", index=False)

    def run(*words, status=0):
        assert main([*words, "--json"]) == status
        printed = capsys.readouterr()
        return printed.err if status == 2 else json.loads(printed.out)

    return run


@pytest.mark.parametrize("name", ["s.csv", "s.parquet", "s.npz", "s.npy"])
def test_build_certify_solve(run, name):
    built = run("build", *DATA, "--eps", "0.05", "-o", name)
    proof = run("certify", *DATA, name, "--eps", "0.05")
    assert proof["lower"] <= built["upper"] <= 0.05
    assert (proof["verdict"], np.shape(proof["witness"])) == ("proved", (1, 2))
    solved = run("solve", name, "-z", "2", "--eps", "0.05", "-o", "centres.csv")
    assert cb.load("centres.csv").coords.tolist() == solved["centres"]
    assert (
        solved["lower"] <= cb.cost(cb.Points(FRAME[["a", "b"]], FRAME["pop"]), solved["centres"], 2) <= solved["upper"]
    )


def test_exit_status_tells_refuted_from_unproved(run):
    SUMMARY.to_csv("s.csv", index=False)
    assert run("certify", *DATA, "s.csv", "--eps", "1e-6", status=1)["verdict"] == "refuted"
    assert run("certify", *DATA, "s.csv", "--eps", "9", "--adversary", "sampled", status=3)["upper"] is None


@pytest.mark.parametrize(
    ("table", "header"),
    [
        (SUMMARY[["weight", "b", "a"]], True),
        (SUMMARY[["b", "weight", "a"]], ["B", "count", " A"]),
        (SUMMARY.assign(id=[7, 8])[["id", "weight", "a", "b"]], ["id", "pop", "a", "b"]),
        (SUMMARY[["weight", "a", "b"]], ["weight", "x0", "x1"]),
        (SUMMARY, False),
    ],
)
def test_columns_of_a_foreign_summary(run, table, header):
    table.to_csv("s.csv", index=False, header=header)
    expected = cb.certify(
        cb.Points(FRAME[["a", "b"]], FRAME["pop"]), cb.Points(SUMMARY[["a", "b"]], SUMMARY["weight"]), z=2
    )
    assert run("certify", *DATA, "s.csv")["lower"] == expected.lower


@pytest.mark.parametrize(
    ("table", "header", "message"),
    [
        (SUMMARY[["a", "weight"]], True, "no column 'b'"),
        (SUMMARY[["a", "weight"]], ["x", "weight"], "the data has 2 coordinates"),
        (SUMMARY[["weight", "a", "b"]], False, "--summary-weights"),
        (SUMMARY.assign(id=[7, 8]), ["a", "b", "n", "id"], "--summary-weights"),
    ],
)
def test_a_summary_that_does_not_fit(run, table, header, message):
    table.to_csv("s.csv", index=False, header=header)
    assert message in run("certify", *DATA, "s.csv", status=2)


def test_the_input_is_never_replaced(run):
    before = Path("data.csv").read_bytes()
    Path("link.csv").symlink_to("data.csv")
    for output in "./data.csv", "link.csv":
        assert "is an input" in run("build", *DATA, "--size", "5", "-o", output, status=2)
        assert "is an input" in run("solve", *DATA, "-o", output, status=2)
    assert "inside the input" in run("build", ".", "--size", "5", "-o", "s.parquet", status=2)
    assert Path("data.csv").read_bytes() == before


def test_says_what_it_read_and_proved(run, capsys):
    assert main(["build", "data.csv", "--columns", "1", "--eps", "0.01", "-o", "s.csv"]) == 0
    printed = capsys.readouterr()
    assert "read 300 points from columns 'b'; not used: 'a', 'pop'" in printed.err
    assert "with eps <= 0.01 proved" in printed.out
    assert main(["solve", "s.csv"]) == 0
    assert "for the weights" not in capsys.readouterr().err  # There is no doubt about a summary's own.
    assert "give --size M, or --eps E" in run("build", "missing.csv", "-o", "s.csv", status=2)


def test_a_summary_drops_into_scikit_learn():
    summary = cb.build(FRAME[["a", "b"]], "centroids", k=2, z=2, size=20)
    fitted = KMeans(2, random_state=0).fit(summary.coords, sample_weight=summary.weights)
    assert fitted.inertia_ == pytest.approx(cb.cost(summary, fitted.cluster_centers_, z=2))


def test_a_name_that_starts_with_a_tilde(run):
    Path("data.csv").rename("~old.csv")
    assert run("build", "~old.csv", "--size", "5", "--method", "uniform", "-o", "~new.csv")["size"] == 5
    assert cb.load("~new.csv").n == 5


def test_a_folder_is_not_taken_for_a_file(run):
    assert "name the files in it" in run("solve", ".", status=2)
    assert "only Parquet" in run("build", ".", "--size", "5", "-o", "../s.csv", status=2)


def test_an_option_may_be_spelt_as_in_python(run):
    run("build", *DATA, "--size", "5", "--option", "subset=False", "-o", "s.csv")


def test_a_crash_is_not_taken_for_a_refutation(run, monkeypatch, capsys):
    monkeypatch.setattr(cb, "certify", lambda *_, **__: 1 / 0)
    assert main(["certify", "data.csv", "data.csv", "--eps", "0.1"]) == 70
    assert "ZeroDivisionError" in capsys.readouterr().err
