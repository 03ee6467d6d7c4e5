"""Records: one .npz file for each measurement, from which every other output is derived."""

import io
import json
import zipfile
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from corebound.errors import InputError
from corebound.harness.sweep.files import write_atomically
from corebound.points import Points

FORMAT = 1
_FACTS = "record.json"


@dataclass(frozen=True, kw_only=True)
class Record:
    """What one measurement found. For a lower bound on size, `lower` and `upper` are the eps that it holds for."""

    settings: dict[str, Any]
    sources: dict[str, str]
    versions: dict[str, str]
    data_hash: str
    n: int
    d: int
    size: int
    whole: bool  # Whether it has as many points as the input has distinct ones.
    lower: float
    upper: float
    build_seconds: float
    # The rest describes a summary and its certificate.
    certify_seconds: float | None = None
    witness: list[list[float]] | None = None
    proved_by: str | None = None
    stopped: str | None = None
    summary_hash: str | None = None
    subset: bool | None = None
    signed: bool | None = None
    speedup: float | None = None  # The one that the setting `timed` names.


def record_path(output: Path, key: str) -> Path:
    return output / "records" / f"{key}.npz"


def write_record(path: Path, record: Record, summary: Points | None) -> None:
    """Store the facts as JSON, beside the summary's arrays `coords` and `weights`."""
    buffer = io.BytesIO()
    arrays: dict[str, Any] = {} if summary is None else {"coords": summary.coords, "weights": summary.weights}
    np.savez(buffer, **arrays)
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr(_FACTS, json.dumps({"format": FORMAT, **vars(record)}))
    write_atomically(path, buffer.getvalue())


def read_record(path: Path) -> Record | None:
    """The record, or None if it is missing or damaged and so has to be measured."""
    try:
        with zipfile.ZipFile(path) as archive:
            facts = json.loads(archive.read(_FACTS))
            if archive.testzip() is not None:
                return None
    except (PermissionError, NotADirectoryError):
        raise
    except Exception:  # zipfile has many ways to fail on a damaged file.
        return None
    require_format(path, facts)
    return Record(**{field.name: facts[field.name] for field in fields(Record) if field.name in facts})


def require_format(path: Path, stored: dict[str, Any]) -> None:
    """Refuse a file from a later version."""
    if stored["format"] > FORMAT:
        raise InputError(f"{path} has format {stored['format']}, and this version reads up to {FORMAT}: upgrade")
