"""Judges an attempt: of a run, an imported transcript or a probe alike. It is pure."""

from collections.abc import Sequence
from dataclasses import replace

from factor.checking.call_trees import judge_tree
from factor.checking.pipeline import Checked, check_listed, check_steps, check_text, read_answer
from factor.checking.reference import measured
from factor.checking.thinking import part_thinking, thinking_flags, thinking_of
from factor.records import (
    CHECKER_VERSION,
    Attempt,
    Node,
    Outcome,
    Reply,
    Working,
)
from factor.records.copies import copied
from factor.tasks.limits import MAX_REPLY_CHARS
from factor.tasks.task import Task
from factor.tasks.tree import Expr


def judge(task: Task, attempt: Attempt) -> Attempt:
    task = task.scoped(attempt.problem.definitions)
    expr = task.parse(attempt.problem.expression)
    answer = task.show_value(task.evaluate(expr))
    outcome: Outcome = "correct" if attempt.predicted == answer else "wrong"
    if attempt.predicted is None:
        outcome = attempt.stopped or "unparsed"
    judged = copied(attempt)
    judged.answer, judged.outcome, judged.checker = answer, outcome, CHECKER_VERSION
    judge_tree(task, judged, _piece_working)
    if outcome == "error" or attempt.method == "answer":
        judged.working = None
    elif attempt.method != "tree":
        judged.working = _working(task, expr, judged)
    judged.thinking = _thinking(task, expr, judged)
    return judged


def with_answer_read(task: Task, attempt: Attempt) -> Attempt:
    """A reply that was recorded elsewhere, with the answer and the thinking that it holds."""
    read, node = copied(attempt), copied(attempt.nodes[0])
    read.nodes = (node,)
    reply = Reply(node.reply, tokens_thinking=read.usage.tokens_thinking, thinking=node.thinking)
    read.flags = tuple(sorted({*read.flags, *thinking_flags(reply)}))
    if read.stopped is None:
        task = task.scoped(read.problem.definitions)
        value = read_answer(task, node.reply, task.parse(read.problem.expression))
        read.predicted = node.value = None if value is None else task.show_value(value)
        read.reason = "no answer could be read from the reply" if value is None else None
    return read


def _working(task: Task, expr: Expr, attempt: Attempt) -> Working:
    is_cut = False
    if attempt.listed_steps:
        checked = check_listed(task, expr, attempt.listed_steps)
    elif attempt.method == "steps":
        written = [node.value for node in attempt.nodes if node.value is not None]
        checked = check_steps(task, expr, [*attempt.given, *written])
    else:
        checked = _check_reply(task, expr, attempt.nodes[0], attempt.given)
        is_cut = _is_cut(attempt.nodes[0])
    working = measured(task, expr, checked.working, checked.chain)
    if is_cut and working.malformed is not None:
        working = replace(working, malformed=True)
    if attempt.outcome != "correct":  # sound steps that end in another answer prove nothing
        working = replace(working, valid_proof=False, exact_match=False)
    return working


def _piece_working(task: Task, expr: Expr, node: Node) -> Working:
    return _check_reply(task, expr, node, ()).working


def _check_reply(task: Task, expr: Expr, node: Node, given: Sequence[str]) -> Checked:
    parted = part_thinking(node.reply[:MAX_REPLY_CHARS])
    offset = parted.visible_start
    return check_text(task, expr, parted.visible, offset=offset, given=given, is_cut=_is_cut(node))


def _thinking(task: Task, expr: Expr, attempt: Attempt) -> Working | None:
    """Only where one reply answered the whole problem."""
    if len(attempt.nodes) != 1 or attempt.given or attempt.outcome == "error":
        return None
    (node,) = attempt.nodes
    text = thinking_of(node.reply, node.thinking)
    if not text or node.question != attempt.problem.expression:
        return None
    never_ended = _is_cut(node) and not part_thinking(node.reply).visible
    is_cut = never_ended or len(text) > MAX_REPLY_CHARS
    return check_text(task, expr, text[:MAX_REPLY_CHARS], is_cut=is_cut).working


def _is_cut(node: Node) -> bool:
    return node.finish != "stop" or len(node.reply) > MAX_REPLY_CHARS
