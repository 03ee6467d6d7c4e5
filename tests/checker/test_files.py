"""`corebound check`, files that are damaged or foreign, and the checker on its own."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import corebound as cb
from corebound import checker
from corebound.harness.cli import main

X = np.random.default_rng(0).lognormal(size=400)
NAMES = ["x.npy", "s.npz", "s.npz.proof"]


@pytest.fixture(autouse=True)
def built(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)
    cb.save(cb.build(X, k=2, eps=0.05), "s.npz")


def rewrite(path, members=(), **changes):
    with zipfile.ZipFile(path) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    facts = json.loads(contents["proof.json"]) | changes
    contents["proof.json"] = json.dumps({name: value for name, value in facts.items() if value != "gone"})
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (contents | dict(members)).items():
            archive.writestr(name, content)


def test_the_exit_status_tells_the_verdict(capsys):
    assert main(["check", *NAMES, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["by"] == "line"
    assert main(["check", *NAMES[:2]]) == 0
    assert main(["check", *NAMES, "--time-limit", "0"]) == 3
    rewrite(NAMES[2], lower=0, upper=1e-3, witness=[[1e6], [1e6]])
    assert main(["check", *NAMES]) == 1
    assert "does not hold" in capsys.readouterr().out


def test_a_size_bound_needs_no_summary(capsys):
    size = cb.size_lower_bound(X, 0.01, k=2, proof="size.proof")
    assert main(["check", "x.npy", "size.proof"]) == 0
    rewrite("size.proof", size=size + 1)
    assert main(["check", "x.npy", "size.proof"]) == 3
    assert capsys.readouterr().out.count(f"at least {size} points") == 2


def test_a_size_proof_replaces_no_other_file():
    with pytest.raises(cb.InputError, match="not a proof file"):
        cb.size_lower_bound(X, 0.01, proof="x.npy")


@pytest.mark.parametrize(("d", "k", "z", "by"), [(1, 3, 1, "line"), (2, 1, 1, "plane"), (6, 1, 1, "sphere")])
def test_a_stream_is_checked_against_a_second_read(d, k, z, by, capsys):
    x, stream = np.random.default_rng(d).normal(size=(600, d)), cb.Stream(k=k, z=z, eps=0.1)
    for part in np.split(x, 3):
        stream.update(part)
    cb.save(stream.summary(), "s.npz")
    np.save("x.npy", x[::-1])
    assert main(["check", *NAMES, "--json"]) in ((0, 3) if by == "sphere" else (0,))
    assert json.loads(capsys.readouterr().out)["by"] == by
    np.save("x.npy", x + 3)
    assert main(["check", *NAMES]) in (1, 3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 2}, "format is 2"),
        ({"k": True}, "its k is True"),
        ({"k": 3}, "its witness"),
        ({"k": 10**400}, "its k is"),
        ({"z": 0.5}, "its z is"),
        ({"upper": "gone"}, "its upper is 'missing'"),
        ({"upper": float("nan")}, "its upper is nan"),
        ({"upper": 10**400}, "its upper is"),
        ({"lower": "0"}, "its lower is"),
        ({"witness": [[1], []]}, "cannot be read"),
        ({"witness": [[1], [float("inf")]]}, "witness"),
        ({"witness": [["1"], ["2"]]}, "witness"),
        ({"witness": None}, "no proof"),
        ({"data_hash": "0" * 64}, "not about this data"),
        ({"summary_hash": "gone"}, "not about this summary"),
        ({"size": 3, "eps": 0.1}, "size.frame"),
        ({"members": {"proof.json": "[]"}}, "cannot be read"),
        ({"members": {"proof.json": "[" * 100_000}}, "cannot be read"),
        ({"members": {"a.npy": b"\x80\x04N."}}, "cannot be read"),
        ({"members": {"a": bytes(2**27 + 2**24)}}, "unpacks"),
    ],
    ids=lambda value: str(value)[:30] if isinstance(value, str) else "",
)
def test_a_damaged_file_gets_a_clear_error(changes, cause, capsys):
    rewrite(NAMES[2], **changes)
    assert main(["check", *NAMES]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["x.npy", "s.npz", "s.npz"], "cannot be read as a proof file"),
        (["x.npy", "s.npz", "x.npy"], "cannot be read as a proof file"),
        (["x.npy", "s.npz", "none"], "No such file"),
        (["x.npy", "s.npz.proof"], "give the summary"),
        (["s.npz", "s.npz", "s.npz.proof"], "not about this data"),
        (["x.npy", "x.npy", "s.npz.proof"], "not about this summary"),
    ],
)
def test_a_foreign_file_gets_a_clear_error(names, cause, capsys):
    assert main(["check", *names]) == 2
    assert cause in capsys.readouterr().err


def test_a_changed_byte_never_changes_what_is_confirmed():
    summary, whole, rng = cb.load("s.npz"), Path(NAMES[2]).read_bytes(), np.random.default_rng(0)
    for place in rng.integers(len(whole), size=60):
        Path("hurt").write_bytes(whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :])
        try:
            verdict = checker.check(X, (summary.coords, summary.weights), "hurt")
        except checker.BadInput:
            continue
        assert verdict[2:4] == (summary.proof.lower, summary.proof.upper)


def test_the_checker_runs_when_copied_out():
    shutil.copytree(Path(checker.__file__).parent, "checker")
    script = "import runpy, sys; sys.modules.update(corebound=None, numba=None); runpy.run_module('checker')"
    done = subprocess.run([sys.executable, "-c", script, *NAMES], capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout[:10]) == (0, "confirmed:")
