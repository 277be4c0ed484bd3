"""Builds a report's plots. Those of a score against depth or a sweep come from `score_plots`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from factor.errors import FactorError, unknown
from factor.records import OUTCOMES
from factor.report.columns import (
    SystemRow,
    cost_of_thousand,
    depth_rows,
    per_attempt,
    tokens_per_attempt,
    total_rows,
)
from factor.report.document.data import ProofRow, ReportData
from factor.report.document.score_plots import against_depth, against_swept, swept_name
from factor.report.plots import Panel, Plot, Series
from factor.results import methods
from factor.results.metrics import accuracy, compared_metrics
from factor.results.proof_stats import MOST_POSITIONS
from factor.results.rows import ResultRow
from factor.results.stats import wilson
from factor.results.systems import System, main_metric, swept_keys

_MOST_DEPTHS = 7  # in one plot: more lines than that could not be told apart
_MOST_BARS = 48
_POSITIONS = {
    "step 1": "#7f2704",
    "2": "#c44103",
    "3": "#f3701b",
    "4": "#fda762",
    "later": "#fdd9b4",
    "never": "#cfd8dc",
}


def all_plots(data: ReportData) -> dict[str, Plot]:
    """Return every plot that has something to show, by name."""
    plots = (*_results(data.systems), *_proofs(data))
    return {plot.name: plot for plot in plots if _has_points(plot)}


def plot_named(plots: Mapping[str, Plot], name: str) -> Plot:
    """Return the plot with this name, or raise FactorError that says why there is none."""
    if name in plots:
        return plots[name]
    if name.partition("-by-")[0] == accuracy.name and accuracy.name not in plots:
        raise FactorError("No attempt was scored, so there is no accuracy to draw.")
    raise unknown("plot", name, plots)


def main_plot(systems: Sequence[System]) -> str:
    """Return the name of the plot that heads the report."""
    is_one_depth = len({depth for each in systems for depth in each.by_depth}) == 1
    keys = swept_keys(systems)
    metric = main_metric(systems)
    return swept_name(metric, keys[0]) if is_one_depth and keys else metric.slug


def _has_points(plot: Plot) -> bool:
    """Return whether a plot has any point to draw, apart from its baselines."""
    drawn = (each for panel in plot.panels for each in panel.series if each.style != "baseline")
    return any(series.points for series in drawn)


def _results(systems: Sequence[System]) -> Iterator[Plot]:
    """Yield the plots of scores, of outcomes, and of accuracy against tokens and cost."""
    for metric in compared_metrics().values():
        yield against_depth(systems, metric)
        yield from (against_swept(systems, metric, key) for key in swept_keys(systems))
    rows = depth_rows(systems)
    rows = rows if len(rows) <= _MOST_BARS else total_rows(systems)
    colours: dict[str, str] = {outcome: each.colour for outcome, each in OUTCOMES.items()}
    caption = "A reply that was cut off or could not be read says little about reasoning."
    yield Plot(
        "outcomes", "Outcomes", [_shares(rows, [row.outcomes for _, row in rows], colours)], caption
    )
    bars = methods.sentence(
        "Bars are 95% intervals", (e.total.methods.get("interval") for e in systems)
    )
    caption = f"Over all problems. Higher and further left is better. {bars}"
    panel = _accuracy_against(systems, tokens_per_attempt, "Tokens for each attempt, in and out")
    yield Plot("tokens", "Accuracy against tokens", [panel], caption)
    if any(each.total.tokens_thinking for each in systems):
        panel = _accuracy_against(systems, _thinking, "Thinking tokens for each attempt")
        yield Plot("thinking-tokens", "Accuracy against thinking", [panel], caption)
    panel = _accuracy_against(
        systems, lambda row: cost_of_thousand(row) or None, "US dollars for 1,000 attempts"
    )
    yield Plot("cost", "Accuracy against cost", [panel], caption)


def _proofs(data: ReportData) -> Iterator[Plot]:
    """Yield the plots of where proofs go wrong."""
    # A question's working is no proof: only its sums are checked.
    proofs = [each for each in data.proof_rows() if each.system.run.plan.has_depths]
    chains = [each for each in proofs if each.stats.chains]
    counts = [_by_position(each.stats.error_positions, each.stats.proofs) for each in proofs]
    caption = "The first step that does not follow from the one before. In prose, the line."
    yield Plot(
        "first-error", "Position of the first error", [_shares(proofs, counts, _POSITIONS)], caption
    )
    counts = [_by_position(each.stats.departure_positions, each.stats.chains) for each in chains]
    title = "Position of the first departure from the reference"
    yield Plot(
        "first-departure", title, [_shares(chains, counts, _POSITIONS)], "The paper's Figure 3."
    )
    for number, system in enumerate(dict.fromkeys(each.system for each in proofs), 1):
        own = [each for each in proofs if each.system is system and each.stats.steps_at]
        yield _valid_steps_plot(f"valid-steps-{number}", system, own)
    yield _step_errors(proofs)
    series = [_valid_at_end(e, chains) for e in data.systems if e.run.plan.is_by_depth]
    panel = Panel("Depth", "Mean number of steps", series, is_share=False)
    caption = "The paper's Figure 4d. A proof may end soundly after a wrong start."
    yield Plot("valid-at-end", "Valid steps at the end of a proof", [panel], caption)


def _thinking(row: ResultRow) -> float | None:
    """Return the mean thinking tokens of an attempt, or None if no tokens were recorded."""
    return per_attempt(row.tokens_thinking, row) if row.tokens_out else None


def _accuracy_against(
    systems: Sequence[System], amount: Callable[[ResultRow], float | None], label: str
) -> Panel:
    """Return a panel with a point for each system: its accuracy against `amount` of its totals."""
    series = []
    for each in systems:
        x = amount(each.total)
        points = [(x, each.total.accuracy)] if x is not None and each.total.n else []
        series.append(
            Series(each.flagged_name, points, "dots", [each.total.interval] * len(points))
        )
    return Panel(label, "", series, x_is_amount=True)


def _shares(
    rows: Sequence[SystemRow | ProofRow],
    counts: Sequence[Mapping[str, int]],
    colours: Mapping[str, str],
) -> Panel:
    """Return a panel with a bar for each row, divided in proportion to that row's `counts`."""
    series = []
    for kind, colour in colours.items():
        shares = [each[kind] / (sum(each.values()) or 1) for each in counts]
        series.append(Series(kind, list(enumerate(shares)), "stacked", colour=colour))
    categories = [
        (e.system.flagged_name, f"{e.system.run.plan.depth_name(e.row.depth)} (n = {n:,})".strip())
        for e, n in zip(rows, (sum(each.values()) for each in counts), strict=True)
    ]
    return Panel("", "", series, categories=categories)


