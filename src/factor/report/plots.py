"""The figures. None goes through pyplot, so no window opens and a notebook's state is untouched."""

import io
import textwrap
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from factor.analysis.anatomy import Anatomy
from factor.analysis.lineup import Entrant
from factor.analysis.rows import Row
from factor.report.evidence import (
    Evidence,
    by_depth,
    flagged,
    per_attempt,
    tokens_per_attempt,
    total,
)
from factor.report.tables import spell

# Okabe and Ito's colours, which people with any colour vision can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "osD^vPX*h"
_DASHES = (":", "--", "-.", (0, (5, 1, 1, 1, 1, 1)))
_OUTCOMES = {
    "correct": "#009e73",
    "wrong": "#d55e00",
    "unparsed": "#e69f00",
    "truncated": "#56b4e9",
    "overflow": "#0072b2",
    "refused": "#cc79a7",
    "error": "#555555",
}
_POSITIONS = {
    "step 1": "#7f2704",
    "2": "#c44103",
    "3": "#f3701b",
    "4": "#fda762",
    "later": "#fdd9b4",
    "never": "#cfd8dc",
}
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


def all_plots(evidence: Evidence) -> dict[str, Plot]:
    """Those that have something to show, by name."""
    return {plot.name: plot for plot in (*_results(evidence), *_proofs(evidence))}


def _results(evidence: Evidence) -> Iterator[Plot]:
    entrants = evidence.entrants
    tasks = ", ".join(dict.fromkeys(run.plan.task for run in evidence.runs))
    caption = "Bars are 95% intervals. Grey lines are what guessing scores, with no working."
    yield Plot("accuracy", f"Accuracy on {tasks}", caption, partial(_accuracy, entrants))
    if any(total(each).valid_proofs is not None for each in entrants):
        caption = "Only valid steps, down to the right value. Guessing earns none."
        yield Plot("valid-proofs", f"Valid proofs on {tasks}", caption, partial(_valid, entrants))
    bars = [(_where(each, depth), row.outcomes) for each, depth, row in evidence.rows()]
    caption = "A reply that was cut off or could not be read says little about reasoning."
    yield _stacked("outcomes", "Outcomes", caption, bars, _OUTCOMES)
    caption = "Over all depths. Higher and further left is better."
    if any(tokens_per_attempt(total(each)) for each in entrants):
        draw = partial(
            _against, entrants, tokens_per_attempt, "Tokens for each attempt, in and out"
        )
        yield Plot("tokens", "Accuracy against tokens", caption, draw)
    if any(total(each).cost for each in entrants):
        label = "US dollars for 1,000 attempts"
        draw = partial(_against, entrants, lambda r: per_attempt(1000 * (r.cost or 0), r), label)
        yield Plot("cost", "Accuracy against cost", caption, draw)


def _proofs(evidence: Evidence) -> Iterator[Plot]:
    proofs = list(evidence.proofs())
    chains = [(entrant, depth, each) for entrant, depth, each in proofs if each.chains]
    if proofs:
        bars = [(_where(e, d), _buckets(a.error_positions, a.proofs)) for e, d, a in proofs]
        caption = "The first step that does not follow from the one before. In prose, the line."
        yield _stacked("first-error", "Position of the first error", caption, bars, _POSITIONS)
    if chains:
        bars = [(_where(e, d), _buckets(a.departure_positions, a.chains)) for e, d, a in chains]
        title = "Position of the first departure from the reference"
        yield _stacked("first-departure", title, "The paper's Figure 3.", bars, _POSITIONS)
    for number, entrant in enumerate(dict.fromkeys(each for each, _, _ in proofs), 1):
        own = {depth: each for other, depth, each in proofs if other is entrant and each.steps_at}
        caption = "The paper's Figure 4, a to c. Fainter points rest on fewer steps."
        if own:
            title = f"Valid steps by position: {flagged(entrant)}"
            yield Plot(f"valid-steps-{number}", title, caption, partial(_by_position, own))
    if chains:
        caption = "The paper's Figure 4d. A proof may end soundly after a wrong start."
        draw = partial(_at_end, evidence.entrants, chains)
        yield Plot("valid-at-end", "Valid steps at the end of a proof", caption, draw)


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(spell(text, "text"), width, max_lines=3, placeholder="…")


def _where(entrant: Entrant, depth: int) -> str:
    return f"{flagged(entrant)}\0depth {depth}"


def _look(entrants: Sequence[Entrant], entrant: Entrant) -> dict[str, Any]:
    """An entrant looks the same in every figure."""
    index = entrants.index(entrant)
    # Matplotlib leaves a label out of the legend if it begins with an underscore.
    label = _wrapped(flagged(entrant), 66).replace("_", "\u200b_", 1)
    colour, marker = _COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)]
    return {"color": colour, "marker": marker, "markersize": 4.5, "linewidth": 1.4, "label": label}


def _share_axes(axes: Axes, label: str, xs: Sequence[int] | None = None) -> None:
    axes.set(xlabel=label, ylim=(-0.03, 1.03))
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.grid(axis="y")
    if xs is not None:
        _whole_ticks(axes, xs)


