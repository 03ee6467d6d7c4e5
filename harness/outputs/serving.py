"""MLflow's pages for one store, served from this process with only the routes that they need."""

import json
import logging
import os
import re
import secrets
import socket
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from werkzeug import Request, Response
from werkzeug.serving import ThreadedWSGIServer

from corebound.harness.outputs import run_content, store

HOST = "127.0.0.1"
_KNOWS_OWNERS = sys.platform == "linux"  # Of connections. Elsewhere a caller must show the token.
# Reading, and tidying up. A caller who could create an experiment could point its artifacts at any file, and read it.
_NEEDED = re.compile(
    r"/(health|version|graphql|get-artifact|static-files/.*)?"
    r"|/(ajax-)?api/[23]\.0/mlflow/(server-info|artifacts/list|metrics/get-history[a-z-]*"
    r"|(experiments|runs)/(get|get-by-name|search|search-datasets|update|delete|restore|(set|delete)(-experiment)?-tag)"
    r"|(logged-models|model-versions|registered-models)/search)"
)
# Left to itself, the page starts in the mode for language models, with an assistant open, and no link shows the curves.
_SCRIPT = """<script>
localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] = "true";
addEventListener("click", event => {
  const curves = %s[event.target.closest("a")?.hash];
  if (curves && !event.ctrlKey && !event.metaKey) { event.preventDefault(); location.hash = curves; }
}, true);
</script></head>"""


class Server(ThreadedWSGIServer):
    """Serves on a socket that already listens. `mlflow server` would add an assistant that can start processes."""

    def __init__(self, listener: socket.socket, output: Path) -> None:
        store.set_environment()
        os.environ["_MLFLOW_SERVER_FILE_STORE"] = store.tracking_uri(output)  # It also turns on the checks of origin.
        os.environ["_MLFLOW_SERVER_ARTIFACT_ROOT"] = store.artifacts(output).as_uri()
        from mlflow.server import app

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        warnings.simplefilter("ignore")  # MLflow's own deprecations.
        self._pages = app
        self.experiments: list[str] = []  # The ids of those whose names lead to their curves.
        self._token = None if _KNOWS_OWNERS else secrets.token_urlsafe()
        super().__init__(HOST, listener.getsockname()[1], self._answer, fd=listener.fileno())

    @property
    def address(self) -> str:
        """Of the first page."""
        return f"http://{HOST}:{self.port}/" + (f"?token={self._token}" if self._token else "")

    def _answer(self, environ: Any, start_response: Any) -> Iterable[bytes]:
        request, cookie = Request(environ), f"corebound-{self.port}"  # Browsers share cookies among ports.
        path, shown = request.path, request.args.get("token") or request.cookies.get(cookie, "")
        if self._token and not secrets.compare_digest(shown.encode(), self._token.encode()):
            return Response("Open a link that `corebound ui` has printed.", 403)(environ, start_response)
        if path.endswith("/gateway-proxy"):  # The page asks for the language models, and complains if it is refused.
            return Response('{"endpoints": []}', mimetype="application/json")(environ, start_response)
        if not _NEEDED.fullmatch(path):
            return Response("corebound ui does not serve this part of MLflow.", 404)(environ, start_response)
        if path != "/":
            answer: Iterable[bytes] = self._pages(environ, start_response)
            return answer
        whole = {
            key: value for key, value in environ.items() if not key.startswith("HTTP_IF_")
        }  # Never "not modified".
        page = Response.from_app(self._pages, whole, buffered=True)
        links = json.dumps(
            {f"#/experiments/{experiment}": run_content.link(experiment) for experiment in self.experiments}
        )
        page.set_data(page.get_data(as_text=True).replace("</head>", _SCRIPT % links))
        page.cache_control.no_store = True
        if self._token:
            page.set_cookie(cookie, self._token, httponly=True, samesite="Strict")
        return page(environ, start_response)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """Everyone who is logged in to a machine can reach its loopback address."""
        return not _KNOWS_OWNERS or _owners(client_address[1], self.port) <= {0, os.getuid()}


def _owners(port: int, peer: int) -> set[int]:
    """The users whom Linux lists for a connection from one local port to another."""
    rows = (line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines())
    return {int(row[7]) for row in rows if row[1].endswith(f":{port:04X}") and row[2].endswith(f":{peer:04X}")}
