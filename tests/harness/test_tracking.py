"""MLflow: the embedded store, a real server, the UI, and sweeps that are killed or share a folder."""

import os
import random
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from sweeping import COMMAND, SMALL, background, browser_page, client, free_port, runs, stamps, table, wait_for

from corebound.harness.cli import main

SWEEP = [*SMALL, "construction=[uniform,minimum_link]"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """An output folder that was tracked. Tests copy it, since making a store is slow."""
    output = tmp_path_factory.mktemp("tracked") / "runs"
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        assert main(["run", *SWEEP, f"output={output}"]) == 0
    return output


@pytest.fixture
def output(finished, folder):
    return shutil.copytree(finished, folder / "runs")


def history(store, run, key):
    return sorted((metric.step, metric.value) for metric in store.get_metric_history(run.info.run_id, key))


def test_each_curve_is_a_run_with_its_bounds_fit_settings_and_plot(finished):
    store = client(finished)
    found = {run.data.params["construction"]: run for run in runs(store)}
    for fit in table(finished / "curve/fits.csv"):
        run = found.pop(fit["construction"])
        rows = [row for row in table(finished / "curve/measurements.csv") if row["curve"] == fit["curve"]]
        for end in ("lower", "upper"):
            assert history(store, run, end) == [(int(row["size"]), float(row[end])) for row in rows]
        assert (run.info.status, run.data.metrics["exponent"]) == ("FINISHED", float(fit["exponent"]))
        assert run.data.params.items() >= {"seed": "0", "instance.n": "500", "data_hash": rows[0]["data_hash"]}.items()
        assert run.data.tags["version.numpy"] == np.__version__
        assert {file.path for file in store.list_artifacts(run.info.run_id)} >= {"size.png", "config.json"}
    assert not found


def test_a_rerun_adds_no_run_and_a_longer_curve_replaces_its_own(corebound, output):
    store = client(output)
    before = {run.info.run_id for run in runs(store)}
    assert corebound("run", *SWEEP) == corebound("report") == 0
    assert {run.info.run_id for run in runs(store, view=3)} == before
    assert corebound("run", *SMALL, "construction=uniform", "size=128") == 0
    assert sorted(len(history(store, run, "lower")) for run in runs(store)) == [3, 4]


def test_another_prediction_reaches_the_store(corebound, output):
    assert corebound("run", *SWEEP, "predicted=3") == 0
    assert [run.data.metrics["exponent_predicted"] for run in runs(client(output))] == [3, 3]


def test_a_curve_along_d_is_logged_by_d_with_no_unproved_bound(corebound, output):
    Path("mine.py").write_text("def origin(coords):\n    return 0 * coords[:1]")
    words = ["construction=uniform", "adversary=mine.origin", "size=8", "along=instance.d", "instance.d=[2,8]"]
    assert corebound("run", *SMALL, *words, "x=d", "y=size*eps", "name=by d") == 0
    store = client(output)
    (run,) = runs(store, "by d")
    rows = table("runs/by d/measurements.csv")
    assert history(store, run, "size_times_eps") == [
        (int(row["d"]), int(row["size"]) * float(row["lower"])) for row in rows
    ]
    assert not any("upper" in key for key in run.data.metrics)


def test_a_run_that_was_cut_short_is_finished_and_not_repeated(corebound, output, monkeypatch):
    store, words = client(output), [*SMALL, "construction=uniform", "name=cut"]

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(type(store), "log_artifacts", interrupt)
        assert corebound("run", *words) == 130
    assert [run.info.status for run in runs(store, "cut")] == ["RUNNING"]
    assert corebound("run", *words) == 0
    (run,) = runs(store, "cut", view=3)
    assert (run.info.status, len(history(store, run, "lower"))) == ("FINISHED", 3)


def test_killed_and_simultaneous_sweeps_end_as_an_unbroken_one(run):
    words = [*SWEEP, "seed=[0,1,2,3]", "z=1", "data_seed=[0,1,2]"]
    command, quiet = [*COMMAND, "run", *words], {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    moment = random.Random(0)
    stages = [
        lambda: True,
        lambda: len(stamps()) > 10,
        lambda: Path("runs/.mlflow.tmp").exists(),
        lambda: Path("runs/artifacts").exists(),
    ]
    for reached, longest in zip(stages, [0.8, 0.02, 0.3, 0.02], strict=True):
        with background(command, **quiet) as process:
            wait_for(reached, process)
            time.sleep(moment.uniform(0, longest))
    for name in sorted(stamps())[::2]:  # Leaves both sweeps something to measure.
        Path("runs/records", name).unlink()
    with background(command, **quiet) as one, background(command, **quiet) as other:
        assert (one.wait(), other.wait()) == (0, 0)

    assert run(*words, "output=unbroken") == 0
    rows, expected = table("runs/curve/measurements.csv"), table("unbroken/curve/measurements.csv")
    assert len(rows) == 72
    for row, same in zip(rows, expected, strict=True):
        assert (row["lower"], row["upper"]) == (same["lower"], same["upper"])
        with np.load("runs/" + row["record"]) as record, np.load("unbroken/" + same["record"]) as twin:
            assert all(np.array_equal(record[name], twin[name]) for name in ("coords", "weights"))
    store = client(Path("runs"))
    found = runs(store, view=3)
    assert [(run.info.status, len(history(store, run, "lower"))) for run in found] == [("FINISHED", 3)] * 6


def test_a_server_that_is_down_loses_nothing(corebound, finished, monkeypatch, capsys):
    port = free_port()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"http://127.0.0.1:{port}")
    assert corebound("run", *SWEEP) == 0
    assert "Nothing is lost" in capsys.readouterr().err
    assert len(table("runs/curve/measurements.csv")) == 6
    assert not Path("runs/mlflow.db").exists()

    shutil.copy(
        finished / "mlflow.db", "server.db"
    )  # It has the tables already, and the experiment under another name.
    empty = client(f"sqlite:///{Path('server.db').absolute()}")
    empty.rename_experiment(empty.get_experiment_by_name("curve").experiment_id, "other")
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    settings = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with background([*command, "--backend-store-uri", "sqlite:///server.db"], env=settings) as server:
        wait_for(listening, server)
        assert corebound("run", *SWEEP) == corebound("report") == 0
        store = client(uri)
        found = runs(store, view=3)
        assert [(run.info.status, len(history(store, run, "upper"))) for run in found] == [("FINISHED", 3)] * 2
        assert "size.png" in {file.path for file in store.list_artifacts(found[0].info.run_id)}


def test_the_ui_shows_the_curves_and_plots_of_a_moved_folder(finished, folder):
    moved = shutil.copytree(finished, folder / "moved größe 100%")
    plot = next(moved.glob("artifacts/*/*/artifacts/size.png"))
    plot.write_bytes(plot.read_bytes() + b"moved")  # Tells it from the original, which is still there.
    with background([*COMMAND, "ui", str(moved), "--port", "0"], stdout=subprocess.PIPE) as ui, browser_page() as page:
        link, address = re.search(r"((http://127.0.0.1:\d+)\S+)", ui.stdout.readline()).groups()
        page.set_default_timeout(90_000)
        page.goto(link)
        for name in ("uniform", "minimum_link"):
            page.get_by_text(f"{name}, gaussian").first.wait_for()
        page.locator(".scatterlayer .js-line").nth(1).wait_for(state="attached")
        served = page.request.get(f"{address}/get-artifact?path=size.png&run_uuid={plot.parents[1].name}")
        assert served.body() == plot.read_bytes()
        ui.terminate()
        assert ui.wait() == 0
        with socket.socket() as probe:
            assert probe.connect_ex(("127.0.0.1", int(address.rpartition(":")[2]))) != 0


@pytest.mark.parametrize("command", ["ui", "report"])
def test_a_folder_with_no_results_is_refused(corebound, capsys, command):
    assert corebound(command, "output=absent") == 2
    assert "absent holds no experiments" in capsys.readouterr().err
    assert not Path("absent").exists()
