"""The figures of a report."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from factor.report.drawing import (
    COLOURS,
    MARKERS,
    Plot,
    bar_label,
    look_of,
    share_axes,
    stacked,
    whole_ticks,
    with_intervals,
)
from factor.report.evidence import (
    Evidence,
    by_depth,
    flagged,
    per_attempt,
    tokens_per_attempt,
    total,
)
from factor.results.anatomy import Anatomy
from factor.results.lineup import Entrant
from factor.results.rows import Row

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


def all_plots(evidence: Evidence) -> dict[str, Plot]:
    """Those that have something to show, by name."""
    return {plot.name: plot for plot in (*_results(evidence), *_proofs(evidence))}


def _results(evidence: Evidence) -> Iterator[Plot]:
    entrants = evidence.entrants
    tasks = ", ".join(dict.fromkeys(run.plan.task for run in evidence.runs))
    caption = "Bars are 95% intervals. Grey lines are what guessing scores, with no working."
    yield Plot("accuracy", f"Accuracy on {tasks}", caption, partial(_accuracy, entrants))
    if any(total(each).valid_proofs is not None for each in entrants):
        caption = (
            "Every operation is done in a sound step, down to the right value. Guessing earns none."
        )
        yield Plot("valid-proofs", f"Valid proofs on {tasks}", caption, partial(_valid, entrants))
    bars = [(bar_label(each, depth), row.outcomes) for each, depth, row in evidence.rows()]
    caption = "A reply that was cut off or could not be read says little about reasoning."
    yield stacked("outcomes", "Outcomes", caption, bars, _OUTCOMES)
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
        bars = [(bar_label(e, d), _buckets(a.error_positions, a.proofs)) for e, d, a in proofs]
        caption = "The first step that does not follow from the one before. In prose, the line."
        yield stacked("first-error", "Position of the first error", caption, bars, _POSITIONS)
    if chains:
        bars = [(bar_label(e, d), _buckets(a.departure_positions, a.chains)) for e, d, a in chains]
        title = "Position of the first departure from the reference"
        yield stacked("first-departure", title, "The paper's Figure 3.", bars, _POSITIONS)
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


def _curves(entrants: Sequence[Entrant], axes: Axes, read: Callable[[Row], Any]) -> None:
    depths = [depth for each in entrants for depth in by_depth(each)]
    for index, entrant in enumerate(entrants):
        # Side by side, so that intervals do not hide one another.
        shift = (index - (len(entrants) - 1) / 2) * min(0.06, 0.4 / len(entrants))
        points = [(depth + shift, *read(row)) for depth, row in by_depth(entrant).items()]
        with_intervals(axes, points, **look_of(entrants, entrant))
    share_axes(axes, "Depth", depths)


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
        with_intervals(axes, [point], linestyle="", **look_of(entrants, entrant))
    share_axes(axes, label)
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


def _by_position(by_depth: Mapping[int, Anatomy], axes: Axes) -> None:
    # More lines than colours could not be told apart: take depths evenly.
    depths = list(by_depth)[:: -(-len(by_depth) // len(COLOURS))]
    for colour, marker, depth in zip(COLOURS, MARKERS, depths, strict=False):
        each = by_depth[depth]
        xs = sorted(each.steps_at)
        ys = [each.valid_at[x] / each.steps_at[x] for x in xs]
        most = max(each.steps_at.values())
        faded = [to_rgba(colour, 0.15 + 0.85 * each.steps_at[x] / most) for x in xs]
        axes.plot(xs, ys, color=colour, linewidth=1, alpha=0.4)
        axes.scatter(xs, ys, 20, faded, marker=marker, linewidths=0, zorder=3)
        axes.plot([], [], color=colour, marker=marker, markersize=4.5, label=f"depth {depth}")
    share_axes(axes, "Step", [x for depth in depths for x in by_depth[depth].steps_at])


def _at_end(
    entrants: Sequence[Entrant], chains: Sequence[tuple[Entrant, int, Anatomy]], axes: Axes
) -> None:
    for entrant in dict.fromkeys(each for each, _, _ in chains):
        points = [(d, a.valid_at_end / a.chains) for other, d, a in chains if other is entrant]
        axes.plot(*zip(*points, strict=True), **look_of(entrants, entrant))
    axes.set(xlabel="Depth", ylabel="Mean number of steps", ylim=(0, None))
    axes.grid(axis="y")
    whole_ticks(axes, [depth for _, depth, _ in chains])
