"""What the figures share. None goes through pyplot, so a notebook's state is untouched."""

import io
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from factor.report.evidence import (
    flagged,
)
from factor.report.tables import spell
from factor.results.lineup import Entrant

# Okabe and Ito's colours, which people with any colour vision can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "osD^vPX*h"
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 10,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "text.parse_math": False,  # a `$` in a model's name is no formula
    "text.usetex": False,
    "pdf.fonttype": 42,  # journals refuse Type 3
    "svg.hashsalt": "factor",
}
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_Bar = tuple[str, Mapping[str, int]]


@dataclass(frozen=True)
class Plot:
    name: str  # of its file
    title: str
    caption: str
    draw: Callable[[Axes], None]
    height: float = 2.9  # inches, before the legend

    def render(self, kind: str) -> bytes:
        """`kind` is png, svg or pdf."""
        with rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = Figure(layout="constrained")
            axes = figure.subplots()
            self.draw(axes)
            figure.suptitle(_wrapped(self.title, 60), x=0.015, ha="left", weight="bold", size=10)
            labels = axes.get_legend_handles_labels()[1]
            columns = max(1, min(len(labels), 74 // (max(map(len, labels), default=0) + 6)))
            if labels:
                figure.legend(loc="outside lower center", ncols=columns, columnspacing=1.2)
            lines = -(-sum(label.count("\n") + 1 for label in labels) // columns)
            figure.set_size_inches(5.4, self.height + 0.19 * lines)
            out = io.BytesIO()
            figure.savefig(out, format=kind, dpi=200, metadata=_UNDATED.get(kind))
        return out.getvalue()


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(spell(text, "text"), width, max_lines=3, placeholder="…")


def bar_label(entrant: Entrant, depth: int) -> str:
    return f"{flagged(entrant)}\0depth {depth}"


def look_of(entrants: Sequence[Entrant], entrant: Entrant) -> dict[str, Any]:
    """An entrant looks the same in every figure."""
    index = entrants.index(entrant)
    # Matplotlib leaves a label out of the legend if it begins with an underscore.
    label = _wrapped(flagged(entrant), 66).replace("_", "\u200b_", 1)
    colour, marker = COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)]
    return {"color": colour, "marker": marker, "markersize": 4.5, "linewidth": 1.4, "label": label}


def share_axes(axes: Axes, label: str, xs: Sequence[int] | None = None) -> None:
    axes.set(xlabel=label, ylim=(-0.03, 1.03))
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.grid(axis="y")
    if xs is not None:
        whole_ticks(axes, xs)


def whole_ticks(axes: Axes, xs: Sequence[int]) -> None:
    if len(set(xs)) <= 12:
        axes.set_xticks(sorted(set(xs)))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlim(min(xs) - 0.4, max(xs) + 0.4)


def with_intervals(axes: Axes, points: Sequence[tuple[Any, ...]], **look: Any) -> None:
    known = [(x, y, ends) for x, y, ends in points if y is not None]
    if known:
        xs, ys, ends = zip(*known, strict=True)
        axes.vlines(xs, *zip(*ends, strict=True), color=look["color"], linewidth=1, alpha=0.45)
        axes.plot(xs, ys, **look)


def stacked(
    name: str, title: str, caption: str, bars: Sequence[_Bar], colours: Mapping[str, str]
) -> Plot:
    groups = list(dict.fromkeys(label.partition("\0")[0] for label, _ in bars))
    ys = [at + 1.3 * groups.index(label.partition("\0")[0]) for at, (label, _) in enumerate(bars)]

    def draw(axes: Axes) -> None:
        lefts = [0.0] * len(bars)
        for kind, colour in colours.items():
            shares = [counts[kind] / (sum(counts.values()) or 1) for _, counts in bars]
            if any(shares):
                axes.barh(ys, shares, 0.82, lefts, color=colour, label=kind)
                lefts = [left + share for left, share in zip(lefts, shares, strict=True)]
        for group in groups:
            top = next(
                y for y, bar in zip(ys, bars, strict=True) if bar[0].startswith(group + "\0")
            )
            axes.text(0, top - 0.6, textwrap.shorten(spell(group, "text"), 80), size=8, va="bottom")
        axes.set_yticks(ys, [label.partition("\0")[2] for label, _ in bars], size=8)
        axes.set(xlim=(0, 1), ylim=(ys[-1] + 0.6, -1.6))
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0)

    return Plot(name, title, caption, draw, height=min(60, 1.1 + 0.165 * (ys[-1] + 2)))
