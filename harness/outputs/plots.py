"""Log-log plots of an experiment's curves."""

import io
import math
from collections.abc import Iterator
from typing import Any

import matplotlib
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from corebound.harness.outputs.fits import fit
from corebound.harness.outputs.series import CLOSED, LOWER_ONLY, OPEN, Series, grouped, loosest, mean, names, tightest

_MAX_PANELS, _MAX_CURVES = 16, 16  # Past these a figure cannot be read. The tables hold everything.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b3294", "#8c564b", "#999933"]
_MARKERS = "osD^vp<>"
_AXES = {"eps": "achieved ε", "size": "size", "size*eps": "size · achieved ε", "d": "dimension d", "k": "centres k"}
_STYLE: Any = {
    "font.size": 9,
    "legend.fontsize": 8,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # A name with dollar signs stays text.
    "pdf.fonttype": 42,
}


def draw_plots(title: str, found: list[Series]) -> Iterator[tuple[str, bytes]]:
    """The name and content of each plot's PNG and PDF file."""
    drawable = [series for series in tightest(found) if series.informative]
    with matplotlib.rc_context(_STYLE):
        for group in grouped(drawable, lambda series: series.curve.style.plot):
            figure = _figure(title, group)
            for suffix, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
                buffer = io.BytesIO()
                figure.savefig(buffer, format=suffix, dpi=130, metadata=metadata)
                figure.set_layout_engine("none")  # Laid out once.
                yield f"{group[0].curve.style.plot}.{suffix}", buffer.getvalue()


def _figure(title: str, group: list[Series]) -> Figure:
    identities = list(dict.fromkeys(map(_identity, group)))
    panels = grouped(group, lambda series: (_panel_title(series), series.curve.style.x, series.curve.style.y))
    shown = panels[:_MAX_PANELS]
    columns = len(shown) if len(shown) <= 3 else 2 if len(shown) == 4 else 3 if len(shown) <= 9 else 4
    rows = math.ceil(len(shown) / columns)
    crowded = max(map(len, shown)) > 6  # Then a legend stands beside its panel.
    width, height = (6.4, 4.8) if len(shown) == 1 else (4.4, 3.8)
    figure = Figure(figsize=((width + 2.4 * crowded) * columns, height * rows + 0.6), layout="constrained")
    figure.suptitle(title + _omitted(len(panels), _MAX_PANELS, "panels"), fontsize=12)
    for index, panel in enumerate(shown):
        axes = figure.add_subplot(rows, columns, index + 1)
        handles = _draw_panel(axes, panel[:_MAX_CURVES], identities)
        axes.set_title(_panel_title(panel[0]) + _omitted(len(panel), _MAX_CURVES, "curves"), wrap=True)
        place: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if crowded else {"loc": "best"}
        axes.legend(handles, [str(handle.get_label()) for handle in handles], framealpha=0.8, edgecolor="none", **place)
    kinds = {loosest(rung) for series in group for rung in series.informative}
    notes = {
        CLOSED: "filled: ε proved to within the gap",
        OPEN: "hollow with a bar: ε is in that interval",
        LOWER_ONLY: "hollow with an arrow: only a lower bound on ε",
    }
    figure.supxlabel(";  ".join(note for name, note in notes.items() if name in kinds), fontsize=8, color="0.35")
    return figure


def _identity(series: Series) -> str:
    """What keeps its colour from one panel to the next."""
    return series.curve.style.label or series.traits["construction"]


def _omitted(count: int, most: int, what: str) -> str:
    return f" (the first {most} of {count} {what})" if count > most else ""


def _panel_title(series: Series) -> str:
    traits = series.traits
    return series.curve.style.panel or ", ".join(traits[key] for key in ("instance", "k", "z") if key in traits)


