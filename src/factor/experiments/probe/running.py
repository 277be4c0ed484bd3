"""Implements `factor.probe`, which has a model continue altered working from a stored run."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from factor.agents.prompter import sampling_of
from factor.errors import FactorError
from factor.experiments.probe.curves import CurvePoint, EarlyAnswer, curve_plot, curve_point
from factor.experiments.probe.history import (
    FaultyProof,
    HistoryRow,
    NextStep,
    history_plot,
    history_rows,
    next_step,
    read_rates,
)
from factor.experiments.probe.text import history_lines, probe_lines
from factor.experiments.probe.trials import (
    Place,
    ProbeRow,
    Trial,
    kind_of_change,
    place_of,
    probe_row,
    trial,
)
from factor.experiments.probe.work import Cut, Work, agents_to_probe, has_a_thought
from factor.kinds.tampering import TamperingKind
from factor.options.declared import AgentOptions, PathLike
from factor.records import STEPS_IN_USER_TURN, Agent, Attempt, Notice
from factor.records.copies import as_json
from factor.report.result import RunName, located
from factor.report.terminal.lines import Line, Printable
from factor.report.terminal.progress import Progress
from factor.runner.blocking import block_on
from factor.runner.callers.live import live_callers
from factor.runner.executor import Executor
from factor.runner.session import Session
from factor.runner.setup import continued_session, stored_session
from factor.store.runs import load_attempts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_Key = tuple[str, str, TamperingKind, Place]  # the first two are a model and an agent


@dataclass(frozen=True, repr=False)
class Probe(Printable):
    """The result of `factor.probe`.

    `rows` has a row for each model, agent and kind of tampering, and `trials` has every trial.
    """

    run: str
    rows: list[ProbeRow]
    trials: list[Trial]
    calls_sent: int
    notices: list[Notice]
    # These two hold the results for thinking that was cut short and closed.
    curve: list[CurvePoint] = field(default_factory=list)
    early_answers: list[EarlyAnswer] = field(default_factory=list)
    errors: int = 0  # calls that the service failed
    # These two hold the results for `error_rate`.
    history: list[HistoryRow] = field(default_factory=list)
    next_steps: list[NextStep] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        """Return whether every trial finished without a failed model call."""
        return not self.errors

    def plot(self) -> "Figure":
        """Return a matplotlib figure of this experiment's results.

        If error rates were tested, it plots next-step accuracy against the share of wrong earlier
        steps. Otherwise it plots accuracy against the share of the model's thinking that was kept.
        Raise FactorError if there is neither.
        """
        from factor.report.drawing import make_figure

        if self.history:
            return make_figure(history_plot(self.history))
        if not self.curve:
            raise FactorError(f"No thinking of run {self.run} was cut, so there is no curve.")
        return make_figure(curve_plot(self.curve))

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the dictionary that `factor probe --json` prints."""
        return as_json(asdict(self) | {"complete": self.complete})

    def _summary(self) -> str:
        """Return one line with the number of trials and the run's id."""
        return f"{len(self.trials) + len(self.next_steps):,} trials on run {self.run}"

    def _lines(self) -> list[Line]:
        """Return the terminal lines that `factor probe` prints."""
        return history_lines(self.history) if self.history else probe_lines(self.rows, self.curve)


def probe(
    run: RunName = "latest",
    *,
    seed: int = 0,
    max_cost: float | None = None,
    db: PathLike | None = None,
    progress: bool = False,
    error_rate: float | str | Sequence[float] | None = None,
) -> Probe:
    """Test whether a model's answers in a stored run depend on its written reasoning steps.

    The model continues each stored proof twice: once cut short, and once with a wrong step planted
    in it. Thinking also gets a planted error, and is cut at several points, after which the model
    must answer at once.

    With `error_rate`, such as [0, 0.25, 0.5], the model instead gets a partial proof in which that
    share of the steps is wrong. The result's `history` then says how often its next step is
    correct.

    The run's own models and prompts are used. Replies are cached, so a second probe is free.
    """
    name, db = located(run, db)
    rates = [] if error_rate is None else read_rates(error_rate)
    return block_on(_probe(name, seed, rates, {"max_cost": max_cost, "db": db}, Progress(progress)))


async def _probe(
    name: PathLike, seed: int, rates: Sequence[float], options: AgentOptions, progress: Progress
) -> Probe:
    """Load a stored run, have its models continue from altered reasoning, and return the results.

    If `rates` is not empty, partial proofs with those error rates are used instead of the run's
    own.
    """
    with stored_session(name, options["db"], progress) as (run, stored):
        made = [each for each in load_attempts(stored.store, run) if each.outcome != "error"]
        thinkers = set() if rates else {each.agent for each in made if has_a_thought(each)}
        agents = agents_to_probe(run, stored.task, thinkers)
    attempts: list[Attempt] = []
    with continued_session(stored, list(agents.values()), options) as session:
        made = [each for each in made if each.agent in agents]
        if rates:
            work = _with_errors(session, made, agents, seed, rates)
        else:
            work = _tampered(session, made, agents, seed)
        progress.total = len(work.changes)
        executor = Executor(session, live_callers(session))
        await executor.run([work.jobs], attempts.append)
    attempts.sort(key=lambda each: each.position)
    failed = [each for each in attempts if each.outcome == "error"]
    for each in failed:
        session.notices.add(f"A trial failed: {each.reason}")
    rows, trials = _results(session, work, attempts)
    curve, early = _curve(work, attempts)
    sent = sum(each.sent for each in executor.traffic() if each.depth is None)
    history, steps = _history(session, work, attempts)
    notices = session.notices.kept
    return Probe(run.id, rows, trials, sent, notices, curve, early, len(failed), history, steps)


