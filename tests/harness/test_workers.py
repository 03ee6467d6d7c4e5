"""A step fails alone, whatever becomes of its process."""

import json
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from sweeping import COMMAND, SMALL, background, table, wait_for

from corebound.harness.sweep import pool, running
from corebound.numerics import machine

MINE = """
import ctypes, os, re, signal
def thin(coords, size):
    print("building", size)
    if size == 5: ctypes.string_at(0)
    if size == 6: os.kill(os.getpid(), signal.SIGKILL)
    if size == 7: re.match("(a+)+$", "a" * 99 + "b")  # It never lets another thread run.
    if size == 8: os.kill(os.getppid(), signal.SIGKILL)
    return coords[:size]
"""


def reasons(output="runs", name="curve"):
    return [row["reason"] for row in table(f"{output}/{name}/unmeasured.csv")]


def test_a_crash_or_a_kill_fails_one_step_by_name(run, capsys):
    Path("mine.py").write_text(MINE)
    assert run(*SMALL, "construction=mine.thin", "size=[4,5,6,9]", "hydra/launcher=joblib") == 1
    printed = capsys.readouterr()
    assert "size=5 seed=0: its worker died of SIGSEGV while building" in printed.err
    assert "size=6 seed=0: its worker died of SIGKILL" in printed.err
    assert "building 9\n" in printed.out
    assert [row["size"] for row in table("runs/curve/measurements.csv")] == ["4", "9"]
    assert len(reasons()) == 2
    assert Path("runs/curve/report.html").exists()


def test_a_hang_is_stopped_some_time_after_the_time_limit(run, monkeypatch):
    monkeypatch.setattr(running, "_GRACE", 1)
    Path("mine.py").write_text(MINE)
    assert run(*SMALL, "construction=[mine.thin,uniform]", "size=7", "time_limit=0") == 1
    assert reasons() == ["stopped after 1 s of building; if it needs longer, raise timeout="]
    assert [row["construction"] for row in table("runs/curve/measurements.csv")] == ["uniform"]


@pytest.mark.parametrize(
    ("cores", "gigabytes", "words", "threads"),
    [(6, 64, [], [3, 3]), (6, 0.9, [], [6]), (6, 64, ["workers=1"], [6]), (2, 64, ["workers=0"], [])],
)
def test_workers_share_the_cores_and_the_memory_that_are_granted(run, monkeypatch, cores, gigabytes, words, threads):
    asked, hire = [], pool.hire
    monkeypatch.setattr(machine, "cores", lambda: cores)
    monkeypatch.setattr(machine, "memory", lambda: int(gigabytes * 2**30))
    monkeypatch.setattr(pool, "hire", lambda count, *rest: asked.append(count) or hire(1, *rest))
    assert run(*SMALL, "construction=uniform", "size=[4,16]", *words) == 0
    assert asked == threads


def test_a_worker_has_its_share_of_threads_and_the_callers_surroundings(run, monkeypatch):
    monkeypatch.setattr(machine, "cores", lambda: 2)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    monkeypatch.setenv("COLOUR", "7")
    Path("mine.py").write_text(
        "import os, numba\ndef threads(): return numba.config.NUMBA_NUM_THREADS\n"
        "def colour(): return int(os.environ['COLOUR'])\ndef pid(): return os.getpid()"
    )
    assert run(*SMALL, "construction=uniform", "measures=[mine.threads,mine.colour,mine.pid]") == 0
    rows = table("runs/curve/measurements.csv")
    assert {(row["threads"], row["colour"]) for row in rows} == {("1.0", "7.0")}
    assert len({float(row["pid"]) for row in rows} - {os.getpid()}) == 2


def test_a_launcher_in_the_experiments_file_runs_and_a_dead_job_fails_alone(run, monkeypatch):
    monkeypatch.setattr("submitit.Job._results_timeout_s", 0)  # Its wait, after a job's end, for a slow file system.
    Path("mine.py").write_text(MINE)
    Path("conf/experiment").mkdir(parents=True)
    settings = {"defaults": [{"override /hydra/launcher": "submitit_local"}], "instance.n": 99, "adversary": "scan"}
    settings |= {"construction": "mine.thin", "solve": False, "curves": [{"size": 8, "label": "a"}, {"size": 4}]}
    Path("conf/experiment/mine.yaml").write_text("# @package _global_\n" + json.dumps(settings))
    assert run("experiment=mine", "output=my ${x} runs", "hydra.launcher.timeout_min=9") == 1
    assert [row["size"] for row in table("my ${x} runs/mine/measurements.csv")] == ["4"]
    assert ["its submitit_local job ended" in reason for reason in reasons("my ${x} runs", "mine")] == [True]


def test_workers_end_with_a_sweep_that_is_killed():
    Path("mine.py").write_text("import time\ndef wait():\n    open('begun', 'w').close()\n    time.sleep(999)")
    with background([*COMMAND, "run", *SMALL, "construction=mine.wait", "size=4"], stderr=subprocess.DEVNULL) as sweep:
        wait_for(Path("begun").exists, sweep)
        (worker,) = psutil.Process(sweep.pid).children()
        sweep.send_signal(signal.SIGKILL)
    deadline = time.monotonic() + 120
    with suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.01)


def test_an_instance_that_crashes_or_hangs_fails_only_its_own_steps(run, capsys):
    Path("mine.py").write_text(
        "import ctypes, time\ndef data(seed, rng):\n    print('making', seed)\n"
        "    if seed == 1: ctypes.string_at(0)\n    if seed == 2: 1 / 0\n    return rng.random(50)"
    )
    words = ["experiment=curve", "instance=mine.data", "construction=uniform", "adversary=scan", "size=[4,8]"]
    assert run(*words, "data_seed=[0,1,2,3]") == 1
    assert {row["data_seed"] for row in table("runs/curve/measurements.csv")} == {"0", "3"}
    crash, error = sorted(set(reasons()), reverse=True)
    assert crash == "its worker died of SIGSEGV while making the instance" and "ZeroDivisionError" in error
    assert capsys.readouterr().out.count("making 1\n") == 1
    Path("mine.py").write_text("import time\ndef data():\n    time.sleep(999)")
    assert run(*words, "timeout=0.2", "name=hang") == 1
    assert all(reason.startswith("stopped after 0.2 s of making") for reason in reasons(name="hang"))


def test_a_build_that_ran_out_of_time_is_named(run, capsys):
    assert run(*SMALL, "construction=bico", "size=8", "time_limit=0") == 0
    assert "Builds of bico ran out of time" in capsys.readouterr().err
    assert "Builds of bico ran out of time" in Path("runs/curve/report.html").read_text(encoding="utf-8")
    assert run(*SMALL, "construction=bico", "size=8", "time_limit=1e6", "name=ample") == 0
    assert "ran out" not in capsys.readouterr().err
