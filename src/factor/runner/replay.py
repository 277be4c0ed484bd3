"""Reruns a stored run's agents on its stored replies, and reports what has changed."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from factor.agents.builtin import STRATEGIES
from factor.catalog.strategies import is_runnable
from factor.judging.judge import judge
from factor.records import (
    CHECKER_VERSION,
    ERRORS,
    Agent,
    Attempt,
    Notice,
    Run,
    Score,
    Step,
    Traffic,
)
from factor.results.scores import score
from factor.results.summary import Summary, summarise
from factor.runner.callers.replay import ReplayCaller
from factor.runner.executor import Executor
from factor.runner.jobs import Jobs, imported_jobs, planned_jobs
from factor.runner.session import Session
from factor.store import runs

_GOES_ON = "a reply is now read differently, and leads to a call that was never made"


class Replayed(NamedTuple):
    """A replay's summary, with notices of the replies that it lacked and verdicts that changed."""

    summary: Summary
    missing: list[Notice]
    changed: list[Notice]


async def replay_run(run: Run, session: Session) -> Replayed:
    """Rerun a stored run from its stored replies, and compare the new verdicts with the old."""
    scores: list[Score] = []
    missing: list[tuple[int, Notice]] = []  # each with its problem's position
    changed: list[tuple[int, Notice]] = []

    def check(attempt: Attempt) -> None:
        """Score a replayed attempt, and note whether it lacks a reply or its verdicts changed."""
        before = runs.attempt_if_changed(session.store, run.id, attempt)
        if (
            before is not None
            and _is_stale(before)
            and attempt.outcome == "error" != before.outcome
        ):
            # A reply is now parsed differently, and leads to a call that was never made. So judge
            # the stored attempt instead.
            changed.append((attempt.position, _change(before, _GOES_ON)))
            attempt = judge(session.task, before)
        scores.append(score(attempt))
        if attempt.outcome == "error":
            missing.append((attempt.position, Notice(f"{_name(attempt)}: {attempt.reason}")))
        elif before is not None:
            changes = _changes(before, attempt)
            changed.extend((attempt.position, _change(before, what)) for what in changes)

    absent = _agents_not_rerun(run, session)
    executor = Executor(session, {m.label: ReplayCaller(m, session) for m in run.plan.models})
    with session.store.snapshot():
        await executor.run([_jobs(run, session, absent)], check)
    replayed = _as_replayed(run, executor.traffic(), absent)
    summary = summarise(replayed, session.task, session.problems, scores)
    return Replayed(summary, _in_order(missing), _in_order(changed))


def _in_order(placed: list[tuple[int, Notice]]) -> list[Notice]:
    """Return the notices of (problem position, notice) pairs, sorted by position."""
    return [notice for _, notice in sorted(placed, key=itemgetter(0))]


def _as_replayed(run: Run, traffic: Iterable[Traffic], absent: Mapping[str, Notice]) -> Run:
    """Return a copy of a stored run, updated with the call counts (`traffic`) from replaying it.

    `absent` maps each agent that could not be rerun to a message, which is added to the run's
    notices. Those agents keep their stored counts of distinct replies.
    """
    kept = [each for each in run.traffic if each.agent in absent]
    return replace(
        run,
        traffic=(
            *traffic,
            *(Traffic(each.model, each.agent, each.depth, each.distinct) for each in kept),
        ),
        notices=(*run.notices, *absent.values()),
    )


def _agents_not_rerun(run: Run, session: Session) -> dict[str, Notice]:
    """Return a notice, by agent name, for each agent whose strategy cannot be rerun."""
    agents = run.plan.agents
    if any(each.files and not each.files.documents for each in session.problems):
        why = "its stored calls were judged again, but it was not driven, since the bundle leaves"
        return {e.name: Notice(f"{e.name}: {why} the documents out.", "not driven") for e in agents}
    return {e.name: _not_driven(e) for e in agents if not is_runnable(e) or _has_been_revised(e)}


