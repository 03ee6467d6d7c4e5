"""Confirm a proof file with the separate checker, which shares no code with the provers.

The exit status is 0 if the proof is confirmed, 1 if it does not hold, 2 for bad input, and 3 if only a wider bound is
confirmed. The proof of a size bound needs no summary.
"""

import argparse
import sys
import time
from typing import TYPE_CHECKING, Any

from corebound.errors import InputError
from corebound.harness.commands import _data, _summary

if TYPE_CHECKING:
    from corebound.certificate import Evidence
    from corebound.points import Points


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="the data: text, a workbook, Parquet, Feather, ARFF, mat, npy or npz")
    parser.add_argument("summary", nargs="?", help="the summary, in any of those formats")
    parser.add_argument("proof", help="the proof file, from `build` or `certify --proof`; by default SUMMARY.proof")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument(
        "--time-limit", type=float, default=300, metavar="SECONDS", help="then settle for a wider bound (default: 300)"
    )
    _data.add_data_arguments(parser)
    _data.add_data_arguments(parser, "summary-")


def run(arguments: argparse.Namespace) -> int:
    from corebound import checker, checks
    from corebound.files import proofs
    from corebound.files.readers.table import expanded

    if arguments.summary is None and proofs.beside(expanded(arguments.proof)).exists():
        arguments.summary, arguments.proof = arguments.proof, proofs.beside(expanded(arguments.proof))
    time_limit, path = checks.real("time_limit", arguments.time_limit, 0), expanded(arguments.proof)
    try:
        facts, evidence = checker.read(path)  # Before the data, which can take long to read.
        points = _data.load_data(arguments.file, arguments)
        summary = None if arguments.summary is None else _summary.load_summary(arguments, points)
        data, other = (each and (each.coords, each.weights) for each in (points, summary))
        deadline, verdict = time.monotonic() + time_limit, checker.check(data, other, path, time_limit)
        unmet = verdict.status == checker.WIDER and "size" not in facts and verdict.by not in ("line", "plane")
        left = deadline - time.monotonic()
        if unmet and summary and left > 0 and (found := _search(points, summary, facts, evidence, left / 2)):
            again = checker.check(data, other, path, deadline - time.monotonic(), found)
            verdict = again if again.status != checker.WIDER or again.upper < verdict.upper else verdict
    except checker.BadInput as error:
        raise InputError(str(error)) from None
    if arguments.json:
        _data.print_json(**verdict._asdict())
    else:
        print(verdict.text)
    return verdict.status


def _search(
    points: "Points", summary: "Points", facts: dict[str, Any], evidence: "Evidence", time_limit: float
) -> dict[str, Any]:
    """Evidence that the file lacks, from the first prover that the checker can follow here. It is not trusted."""
    import corebound as cb
    from corebound.checker import PARTS
    from corebound.problem import Problem
    from corebound.registry import ADVERSARIES

    problem = Problem.checked(points, facts["k"], facts["z"])
    names = [name for name in PARTS if name in ADVERSARIES.names and not ADVERSARIES.create(name).refusal(problem)]
    if not names or facts["upper"] is None or any(key.startswith(f"{names[0]}.") for key in evidence):
        return {}
    print(f"the file has no evidence that the checker can use, so {names[0]} is looking for some", file=sys.stderr)
    found = cb.certify(points, summary, problem.k, problem.z, names[0], time_limit=time_limit, eps=facts["upper"])
    return dict(found.evidence)
