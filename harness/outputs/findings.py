"""What an experiment found, in the sentences that its page opens on."""

import statistics
from collections import Counter
from dataclasses import dataclass

from corebound.harness.outputs import tables, verdicts
from corebound.harness.outputs.fits import fit
from corebound.harness.outputs.looks import symbol
from corebound.harness.outputs.panels import Panel, number, outcome_of, span, spread
from corebound.harness.outputs.series import Series, grouped, mean
from corebound.harness.outputs.verdicts import EXCEEDS, FALLS_SHORT, RESPECTS, WITH_ROOM
from corebound.harness.sweep.plan import Style
from corebound.harness.sweep.records import Record

_MOST_LINES = 6

_CONCLUSIONS = {
    EXCEEDS: "The exponent is above the upper bound{where}. A theorem speaks of the limit, and hides constants and "
    "logarithms, so this does not refute it; but these sizes do not show it.",
    FALLS_SHORT: "The exponent is below the lower bound{where}. The theorem speaks of the hardest input, and of the "
    "limit, so this does not refute it; but these data do not show it.",
}


@dataclass(frozen=True)
class Result:
    """The exponents of one construction's curves, against what theory gives for them."""

    name: str
    law: str
    measured: str
    scatter: str | None  # What the exponents' intervals cover.
    predicted: str | None
    sentence: str


@dataclass(frozen=True)
class Conclusion:
    """`holds` is None where there is no prediction to judge, or too few points to judge it by."""

    heading: str
    theorem: str | None
    panel: Panel
    results: list[Result]
    remarks: list[str]
    holds: bool | None
    verdict: str | None
    proved: str
    proof: str


def findings(panels: list[Panel]) -> list[Conclusion]:
    """One for each claim. An experiment that makes none has one for each plot and pair of axes."""
    curves = [(panel, name, series) for panel in panels for name, series in panel.curves]
    claimed = [curve for curve in curves if curve[2].curve.style.claim]
    groups = grouped(claimed, lambda curve: curve[2].curve.style.claim)
    said: set[str] = set()
    return [_finding(group, said) for group in groups or grouped(curves, lambda curve: _axes(curve[0].style))]


def _axes(style: Style) -> tuple[str, str, str]:
    return style.plot, style.x, style.y


def _finding(curves: list[tuple[Panel, str, Series]], said: set[str]) -> Conclusion:
    """Plots of several measures share one ranking, so what it shows is `said` once."""
    group = [series for _, _, series in curves]
    style = group[0].curve.style
    panel = next((panel for panel, _, series in curves if series.informative), curves[0][0])
    fitted = [(name, series) for _, name, series in curves if fit(series).exponent is not None]
    alike = grouped(fitted, lambda pair: (pair[0], fit(pair[1]).law, verdicts.prediction(pair[1])))
    results = [_result(pairs[0][0], [series for _, series in pairs]) for pairs in alike]
    holds, verdict = _judged(group)
    unjudged = verdict is None and any(result.predicted for result in results)
    remarks = ["There are too few points, or they scatter too much, for a verdict."] * unjudged
    remarks += late_builds(group)
    if not style.theorem:
        members = list({id(one): one for place, _, _ in curves for one in place.members}.values())
        remarks += [remark for remark in _leaders(members) + _searches(members) if remark not in said]
        said.update(remarks)
    remarks += _beside(panel, style.claim) if results else _extents(panel)
    if not results and (count := len({place.picture for place, _, _ in curves})) > 1:
        remarks.append(f"Those figures are for “{panel.title}”, the first of {count} panels.")
    if len(results or ([] if panel.has_bars else panel.drawn)) > _MOST_LINES:
        remarks.append("The other curves are in the details.")
    heading = style.claim or panel.axes[0].upper() + panel.axes[1:]
    proved, proof = verdicts.proof_status(group)
    return Conclusion(heading, style.theorem, panel, results[:_MOST_LINES], remarks, holds, verdict, proved, proof)


def late_builds(group: list[Series]) -> list[str]:
    """A warning, if the time limit may have put a stopgap in the place of a construction's summary."""
    if not (late := [record for series in group for rung in series.rungs for record in rung if record.late]):
        return []
    names = ", ".join(sorted({record.settings["construction"]["name"] for record in late}))
    return [
        f"Builds of {names} ran out of time, and may have given a plain sample: raise time_limit before judging them."
    ]


def _beside(panel: Panel, claim: str | None) -> list[str]:
    """The exponents of the curves that are drawn for comparison."""
    others = [(name, fit(series).exponent) for name, series in panel.drawn if series.curve.style.claim != claim]
    texts = [f"{exponent:z.2f} for {name}" for name, exponent in others if exponent is not None]
    return [f"For comparison, a is {'; '.join(texts)}."] if texts else []


def _extents(panel: Panel) -> list[str]:
    """What the first curves span, or the shortest bar and the longest."""
    curves = panel.drawn or panel.curves
    if panel.has_bars and len(curves) > 2:
        curves = sorted(curves, key=lambda pair: spread(pair[1].informative[0], outcome_of(pair[1]), geometric=False))
        curves = [(f"Lowest is {curves[0][0]}", curves[0][1]), (f"Highest is {curves[-1][0]}", curves[-1][1])]
    return [f"{name}: {extent(series)}." for name, series in curves[:_MOST_LINES]]


