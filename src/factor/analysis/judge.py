"""Gives every verdict: for runs, imported transcripts and probes alike. It is pure."""

from collections.abc import Sequence
from dataclasses import replace

from factor.analysis.judge_tree import judge_tree
from factor.records import Attempt, Node, Outcome, Score
from factor.records.copies import copied
from factor.symbolic.checker import ERRORS, Step
from factor.symbolic.dressing import visible_text
from factor.symbolic.limits import MAX_REPLY_CHARS
from factor.symbolic.prose import check_prose
from factor.symbolic.reply_steps import continued, listed_chain, read_steps
from factor.symbolic.task import Task
from factor.symbolic.tree import Expr
from factor.symbolic.working import Working, check_proof


def judge(task: Task, attempt: Attempt) -> Attempt:
    task = task.scoped(attempt.problem.definitions)
    expr = task.parse(attempt.problem.expression)
    answer = task.show_value(task.evaluate(expr))
    outcome: Outcome = "correct" if attempt.predicted == answer else "wrong"
    if attempt.predicted is None:
        outcome = attempt.stopped or "unparsed"
    judged = copied(attempt)
    judged.answer, judged.outcome = answer, outcome
    judge_tree(task, judged, reply_working)
    if outcome == "error" or attempt.method == "answer":
        judged.working = None
    elif attempt.method != "tree":
        judged.working = _working(task, expr, judged)
    return judged


def reply_working(task: Task, expr: Expr, node: Node, given: Sequence[str] = ()) -> Working:
    """Check a reply that was to hold working, as a chain of steps or else as prose."""
    text = continued(node.reply[:MAX_REPLY_CHARS], given)
    is_cut = node.finish != "stop" or len(node.reply) > MAX_REPLY_CHARS
    if is_cut:  # the model never finished its last step, so that one is no mistake
        text = text[: max(0, *(text.rfind(end) for end in ("\n", "=", ",")))]
    steps = read_steps(task, task.parse(given[-1]) if given else expr, text)
    if steps is not None:
        working = check_proof(task, expr, [*given, *steps])
    else:
        lines = [line for line in visible_text(text).splitlines() if line.strip()]
        working = check_prose(task, expr, [*given, *lines])
    return _unfinished(working) if is_cut else working


def score(attempt: Attempt) -> Score:
    working = attempt.working
    steps = working.steps if working else ()
    is_lucky = working and attempt.outcome == "correct" and working.first_error is not None
    return Score(
        position=attempt.position,
        problem=attempt.problem.id,
        depth=attempt.problem.depth,
        model=attempt.model,
        agent=attempt.agent,
        shot_seed=attempt.shot_seed,
        repeat=attempt.repeat,
        outcome=attempt.outcome,
        valid_proof=working.valid_proof if working else None,
        right_for_wrong_reason=bool(is_lucky) if working else None,
        exact_match=working.exact_match if working else None,
        matching_steps=working.matching_steps if working else None,
        malformed=working.malformed if working else None,
        steps=len(steps),
        wrong_steps=sum(step.verdict in ERRORS for step in steps),
        usage=attempt.usage,
        flags=attempt.flags,
        reason=attempt.reason,
        blame=attempt.blame,
        call_errors=attempt.call_errors,
        is_looping=attempt.outcome == "truncated" and _is_looping(steps),
    )


def _is_looping(steps: Sequence[Step]) -> bool:
    return any(step.text == steps[-1].text for step in steps[:-1])


def _working(task: Task, expr: Expr, attempt: Attempt) -> Working:
    if attempt.listed_steps:
        chain = listed_chain(task, attempt.listed_steps)
        working = (check_proof if chain else check_prose)(task, expr, chain or attempt.listed_steps)
    elif attempt.method == "steps":
        written = [node.value for node in attempt.nodes if node.value is not None]
        working = check_proof(task, expr, [*attempt.given, *written])
    else:
        working = reply_working(task, expr, attempt.nodes[0], attempt.given)
    # Sound steps that end in another answer, or in none, prove nothing.
    return working if attempt.outcome == "correct" else _unproved(working)


def _unproved(working: Working) -> Working:
    exact_match = None if working.exact_match is None else False
    return replace(working, valid_proof=False, exact_match=exact_match)


def _unfinished(working: Working) -> Working:
    return replace(_unproved(working), malformed=None if working.malformed is None else True)
