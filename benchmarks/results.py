"""Regenerates results/: `python -m benchmarks.results [PAGE ...]`. All pages take about 40 minutes on two cores."""

import csv
import subprocess
import sys
import tempfile
from importlib import resources
from pathlib import Path

import yaml
from PIL import Image

from benchmarks.common import machine, markdown

RESULTS = Path(__file__).parents[1] / "results"
EXPERIMENTS = ("line_median", "line_separation", "dimension", "subspaces", "streaming")
BENCHMARKS = ("peers", "fitted", "line", "space", "search", "constructions", "methods", "streams", "loading", "harness")


def experiment(name: str) -> None:
    """A page with the experiment's plots and fitted exponents."""
    settings = yaml.safe_load((resources.files("corebound.conf") / "experiment" / f"{name}.yaml").read_text("utf-8"))
    method = "[Reading the results](../docs/experiments.md#reading-the-results) explains the plots and the fits."
    parts = [
        f"# {settings['title']}",
        settings["about"],
        f"`corebound run experiment={name}`, on {machine()}. {method}",
    ]
    with tempfile.TemporaryDirectory() as output:
        run("corebound", "run", f"experiment={name}", f"output={output}", "tracking=false")
        for plot in sorted(Path(output, name).glob("*.png")):
            Image.open(plot).convert("RGB").quantize().save(RESULTS / f"{name}-{plot.name}", optimize=True)
            parts.append(f"![{plot.stem}]({name}-{plot.name})")
        with Path(output, name, "fits.csv").open(encoding="utf-8") as file:
            fits = [fit for fit in csv.DictReader(file) if fit["low"]]
    rows = []
    for fit in fits:
        numbers = (f"{float(fit[key]):.2f}" if fit[key] else "" for key in ("exponent", "low", "high", "predicted"))
        rows.append([fit["curve"], fit["law"], *numbers, fit["intervals"]])
    if rows:
        parts.append(markdown([["Curve", "Law", "a", "95% from", "to", "Predicted", "ε is"], *rows]))
    (RESULTS / f"{name}.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def run(*words: str) -> None:
    subprocess.run([sys.executable, "-m", *words], check=True, cwd=RESULTS.parent)


if __name__ == "__main__":
    pages = sys.argv[1:] or EXPERIMENTS + BENCHMARKS
    if unknown := set(pages) - {*EXPERIMENTS, *BENCHMARKS}:
        sys.exit(f"no page is named {min(unknown)}; choose from {', '.join(EXPERIMENTS + BENCHMARKS)}")
    for page in pages:
        if page in EXPERIMENTS:
            experiment(page)
        else:
            run(f"benchmarks.{page}", str(RESULTS / f"{page}.md"))
