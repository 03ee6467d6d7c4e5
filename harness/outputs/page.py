"""The report: one HTML page that needs no other file."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from corebound.harness.outputs import tables, wording
from corebound.harness.outputs.series import Series, grouped, kind
from corebound.harness.sweep.plan import Plan
from corebound.harness.sweep.records import Record

_WITNESS_NUMBERS = 12  # The record has the rest.


def render_page(output: Path, experiments: list[tuple[Plan, list[Series]]]) -> str:
    """The page for these experiments, whose plots are already in the output folder."""
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    sections = [_section(output / plan.name, plan, found) for plan, found in experiments]
    return environment.get_template("report.html.jinja").render(sections=sections)


def _section(folder: Path, plan: Plan, found: list[Series]) -> dict[str, Any]:
    fits, missing = tables.fits(found), tables.unmeasured(plan, found)
    plots = [folder / f"{name}.png" for name in dict.fromkeys(series.curve.style.plot for series in found)]
    contests = grouped(tables.ranking(found), lambda row: (row["instance"], row["k"], row["z"]))
    return {
        "plan": plan,
        "plots": [(plot.stem, base64.b64encode(plot.read_bytes()).decode()) for plot in plots if plot.exists()],
        "exponents": wording.worded(wording.exponents(found)),
        "rankings": [
            (
                f"{rows[0]['instance']}, k={rows[0]['k']}, z={rows[0]['z']:g}",
                wording.worded([{key: row[key] for key in row if key not in ("instance", "k", "z")} for row in rows]),
            )
            for rows in contests
        ],
        "adversaries": wording.worded(tables.adversaries(found)),
        "reasons": wording.worded(tables.reasons(missing)),
        "missing": wording.worded(missing),
        "curves": [(row["curve"], row["command"], _steps(series)) for row, series in zip(fits, found, strict=True)],
        "versions": dict.fromkeys(_versions(record) for series in found for record in series.records),
    }


def _steps(series: Series) -> list[dict[str, str]]:
    return wording.worded(
        [
            {series.curve.along + " asked": str(step.rung), "seed": record.settings["seed"]}
            | {"size": record.size, "lower": record.lower, "upper": record.upper, "eps is": kind(record)}
            | {"proved_by": record.proved_by, "stopped": record.stopped, "witness": _witness(record)}
            | {"record": step.key}
            for step, record in series.measured
        ]
    )


def _witness(record: Record) -> str:
    centres = record.witness or []
    shown = centres[: max(1, _WITNESS_NUMBERS // record.d)]
    parts = [", ".join(f"{value:.7g}" for value in centre[:_WITNESS_NUMBERS]) for centre in shown]
    if record.d > 1:
        parts = [f"({part}{', …' * (record.d > _WITNESS_NUMBERS)})" for part in parts]
    return ", ".join(parts + ["…"] * (len(shown) < len(centres)))


def _versions(record: Record) -> str:
    libraries = ", ".join(f"{name} {version}" for name, version in record.versions.items())
    return f"{libraries}; source {record.sources['corebound']}"
