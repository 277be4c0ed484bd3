"""Judges an attempt, whether it comes from a run, an imported transcript or a probe.

The functions here do no I/O.
"""

from dataclasses import replace

from factor.checking.thinking import split_thinking, thinking_flags, thinking_of
from factor.judging.own_calls import answering_calls, is_divided, judge_divided
from factor.kinds import Kind, kind_of
from factor.kinds.interfaces.checker import is_cut
from factor.records import (
    CHECKER_VERSION,
    RIGHT_IF_ROUNDED,
    WHOLE,
    Attempt,
    Node,
    Reply,
    Working,
)
from factor.records.copies import copied
from factor.records.logprobs import Logprobs
from factor.tasks.limits import MAX_REPLY_CHARS
from factor.tasks.task import Task

NO_ANSWER = "no answer could be read from the reply"


def judge(task: Task, attempt: Attempt) -> Attempt:
    """Return a copy of the attempt with its answer scored and its steps and calls judged."""
    kind, judged = kind_of(task, attempt.problem.definitions), copied(attempt)
    answer = kind.loader.true_answer(attempt.problem)
    judged.answer, judged.checker = answer or "", CHECKER_VERSION
    if answer is None and attempt.stopped != "error":
        judged.outcome = "unscored"
    else:
        _score_answer(kind, judged)
        judged.p_correct = _p_correct(kind, attempt)
    if attempt.method == "calls":
        judged.nodes = tuple(map(copied, attempt.nodes))
    else:
        kind.checker.judge_tree(judged)
    if judged.outcome == "error" or attempt.method == "answer":
        judged.working = None
    elif attempt.method != "tree":
        is_own = attempt.method == "calls"
        working = _of_own_calls(kind, judged) if is_own else _of_one_proof(kind, judged)
        is_right = judged.outcome == "correct"
        judged.working = (
            working if working is None or is_right else kind.checker.with_wrong_answer(working)
        )
    if kind.flags and judged.working is not None:
        judged.flags = tuple(sorted({*judged.flags, *kind.flags}))
    judged.thinking = _thinking(kind, judged)
    return judged


def with_answer_read(task: Task, attempt: Attempt) -> Attempt:
    """Return a copy of an imported attempt, with its answer parsed and its thinking flags set."""
    read, node = copied(attempt), copied(attempt.nodes[0])
    read.nodes = (node,)
    reply = Reply(node.reply, tokens_thinking=read.usage.tokens_thinking, thinking=node.thinking)
    read.flags = tuple(sorted({*read.flags, *thinking_flags(reply)}))
    if read.stopped is None:
        kind = kind_of(task, read.problem.definitions)
        read.predicted = node.value = kind.reader.answer_in(read.problem.asked, node.reply)
        read.reason = NO_ANSWER if read.predicted is None else None
        read.answered_by = 0
    return read


def _score_answer(kind: Kind, attempt: Attempt) -> None:
    """Compare the attempt's answer with the label, and set its outcome, prediction and F1.

    The checker gets the reply too: a strategy never sees the label, so it cannot know whether a
    number or a name is wanted.
    """
    at = attempt.answered_by
    reply = (attempt.predicted or "") if at is None else attempt.nodes[at].reply
    if attempt.stopped == "reasoned":
        attempt.outcome, attempt.f1 = "reasoned", None
        return
    was_read, is_answered = attempt.predicted is not None, attempt.stopped is None
    attempt.predicted, is_right, attempt.f1, is_right_if_rounded = kind.checker.matched(
        attempt.problem, attempt.predicted, reply if is_answered else ""
    )
    flags = [flag for flag in attempt.flags if flag != RIGHT_IF_ROUNDED]
    attempt.flags = tuple(sorted([*flags, RIGHT_IF_ROUNDED]) if is_right_if_rounded else flags)
    if attempt.predicted is not None:
        attempt.outcome = "correct" if is_right else "wrong"
        return
    attempt.outcome = attempt.stopped or "unparsed"
    if was_read:
        attempt.reason = "; ".join(filter(None, (attempt.reason, NO_ANSWER)))


def _p_correct(kind: Kind, attempt: Attempt) -> float | None:
    """Return the probability that the model gave to correct answers, or None without logprobs."""
    if attempt.logprobs is None:
        return None
    is_right = [
        kind.checker.matched(attempt.problem, each, each).is_right for each in attempt.logprobs
    ]
    return Logprobs(list(attempt.logprobs.values()), attempt.unseen).share_of(is_right)


def _of_one_proof(kind: Kind, attempt: Attempt) -> Working:
    """Check the reasoning of an attempt that is a list of steps or a single reply.

    Return the steps with their verdicts, and the metrics that compare them to the reference proof.
    """
    problem = attempt.problem
    if attempt.listed_steps:
        return kind.checker.measured(
            problem, kind.checker.check_listed(problem.asked, attempt.listed_steps)
        )
    if attempt.method == "steps":
        written = [*attempt.given, *(n.value for n in attempt.nodes if n.value is not None)]
        return kind.checker.measured(problem, kind.checker.check_steps(problem.asked, written))
    return _of_reply(kind, attempt, attempt.nodes[-1])


def _of_reply(kind: Kind, attempt: Attempt, node: Node) -> Working:
    """Check one model call's reply, and return its reasoning steps with their verdicts.

    The result also has the metrics that compare the steps to the reference proof.
    """
    problem = attempt.problem
    working = kind.checker.measured(
        problem, kind.checker.check_node(problem.asked, node, attempt.given)
    )
    if is_cut(node) and working.malformed is not None:
        return replace(working, malformed=True)
    return working


def _of_own_calls(kind: Kind, attempt: Attempt) -> Working | None:
    """Check the reasoning of an attempt whose strategy wrote its own prompts.

    Return the reasoning steps with their verdicts, or None if all of the reasoning may be in model
    calls that cannot be judged.
    """
    answering = answering_calls(attempt)
    calls = [node for node in answering if node.about is not None]
    if is_divided(attempt):
        working = judge_divided(kind, attempt, calls)
    elif calls:  # each draft shows its own verdicts, and the one that answered is the attempt's
        for node in calls:
            node.steps = kind.checker.check_node(attempt.problem.asked, node).working.steps
        final = next((node for node in calls if node.id == attempt.answered_by), calls[-1])
        working = _of_reply(kind, attempt, final)
    else:
        working = kind.checker.check(attempt.problem.asked, "").working
    # With no answer, the attempt is surely no proof. And the arithmetic in a reply to a question
    # can be judged without knowing what the call was about.
    if attempt.stopped is not None or (calls and working.valid_proof is not False):
        return working
    worked = sum(step.verdict not in ("repeat", "unread") for step in working.steps)
    if len(calls) < len(answering) and not is_divided(attempt):
        return working if worked > 1 else None
    return working if working.steps or any(node.about == WHOLE for node in calls) else None


def _thinking(kind: Kind, attempt: Attempt) -> Working | None:
    """Check the model's thinking text, and return its reasoning steps with their verdicts.

    Return None unless a single call answered the whole problem, and its thinking is available.
    """
    if len(attempt.nodes) != 1 or attempt.given or attempt.outcome == "error":
        return None
    (node,), problem = attempt.nodes, attempt.problem
    text = thinking_of(node.reply, node.thinking)
    if not text or node.question not in (None, problem.expression, problem.text):
        return None
    never_ended = is_cut(node) and not split_thinking(node.reply).visible
    is_unfinished = never_ended or len(text) > MAX_REPLY_CHARS
    return kind.checker.check(problem.asked, text[:MAX_REPLY_CHARS], is_cut=is_unfinished).working
