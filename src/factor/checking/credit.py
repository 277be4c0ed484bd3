"""How much of a reward a reply has earned. A trainer will find any gap here, so it is strict."""

from collections.abc import Iterator, Sequence

from factor.checking.replies import check_reply, matched
from factor.checking.thinking import part_thinking
from factor.records import SOUND, Problem, Step, Working
from factor.tasks.task import Task


def credit(task: Task, problem: Problem, reply: str, progress: float, answer: float) -> float:
    """`factor.reward` describes the weights."""
    visible = part_thinking(reply).visible
    predicted, working, _ = check_reply(task, problem.asked, visible)
    is_correct = matched(task, problem, predicted, visible).is_right
    readings = [
        (text, check_reply(task, problem.asked, text).working)
        for text in _without_recital(task, visible, working.steps)
    ] or [(visible, working)]
    if is_correct and working.valid_proof and any(each.valid_proof for _, each in readings):
        return 1.0
    operations = task.operations(task.parse(problem.expression))
    done = max(_operations_done(task, problem, operations, *each) for each in readings)
    return round(progress * min(1.0, (done + answer * is_correct) / operations), 12)


def _operations_done(
    task: Task, problem: Problem, total: int, text: str, working: Working
) -> float:
    if working.first_error is not None:  # nothing after it counts, or trying every value would pay
        sound = working.steps[: working.first_error]
        end = max((each.span[1] for each in sound if each.span), default=0)
        working = check_reply(task, problem.asked, f"{text[:end]}\n", is_cut=True).working
    done = (working.coverage or 0.0) * total
    if task.values is None:
        return done
    # Among few values, one lucky guess can settle most of a problem. So a step counts as one.
    useful = {e.text for e in working.steps if e.verdict in SOUND and e.operations and not e.leap}
    return min(done, len(useful))


def _without_recital(task: Task, text: str, steps: Sequence[Step]) -> Iterator[str]:
    """Where values are few, facts such as `1*0 = 0` fit almost any problem, read or not.

    So if one does more or less than it shows, there are two readings of what is left: the reply up
    to that fact, and the reply with no such facts at all.
    """
    if task.values is None or task.is_english:
        return
    facts = [e for e in steps if e.span and e.verdict in SOUND and task.try_parse(e.text) is None]
    loose = next((each for each in facts if each.operations != _shown(task, each)), None)
    if loose is not None and loose.span:
        yield text[: loose.span[0]]
        letters = list(text)
        for start, end in filter(None, (each.span for each in facts)):
            letters[start:end] = " " * (end - start)
        yield "".join(letters)


def _shown(task: Task, fact: Step) -> int:
    left = task.try_parse(fact.text.partition("=")[0])
    return 1 if left is None else max(1, left.size)
