"""What `run`, `report` and `ui` do: config -> plan -> records -> tables, plots, report and MLflow."""

import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from corebound.errors import InputError
from corebound.harness.outputs import store
from corebound.harness.outputs.publishing import Section, overview_path, publish, publish_overview
from corebound.harness.outputs.series import Series, load_series, names
from corebound.harness.outputs.tables import Row
from corebound.harness.outputs.terminal import print_results, print_table
from corebound.harness.outputs.tracking import track
from corebound.harness.sweep.files import remove_drafts, sole_writer
from corebound.harness.sweep.history import drop_earlier, store_plan, stored_plans
from corebound.harness.sweep.hydra_config import Experiment
from corebound.harness.sweep.making import guarded_bench
from corebound.harness.sweep.measuring import Bench
from corebound.harness.sweep.plan import Plan
from corebound.harness.sweep.planning import make_plan
from corebound.harness.sweep.progress import Bar
from corebound.harness.sweep.running import missing_steps, run_steps


def run_experiments(experiments: list[Experiment]) -> int:
    """The command. Returns its exit status."""
    plans = []
    for plan, found, page in measure(experiments):
        print_results(plan, found)
        print(f"Report: {page}", flush=True)
        plans.append(plan)
    for output in dict.fromkeys(experiment.output for experiment in experiments):
        if sum(experiment.output == output for experiment in experiments) > 1:
            print(f"Report of them all: {overview_path(output)}")
        if any(experiment.tracking for experiment in experiments):
            print(f"MLflow: corebound ui {shlex.quote(str(output))}")
    steps = [step for plan in plans for step in plan.steps]
    if any(step.skipped for step in steps) and all(plan.name != "compare" for plan in plans):
        print("experiment=compare tries every method that applies.")
    if failed := [step for step in steps if step.failed]:
        print(f"{len(failed)} of {len(steps)} measurements failed; the same command retries them", file=sys.stderr)
    return 1 if failed else 0


def measure(experiments: list[Experiment]) -> Iterator[tuple[Plan, list[Series], Path]]:
    """Each experiment's plan, with just the results that it asks for, and its page, as soon as that is written.

    All are planned before any is run, so that a mistake shows at once. MLflow, which is slow, comes last.
    """
    with guarded_bench(experiments[0]) as bench:
        yield from _measure(experiments, bench)


def _measure(experiments: list[Experiment], bench: Bench) -> Iterator[tuple[Plan, list[Series], Path]]:
    plans = [make_plan(experiment, bench) for experiment in experiments]
    for experiment, plan in zip(experiments, plans, strict=True):
        output = experiment.output
        _fill(experiment, plan, bench)
        with sole_writer(output):
            whole = store_plan(output, plan)
            found = load_series(whole, output)
            if all(step.skipped for each in plans for step in each.steps):
                raise InputError(f"nothing could be measured: {next(plans[0].steps).skipped}")
            page = publish(output, whole, found)
            if sum(other.output == output for other in experiments) > 1 or overview_path(output).exists():
                _refresh_overview(output, (whole, found))
        if earlier := sum(len(series.measured) for series in found if series.curve.earlier):
            hint = f"`corebound report {shlex.quote(str(output))} --drop-earlier` takes them out"
            print(f"{plan.name}: {earlier} earlier measurements stay in the tables, marked; {hint}", file=sys.stderr)
        yield plan, found if whole.curves == plan.curves else load_series(plan, output), page
        if experiment.tracking:
            with sole_writer(output):
                track(output, whole, found, only={curve.id for curve in plan.curves})


def _fill(experiment: Experiment, plan: Plan, bench: Bench) -> None:
    """Measure what the plan lacks."""
    output = experiment.output
    curves = missing_steps(plan, output)
    steps, total = [step for curve in curves for step in curve], len(list(plan.steps))
    print(f"{plan.name}: {total} measurements, {total - len(steps)} already done, {len(steps)} left", file=sys.stderr)
    with sole_writer(output):
        remove_drafts(output, older_than=60)  # Another command may be saving there.
        for folder in ("records", ".solutions", plan.name):
            remove_drafts(output / folder)
        if not steps:
            return
        store_plan(output, plan)  # So that `report` can show a sweep that is under way, or was killed.
    with Bar(plan.name, output, steps):
        if experiment.launcher == "basic":
            run_steps(steps, output, bench, experiment.workers, experiment.timeout)
        else:
            from corebound.harness.sweep.launching import launch

            launch(experiment, curves, bench)


def _refresh_overview(output: Path, fresh: Section) -> None:
    try:
        plans = stored_plans(output)
    except InputError as error:  # Another experiment's plan, which must not fail this one.
        return print(f"warning: {overview_path(output)} is out of date: {error}", file=sys.stderr)
    sections = [fresh if plan.name == fresh[0].name else (plan, load_series(plan, output)) for plan in plans]
    for section in (section for section in sections if section is not fresh):
        publish(output, *section)
    publish_overview(output, sections)
    return None


def preview(experiments: list[Experiment]) -> int:
    """The dry run."""
    with guarded_bench(experiments[0]) as bench:
        for experiment in experiments:
            _preview(experiment, bench)
    return 0


def _preview(experiment: Experiment, bench: Bench) -> None:
    plan = make_plan(experiment, bench)
    rows: list[Row] = []
    labels = names([Series(curve, []) for curve in plan.curves])
    for curve, label, job in zip(plan.curves, labels, missing_steps(plan, experiment.output), strict=True):
        to_do = len(bench.applicable(job))
        counts = {"done": len(curve.steps) - len(job), "to do": to_do, "skipped": len(job) - to_do}
        rows.append({"curve": label, **counts, "reason": next((one.skipped for one in job if one.skipped), None)})
    totals = ", ".join(f"{sum(row[key] for row in rows)} {key}" for key in ("done", "to do", "skipped"))
    print_table(f"{plan.name}: {totals}", rows, most=None)


def republish(output: Path, tracking: bool, without_earlier: bool = False) -> Path:
    """Everything in an output folder anew from its records. Returns the page that shows it all."""
    stored_plans(output)  # Refuses a wrong folder before the lock is made in it.
    with sole_writer(output):
        plans = [drop_earlier(output, plan) if without_earlier else plan for plan in stored_plans(output)]
        sections = [(plan, load_series(plan, output)) for plan in plans]
        for plan, found in sections:
            remove_drafts(output / plan.name)
            publish(output, plan, found, force=True)
        page = publish_overview(output, sections, force=True)
        for plan, found in sections if tracking else ():
            track(output, plan, found)
    return page


def track_folder(output: Path) -> dict[str, str]:
    """Bring MLflow up to date with an output folder. Returns the id of each experiment that it now has."""
    store.set_environment()
    stored_plans(output)
    experiments = {}
    with sole_writer(output):
        for plan in stored_plans(output):
            found = load_series(plan, output)
            publish(output, plan, found)
            if (experiment := track(output, plan, found)) is not None:
                experiments[plan.name] = experiment
    return experiments
