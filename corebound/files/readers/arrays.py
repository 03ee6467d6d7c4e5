"""Files that hold named arrays: numpy's .npy and .npz, MATLAB's .mat and Weka's ARFF."""

import math
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO

import arff
import numpy as np
import scipy

from corebound import checks, inputs
from corebound.errors import InputError
from corebound.files.readers.table import WEIGHT_NAMES, Block, Reading, Table, fold, option

_USUAL = ("coords", "points", "x", "data", "fea")
_LOADMAT = """
import io, pickle, sys, scipy.io
pickle.dump(scipy.io.loadmat(io.BytesIO(sys.stdin.buffer.read())), sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
"""
_ATTRIBUTE = re.compile(r"""(?im)^[ \t]*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(numeric|real|integer)?.*""")


def read_numpy(file: BinaryIO) -> dict[str, Any]:
    """The arrays by name. Pickles are never loaded."""
    if isinstance(stored := np.load(file, allow_pickle=False), np.ndarray):
        return {"": stored}
    checks.fits_memory("the archive, unpacked,", 3 * sum(member.file_size for member in stored.zip.infolist()))
    if {"format", "shape", "data"} <= stored.keys():
        file.seek(0)
        return {"": inputs.dense(scipy.sparse.load_npz(file))}
    return {key: np.asarray(stored[key]) for key in stored}


def read_matlab(file: BinaryIO) -> dict[str, Any]:
    """The variables by name. A row or a column is a vector."""
    shapes = {name: shape for name, shape, _ in scipy.io.whosmat(file)}
    checks.fits_memory("the file, unpacked,", 24 * sum(map(math.prod, shapes.values())))
    file.seek(0)
    # A damaged file can crash scipy's reader, so that has a process of its own.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    reader = subprocess.run(
        [sys.executable, "-P", "-c", _LOADMAT], input=file.read(), capture_output=True, env=environment
    )
    if reader.returncode:
        raise ValueError((reader.stderr.decode(errors="replace").splitlines() or ["its reader crashed"])[-1])
    stored = pickle.loads(reader.stdout)
    return {name: np.squeeze(inputs.dense(stored[name])) for name in shapes}


def read_arff(pieces: Iterator[str]) -> dict[str, Any]:
    """Each attribute is declared anew as real or text: liac-arff cuts fractions off integers, and knows no dates."""
    texts = (_ATTRIBUTE.sub(lambda m: f"@attribute {m[1]} {'real' if m[2] else 'string'}", text) for text in pieces)
    lines = (line for text in texts for line in text.split("\n") if not line.lstrip().lower().startswith("@relation"))
    content = arff.load(chain(["@relation data"], lines), return_type=arff.DENSE_GEN)
    kinds = [(name, "f8" if kind == "REAL" else "O") for name, kind in content["attributes"]]
    return {"": np.fromiter(map(tuple, content["data"]), kinds)}


class ArrayTable(Table):
    """One array, or a matrix with the vectors of its length beside it."""

    def __init__(self, arrays: dict[str, Any], reading: Reading) -> None:
        labels = arrays.pop("columns") if "columns" in arrays and arrays["columns"].dtype.kind == "U" else None
        main = arrays[key := _main(arrays, reading)]
        if main.ndim not in (1, 2) or not 0 < main.size <= checks.MAX_D * len(main):
            raise InputError(f"the shape must be (n,) or (n, d), with d from 1 to {checks.MAX_D:,}, not {main.shape}")
        fields = main.dtype.names or ()
        self._columns = [main[name] for name in fields] or list(main.reshape(len(main), -1).T)
        self.names = list(fields) or [key if main.ndim == 1 else ""] * len(self._columns)
        if labels is not None and labels.shape == (len(self.names),):
            self.names = labels.tolist()
        own, self.length = len(self.names), len(main)
        for name, array in arrays.items():
            if name != key and array.shape in ((len(main),), (len(main), 1)):
                self.names.append(name)
                self._columns.append(array.reshape(-1))
            elif name != key and fold(name) in WEIGHT_NAMES:
                raise InputError(f"{name!r} has shape {array.shape}, but there are {len(main)} points")
        self._real = {p for p, column in enumerate(self._columns) if column.ndim == 1 and column.dtype.kind in "biuf"}
        # Beside a matrix, a vector is a label or the like, unless it is named as the weights.
        self.numeric = [p for p in sorted(self._real) if p < own or main.ndim == 1 or self.is_weight(p)]

    def blocks(self, positions: list[int]) -> Iterator[Block]:
        if others := [position for position in positions if position not in self._real]:
            raise InputError(f"column {self.labels(others)} does not hold real numbers")
        return ([self._columns[p][row : row + 2**16] for p in positions] for row in range(0, self.length, 2**16))


def _main(arrays: dict[str, Any], reading: Reading) -> str:
    """The array that holds the coordinates, or the first of the vectors that do."""
    if reading.sheet in arrays:
        return str(reading.sheet)
    keys = [key for key, array in arrays.items() if array.ndim and fold(key) not in WEIGHT_NAMES] or list(arrays)
    matrices = [key for key in keys if arrays[key].ndim > 1]
    choices = [key for key in matrices if fold(key) in _USUAL] or matrices
    if not choices:
        choices = list({arrays[key].shape: key for key in reversed(keys)}.values())
    if len(choices) != 1 or reading.sheet is not None:
        raise InputError(f"the arrays are {list(arrays)}; to choose the points, {option('sheet', 'NAME')}")
    return choices[0]
