"""Implements `factor.compare`: paired comparisons of runs, models or agents on shared problems.

A "system" is one model with one agent in one run.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import combinations, product
from typing import Any

from factor.errors import FactorError, unknown
from factor.options.declared import Numbers, PathLike
from factor.options.values import as_list, read_numbers
from factor.records import Notice, Run
from factor.records.copies import as_json
from factor.report.result import RunName, located
from factor.report.terminal.comparison import comparison_lines
from factor.report.terminal.lines import Line, Printable
from factor.results.comparisons import Comparison, compare_pairs
from factor.results.metrics import accuracy, compared_metric, p_correct
from factor.results.pairing import Pair, Pairing, most_alike, pairing_of
from factor.results.settings import differences, template_diffs
from factor.results.systems import System, chosen_systems, make_systems, named, runs_of
from factor.runner.stored import load_scores, older_checker, opened, task_if_known
from factor.store.runs import load_problems
from factor.text import counted

_ORDER_DECIDED = (
    "The reference in each pair is whichever came first in the run. Name it with --baseline, or a "
    "change of order will reverse the check."
)


@dataclass(frozen=True, repr=False)
class Compared(Printable):
    """The result of `factor.compare`. Printing it shows what `factor compare` prints."""

    systems: list[System]
    comparisons: list[Comparison]
    differences: dict[str, dict[str, Any]]  # by setting, and then by system
    margin: float | None
    notices: list[Notice]
    template_diffs: list[str] = field(default_factory=list)
    is_strict: bool = False

    @property
    def passed(self) -> bool:
        """Return whether the comparison passed, in which case `factor compare` exits with 0.

        The runs must be complete, with at least one comparison pooled over depths. No pooled
        verdict may be "worse", nor "undecided" in strict mode.
        """
        failing = ("worse", "undecided") if self.is_strict else ("worse",)
        pooled = [each for each in self.comparisons if each.depth is None]
        return self.complete and bool(pooled) and all(e.verdict not in failing for e in pooled)

    @property
    def complete(self) -> bool:
        """Return whether every model and agent made all of its planned attempts."""
        return all(each.total.made == each.total.planned for each in self.systems)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the dictionary that `factor compare --json` prints."""
        rows = [
            asdict(row) | {"run": each.run.id, "side": each.name}
            for each in self.systems
            for row in each.rows.values()
        ]
        return as_json(
            {
                "run": self.systems[0].run.id,
                "runs": [each.id for each in runs_of(self.systems)],
                "rows": [row for row in rows if row["depth"] is not None],
                "totals": [row for row in rows if row["depth"] is None],
                "comparisons": self.comparisons,
                "differences": self.differences,
                "template_diffs": self.template_diffs,
                "margin": self.margin,
                "passed": self.passed,
                "complete": self.complete,
                "notices": self.notices,
            }
        )

    def _summary(self) -> str:
        """Return one line that counts the comparisons and the systems compared."""
        pooled = sum(each.depth is None for each in self.comparisons)
        return f"{counted(pooled, 'comparison')} of {len(self.systems)} models and agents"

    def _lines(self) -> Iterable[Line]:
        """Return the terminal lines that `factor compare` prints."""
        return comparison_lines(
            self.systems,
            self.comparisons,
            self.differences,
            self.template_diffs,
            self.margin,
            self.notices,
        )