def _has_been_revised(agent: Agent) -> bool:
    """Return whether the agent's built-in strategy has a different revision than in the run.

    Only built-in strategies are checked, so that none of the user's code is run.
    """
    traits = getattr(STRATEGIES.get(agent.strategy), "traits", agent.traits)
    return traits.revision != agent.traits.revision


def _jobs(run: Run, session: Session, absent: Container[str]) -> Jobs:
    """Return the jobs that rerun a stored run from its saved replies, by model label.

    Imported attempts, and those of the agents named in `absent`, are graded again but not rerun.
    """
    stored = runs.load_attempts(session.store, run)
    if any(agent.is_imported for agent in run.plan.agents):  # the replies stand in the attempts
        return imported_jobs(run.plan, stored)
    judged = imported_jobs(run.plan, (e for e in stored if e.agent in absent) if absent else ())
    return {
        model: chain(judged[model], (job for job in jobs if job.agent.name not in absent))
        for model, jobs in planned_jobs(run.plan, session.problems).items()
    }


def _not_driven(agent: Agent) -> Notice:
    """Return a message that says why a replay graded an agent's attempts but did not rerun it.

    Either the agent's code has changed since the run, or it is not available.
    """
    if _has_been_revised(agent):
        text = (
            f"{agent.name}: its stored calls were judged again, but it was not driven, since "
            "it has come to ask differently."
        )
        return Notice(text, "not driven")
    text = (
        f"{agent.name}: its stored attempts were judged again, but {agent.strategy} was not run. A "
        "replay runs only the very file that made the run, unchanged, or a registered function."
    )
    return Notice(text, "not driven")


def _is_stale(attempt: Attempt) -> bool:
    """Return whether this attempt was graded by an older version of the grading code."""
    return attempt.checker < CHECKER_VERSION


def _change(before: Attempt, what: str) -> Notice:
    """Return a message that names a stored attempt, and says `what` came out differently in replay.

    If an older version of the grading code graded the attempt, the message says so.
    """
    if _is_stale(before):
        return Notice(f"{_name(before)}: {what} (the checker has changed)", "checker changed")
    return Notice(f"{_name(before)}: {what}")


def _name(attempt: Attempt) -> str:
    """Return an attempt's name for notices, as in "problem 3, AGENT on MODEL"."""
    return f"problem {attempt.position + 1}, {attempt.agent} on {attempt.model}"


def _changes(before: Attempt, after: Attempt) -> list[str]:
    """Return up to three differences in grading between a stored attempt and its replay.

    Each is a phrase such as "the answer read was 3, and is now 4".
    """
    if before.outcome == "error":
        return []
    was, now = _verdicts(before), _verdicts(after)
    if len(_steps(before)) == len(_steps(after)):  # otherwise they are not the same steps
        was |= {f"step {at}": step.verdict for at, step in enumerate(_steps(before), 1)}
        now |= {f"step {at}": step.verdict for at, step in enumerate(_steps(after), 1)}
    return [
        f"{name} was {was.get(name)}, and is now {now.get(name)}"
        for name in was | now
        if was.get(name) != now.get(name)
    ][:3]


def _steps(attempt: Attempt) -> tuple[Step, ...]:
    """Return the graded reasoning steps that the model wrote in this attempt, or () if none."""
    return attempt.working.steps if attempt.working else ()


def _verdicts(attempt: Attempt) -> dict[str, object]:
    """Return an attempt's grading results by name, for comparison with those of its replay.

    Examples of the names are "the outcome", "the answer read" and "the first error".
    """
    verdicts: dict[str, object] = {
        "the outcome": attempt.outcome,
        "the answer read": attempt.predicted,
        "the blame": attempt.blame,
    }
    if (working := attempt.working) is not None:
        first = working.first_error
        verdicts |= {
            "valid proof": working.valid_proof,
            "exact match": bool(working.exact_match),
            "the first error": "none" if first is None else working.steps[first].verdict,
            "the number of errors": sum(step.verdict in ERRORS for step in working.steps),
        }
    return verdicts | {f"call {node.id}": node.verdict for node in attempt.nodes}