def _by_position(positions: Counter[int], proofs: int) -> dict[str, int]:
    """Return the number of proofs that first go wrong at step 1, 2, 3, 4, later or never."""
    early = [positions[position] for position in range(1, 5)]
    counts = (*early, positions.total() - sum(early), proofs - positions.total())
    return dict(zip(_POSITIONS, counts, strict=True))


def _valid_steps_plot(name: str, system: System, rows: Sequence[ProofRow]) -> Plot:
    """Return the plot of the share of valid steps at each position, with a line for each depth."""
    drawn = rows[:: -(-len(rows) // _MOST_DEPTHS) or 1]
    axis, caption = "Step", "The paper's Figure 4, a to c. Fainter points rest on fewer steps."
    longest = max((each.stats.longest for each in drawn), default=0)
    if longest > MOST_POSITIONS or any(MOST_POSITIONS in each.stats.steps_at for each in drawn):
        of_all = f" of {longest:,}" if longest > MOST_POSITIONS else ""
        axis = f"Step (only the first {MOST_POSITIONS}{of_all})"
        caption += (
            f" Only the first {MOST_POSITIONS}{of_all} steps are drawn. "
            '"Errors by position" covers every step.'
        )
    if len(drawn) < len(rows):
        caption += f" Of the {len(rows):,} depths, {len(drawn)} are drawn."
    panel = Panel(axis, "", [_valid_steps(each) for each in drawn])
    return Plot(name, f"Valid steps by position: {system.flagged_name}", [panel], caption)


def _valid_steps(proofs: ProofRow) -> Series:
    """Return the share of steps that are valid at each position, as a series."""
    steps_at, valid_at = proofs.stats.steps_at, proofs.stats.valid_at
    positions, most = sorted(steps_at), max(steps_at.values())
    return Series(
        proofs.system.run.plan.depth_name(proofs.row.depth) or "all questions",
        [(each, valid_at[each] / steps_at[each]) for each in positions],
        weights=[steps_at[each] / most for each in positions],
    )


def _step_errors(proofs: Sequence[ProofRow]) -> Plot:
    """Return the plot of the rate of wrong steps by position, before and after a first error.

    Positions are pooled by powers of two, so that a thousand steps make eleven points.
    """
    counts: defaultdict[System, Counter[tuple[int, bool, bool]]] = defaultdict(Counter)
    longest: Counter[System] = Counter()
    for each in proofs:
        counts[each.system] += each.stats.hazards
        longest[each.system] = max(longest[each.system], each.stats.longest)
    panels = []
    for has_erred, title in ((False, "Before any error"), (True, "After an error")):
        series = []
        for system, own in list(counts.items())[:_MOST_DEPTHS]:
            places = sorted({place for place, after, _ in own if after == has_erred})
            steps = [(own[at, has_erred, True], own[at, has_erred, False]) for at in places]
            points = [
                (float(min(at, longest[system])), 100 * wrong / (wrong + right))
                for at, (wrong, right) in zip(places, steps, strict=True)
            ]
            bounds = [wilson(wrong, wrong + right) for wrong, right in steps]
            intervals = [(100 * low, 100 * high) for low, high in bounds]
            series.append(Series(system.flagged_name, points, intervals=intervals))
        if any(each.points for each in series):
            panels.append(Panel("Step", "Wrong steps (%)", series, title, False, x_is_amount=True))
    tops = (high for panel in panels for each in panel.series for _, high in each.intervals or ())
    y_max = 1.05 * max(tops, default=1)
    xs = sorted({x for panel in panels for each in panel.series for x, _ in each.points})
    caption = (
        "Each point pools the steps since the one before. The panels describe, and do not show "
        "that errors cause errors: `factor probe --error-rate` tests that. "
        + methods.sentence("Bars are 95% intervals", [methods.WILSON_OF_STEPS])
    )
    if len(counts) > _MOST_DEPTHS:
        caption += f" Of the {len(counts):,} models and agents, the first {_MOST_DEPTHS} are drawn."
    shared = [replace(each, y_max=y_max, x_values=xs, is_log_x=True) for each in panels]
    return Plot("step-errors", "Errors by position", shared, caption)


def _valid_at_end(system: System, chains: Sequence[ProofRow]) -> Series:
    """Return the mean number of valid steps that end the system's proofs, by depth."""
    own = (each for each in chains if each.system is system)
    return Series(
        system.flagged_name,
        [(row.depth or 0, stats.valid_at_end / stats.chains) for _, row, stats in own],
    )