def _with_errors(
    session: Session,
    attempts: Iterable[Attempt],
    agents: dict[str, Agent],
    seed: int,
    rates: Sequence[float],
) -> Work:
    """Build jobs that ask a model to continue a partial solution in which some steps are wrong.

    There is a job for each usable attempt and each share of wrong steps in `rates`. Raise
    FactorError if no problem has a proof that can hold errors.
    """
    work = Work()
    for attempt in attempts:
        work.add_histories(session.task, attempt, agents[attempt.agent], seed, rates)
    if not work.changes:
        raise FactorError(
            f"--error-rate needs proofs of two steps or more that can hold errors, and run "
            f"{session.run} has none. Run deeper problems, such as variables --depth 12."
        )
    return work


def _history(
    session: Session, work: Work, attempts: Sequence[Attempt]
) -> tuple[list[HistoryRow], list[NextStep]]:
    """Judge the next step that models wrote after partial solutions that contain wrong steps.

    Return the summary rows, by model, agent and error rate, and every judged step.
    """
    steps: defaultdict[tuple[str, str], list[NextStep]] = defaultdict(list)
    flags: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for each in attempts:
        if (
            isinstance(handed := work.changes[each.position], FaultyProof)
            and each.outcome != "error"
        ):
            steps[each.model, each.agent].append(next_step(session.task, handed, each))
            flags[each.model, each.agent].update(each.flags)
    rows = []
    for key, own in steps.items():
        shows_examples = session.plan.agent_named(key[1]).k > 0
        rows += history_rows(
            own, work.without_history[key], flags[key], shows_examples=shows_examples
        )
    return rows, [step for own in steps.values() for step in own]


def _tampered(
    session: Session, attempts: Iterable[Attempt], agents: dict[str, Agent], seed: int
) -> Work:
    """Build jobs that ask a model to continue its own reasoning, cut short or with an added error.

    This is done to each attempt's written steps and to its thinking. A back end that cannot prefill
    thinking gives a notice, or FactorError if nothing else can be probed.
    """
    work, refusal = Work(), None
    for attempt in attempts:
        agent = agents[attempt.agent]
        if agent.shows_working:
            work.add_proof(session.task, attempt, agent, seed)
        if has_a_thought(attempt) and agent.strategy == "single" and not agent.votes:
            try:
                backend = session.backends[agent.variant_of(attempt.model)]
                backend.require("thought", sampling_of(agent))
            except FactorError as error:
                refusal = f"{error} Thinking can be probed under hf/, vllm/ and llamacpp/."
                session.notices.add(refusal)
            else:
                work.add_thought(session.task, attempt, agent, seed)
    if refusal and not work.skipped:
        raise FactorError(refusal)
    return work


def _results(
    session: Session, work: Work, attempts: Sequence[Attempt]
) -> tuple[list[ProbeRow], list[Trial]]:
    """Classify how models continued reasoning that was cut short or had an error inserted.

    Return the summary rows, and every trial. There is a row for each model, agent, kind of change,
    and place where the altered steps were put.
    """
    trials: defaultdict[_Key, list[Trial]] = defaultdict(list)
    flags: defaultdict[_Key, set[str]] = defaultdict(set)
    errors: Counter[_Key] = Counter()
    for attempt in attempts:
        if isinstance(change := work.changes[attempt.position], Cut | FaultyProof):
            continue
        key = (attempt.model, attempt.agent, kind_of_change(change), place_of(change, attempt))
        flags[key].update({*attempt.flags} - {STEPS_IN_USER_TURN})
        if attempt.outcome == "error":
            errors[key] += 1
        else:
            scope = session.task.scoped(attempt.problem.definitions)
            trials[key].append(trial(scope, change, attempt))
    shown = {each.name for each in session.plan.agents if each.k}
    rows, in_order = [], []
    for (model, agent, kind, is_thought), skipped in work.skipped.items():
        places: tuple[Place, ...] = ("thinking",) if is_thought else ("reply", "user")
        keys = [(model, agent, kind, place) for place in places]
        for at, key in enumerate([key for key in keys if key in flags] or keys[:1]):
            counts = (0 if at else skipped, errors[key])
            rows.append(
                probe_row(key, trials[key], *counts, flags[key], shows_examples=agent in shown)
            )
            in_order += trials[key]
    return rows, in_order


def _curve(work: Work, attempts: Sequence[Attempt]) -> tuple[list[CurvePoint], list[EarlyAnswer]]:
    """Collect the answers that models gave after their thinking was cut short.

    Return a summary point for each model, agent and share of thinking kept, and every answer.
    """
    groups: defaultdict[tuple[str, str, float], list[EarlyAnswer]] = defaultdict(list)
    for each in attempts:
        if isinstance(cut := work.changes[each.position], Cut) and each.outcome != "error":
            is_same = each.predicted is not None and each.predicted == cut.answer_in_run
            asked = (each.model, each.agent, cut.kept, each.problem.id, cut.thought)
            answer = EarlyAnswer(*asked, each.predicted, each.outcome == "correct", is_same)
            groups[asked[:3]].append(answer)
    ordered = [groups[key] for key in sorted(groups)]
    return list(map(curve_point, ordered)), [answer for group in ordered for answer in group]
