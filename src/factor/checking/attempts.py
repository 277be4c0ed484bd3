"""Judges an attempt: of a run, an imported transcript or a probe alike. It is pure."""

from dataclasses import replace

from factor.checking.call_trees import judge_tree
from factor.checking.own_calls import ROLES_WITHOUT_ANSWERS, judge_divided
from factor.checking.pipeline import check_steps
from factor.checking.reference import measured
from factor.checking.replies import (
    CheckedReply,
    answer_in,
    check_listed,
    check_node,
    check_reply,
    is_cut,
    matched,
    true_answer,
)
from factor.checking.thinking import part_thinking, thinking_flags, thinking_of
from factor.records import (
    CHECKER_VERSION,
    REASONING_UNCHECKED,
    Attempt,
    Node,
    Reply,
    Working,
)
from factor.records.copies import copied
from factor.tasks.limits import MAX_REPLY_CHARS
from factor.tasks.task import Task

NO_ANSWER = "no answer could be read from the reply"


def judge(task: Task, attempt: Attempt) -> Attempt:
    task = task.scoped(attempt.problem.definitions)
    judged = copied(attempt)
    answer = true_answer(task, attempt.problem)
    judged.answer, judged.checker = answer or "", CHECKER_VERSION
    if answer is None and attempt.stopped != "error":
        judged.outcome = "unscored"
    else:
        _score_answer(task, judged)
    if attempt.method == "calls":
        judged.nodes = tuple(map(copied, attempt.nodes))
    elif task.has_tree:
        judge_tree(task, judged, _piece_working)
    if judged.outcome == "error" or attempt.method == "answer":
        judged.working = None
    elif attempt.method != "tree":
        judged.working = _working(task, judged)
    if not task.has_tree and judged.working is not None:
        judged.flags = tuple(sorted({*judged.flags, REASONING_UNCHECKED}))
    judged.thinking = _thinking(task, judged)
    return judged


def with_answer_read(task: Task, attempt: Attempt) -> Attempt:
    """A reply that was recorded elsewhere, with the answer and the thinking that it holds."""
    read, node = copied(attempt), copied(attempt.nodes[0])
    read.nodes = (node,)
    reply = Reply(node.reply, tokens_thinking=read.usage.tokens_thinking, thinking=node.thinking)
    read.flags = tuple(sorted({*read.flags, *thinking_flags(reply)}))
    if read.stopped is None:
        task = task.scoped(read.problem.definitions)
        read.predicted = node.value = answer_in(task, read.problem.asked, node.reply)
        read.reason = NO_ANSWER if read.predicted is None else None
        read.answered_by = None if task.has_tree else 0
    return read


def _score_answer(task: Task, attempt: Attempt) -> None:
    """A strategy never sees a label, so it cannot know whether a number or a name is wanted."""
    at = attempt.answered_by
    reply = (attempt.predicted or "") if at is None else attempt.nodes[at].reply
    if attempt.stopped == "reasoned":
        attempt.outcome, attempt.f1 = "reasoned", None
        return
    was_read, is_answered = attempt.predicted is not None, attempt.stopped is None
    attempt.predicted, is_right, attempt.f1 = matched(
        task, attempt.problem, attempt.predicted, reply if is_answered else ""
    )
    if attempt.predicted is not None:
        attempt.outcome = "correct" if is_right else "wrong"
        return
    attempt.outcome = attempt.stopped or "unparsed"
    if was_read:
        attempt.reason = "; ".join(filter(None, (attempt.reason, NO_ANSWER)))


def _working(task: Task, attempt: Attempt) -> Working:
    if attempt.method == "calls" and any(each.role == "split" for each in attempt.nodes):
        working = judge_divided(task, attempt)
    else:
        checked, node = _checked(task, attempt)
        working = checked.working
        if not task.is_english:
            working = measured(task, task.parse(attempt.problem.expression), working, checked.chain)
        if node is not None and is_cut(node) and working.malformed is not None:
            working = replace(working, malformed=True)
    if attempt.outcome != "correct" and task.has_tree:
        # Sound steps that end in another answer prove nothing.
        working = replace(
            working, valid_proof=False, exact_match=None if task.is_english else False
        )
    return working


def _checked(task: Task, attempt: Attempt) -> tuple[CheckedReply, Node | None]:
    """With the node whose reply it is, if it is one reply."""
    question = attempt.problem.asked
    if attempt.listed_steps:
        return check_listed(task, question, attempt.listed_steps), None
    if attempt.method == "steps":
        written = [*attempt.given, *(n.value for n in attempt.nodes if n.value is not None)]
        if task.is_english:
            return check_reply(task, question, "\n".join(written)), None
        _, working, chain = check_steps(task, task.parse(question), written)
        return CheckedReply(None, working, chain), None
    answering = [each for each in attempt.nodes if each.role not in ROLES_WITHOUT_ANSWERS]
    at = attempt.answered_by
    node = (answering or attempt.nodes)[-1] if at is None else attempt.nodes[at]
    checked = check_node(task, question, node, attempt.given)
    if attempt.method == "calls":  # each draft shows its own verdicts; the last is the attempt's
        for each in answering:
            if each.question in (None, attempt.problem.expression, question):
                each.steps = check_node(task, question, each).working.steps
    return checked, node


def _piece_working(task: Task, node: Node) -> Working:
    return check_node(task, node.text or node.question or "", node).working


def _thinking(task: Task, attempt: Attempt) -> Working | None:
    """Only where one reply answered the whole problem."""
    if len(attempt.nodes) != 1 or attempt.given or attempt.outcome == "error":
        return None
    (node,), problem = attempt.nodes, attempt.problem
    text = thinking_of(node.reply, node.thinking)
    if not text or node.question not in (None, problem.expression, problem.text):
        return None
    never_ended = is_cut(node) and not part_thinking(node.reply).visible
    is_unfinished = never_ended or len(text) > MAX_REPLY_CHARS
    return check_reply(task, problem.asked, text[:MAX_REPLY_CHARS], is_cut=is_unfinished).working
