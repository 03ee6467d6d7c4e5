"""Regenerates results/: `python -m benchmarks.results [PAGE ...]`. All pages take about 35 minutes on two cores."""

import math
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from PIL import Image

from benchmarks.common import machine, markdown, seconds
from corebound.harness.outputs.findings import findings
from corebound.harness.outputs.fits import fit
from corebound.harness.outputs.looks import raised
from corebound.harness.outputs.panels import Panel, panels, span
from corebound.harness.outputs.rounding import rounded
from corebound.harness.outputs.series import Series, grouped, load_series, quantity
from corebound.harness.outputs.verdicts import prediction
from corebound.harness.outputs.wording import interval
from corebound.harness.sweep.history import stored_plans

RESULTS = Path(__file__).parents[1] / "results"
EXPERIMENTS = ("line_median", "line_improvement", "line_separation", "dimension", "subspaces", "streaming")
BENCHMARKS = (
    *("peers", "kmeans", "support", "fitted", "constructions"),
    *("line", "space", "sphere", "barycentric", "search", "checker"),
    *("methods", "streams", "loading", "harness"),
)


def experiment(name: str) -> None:
    """A page with the experiment's findings and plots, and the sizes, errors and seconds of each curve."""
    with tempfile.TemporaryDirectory() as scratch:
        taken = seconds(
            partial(run, "corebound", "run", f"experiment={name}", f"output={scratch}", "tracking=false"), 1
        )
        (plan,) = stored_plans(Path(scratch))
        every = panels(load_series(plan, Path(scratch)))
        method = (
            "[The report](../docs/report.md) explains plots and verdicts. Seconds are medians, taken within the sweep."
        )
        command = f"`corebound run experiment={name}` took {taken:.0f} s on {machine()}."
        parts = [f"# {plan.title}", plan.about, f"{command} {method}"]
        for finding in findings(every):
            measured = [f"- `{one.name}`, in {one.law}: {one.sentence}" for one in finding.results]
            points = "\n".join(measured + [f"- {remark}" for remark in [*finding.remarks, finding.proof]])
            parts += [f"## {finding.heading}", finding.theorem, finding.verdict and f"**{finding.verdict}**", points]
        parts.append("## Every curve")
        for stale in RESULTS.glob(f"{name}-*.png"):
            stale.unlink()
        for plot in grouped(every, lambda panel: panel.style.plot):
            if (picture := Path(scratch, name, f"{plot[0].style.plot}.png")).exists():
                Image.open(picture).convert("RGB").quantize().save(RESULTS / f"{name}-{picture.name}", optimize=True)
                parts.append(f"![{picture.stem}]({name}-{picture.name})")
            rows = [_row(panel, *curve) for panel in plot for curve in panel.curves]
            columns = [column for column in rows[0] if any(row[column] for row in rows)]
            parts.append(markdown([columns, *([row[column] or "" for column in columns] for row in rows)]))
    (RESULTS / f"{name}.md").write_text(raised("\n\n".join(filter(None, parts))) + "\n", encoding="utf-8")


def _row(panel: Panel, name: str, series: Series) -> dict[str, str | None]:
    fitted, records = fit(series), [record for rung in series.informative or series.rungs for record in rung]
    widest = max(record.upper / record.lower if record.lower else 1 for record in records)
    width = rounded(widest, "up", 3) if math.isfinite(widest) else "unproved"
    scatter = f" ({interval(fitted)})" if fitted.low is not None else ""
    return (
        {"Panel": panel.title, "Curve": name}
        | {key: span(quantity(record, key) for record in records) for key in ("n", "d", "k", "size")}
        | {
            "ε": span(record.lower for record in records),
            "upper / lower, at most": None if series.is_size_bound else width,
        }
        | {"Exponent (95%)": None if fitted.exponent is None else f"{fitted.exponent:z.2f}{scatter}"}
        | {"Predicted": prediction(series)}
        | {
            f"Seconds to {task}": f"{statistics.median(times):.2g}" if None not in times else None
            for task in ("build", "certify")
            for times in [[getattr(record, f"{task}_seconds") for record in records]]
        }
    )


def run(*words: str) -> None:
    subprocess.run([sys.executable, "-m", *words], check=True, cwd=RESULTS.parent)


if __name__ == "__main__":
    pages = sys.argv[1:] or EXPERIMENTS + BENCHMARKS
    if unknown := set(pages) - {*EXPERIMENTS, *BENCHMARKS}:
        sys.exit(f"no page is named {min(unknown)}; choose from {', '.join(EXPERIMENTS + BENCHMARKS)}")
    failed = []
    for page in pages:
        started = time.perf_counter()
        try:
            if page in EXPERIMENTS:
                experiment(page)
            else:
                run(f"benchmarks.{page}", str(RESULTS / f"{page}.md"))
        except subprocess.CalledProcessError:
            failed.append(page)
        print(f"== {page}: {time.perf_counter() - started:.0f} s", flush=True)
    sys.exit(f"these pages failed, and are as they were: {' '.join(failed)}" if failed else 0)
