"""Serve an output folder's MLflow runs on this machine, and print the links that show them."""

import argparse
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

from corebound.errors import InputError
from corebound.harness.commands._folders import add_output_argument

_HOST = "127.0.0.1"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output_argument(parser)
    parser.add_argument("--port", type=int, help="on 127.0.0.1 (default: 5000, or any free one if that is taken)")


def run(arguments: argparse.Namespace) -> int:
    from corebound.harness import session
    from corebound.harness.outputs import store

    uri = store.tracking_uri(arguments.output)
    if uri.startswith(("http://", "https://")):  # That server has its own pages.
        experiments = session.track_folder(arguments.output)
        _print_links(uri.rstrip("/"), experiments)
        return 0 if experiments else 1
    port = _free_port(arguments.port)
    experiments = session.track_folder(arguments.output)
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", _HOST, "--port", str(port), "--workers", "1"]
    command += ["--no-serve-artifacts", "--default-artifact-root", store.artifacts(arguments.output).as_uri()]
    command += ["--uvicorn-opts", "--log-level warning"]
    settings = dict.fromkeys(("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "MLFLOW_ENABLE_AI_GATEWAY"), "false")
    settings |= {"MLFLOW_BACKEND_STORE_URI": uri, "PYTHONWARNINGS": "ignore"}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    server = subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.DEVNULL)
    try:
        while server.poll() is None and not _listening(port):
            time.sleep(0.1)
        if server.returncode is None:
            _print_links(f"http://{_HOST}:{port}", experiments)
            print("Ctrl-C stops the server.", flush=True)
        return server.wait()
    except KeyboardInterrupt:
        return 0
    finally:
        _stop(server)


def _print_links(address: str, experiments: dict[str, str]) -> None:
    for name, experiment in experiments.items():
        print(f"{name}: {address}/#/experiments/{experiment}/runs?workflowType=machine_learning&compareRunsMode=CHART")


def _free_port(asked: int | None) -> int:
    try:
        with socket.create_server((_HOST, 5000 if asked is None else asked)) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        if asked is None:
            return _free_port(0)
        raise InputError(f"cannot use port {asked}: {error}") from None


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _stop(server: "subprocess.Popen[bytes]") -> None:
    """MLflow's command starts the web server as a child, which would outlive it."""
    import psutil

    if server.poll() is None:
        parent = psutil.Process(server.pid)
        family = [*parent.children(recursive=True), parent]
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        psutil.wait_procs(family, timeout=5)
