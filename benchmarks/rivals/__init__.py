"""Runs other packages' constructions in an environment of their own, which is made on first use.

The environment lives in the user's cache folder, or in the folder that COREBOUND_PEERS names. Their summaries are kept
there too, under the hash of all that they follow from.
"""

import hashlib
import json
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
from corebound.files.saving import replacing
from corebound.points import Points

Job = tuple[str, int, int]  # A peer, a size and a seed.

_HERE = Path(__file__).parent
_ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false",
    "JAX_PLATFORMS": "cpu",
}


@dataclass(frozen=True)
class Entry:
    """One method's summary for a requested size and a seed, and the CPU time that it took."""

    method: str
    size: int
    seed: int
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


def peer_summaries(coords: Floats, jobs: Sequence[Job], k: int = 1) -> list[Points]:
    """The summaries of `run_peers`. Only those are made that are not kept from the same versions, script and data."""
    folder = environment().parents[1] / "summaries" / _digest(coords, k)
    folder.mkdir(parents=True, exist_ok=True)
    paths = {job: folder / "{} {} {}.npy".format(*job) for job in jobs}
    missing = [job for job in jobs if not paths[job].exists()]
    for job, entry in zip(missing, run_peers(coords, missing, k) if missing else [], strict=True):
        with replacing(paths[job]) as file:
            np.save(file, np.column_stack([entry.summary.coords, entry.summary.weights]))
    return [_weighted(np.load(paths[job])) for job in jobs]


def _digest(coords: Floats, k: int) -> str:
    sources = b"".join((_HERE / name).read_bytes() for name in ("requirements.txt", "worker.py"))
    return hashlib.sha256(sources + repr((coords.shape, k)).encode() + coords.tobytes()).hexdigest()[:20]


def _weighted(table: Floats) -> Points:
    return Points(table[:, :-1], table[:, -1])


def run_peers(coords: Floats, jobs: Sequence[Job], k: int = 1) -> list[Entry]:
    """A fresh, timed summary of unweighted points for each job. `PEERS` in worker.py has the names."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "points.npy"), Path(folder, "summaries.npz")
        np.save(source, coords)
        command = [environment(), _HERE / "worker.py", source, target, str(k), json.dumps(jobs)]
        subprocess.run(command, check=True, env=os.environ | _ONE_THREAD)
        with np.load(target) as results:
            tables, seconds = [results[f"arr_{index}"] for index in range(len(jobs))], results["seconds"]
    return [
        Entry(*job, _weighted(table), float(taken)) for job, table, taken in zip(jobs, tables, seconds, strict=True)
    ]
