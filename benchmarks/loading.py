"""Reading CSV files of 10^7 rows.

`cb.load` against `pyarrow.csv.read_csv`, both at their defaults. Each time is the least of three runs.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.csv

import corebound as cb
from benchmarks.common import Figure, publish, seconds


def figures(n: int = 10**7) -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((2, n))
    names = pyarrow.array(["Lyon", "São Paulo", "Cork"]).take(rng.integers(0, 3, n))
    tables = {
        "two columns of 17 digits": {"x": x, "y": y},
        "one short column": {"x": x.round(4)},
        "a name, two short columns and a count": {
            "name": names,
            "x": x.round(4),
            "y": y.round(4),
            "n": rng.integers(1, 9999, n),
        },
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        for what, columns in tables.items():
            pyarrow.csv.write_csv(pyarrow.table(columns), path)
            ratio = seconds(partial(cb.load, path)) / seconds(partial(pyarrow.csv.read_csv, path))
            yield Figure(f"load / pyarrow, {n:,} rows: {what}", ratio, at_most=2)


if __name__ == "__main__":
    publish(figures(), __doc__)
