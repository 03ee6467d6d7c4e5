"""Reading CSV files.

Seconds for `cb.load`, and for `read_csv` of pyarrow and of pandas, all at their defaults and already imported. Each is
the least of three runs, but pandas reads a long file once. `cb.load` also checks for totals, stray quotes and the other
[causes of misreading](../docs/files.md).
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas
import pyarrow
import pyarrow.csv

import corebound as cb
from benchmarks.common import Figure, digits, markdown, publish, seconds


def tables(n: int) -> dict[str, pyarrow.Table]:
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((2, n))
    names = pyarrow.array(["Lyon", "São Paulo", "Cork"]).take(rng.integers(0, 3, n))
    mixed = {"name": names, "x": x.round(4), "y": y.round(4), "n": rng.integers(1, 9999, n)}
    return {
        "Two columns of 17 digits": pyarrow.table({"x": x, "y": y}),
        "One short column": pyarrow.table({"x": x.round(4)}),
        "A name, two short columns and a count": pyarrow.table(mixed),
    }


def rows(path: Path) -> Iterator[list[object]]:
    yield ["Table", "Rows", "MB", "`cb.load`", "pyarrow", "pandas"]
    for n in (10**4, 10**7):
        for what, table in tables(n).items():
            pyarrow.csv.write_csv(table, path)
            times = [seconds(partial(read, path)) for read in (cb.load, pyarrow.csv.read_csv)]
            times.append(seconds(partial(pandas.read_csv, path), 3 if n < 10**6 else 1))
            print(Figure(f"{what}, {n:,} rows: load / pyarrow", times[0] / times[1], 2 if n > 10**6 else None))
            yield [what, f"{n:,}", digits(path.stat().st_size / 1e6, 2), *(digits(taken, 2) for taken in times)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        text = markdown(list(rows(Path(folder, "data.csv"))))
    publish([], __doc__, lambda _: text)