def law(series: Series) -> str:
    """The form that is fitted."""
    left, right = fit(series).law.split(" ~ ")
    base, _, power = right.partition("^")
    return f"{symbol(left)} ∝ {symbol(base)}^{power}"


def extent(series: Series) -> str:
    """What a curve spans on each axis, from its first rung to its last. A single rung is given as its bar has it."""
    style, rungs, outcome = series.curve.style, series.informative or series.rungs, outcome_of(series)
    other = _course(style.x if outcome == style.y else style.y, rungs[0], rungs[-1])
    if len(rungs) > 1:
        return f"{_course(outcome, rungs[0], rungs[-1])} while {other}"
    middle, _, high = spread(rungs[0], outcome, geometric=False)
    return f"{symbol(outcome)} is {number(middle)}{f' ± {high - middle:.2g}' * bool(high > middle)} where {other}"


def _course(name: str, first: list[Record], last: list[Record]) -> str:
    start, end = number(mean(first, name)), number(mean(last, name))
    return f"{symbol(name)} is {start}" if start == end else f"{symbol(name)} goes from {start} to {end}"


def _result(name: str, group: list[Series]) -> Result:
    fits = [fit(series) for series in group]
    measured, predicted = span((one.exponent or 0.0 for one in fits), "z.2f"), verdicts.prediction(group[0])
    ends = [end for one in fits for end in (one.low, one.high) if end is not None]
    scatter = f"95%: {min(ends):z.2f} to {max(ends):z.2f}" if len(ends) == 2 * len(fits) else None
    sentence = f"a = {measured}" + f" over {len(group)} curves" * (len(group) > 1) + f" ({scatter})" * bool(scatter)
    sentence += f", where theory gives {predicted}." if predicted else "."
    if len(group) == 1:
        sentence += f" Its {extent(group[0])}."
    return Result(name, law(group[0]), measured, scatter, predicted, sentence)


def _judged(group: list[Series]) -> tuple[bool | None, str | None]:
    judged = [(series, found) for series in group if (found := verdicts.verdict(series))]
    counts = Counter(found for _, found in judged)
    if not judged:
        return None, None
    if against := [found for found in _CONCLUSIONS if counts[found]]:
        places = {found: f" on {counts[found]} of {len(judged)} curves" * (len(judged) > 1) for found in against}
        return False, " ".join(_CONCLUSIONS[found].format(where=places[found]) for found in against)
    sides = sorted({verdicts.direction(series) for series, _ in judged}, reverse=True)
    several = len({verdicts.prediction(series) for series, _ in judged}) > 1
    apart = f"stays {'clear' if len(sides) > 1 else 'below' if sides == ['upper'] else 'above'}"
    how = f"agrees with theory on {counts[RESPECTS]} of {len(judged)} curves, and {apart} on the rest"
    how = "agrees with theory, within its scatter" if not counts[WITH_ROOM] else how if counts[RESPECTS] else apart
    return True, f"The data respect the {' and '.join(sides)} bound{'s' * several}: the exponent {how}."


def _leaders(group: list[Series]) -> list[str]:
    """Who comes first in the ranking, how often, and by how much."""
    contests = grouped(tables.ranking(group), lambda row: (row["instance"], row["k"], row["z"], row["asked"]))
    sentences = []
    for same in grouped(contests, lambda rows: rows[0]["asked"].startswith("size")):
        by_size = same[0][0]["asked"].startswith("size")
        score, prize = ("lower", "least error found at equal size") if by_size else ("size", "fewest points at equal ε")
        decided = [rows for rows in same if rows[0][score] < rows[1][score]]
        for wins in sorted(grouped(decided, lambda rows: rows[0]["construction"]), key=len, reverse=True)[:3]:
            ratios = [rows[1][score] / rows[0][score] for rows in wins if rows[0][score]]
            margin = (
                f", by a {'median ' * (len(ratios) > 1)}factor of {number(statistics.median(ratios))}" if ratios else ""
            )
            proved = sum(bool(rows[0]["proved_ahead_of_next"]) for rows in wins)
            proof = f" That lead is proved in {proved} of them." if proved else " That lead is not proved."
            proof = " That lead is proved." if proved == len(wins) else proof
            where = f" in {len(wins)} of {len(same)} comparisons" * (len(same) > 1)
            sentences.append(f"{wins[0][0]['construction']} has the {prize}{where}{margin}.{proof * by_size}")
    return sentences


def _searches(group: list[Series]) -> list[str]:
    """How much of the error the weakest adversary misses."""
    if not (rows := tables.adversaries(group)):
        return []
    name, median, least = (rows[-1][key] for key in ("adversary", "median_share_found", "least_share_found"))
    return [
        f"The weakest adversary, {name}, finds {median:.0%} of the worst error in the median, and {least:.0%} at least."
    ]