def _draw_panel(axes: Axes, panel: list[Series], identities: list[str]) -> list[Line2D]:
    style = panel[0].curve.style
    axes.set(xscale="log", yscale="log", xlabel=_AXES.get(style.x, style.x), ylabel=_AXES.get(style.y, style.y))
    axes.grid(color="0.92")
    handles, taken = [], set()
    labels = [series.curve.style.label for series in panel]
    for series, label, name in zip(panel, labels, names(panel, ("construction",)), strict=True):
        index = identities.index(_identity(series))
        while index in taken:
            index += 1
        taken.add(index)
        handles.append(_draw_curve(axes, series, label if label and labels.count(label) == 1 else name, index))
    axes.margins(0.08)  # Room for the arrows.
    axes.autoscale_view()
    axes.set_autoscale_on(False)
    for axis, name in ((axes.xaxis, style.x), (axes.yaxis, style.y)):
        low, high = axis.get_view_interval()
        doubling = name in ("d", "k") or high < 5 * low
        multiples = (1.0, 2.0, 5.0) if high < 200 * low and not doubling else (1.0,)
        powers = not doubling and (low < 0.002 or high > 1e5)
        locator = ticker.LogLocator(2 if doubling else 10, multiples)
        axis.set_major_locator(ticker.MaxNLocator(4) if high < 3 * low else locator)
        axis.set_major_formatter(ticker.FuncFormatter(_power) if powers else ticker.StrMethodFormatter("{x:g}"))
        axis.set_minor_locator(ticker.NullLocator())
    guides = {label: exponent for series in panel for label, exponent in series.curve.style.guides.items()}
    return handles + [_draw_guide(axes, panel, index, *guide) for index, guide in enumerate(guides.items())]


def _power(value: float, _: int) -> str:
    mantissa, _e, power = f"{value:.3e}".partition("e")
    factor = "" if float(mantissa) == 1 else f"{float(mantissa):g}·"
    return f"{factor}10" + str(int(power)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))


def _points(series: Series, end: str = "lower") -> list[tuple[float, float]]:
    style = series.curve.style
    return [(mean(rung, style.x, end), mean(rung, style.y, end)) for rung in series.informative]


def _draw_curve(axes: Axes, series: Series, name: str, index: int) -> Line2D:
    """A line through the means over seeds, with each marker at the error that was found."""
    style, exponent = series.curve.style, fit(series).exponent
    label = name if exponent is None else f"{name}: a = {exponent:.2f}"
    points = _points(series)
    if series.is_size_bound:
        return axes.plot(*zip(*points, strict=True), color="black", ls="--", lw=1.1, marker="_", label=label)[0]
    colour, marker = _COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)]
    look: Any = {"color": colour, "marker": marker, "markersize": 4.5, "lw": 1.2}
    kinds = [loosest(rung) for rung in series.informative]
    if repeats := [[record] for rung in series.informative if len(rung) > 1 for record in rung]:
        axes.plot(
            *([mean(one, name) for one in repeats] for name in (style.x, style.y)), ".", c=colour, ms=2, alpha=0.4
        )
    axes.plot(*zip(*points, strict=True), markerfacecolor="white", **look)
    if closed := [point for point, kind in zip(points, kinds, strict=True) if kind == CLOSED]:
        axes.plot(*zip(*closed, strict=True), ls="", **look)
    for point, upper, kind in zip(points, _points(series, "upper"), kinds, strict=True):
        if kind == OPEN:
            axes.plot(*zip(point, upper, strict=True), color=colour, lw=0.8, alpha=0.6, zorder=1)
        elif kind == LOWER_ONLY and "eps" in style.x + style.y:
            arrow = {"arrowstyle": "<-", "color": colour, "lw": 0.8, "shrinkA": 0, "shrinkB": 3}
            offset = (13, 0) if "eps" in style.x else (0, 13)
            axes.annotate("", point, offset, textcoords="offset points", arrowprops=arrow).set_in_layout(False)
    return Line2D([], [], label=label, markerfacecolor=colour if closed else "white", **look)


def _draw_guide(axes: Axes, panel: list[Series], index: int, label: str, exponent: float) -> Line2D:
    """A slope, not a bound: it passes just above the curve whose exponent is nearest."""
    style = panel[0].curve.style
    slope = -exponent if style.x == "eps" else -1 / exponent if (style.x, style.y) == ("size", "eps") else exponent
    nearest = min(panel, key=lambda series: abs((fit(series).exponent or math.inf) - exponent))
    points = _points(nearest)
    x, y = points[len(points) // 2]
    ends = axes.get_xlim()
    dashes = [(1, 2), (5, 2, 1, 2), (8, 3)][index % 3]
    heights = [1.4 * y * (end / x) ** slope for end in ends]
    return axes.plot(ends, heights, color="0.45", lw=1, dashes=dashes, label=f"slope of {label}", zorder=0.9)[0]
