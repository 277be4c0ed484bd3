"""Judges an attempt whose strategy divided the problem with prompts of its own.

The replies that answer something are read in order, as one piece of working.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from factor.checking.english.stories import StoryCheck, quantity_asked
from factor.checking.pipeline import check_text, read_formula
from factor.checking.replies import check_node, is_cut
from factor.checking.thinking import part_thinking
from factor.records import ERRORS, ORACLE, PARSER, REUSED, Attempt, Node, Working, first_error
from factor.tasks.families.graphs import StoryTask
from factor.tasks.limits import MAX_REPLY_CHARS
from factor.tasks.solved import with_known_parts
from factor.tasks.task import Task
from factor.tasks.tree import Expr

ROLES_WITHOUT_ANSWERS = ("split", "critique")

_Matters = Callable[[Node], bool]  # whether this call's slip alone would change the answer


def judge_divided(task: Task, attempt: Attempt) -> Working:
    """Gives `attempt`'s nodes their verdicts, and the attempt its blame."""
    nodes = attempt.nodes
    answering = [n for n in nodes if n.role not in ROLES_WITHOUT_ANSWERS and n.source != REUSED]
    _pass_values_up(nodes)
    if not task.has_tree:
        return _of_a_question(task, attempt, answering)
    if isinstance(task, StoryTask):
        working, matters = _of_a_story(task, attempt, answering)
    else:
        working, matters = _of_a_formula(task, attempt, answering)
    attempt.call_errors = {}
    for node in nodes:
        if node.source not in (PARSER, ORACLE, REUSED):
            calls, wrong, useless = attempt.call_errors.get(node.role, (0, 0, 0))
            is_useless = node.failure is not None
            is_wrong = node.verdict == "local" and not is_useless
            attempt.call_errors[node.role] = (calls + 1, wrong + is_wrong, useless + is_useless)
    wrong_calls = [each for each in answering if each.verdict == "local"]
    suspects = [*(n for n in nodes if n.failure), *filter(matters, wrong_calls), *wrong_calls]
    if attempt.outcome != "correct" and (suspects := suspects or answering[-1:]):
        attempt.blamed = suspects[0].id
        role = suspects[0].role
        attempt.blame = (
            "split" if role == "split" else "recombination" if role == "combine" else "leaf"
        )
    return working


def _pass_values_up(nodes: Sequence[Node]) -> None:
    """A split stands for the answer that it led to, and so does a question that is asked again."""
    for node in reversed(nodes):
        if node.parent is not None and node.part is None and nodes[node.parent].role == "split":
            nodes[node.parent].value = node.value
    for node in nodes:
        if node.same_as is not None:
            node.value = nodes[node.same_as].value


def _of_a_question(task: Task, attempt: Attempt, answering: Sequence[Node]) -> Working:
    workings = [check_node(task, attempt.problem.text, each).working for each in answering]
    for node, working in zip(answering, workings, strict=True):
        node.steps = working.steps
        node.verdict = None if working.first_error is None else "local"
    steps = [replace(step, span=None) for each in workings for step in each.steps]
    return Working(
        tuple(steps),
        first_error(steps),
        None,
        equalities=sum(each.equalities or 0 for each in workings),
        equalities_read=sum(each.equalities_read or 0 for each in workings),
    )


def _of_a_story(
    task: StoryTask, attempt: Attempt, answering: Sequence[Node]
) -> tuple[Working, _Matters]:
    story = task.read_story(attempt.problem.text)
    check, starts = StoryCheck(task, story), []
    whole = (None, attempt.problem.text)
    asked = {
        each.id: story.goal
        if each.question in whole
        else quantity_asked(story, each.question or "")
        for each in answering
    }
    for node in answering:
        starts.append(len(check))
        parted = part_thinking("" if is_cut(node) else node.reply[:MAX_REPLY_CHARS])
        check.read(parted.visible, asked=asked[node.id], offset=parted.visible_start)
    ledger, steps = check.ledger, check.steps()
    slips: dict[int, list[str]] = {}
    for node, start, end in zip(answering, starts, [*starts[1:], len(steps)], strict=False):
        node.steps = tuple(steps[start:end])
        errors = [at for at in range(start, end) if steps[at].verdict in ERRORS]
        slips[node.id] = [name for at in errors for name in check.names_of(at)]
        name = asked[node.id]
        true = None if name is None else task.show_value(ledger.true[name])
        _give_verdict(node, true, is_local=bool(errors))
    leaf = task.try_parse(attempt.predicted or "")
    working = check.working(leaf.head if leaf else None)
    return (
        replace(working, steps=tuple(replace(each, span=None) for each in steps)),
        lambda node: any(ledger.with_slip(n) != ledger.true[story.goal] for n in slips[node.id]),
    )


def _of_a_formula(
    task: Task, attempt: Attempt, answering: Sequence[Node]
) -> tuple[Working, _Matters]:
    whole = task.parse(attempt.problem.expression)
    known: dict[Expr, Expr] = {}
    parts: dict[int, Expr] = {}
    lines = []
    for node in answering:
        part = whole if node.question is None else read_formula(task, node.question)
        value = task.try_parse(node.value or "")
        if part is None or value is None or (true := task.try_evaluate(part)) is None:
            continue
        follows = task.try_evaluate(with_known_parts(part, known))
        _give_verdict(node, task.show_value(true), is_local=value.head not in (true, follows))
        lines.append(f"{task.show(part)} = {node.value}")
        parts[node.id], known[part] = part, value

    def matters(node: Node) -> bool:
        part = parts[node.id]
        alone = known[part] if part == whole else with_known_parts(whole, {part: known[part]})
        return task.try_evaluate(alone) != task.evaluate(whole)

    working = check_text(task, whole, "\n".join(lines)).working
    steps = tuple(replace(each, span=None) for each in working.steps)
    return replace(working, steps=steps), matters


def _give_verdict(node: Node, true: str | None, *, is_local: bool) -> None:
    if is_local:
        node.verdict = "local"
    elif true is not None and node.value is not None:
        node.verdict = "right" if node.value == true else "inherited"
    node.expected = true if node.verdict and node.value != true else None