def compare(
    runs: RunName | Sequence[RunName],
    *,
    metric: str | None = None,
    margin: float | None = None,
    agent: str | Sequence[str] | None = None,
    model: str | Sequence[str] | None = None,
    depth: Numbers | None = None,
    all_pairs: bool = False,
    baseline: str | None = None,
    strict: bool = True,
    db: PathLike | None = None,
) -> Compared:
    """Compare the models and agents of one or more runs, per depth and pooled over depths.

    By default both accuracy and valid proofs are compared, and each model and agent is paired with
    the same one in the other runs. `all_pairs` compares each with every other. `agent`, `model` and
    `depth` restrict what is compared. `baseline` names the model, agent or run that comes first in
    every pair.

    With a `margin`, such as 0.02, the verdict says whether the second of each pair is worse than
    the first by more than that share, on accuracy unless `metric` says otherwise. An undecided
    verdict makes `passed` false, unless `strict` is off.
    """
    metrics = [compared_metric(metric)] if metric else [] if margin is None else [accuracy]
    if margin is not None and not 0 <= margin < 1:
        raise FactorError(f"--margin takes a share from 0 to 1, such as 0.02, not {margin:g}.")
    systems = load_systems(runs, db, agent, model, depth)
    if metric not in (None, accuracy.name):
        systems = [each for each in systems if getattr(each.total, metrics[0].name) is not None]
        if len(systems) < 2:
            what = "--logprobs" if metric == p_correct.name else "working"
            raise FactorError(
                f"Fewer than two models or agents have {what}, so {metric} cannot be compared."
            )
    if len(systems) < 2:
        raise FactorError(
            f"There is only one model and agent, {systems[0].agent.name} on {systems[0].model} in "
            f"run {systems[0].run.id}. Name another run to compare it with."
        )
    if baseline is not None:
        pairing = Pairing(_against(_baseline(systems, baseline, db), systems, all_pairs=all_pairs))
    elif all_pairs:
        pairing = Pairing(list(combinations(systems, 2)))
    else:
        pairing = pairing_of(systems, is_gate=margin is not None)
    pairs, comparisons = pairing.pairs, compare_pairs(pairing, metrics, margin)
    compared = {(each.a, each.b) for each in comparisons}
    notices = [_why_not(a, b) for a, b in pairs if (a.name, b.name) not in compared]
    notices += filter(None, [pairing.notice])
    in_pairs = {each for pair in pairs for each in pair}
    paired = [each for each in systems if each in in_pairs]
    if unpaired := ", ".join(each.name for each in systems if each not in in_pairs):
        notices.append(Notice(f"Not compared, for lack of a match: {unpaired}. See --all-pairs."))
    stale = (notice for each in systems for notice in older_checker(each.run, each.scores))
    notices += dict.fromkeys(stale)
    if margin is not None:
        comparisons = _without_untested_passes(comparisons, pairs, notices)
    found = Compared(
        systems, comparisons, differences(paired), margin, notices, template_diffs(pairs), strict
    )
    if margin is not None and found.passed and baseline is None and len(runs_of(systems)) == 1:
        notices.append(Notice(_ORDER_DECIDED))
    return found


def _without_untested_passes(
    comparisons: list[Comparison], pairs: Sequence[Pair], notices: list[Notice]
) -> list[Comparison]:
    """Change "not worse" verdicts to "undecided" where they rest on cached replies.

    This applies if the model's weights are not pinned to a version, since a change in the weights
    would not have shown. Return the comparisons, and append a notice for each such model to
    `notices`.
    """
    idle = {b.name: b.model for a, b in pairs if _rests_on_old_replies(b, a)}
    passed = [each for each in comparisons if each.verdict == "not worse" and each.b in idle]
    notices += [
        Notice(
            f"Undecided: for some or all problems no call reached {model}, whose weights are not "
            "pinned, so a change in it may not have shown. Run it again with --fresh."
        )
        for model in dict.fromkeys(idle[each.b] for each in passed)
    ]
    return [replace(e, verdict="undecided") if e in passed else e for e in comparisons]


def _rests_on_old_replies(system: System, baseline: System) -> bool:
    """Return whether a system's model may have changed since its cached replies were written.

    Against another run, one cached reply is enough, since it may be the baseline's own.
    """
    if system.agent.is_imported or not system.total.calls:
        return False
    (model,) = (each for each in system.run.plan.models if each.label == system.model)
    # Runs of earlier releases do not say that they are pinned, but hold the revision.
    is_pinned = model.is_pinned or model.simulated or "revision" in model.identity
    traffic = [each for each in system.run.traffic if each.model == system.model]
    has_old_replies = any(e.has_old_replies for e in traffic if e.agent == system.agent.name)
    is_stale = has_old_replies and system.run.id != baseline.run.id
    return not is_pinned and (is_stale or not any(each.sent for each in traffic))


