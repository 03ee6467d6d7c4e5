"""Serve an output folder's MLflow runs on this machine, and print the links that show them."""

import argparse
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

from corebound.errors import InputError
from corebound.harness.commands._folders import add_output_argument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output_argument(parser)
    parser.add_argument("--port", type=int, help="on 127.0.0.1 (default: 5000, or any free one if that is taken)")


def run(arguments: argparse.Namespace) -> int:
    # `python -m` puts the working folder on the path, where a file could pose as a library that MLflow looks for.
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != Path.cwd()]
    from corebound.harness import session
    from corebound.harness.outputs import serving, store

    uri = store.tracking_uri(arguments.output)
    if uri.startswith(("http://", "https://")):  # That server has its own pages.
        experiments = session.track_folder(arguments.output)
        _print_links(store.without_password(uri).rstrip("/") + "/", experiments)
        return 0 if experiments else 1
    with _listener(serving.HOST, arguments.port) as listener:
        server = serving.Server(listener, arguments.output)
        experiments = session.track_folder(arguments.output)
        server.experiments += experiments.values()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            _print_links(server.address, experiments)
            print("Ctrl-C stops the server.", flush=True)
            server.serve_forever()
    return 0


def _print_links(address: str, experiments: dict[str, str]) -> None:
    from corebound.harness.outputs.run_content import link

    for name, experiment in experiments.items():
        print(f"{name}: {address}{link(experiment)}")


def _listener(host: str, port: int | None) -> socket.socket:
    try:
        return socket.create_server((host, 5000 if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return _listener(host, 0)
        raise InputError(f"cannot use port {port}: {error}") from None