def _whole_ticks(axes: Axes, xs: Sequence[int]) -> None:
    if len(set(xs)) <= 12:
        axes.set_xticks(sorted(set(xs)))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlim(min(xs) - 0.4, max(xs) + 0.4)


def _with_intervals(axes: Axes, points: Sequence[tuple[Any, ...]], **look: Any) -> None:
    known = [(x, y, ends) for x, y, ends in points if y is not None]
    if known:
        xs, ys, ends = zip(*known, strict=True)
        axes.vlines(xs, *zip(*ends, strict=True), color=look["color"], linewidth=1, alpha=0.45)
        axes.plot(xs, ys, **look)


def _curves(entrants: Sequence[Entrant], axes: Axes, read: Callable[[Row], Any]) -> None:
    depths = [depth for each in entrants for depth in by_depth(each)]
    for index, entrant in enumerate(entrants):
        # Side by side, so that intervals do not hide one another.
        shift = (index - (len(entrants) - 1) / 2) * min(0.06, 0.4 / len(entrants))
        points = [(depth + shift, *read(row)) for depth, row in by_depth(entrant).items()]
        _with_intervals(axes, points, **_look(entrants, entrant))
    _share_axes(axes, "Depth", depths)


def _valid(entrants: Sequence[Entrant], axes: Axes) -> None:
    _curves(entrants, axes, lambda row: (row.valid_proofs, row.valid_proofs_interval))


def _accuracy(entrants: Sequence[Entrant], axes: Axes) -> None:
    _curves(entrants, axes, lambda row: (row.accuracy, row.interval))
    several = len({each.run.plan.task for each in entrants}) > 1
    baselines: dict[str, dict[int, float]] = {}
    for entrant in entrants:
        for depth, row in by_depth(entrant).items():
            best = {f"best baseline, {row.task}": max(row.baselines.values(), default=0)}
            for name, score in (best if several else row.baselines).items():
                baselines.setdefault(name, {}).setdefault(depth, score)
    for index, (name, scores) in enumerate(baselines.items()):
        points: list[tuple[float, float]] = sorted(scores.items())
        if len(points) == 1:
            points = [(points[0][0] + side, points[0][1]) for side in (-0.3, 0.3)]
        xs, ys = zip(*points, strict=True)
        dashes = _DASHES[index % len(_DASHES)]
        axes.plot(xs, ys, label=name, zorder=1.8, color="#777777", linewidth=1, linestyle=dashes)


def _against(
    entrants: Sequence[Entrant], amount: Callable[[Row], float | None], label: str, axes: Axes
) -> None:
    amounts = {entrant: x for entrant in entrants if (x := amount(total(entrant)))}
    for entrant, x in amounts.items():
        point = (x, total(entrant).accuracy, total(entrant).interval)
        _with_intervals(axes, [point], linestyle="", **_look(entrants, entrant))
    _share_axes(axes, label)
    if max(amounts.values(), default=0) > 30 * min(amounts.values(), default=0):
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_xlim(0, 1.08 * max(amounts.values(), default=1))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))


def _buckets(positions: Counter[int], proofs: int) -> dict[str, int]:
    early = [positions[position] for position in range(1, 5)]
    counts = (*early, positions.total() - sum(early), proofs - positions.total())
    return dict(zip(_POSITIONS, counts, strict=True))


def _stacked(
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


def _by_position(by_depth: Mapping[int, Anatomy], axes: Axes) -> None:
    # More lines than colours could not be told apart: take depths evenly.
    depths = list(by_depth)[:: -(-len(by_depth) // len(_COLOURS))]
    for colour, marker, depth in zip(_COLOURS, _MARKERS, depths, strict=False):
        each = by_depth[depth]
        xs = sorted(each.steps_at)
        ys = [each.valid_at[x] / each.steps_at[x] for x in xs]
        most = max(each.steps_at.values())
        faded = [to_rgba(colour, 0.15 + 0.85 * each.steps_at[x] / most) for x in xs]
        axes.plot(xs, ys, color=colour, linewidth=1, alpha=0.4)
        axes.scatter(xs, ys, 20, faded, marker=marker, linewidths=0, zorder=3)
        axes.plot([], [], color=colour, marker=marker, markersize=4.5, label=f"depth {depth}")
    _share_axes(axes, "Step", [x for depth in depths for x in by_depth[depth].steps_at])


def _at_end(
    entrants: Sequence[Entrant], chains: Sequence[tuple[Entrant, int, Anatomy]], axes: Axes
) -> None:
    for entrant in dict.fromkeys(each for each, _, _ in chains):
        points = [(d, a.valid_at_end / a.chains) for other, d, a in chains if other is entrant]
        axes.plot(*zip(*points, strict=True), **_look(entrants, entrant))
    axes.set(xlabel="Depth", ylabel="Mean number of steps", ylim=(0, None))
    axes.grid(axis="y")
    _whole_ticks(axes, [depth for _, depth, _ in chains])
