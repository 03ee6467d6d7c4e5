import importlib
import sys
from pathlib import Path

import pytest

from corebound.harness.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty working folder, with no tracking server named."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return tmp_path


@pytest.fixture
def corebound(folder):
    """Runs a command in this process, and then forgets the user's modules as a new process would."""

    def call(*words):
        importlib.invalidate_caches()
        try:
            return main(list(words))
        finally:
            for name, module in list(sys.modules.items()):
                if Path(vars(module).get("__file__") or "/").is_relative_to(folder):
                    del sys.modules[name]

    return call


@pytest.fixture
def run(corebound, monkeypatch):
    """`corebound run` without the slow parts, MLflow and the plots."""
    monkeypatch.setattr("corebound.harness.outputs.plots.draw_plots", lambda *_: [])
    return lambda *words: corebound("run", "tracking=false", *words)
