"""Points from files: delimited text, ARFF, workbooks, Parquet, Feather, and numpy's and MATLAB's arrays."""

import bz2
import gzip
import lzma
import os
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from corebound.errors import InputError, UnsupportedError
from corebound.files import proofs
from corebound.files.readers.table import LOG, Column, Reading, Table, expanded, option, parsing

PARQUET = (".parquet", ".pq", ".parq")
_FEATHER = (".feather", ".arrow")
_ARRAYS = (".npy", ".npz", ".mat")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_UNPACK: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_TABLES = {".csv", ".tsv", ".arff", ".zip", *PARQUET, *_FEATHER, *_ARRAYS, *_WORKBOOKS, *_UNPACK}


def tables_in(folder: Path) -> list[Path]:
    """The files directly in a folder that are named as tables, but for hidden ones and spreadsheets' locks."""
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "~$")))
    tables = [entry for entry in entries if entry.suffix.lower() in _TABLES and not entry.is_dir()]
    if not tables:
        raise InputError(f"{folder}: no file in this folder is named as a table, such as .csv; name the files")
    if others := sorted(set(entries) - set(tables)):
        LOG.warning("%s: left out %d not named as tables, such as %s", folder, len(others), others[0].name)
    return tables


@contextmanager
def open_table(path: str | os.PathLike[str], reading: Reading) -> Iterator[Table]:
    """The table in a file, or for - on standard input, to be read once. Errors inside the block name the file."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"a file's path is needed, not {type(path).__name__}")
    source = "standard input" if path == "-" else str(path)
    try:
        with ExitStack() as stack:
            file = open(0, "rb", closefd=False) if path == "-" else expanded(path).open("rb")  # noqa: SIM115
            with parsing(Path(path).suffix or "text"):
                table = _open(stack.enter_context(file), Path(path), reading, stack)
            table.source, table.is_summary = source, proofs.is_proof_file(proofs.beside(expanded(path)))
            yield table
    except InputError as error:
        raise type(error)(f"{source}: {error}") from None
    except MemoryError:
        raise UnsupportedError(f"{source}: it does not fit in the memory that this process may use") from None
    except IsADirectoryError:
        raise InputError(f"{source}: this is a folder; name the files in it") from None
    except OSError as error:
        raise InputError(f"{source}: {error.strerror or error}") from None


def _open(file: Any, name: Path, reading: Reading, stack: ExitStack) -> Table:
    from corebound.files.readers import arrays, text, workbook

    if name.suffix.lower() == ".zip":
        archive = stack.enter_context(zipfile.ZipFile(file))
        member = _member(archive.namelist(), reading.sheet)
        file, name = stack.enter_context(archive.open(member)), Path(member)
        reading = replace(reading, sheet=None) if reading.sheet == member else reading
    if unpack := _UNPACK.get(name.suffix.lower()):
        file, name = stack.enter_context(unpack(file)), Path(name.stem)
    if (suffix := name.suffix.lower()) in PARQUET + _FEATHER:
        from corebound.files.readers import arrow

        return arrow.ParquetTable(file) if suffix in PARQUET else arrow.open_feather(file)
    if suffix in _ARRAYS:
        return arrays.ArrayTable(arrays.read_matlab(file) if suffix == ".mat" else arrays.read_numpy(file), reading)
    return workbook.open_workbook(file, reading) if suffix in _WORKBOOKS else text.open_text(file, reading, stack)


def _member(names: list[str], asked: Column | None) -> str:
    """The file in an archive that was asked for, else its only table, else its only file."""
    files = [name for name in names if not name.endswith("/") and not Path(name).name.startswith(".")]
    tables = [name for name in files if Path(name).suffix.lower() in _TABLES]
    choices = [name for name in files if name == asked] or tables or files
    if len(choices) != 1:
        raise InputError(f"the archive holds {files[:12]}; to choose the table, {option('sheet', 'NAME')}")
    return choices[0]
