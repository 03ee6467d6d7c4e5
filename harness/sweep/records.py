"""Records: one .npz file for each measurement, from which every other output is derived.

A record with a proved upper bound is also a proof file.
"""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from corebound.certificate import Certificate
from corebound.errors import InputError
from corebound.files import proofs
from corebound.harness.sweep.files import write_atomically
from corebound.harness.sweep.hashes import digest
from corebound.points import Points

FORMAT = 2
_MOST_EVIDENCE = 2**21  # Bytes. `corebound check` searches again for any that is left out.
_SUMMARY_ARRAYS = ("coords", "weights")
_FACTS = "record.json"
_OF_DATA = " at seed "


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
    build_cpu_seconds: float | None = None
    checkable: bool = False  # Whether the record is a proof file.
    # The rest describes a summary and its certificate.
    certify_seconds: float | None = None
    witness: list[list[float]] | None = None
    signed_error: float | None = None
    distortion: float | None = None
    proved_by: str | None = None
    stopped: str | None = None
    summary_hash: str | None = None
    subset: bool | None = None
    signed: bool | None = None
    speedup: float | None = None  # The one that the setting `timed` names.
    # Measures that can be added later. They are stored under their name and the hash of their code, and
    # `Step.record` puts those that its step asks for into `measures`, by column.
    values: dict[str, float | None] = field(default_factory=dict)
    measures: dict[str, float | None] = field(default_factory=dict)

    @property
    def code_hash(self) -> str:
        return code_hash(self.sources)

    @property
    def late(self) -> bool:
        """Whether a build for a size ran to its time limit, so that the summary may not be its construction's best."""
        return "size" in self.settings and not self.whole and self.build_seconds >= self.settings["time_limit"]


def data_source(instance: str, seed: int) -> str:
    """The name of a hash of data among a step's sources. All others are of code."""
    return f"{instance}{_OF_DATA}{seed}"


def is_data_source(name: str) -> bool:
    return _OF_DATA in name


def code_hash(sources: dict[str, str]) -> str:
    """One hash for corebound's code and the user's."""
    code = [value for name, value in sorted(sources.items()) if not is_data_source(name)]
    return code[0] if len(code) == 1 else digest(code)


def record_path(output: Path, key: str) -> Path:
    return output / "records" / f"{key}.npz"


def as_proof_file(proof: Certificate) -> bytes:
    """With its evidence, unless that is large."""
    buffer, kept = io.BytesIO(), sum(part.nbytes for part in proof.evidence.values()) <= _MOST_EVIDENCE
    proofs.write_proof(buffer, proof if kept else replace(proof, evidence={}))
    return buffer.getvalue()


def packed(summary: Points | None, proof_file: bytes) -> bytes:
    """A record without its facts: the members of a proof file, if there is one, and the summary's arrays."""
    buffer = io.BytesIO(proof_file)
    with zipfile.ZipFile(buffer, "a") as archive:
        for name in _SUMMARY_ARRAYS if summary is not None else ():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, getattr(summary, name))
    return buffer.getvalue()


def with_facts(content: bytes, record: Record) -> bytes:
    """The archive with these facts, in place of any that it had."""
    facts = {name: value for name, value in vars(record).items() if name != "measures"}
    return _edited(content, {_FACTS: json.dumps({"format": FORMAT, **facts})})


def _edited(content: bytes, members: Mapping[str, str | None]) -> bytes:
    """The archive with these members replaced, or where one is None removed."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(buffer, "w") as new:
        for name, data in ({name: old.read(name) for name in old.namelist()} | dict(members)).items():
            if data is not None:
                new.writestr(name, data)
    return buffer.getvalue()


def proof_file(path: Path, record: Record) -> bytes:
    """The proof file of the record at this path. For one that keeps none, it holds just the claim and the witness."""
    if record.checkable:
        return _edited(path.read_bytes(), dict.fromkeys([_FACTS, *(f"{name}.npy" for name in _SUMMARY_ARRAYS)]))
    if record.witness is None:
        raise InputError(f"{path} keeps no proof of its size bound; run its experiment again")
    stopped: Any = record.stopped
    claim = record.lower, record.upper, np.array(record.witness), record.proved_by, stopped
    proof = Certificate(*claim, k=record.settings["k"], z=record.settings["z"])
    return as_proof_file(proof.about(None, read_summary(path)))


def write_record(path: Path, content: bytes) -> None:
    try:
        write_atomically(path, content)
    except FileNotFoundError:  # A sweep that was just starting took the draft for one that a killed sweep had left.
        write_atomically(path, content)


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


def read_summary(path: Path) -> Points:
    with np.load(path) as arrays:
        return Points(*(arrays[name] for name in _SUMMARY_ARRAYS))


def require_format(path: Path, stored: dict[str, Any]) -> None:
    """Refuse a file from a later version."""
    if stored["format"] > FORMAT:
        raise InputError(f"{path} has format {stored['format']}, and this version reads up to {FORMAT}: upgrade")
