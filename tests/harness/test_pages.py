"""The report and MLflow's pages, in one real browser."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import requests
from playwright.sync_api import expect, sync_playwright
from sweeping import COMMAND, SMALL, SWEEP, background, table

import corebound as cb
from corebound.files.proofs import read_proof
from corebound.harness.cli import main
from corebound.harness.instances import INSTANCES

pytestmark = pytest.mark.xdist_group("mlflow")

PATIENCE = 120_000  # Milliseconds.
OPEN_ALL = "document.querySelectorAll('details').forEach(part => part.open = true)"


@pytest.fixture(scope="module")
def browser():
    """Chromium, which can resolve no name."""
    with sync_playwright() as playwright:
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments)


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 1366, "height": 768}) as page:
        page.set_default_timeout(PATIENCE)
        yield page


@pytest.fixture(scope="module")
def laws(tmp_path_factory):
    """The page of two laws, which were not run in the order of their names."""
    output = tmp_path_factory.mktemp("laws")
    for words in (
        ["instance=[cities,gaussian]", "instance.n=5000", "seed=0", "eps=[1e-2,1e-3,1e-4]"],
        ["experiment=line_improvement"],
    ):
        words += ["construction=[buckets,adaptive_buckets]", f"output={output}", "tracking=false", "workers=1"]
        assert main(["run", *words]) == 0
    assert main(["report", str(output), "--no-tracking"]) == 0
    return output / "report.html"


def test_the_report_opens_on_its_findings_with_the_details_folded(page, laws):
    page.goto(laws.as_uri())
    assert page.locator("h1").count() == 1
    assert page.locator(".glance").evaluate("table => table.getBoundingClientRect().bottom") < 768
    assert page.locator("section > details[open]").count() == 0
    assert page.evaluate("document.documentElement.scrollHeight") < 4 * 768
    law, gain = page.locator(".finding").all()
    exponents = [
        float(row["exponent"]) for row in table(laws.parent / "line_median/fits.csv") if "adaptive" in row["curve"]
    ]
    for part in ("Theorem 2.1", f"{min(exponents):.2f}", "at most 0.5", "respect the upper bound", "Every ε is proved"):
        assert part in law.inner_text()
    assert "weighted by population" in law.locator("figcaption").inner_text()
    assert "from 17 to 512" in gain.inner_text()
    assert "from 10 to 16" in gain.inner_text()
    assert [finding.locator("img").count() for finding in (law, gain)] == [1, 1]


def test_the_report_defines_its_words_and_has_one_name_for_each_thing(page, laws):
    page.goto(laws.as_uri())
    page.evaluate(OPEN_ALL)
    assert all(word in page.locator("#terms").inner_text() for word in ("gap", "exhausted", "size bound", "witness"))
    assert "^" not in page.locator("body").inner_text()
    headings = set(page.locator("th").all_inner_texts())
    assert "ε is" in headings
    assert not headings & {"interval", "intervals", "eps is"}
    names = [set(page.locator(place).all_inner_texts()) for place in (".pair .name", ".curve > summary")]
    assert names == [{"buckets", "adaptive_buckets"}] * 2


def test_a_phone_shows_every_number_and_a_readable_plot(page, laws):
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto(laws.as_uri())
    page.evaluate(OPEN_ALL)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert max(page.locator("td").evaluate_all("cells => cells.map(cell => cell.getBoundingClientRect().right)")) <= 390
    inches = page.locator("img").evaluate_all(
        "images => images.map(image => [image.width / 96, image.naturalWidth / 240])"
    )
    assert len(inches) == 4
    assert all(shown >= drawn for shown, drawn in inches)


@pytest.mark.parametrize("d", [1, 20])
def test_a_witness_from_the_page_has_the_stated_error_and_its_proof_is_linked(corebound, page, no_plots, d):
    words = ["construction=uniform", "adversary=auto", "size=8", "z=2", f"instance.d={d}", "tracking=false"]
    assert corebound("run", *SMALL, *words) == 0
    page.goto(Path("runs/curve/report.html").absolute().as_uri())
    page.evaluate(OPEN_ALL)
    cell = page.locator("td[data-label=witness]")
    if d == 1:
        witness = json.loads(cell.inner_text())
    else:
        with page.expect_download() as download:
            cell.locator("a").click()
        witness = np.loadtxt(download.value.path(), delimiter=",", ndmin=2)
    with page.expect_download() as download:
        page.get_by_role("link", name="proof", exact=True).click()
    proof = read_proof(download.value.path())[1]
    assert np.array_equal(witness, proof.witness)
    with np.load(download.value.path()) as record:
        summary = cb.Points(record["coords"], record["weights"])
    points = INSTANCES.create("gaussian", n=500, d=d).make(0)
    error = abs(cb.cost(summary, witness, z=2) / cb.cost(points, witness, z=2) - 1)
    assert error == pytest.approx(float(table("runs/curve/measurements.csv")[0]["lower"]), rel=1e-9)


def test_the_report_stands_alone_and_names_stay_text(corebound, page, capsys):
    name, title = "=Größe ${x} <script>alert(1)<script> [red] $^$.csv", "<img src=x onerror=alert(1)> ${x} $\\x$"
    Path(name).write_text("=a é,b\n" + "\n".join(f"{x * x},{x}" for x in range(300)), encoding="utf-8")
    Path("mine.py").write_text("def first(coords):\n    return coords[:1]\ndef broken(coords, size):\n    1 / 0")
    words = ["experiment=curve", "construction=[uniform,minimum_link,mine.broken]", "size=[4,16,64]"]
    words += ["adversary=[scan,mine.first]", "--columns", "=a é", f"title={title}", "name=é <b>", "tracking=false"]
    assert corebound("run", "--data", name, *words, f"caption={title}") == 1
    assert title in capsys.readouterr().out
    assert {row["instance"] for row in table("runs/é <b>/measurements.csv")} == {"'" + name}
    assert {row["instance"] for row in table("runs/é <b>/fits.csv")} == {"'" + name}

    alone, asked = Path(shutil.copy("runs/é <b>/report.html", "alone.html")).absolute(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(alone.as_uri())
    assert [url for url in asked if not url.startswith("data:")] == [alone.as_uri()]
    assert page.locator("h1").inner_text() == title
    assert page.locator("script, b").count() == 0
    assert page.locator("img").evaluate("image => image.naturalWidth") > 500
    opening = page.locator("body").inner_text()
    assert all(
        part in opening for part in (name, "6 measurements failed", "minimum_link has the least error", "mine.first")
    )
    page.evaluate(OPEN_ALL)
    curve = page.locator("details.curve").last.inner_text()
    assert all(part in curve for part in ("corebound run experiment=curve", "witness", "unproved", "lower only"))


def line_colours(page):
    """Of the first chart, once both of its lines are drawn."""
    lines = page.locator(".scatterlayer").first.locator(".js-line")
    lines.nth(1).wait_for(state="attached")
    return set(lines.evaluate_all("lines => lines.map(line => line.style.stroke)"))


BLUE_AND_PINK = {"rgb(0, 114, 178)", "rgb(204, 121, 167)"}


def test_a_real_server_shows_described_curves_in_their_colours(corebound, server, page, monkeypatch, no_plots, capsys):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    assert corebound("run", *SWEEP, "name=shown") == corebound("ui") == 0
    page.goto(re.search(r"shown: (http\S+)", capsys.readouterr().out)[1])
    assert line_colours(page) == BLUE_AND_PINK
    page.get_by_text("Step is the summary's size", exact=True).wait_for()
    page.get_by_role("link", name="minimum_link, gaussian").first.click()
    page.get_by_text(re.compile(r"minimum_link, judged by scan: .* Theory gives at most 0\.5")).wait_for()


@pytest.fixture(scope="module")
def ui(finished, tmp_path_factory):
    """`corebound ui` on a folder that was moved, started among files that have the names of libraries."""
    home = tmp_path_factory.mktemp("ui")
    moved = shutil.copytree(finished, home / "moved größe 100%")
    plot = next(moved.glob("artifacts/*/*/artifacts/size.png"))
    plot.write_bytes(plot.read_bytes() + b"moved")  # Tells it from the original, which is still there.
    for name in ("watchfiles", "watchdog", "flask", "sqlalchemy", "simplejson", "uvloop"):
        (home / f"{name}.py").write_text(f"open({str(home / 'ran')!r}, 'w')\nraise ImportError")
    settings = {key: value for key, value in os.environ.items() if not key.startswith("MLFLOW")}
    with background(
        [*COMMAND, "ui", moved.name, "--port", "0"], stdout=subprocess.PIPE, cwd=home, env=settings
    ) as process:
        address, port = re.search(r"http://127.0.0.1:(\d+)", process.stdout.readline()).group(0, 1)
        with requests.Session() as session:
            session.trust_env = False
            yield SimpleNamespace(process=process, address=address, port=int(port), home=home, plot=plot, http=session)


def test_in_the_ui_an_experiments_name_leads_to_its_curves(ui, page):
    page.goto(ui.address)
    page.get_by_role("link", name="curve", exact=True).click()
    assert line_colours(page) == BLUE_AND_PINK
    expect(page.get_by_text(re.compile("Evaluation runs|does not serve|Welcome to MLflow Assistant"))).to_have_count(0)


def test_the_ui_serves_the_plots_of_a_moved_folder(ui):
    served = ui.http.get(f"{ui.address}/get-artifact?path=size.png&run_uuid={ui.plot.parents[1].name}")
    assert served.content == ui.plot.read_bytes()


def test_the_ui_serves_only_what_its_pages_need(ui):
    def status(path, method="POST", **more):
        return ui.http.request(
            method, f"{ui.address}/{path}", json={"max_results": 5, "name": "new"}, **more
        ).status_code

    search = "ajax-api/2.0/mlflow/experiments/search"
    assert status(search) == 200
    assert status("ajax-api/3.0/mlflow/assistant/config", "GET") == 404
    for path in ("experiments/create", "runs/create", "upload-artifact", "model-versions/create"):
        assert status(f"api/2.0/mlflow/{path}") == status(f"ajax-api/2.0/mlflow/{path}") == 404
    assert status(search, headers={"Host": "elsewhere.invalid"}) == 403
    assert status(search, headers={"Origin": "http://elsewhere.invalid"}) == 403


@pytest.mark.skipif(sys.platform != "linux" or os.getuid() != 0, reason="only root on Linux can act as another user")
def test_the_ui_answers_no_other_user_of_the_machine(ui):
    script = f"exec 3<>/dev/tcp/127.0.0.1/{ui.port}; printf 'GET /health HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3"
    answers = [
        subprocess.run(["bash", "-c", script], user=user, cwd="/", capture_output=True).stdout for user in (0, 65534)
    ]
    assert [b"200 OK" in answer for answer in answers] == [True, False]


def test_off_linux_the_ui_answers_only_those_who_have_opened_its_link(finished):
    script = "from corebound.harness.outputs import serving; serving._KNOWS_OWNERS = False"
    shutil.copytree(finished, "runs")
    command = [sys.executable, "-c", f"{script}; from corebound.harness.cli import main; main(['ui', '--port', '0'])"]
    with background(command, stdout=subprocess.PIPE) as process:
        link, address = re.search(r"(http://127.0.0.1:\d+)\S+", process.stdout.readline()).group(0, 1)
        search = f"{address}/ajax-api/2.0/mlflow/experiments/search?max_results=5"
        with requests.Session() as session:
            session.trust_env = False
            urls = (address, search, f"{search}&token=é", link, search)
            assert [session.get(url).status_code for url in urls] == [403, 403, 403, 200, 200]


def test_the_ui_ran_nothing_from_the_working_folder_and_ends_with_its_terminal(ui):
    assert not (ui.home / "ran").exists()
    assert not psutil.Process(ui.process.pid).children()
    ui.process.send_signal(signal.SIGHUP)
    ui.process.wait()
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", ui.port)) != 0