def _baseline(systems: Sequence[System], label: str, db: PathLike | None) -> list[System]:
    """Return the systems (each a model with an agent, in one run) that `--baseline` names.

    The label is matched against system names, then models, then agents, then runs. Raise
    FactorError if it selects none of the systems, or all of them.
    """
    namings: tuple[Callable[[System], object], ...] = (
        lambda each: each.name,
        lambda each: each.model,
        lambda each: each.model.rpartition("/")[2],
        lambda each: each.agent.name,
        lambda each: each.agent.plain_name,
        lambda each: each.run.plan.name,
    )
    for name_of in namings:
        if 0 < len(chosen := [e for e in systems if name_of(e) == label]) < len(systems):
            return chosen
    with suppress(FactorError), opened(label, db) as (_, run):
        if 0 < len(chosen := [e for e in systems if e.run.id == run.id]) < len(systems):
            return chosen
    kinds = [{e.model for e in systems}, {e.agent.name for e in systems}]
    kinds.append({each.run.plan.name or each.run.id for each in systems})
    if any(label in each for each in kinds):
        raise FactorError(
            f"All that is compared belongs to {label}, so it cannot be the --baseline. Name "
            "one of the models, agents or runs that differ."
        )
    raise unknown("baseline", label, [name for each in kinds if len(each) > 1 for name in each])


def _against(baseline: list[System], systems: Sequence[System], *, all_pairs: bool) -> list[Pair]:
    """Return the (baseline, other) pairs of systems to compare.

    A system is one model with one agent, in one run. With `all_pairs`, every such pair is returned.
    Otherwise the baseline systems are paired with the most similar systems in each run.
    """
    others = [each for each in systems if each not in baseline]
    if all_pairs:
        return list(product(baseline, others))
    by_run = [[each for each in others if each.run.id == run.id] for run in runs_of(others)]
    return [pair for each in by_run for pair in most_alike(baseline, each)]


def load_systems(
    names: RunName | Sequence[RunName],
    db: PathLike | None,
    agent: str | Sequence[str] | None = None,
    model: str | Sequence[str] | None = None,
    depth: Numbers | None = None,
) -> list[System]:
    """Load the results of each model and agent in the named runs, filtered as requested.

    They are in the order of the runs, and within a run in the order that `model` and `agent` give.
    """
    agents: list[str] = as_list(agent)
    models: list[str] = as_list(model)
    depths = None if depth is None else set(read_numbers(depth, "--depth"))
    found: dict[str, list[System]] = {}
    for name in run_names(names):
        with opened(*located(name, db)) as (store, run):
            problems, scores = load_problems(store, run.id), load_scores(store, run)
        if depths is not None and run.plan.groups:
            raise FactorError(
                f"Run {run.id} was grouped with --by, so it has no results by depth. Leave out "
                "--depth here, or give it to `factor run`."
            )
        run = run if depths is None else _at_depths(run, depths)
        found[run.id] = make_systems(run, task_if_known(run), problems, scores)
    if not any(found.values()):
        raise FactorError("No run has problems of that --depth.")
    return named(chosen_systems(list(found.values()), models, agents), short_models=True)


def run_names(names: RunName | Sequence[RunName]) -> list[RunName]:
    """Return one run name or several as a list, and raise FactorError if there are none."""
    listed: list[RunName] = [names] if isinstance(names, os.PathLike) else as_list(names)
    if not listed:
        raise FactorError("Name at least one run.")
    return listed


def _at_depths(run: Run, depths: set[int]) -> Run:
    """Return a copy of a run's record that counts only problems and model calls at these depths."""

    def kept(counts: dict[int, int]) -> dict[int, int]:
        """Return only the counts whose depth is among the chosen depths."""
        return {depth: count for depth, count in counts.items() if depth in depths}

    plan = run.plan
    planned = plan.planned and {key: kept(each) for key, each in plan.planned.items()}
    traffic = tuple(each for each in run.traffic if each.depth in depths)  # this drops the totals
    plan = replace(plan, counts=kept(plan.counts), planned=planned)
    return replace(run, plan=plan, traffic=traffic)


def _why_not(a: System, b: System) -> Notice:
    """Return a message for the user on why two sets of results could not be compared.

    Either one has no score, or they share no problem, or they share none on which both show steps.
    """
    if unscored := [each.name for each in (a, b) if not each.total.n]:
        return Notice(f"{a.name} and {b.name} cannot be compared: {unscored[0]} has no score.")
    if accuracy.by_problem(a.scores).keys() & accuracy.by_problem(b.scores).keys():
        return Notice(f"{a.name} and {b.name} do not both have working on any one problem.")
    return Notice(
        f"{a.name} and {b.name} share no problems, so they cannot be paired. Run both with the "
        "same task, --seed and --depth, or the same --input."
    )
