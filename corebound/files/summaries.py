"""`load` and `save`: points in a file, and beside a summary the proof file that says what it was built for."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from corebound.certificate import Certificate
from corebound.errors import InputError
from corebound.files import proofs, saving
from corebound.files.readers import open_table
from corebound.files.readers.table import LOG, Column, Reading, expanded
from corebound.fingerprints import fingerprint
from corebound.points import Points, as_points

PathLike = str | os.PathLike[str]


def load(
    path: PathLike, columns: Sequence[Column] | Column | None = None, weights: Column | None = None, **options: Any
) -> Any:
    """The points in a file, or the certificate in one named .proof.

    `columns` and `weights` are names, or positions counted from 0. By default every column of numbers is a coordinate,
    except one named `weight`, which holds the weights. What was read is logged, and anything left out is a logged
    warning. docs/files.md lists the `options` that settle an ambiguous file. A saved summary gets back its `k`, `z` and
    `proof`.
    """
    if isinstance(path, str | os.PathLike) and Path(path).suffix.lower() == proofs.SUFFIX:
        return load_certificate(path)
    with open_table(path, reading := Reading.checked(columns, weights, options)) as table:
        points = table.points(table.select(reading))
    return recalled(points, path)


def load_certificate(path: PathLike) -> Certificate:
    if (proof := proofs.read_proof(expanded(path))[1]) is None:
        raise InputError(f"{path} gives only the summary's k and z; `corebound certify --proof` writes a proof")
    return proof


def save(points: Any, path: PathLike) -> None:
    """Write points in the format of the path's suffix, or a certificate as a proof file.

    A summary that knows its k and z also gets a proof file beside it, under the same name with .proof added.
    """
    if isinstance(points, Certificate):
        proofs.require_room(expanded(path))
        with saving.replacing(expanded(path)) as file:
            return proofs.write_proof(file, points)
    points, companion = as_points(points), proofs.beside(saving.writable(path))
    if points.k is None:
        saving.save(points, path)
        if proofs.is_proof_file(companion) and _facts(companion, points) is None:
            companion.unlink()  # It is about the summary that has just been replaced.
        return None
    proofs.require_room(companion)
    with saving.replacing(companion) as file:
        proofs.write_proof(file, points)
        return saving.save(points, path)


def recalled(points: Points, path: PathLike) -> Points:
    """The points read from this path, with the k, z and proof that the file beside it holds for exactly them."""
    companion = proofs.beside(expanded(path))
    if not os.path.lexists(companion):
        return points
    if (found := _facts(companion, points)) is None:
        LOG.warning("%s is left out: it is damaged, or about other points than those read from %s", companion, path)
        return points
    return points.labelled(k=found[0]["k"], z=found[0]["z"], proof=found[1])


def _facts(companion: Path, points: Points) -> tuple[dict[str, Any], Certificate | None] | None:
    try:
        facts, proof = proofs.read_proof(companion)
    except InputError:
        return None
    return (facts, proof) if facts["summary_hash"] == fingerprint(points).value else None
