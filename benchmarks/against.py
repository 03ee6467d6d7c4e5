"""The time of each proof, over its time at an earlier commit: `python -m benchmarks.against COMMIT [NAME]`.

Both sides certify the same summaries from bare arrays, in fresh processes that take turns. Each keeps its least time.
"""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import corebound as cb
from benchmarks.common import Figure

ROOT = Path(__file__).parents[1]
CASES = [  # The adversary, n, d, k, z, the construction, its size, and the gap.
    ("scan", 10**6, 1, 1, 1, "minimum_link", 256, 0.01),
    ("chain", 10**6, 1, 10, 1, "buckets", 400, 0.01),
    ("lp", 10**4, 1, 2, 1, "buckets", 40, 0.01),
    ("spectral", 10**5, 32, 1, 2, "uniform", 256, 0.01),
    ("branch_and_bound", 65_536, 2, 1, 1, "centroids", 256, 0.01),
    ("branch_and_bound", 65_536, 3, 1, 1, "centroids", 256, 0.01),
    ("branch_and_bound", 8192, 2, 2, 1, "uniform", 256, 0.1),
    ("branch_and_bound", 8192, 2, 2, 1, "centroids", 128, 1),
    ("branch_and_bound", 4096, 1, 3, 1.5, "uniform", 32, 0.1),
    ("grid", 65_536, 2, 1, 1, "centroids", 256, 0.01),
    ("energy", 4096, 32, 1, 1, "uniform", 256, 0.01),
    ("transport", 16_384, 3, 5, 2, "centroids", 256, 0.01),
    *(("auto", 300, d, k, z, "uniform", 16, 0.01) for d, k, z in ((1, 1, 1), (1, 3, 1), (4, 1, 2), (2, 1, 1))),
]
TIMER = """
import json, pathlib, pickle, sys, timeit, corebound as cb
def least(coords, summary, settings):
    timer = timeit.Timer(lambda: cb.certify(coords, cb.Points(*summary), *settings))
    first = timer.timeit(1)
    return min(first, second := timer.timeit(1), *timer.repeat(int(0.3 / second), 1))
print(json.dumps([least(*case) for case in pickle.loads(pathlib.Path(sys.argv[1]).read_bytes())]))
"""


def times(tree: Path, cases: Path) -> list[float]:
    command, variables = [sys.executable, "-c", TIMER, str(cases)], os.environ | {"PYTHONPATH": str(tree)}
    return list(json.loads(subprocess.run(command, cwd=tree, env=variables, check=True, stdout=subprocess.PIPE).stdout))


if __name__ == "__main__":
    chosen, given = [case for case in CASES if case[0] in (sys.argv[2:] or case[:1])], []
    for name, n, d, k, z, method, size, gap in chosen:
        coords = np.random.default_rng(0).standard_normal((n, d))
        summary = cb.build(coords, method, k, z, size)
        given.append((coords, (summary.coords, summary.weights), (k, z, name, gap)))
    with tempfile.TemporaryDirectory() as folder:
        earlier, cases = Path(folder), Path(folder, "cases")
        archive = subprocess.run(["git", "archive", sys.argv[1]], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
        subprocess.run(["tar", "-x"], cwd=earlier, input=archive, check=True)
        cases.write_bytes(pickle.dumps(given))
        then, now = np.min([[times(tree, cases) for tree in (earlier, ROOT)] for _ in range(2)], axis=0)
    for (name, n, d, k, z, method, *_), before, after in zip(chosen, then, now, strict=True):
        print(Figure(f"{name}, n={n:,}, d={d}, k={k}, z={z}, {method}: {after:.3g} s", after / before, 1.1))
