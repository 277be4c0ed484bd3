"""Draws plots with matplotlib. It avoids pyplot, so that a notebook's state is untouched."""

import io
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import (
    MaxNLocator,
    NullFormatter,
    NullLocator,
    PercentFormatter,
    StrMethodFormatter,
)

from factor.report.formats import printable
from factor.report.plots import Panel, Plot, Series

# Okabe and Ito's colours, which people with any colour vision can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "osD^vPX*h"
_DASHES = (":", "--", "-.", (0, (5, 1, 1, 1, 1, 1)))
_MOST_ACROSS = 4  # panels
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "text.parse_math": False,  # a `$` in a model's name is no formula
    "text.usetex": False,
    "pdf.fonttype": 42,  # journals refuse Type 3
    "svg.hashsalt": "factor",
}
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_GRID_PANEL = (2.25, 1.85)  # inches: three across fill a page's width, at their own size


class Drawing(Figure):
    """A figure that keeps its style wherever it is saved, and shows itself in a notebook."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        """Save the figure in factor's style, without warnings about characters the font lacks."""
        with rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        """Return the figure as a PNG image, for a notebook to display."""
        self.savefig(out := io.BytesIO(), format="png", dpi=120)
        return out.getvalue()


def render(plot: Plot, kind: str) -> bytes:
    """Return the plot as the bytes of an image file. `kind` is "png", "svg" or "pdf"."""
    out = io.BytesIO()
    make_figure(plot).savefig(out, format=kind, dpi=200, metadata=_UNDATED.get(kind))
    return out.getvalue()


