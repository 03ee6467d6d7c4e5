"""Write a summary of a file, of a folder of Parquet files, or of standard input.

With --eps the summary's error is proved to be at most that. A folder, standard input (-) and any file with --workers or
--scheduler are read in one pass, in little memory. OUT.proof records k, z and the proof, if there is one.
"""

import argparse
import math
import sys
import warnings

from corebound.errors import InputError
from corebound.harness.commands import _data
from corebound.harness.outputs.rounding import rounded


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a table or an array; a folder of Parquet files; or -")
    parser.add_argument(
        "-o", "--output", required=True, metavar="OUT", help="a .csv, .tsv, .parquet, .npz or .npy file"
    )
    target = parser.add_mutually_exclusive_group()
    target.add_argument("--size", type=int, metavar="M", help="at most this many points")
    target.add_argument("--eps", type=float, metavar="E", help="a proved relative error of at most this")
    parser.add_argument(
        "--unproved", action="store_true", help="with --eps: the fewest points in which a search finds no larger error"
    )
    cluster = parser.add_mutually_exclusive_group()
    cluster.add_argument("--workers", type=int, metavar="N", help="share Parquet input among N processes here")
    cluster.add_argument("--scheduler", metavar="ADDRESS", help="share it on the Dask cluster at this address")
    _data.add_problem_arguments(parser)
    _data.add_method_arguments(parser, "method")
    _data.add_data_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    import corebound as cb
    from corebound.files import proofs
    from corebound.files.readers.table import expanded
    from corebound.files.saving import writable

    if arguments.size is None and arguments.eps is None and "nominal_eps" not in dict(arguments.option):
        raise InputError("say how small the summary is to be: give --size M, or --eps E for a proved error")
    if arguments.unproved and arguments.eps is None:
        raise InputError("--unproved needs --eps")
    proofs.require_room(proofs.beside(writable(arguments.output)))
    _data.check_output(arguments.output, arguments.file)
    settings = {name: getattr(arguments, name) for name in ("method", "k", "z", "size", "eps", "seed", "time_limit")}
    settings |= dict(arguments.option)
    clustered = arguments.workers is not None or arguments.scheduler is not None
    if clustered or arguments.file == "-" or expanded(arguments.file).is_dir():
        if arguments.unproved:
            raise InputError("--unproved searches all the points, so it needs one file that fits in memory")
        from corebound.harness.commands._one_pass import stream_of

        summary = stream_of(arguments, cb.Stream(**settings), clustered).summary()
    else:
        points = _data.load_data(arguments.file, arguments)
        with warnings.catch_warnings(record=True) as notes:
            summary = cb.build(points, proved=not arguments.unproved, **settings)
        for note in notes:
            print(f"note: {note.message}", file=sys.stderr)
    cb.save(summary, arguments.output)
    upper = math.inf if summary.proof is None else summary.proof.upper
    if arguments.json:
        _data.print_json(
            output=arguments.output, size=summary.n, upper=upper, proved=upper < math.inf, k=summary.k, z=summary.z
        )
    else:
        proof = f", with eps <= {rounded(upper, 'up')} proved" if upper < math.inf else ""
        print(f"wrote {summary.n:,} points to {arguments.output}{proof} for k={summary.k}, z={summary.z:g}")
        if arguments.unproved:
            print(f"not proved: a search found no error above {arguments.eps:g}, but there may be one")
        elif not proof:
            print("note: `corebound certify` measures its error", file=sys.stderr)
    return 0
