"""Runs other packages' constructions in an environment of their own, which is made on first use.

The environment lives in the user's cache folder, or in the folder that COREBOUND_PEERS names.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import platformdirs

from corebound.checks import Floats
from corebound.points import Points

_HERE = Path(__file__).parent
_ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false",
    "JAX_PLATFORMS": "cpu",
}


@dataclass(frozen=True)
class Entry:
    """One method's summary for a requested size, and the CPU time that it took."""

    method: str
    size: int
    summary: Points
    seconds: float


def environment() -> Path:
    """The peers' interpreter. Installing them takes a few minutes and a C++ compiler."""
    folder = Path(os.environ.get("COREBOUND_PEERS") or platformdirs.user_cache_path("corebound-peers"))
    python, installed, wanted = folder / "bin" / "python", folder / "requirements.txt", _HERE / "requirements.txt"
    if not installed.exists() or installed.read_bytes() != wanted.read_bytes():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--requirement", wanted], check=True)
        installed.write_bytes(wanted.read_bytes())
    return python


def run_peers(coords: Floats, sizes: Sequence[int], names: Sequence[str] = ()) -> list[Entry]:
    """The summaries of unweighted points by the named peers, or by all: see `PEERS` in worker.py."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "points.npy"), Path(folder, "summaries.npz")
        np.save(source, coords)
        command = [environment(), _HERE / "worker.py", source, target, ",".join(map(str, sizes)), *names]
        subprocess.run(command, check=True, env=os.environ | _ONE_THREAD)
        with np.load(target) as results:
            entries = []
            for key in (key.removesuffix("/table") for key in results if key.endswith("/table")):
                (name, size), table = key.split("/"), results[f"{key}/table"]
                summary = Points(table[:, :-1], table[:, -1])
                entries.append(Entry(name, int(size), summary, float(results[f"{key}/seconds"])))
            return entries