@rc_context(_STYLE)
def make_figure(plot: Plot) -> Figure:
    """Draw a plot as a Matplotlib figure, with its panels in a grid."""
    down = -(-len(plot.panels) // (plot.across or _MOST_ACROSS))
    across = plot.across or -(-len(plot.panels) // down)
    width = max(5.4, (_GRID_PANEL[0] if plot.across else 3.1) * across)  # inches
    figure = Drawing(layout="constrained")
    figure.suptitle(
        _wrapped(plot.title, int(11 * width)), x=0.015, ha="left", weight="bold", size=10
    )
    labels = dict.fromkeys(each.label for panel in plot.panels for each in panel.series)
    places = {label: place for place, label in enumerate(labels)}
    legend: dict[str, Any] = {}
    for number, panel in enumerate(plot.panels, 1):
        axes = figure.add_subplot(down, across, number)
        (_draw_across if panel.categories else _draw_panel)(axes, panel, places)
        if plot.across:
            axes.set_title(_wrapped(panel.title, int(14 * width / across)))
            if number + across <= len(plot.panels):
                axes.set_xlabel("")
            if (number - 1) % across:
                axes.set_ylabel("")
                axes.tick_params(labelleft=False)
        handles, names = axes.get_legend_handles_labels()
        legend |= zip(names, handles, strict=True)
    columns = max(1, min(len(legend), int(13.7 * width) // (max(map(len, legend), default=0) + 6)))
    if legend:
        figure.legend(
            legend.values(), legend, loc="outside lower center", ncols=columns, columnspacing=1.2
        )
    legend_lines = -(-sum(label.count("\n") + 1 for label in legend) // columns)
    height = 0.6 + down * _GRID_PANEL[1] if plot.across else down * max(map(_height, plot.panels))
    figure.set_size_inches(width, height + 0.19 * legend_lines)
    return figure


def _height(panel: Panel) -> float:
    """Return the height of the panel in inches."""
    return min(60, 1.1 + 0.165 * (_bar_places(panel)[-1] + 2)) if panel.categories else 2.9


def _wrapped(text: str, width: int) -> str:
    """Return the text broken into at most three lines of `width` characters."""
    return textwrap.fill(printable(text), width, max_lines=3, placeholder="…")


def _look(series: Series, places: Mapping[str, int]) -> dict[str, Any]:
    """Return matplotlib's colour and label for a series. `places` numbers the series' labels."""
    label = f"paper: {series.label}" if series.style == "paper" else series.label
    return {
        "color": series.colour or _COLOURS[places[series.label] % len(_COLOURS)],
        # Matplotlib leaves a label out of the legend if it begins with an underscore.
        "label": _wrapped(label, 66).replace("_", "\u200b_", 1),
    }


def _draw_panel(axes: Axes, panel: Panel, places: Mapping[str, int]) -> None:
    """Draw a panel of lines, points or upright bars. `places` numbers the series' labels."""
    drawn = [each for each in panel.series if each.points]
    heights: defaultdict[float, float] = defaultdict(float)
    for series in drawn:
        xs, ys = ([point[at] for point in series.points] for at in (0, 1))
        alike = [each for each in drawn if each.style == series.style]
        from_middle = alike.index(series) - (len(alike) - 1) / 2
        look = _look(series, places)
        if series.style == "stacked":
            axes.bar(xs, ys, bottom=[heights[x] for x in xs], **look)
            heights.update({x: heights[x] + y for x, y in series.points})
        elif series.style == "bars":
            axes.bar([x + 0.8 * from_middle / len(alike) for x in xs], ys, 0.8 / len(alike), **look)
        elif series.style == "paper":
            axes.plot(xs, ys, "--x", linewidth=1, **look)
        elif series.style == "fit":
            axes.plot(xs, ys, linewidth=1.2, color=look["color"])
        elif series.style == "horizon":
            _draw_horizon(axes, series, look["color"])
        elif series.style == "baseline":
            if len(xs) == 1:
                xs, ys = [xs[0] - 0.3, xs[0] + 0.3], 2 * ys
            look |= {"color": "#777777", "linestyle": _DASHES[alike.index(series) % len(_DASHES)]}
            axes.plot(xs, ys, zorder=1.8, linewidth=1, **look)
        else:
            if series.intervals and not panel.x_is_amount:  # side by side, so that none is hidden
                shift = from_middle * min(0.06, 0.4 / len(alike))
                xs = [x * (1 + shift / 2) if panel.is_log_x else x + shift for x in xs]
            _draw_points(
                axes,
                series,
                xs,
                ys,
                look | {"marker": _MARKERS[places[series.label] % len(_MARKERS)]},
            )
    axes.set(title=_wrapped(panel.title, 45), xlabel=printable(panel.x), ylabel=panel.y)
    axes.set(ylim=(-0.03, 1.03) if panel.is_share else (0, panel.y_max), axisbelow=True)
    axes.grid(axis="y")
    if panel.is_share:
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    if panel.ticks:
        axes.set_xticks(range(len(panel.ticks)), [_wrapped(each, 14) for each in panel.ticks])
        axes.set_xlim(-0.5, len(panel.ticks) - 0.5)
    elif xs := sorted({x for e in drawn if e.style not in ("fit", "horizon") for x, _ in e.points}):
        scale = _amount_axis if panel.x_is_amount else _whole_number_axis
        (_log_axis if panel.is_log_x else scale)(axes, panel.x_values or xs)


def _draw_horizon(axes: Axes, series: Series, colour: str) -> None:
    """Mark the depth at which accuracy falls to a set level, with its confidence interval."""
    ((depth, level),) = series.points
    for low, high in series.intervals or ():
        axes.hlines(level, low, high, color=colour, linewidth=3, alpha=0.3)
    axes.vlines(depth, -0.03, level, color=colour, linewidth=1, linestyles="dotted")
    axes.plot([depth], [level], "D", markersize=5, markerfacecolor="white", color=colour, zorder=4)


def _draw_points(
    axes: Axes, series: Series, xs: list[float], ys: list[float], look: dict[str, Any]
) -> None:
    """Draw a series' points at `xs` and `ys`, with error bars. `look` holds Matplotlib styles."""
    colour = look["color"]
    look |= {"markersize": 4.5, "linewidth": 1.4 if series.style == "line" else 0}
    if series.intervals:
        axes.vlines(xs, *zip(*series.intervals, strict=True), color=colour, linewidth=1, alpha=0.45)
    if series.weights is None:
        axes.plot(xs, ys, **look)
        return
    faded = [to_rgba(colour, 0.15 + 0.85 * weight) for weight in series.weights]
    axes.plot(xs, ys, color=colour, linewidth=1, alpha=0.4)
    axes.scatter(xs, ys, 20, faded, marker=look["marker"], linewidths=0, zorder=3)
    axes.plot([], [], **look)  # for the legend


def _whole_number_axis(axes: Axes, xs: list[float]) -> None:
    """Set the x axis to span the sorted values `xs`, with ticks only at whole numbers."""
    if len(xs) <= 10:
        axes.set_xticks(xs)
    else:
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    margin = max(0.45, (xs[-1] - xs[0]) / 25)
    axes.set_xlim(xs[0] - margin, xs[-1] + margin)


def _log_axis(axes: Axes, xs: list[float]) -> None:
    """Make the x axis logarithmic, with ticks at as many of the sorted values `xs` as fit."""
    axes.set_xscale("log")
    axes.xaxis.set_minor_locator(NullLocator())
    # Each tick stands far enough from the one after it for their numbers not to touch.
    ticks, least_ratio = [xs[-1]], (xs[-1] / xs[0]) ** (1 / 12)
    for x in reversed(xs):
        if x * least_ratio <= ticks[-1]:
            ticks.append(x)
    axes.set_xticks(ticks)
    axes.set_xlim(xs[0] / 1.15, xs[-1] * 1.15)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))


def _amount_axis(axes: Axes, xs: list[float]) -> None:
    """Set up an x axis for amounts such as tokens, on a log scale if they span over 30-fold."""
    if xs[-1] > 30 * xs[0] > 0:
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_xlim(0 if xs[0] else -0.03 * xs[-1], 1.08 * xs[-1] or 1)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))


def _bar_places(panel: Panel) -> list[float]:
    """Return the y position of each horizontal bar, with a gap above each group for its name."""
    groups = list(dict.fromkeys(group for group, _ in panel.categories))
    return [at + 1.3 * groups.index(group) for at, (group, _) in enumerate(panel.categories)]


def _draw_across(axes: Axes, panel: Panel, places: Mapping[str, int]) -> None:
    """Draw a panel of stacked horizontal bars, one for each of its categories."""
    ys = _bar_places(panel)
    lefts = [0.0] * len(ys)
    for series in panel.series:
        if any(shares := [share for _, share in series.points]):
            axes.barh(ys, shares, 0.82, lefts, **_look(series, places))
            lefts = [left + share for left, share in zip(lefts, shares, strict=True)]
    tops: dict[str, float] = {}
    for y, (group, _) in zip(ys, panel.categories, strict=True):
        tops.setdefault(group, y)
    for group, top in tops.items():
        axes.text(0, top - 0.6, textwrap.shorten(printable(group), 80), size=8, va="bottom")
    axes.set_yticks(ys, [_wrapped(name, 30) for _, name in panel.categories], size=8)
    axes.set(xlim=(0, 1), ylim=(ys[-1] + 0.6, -1.6))
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
