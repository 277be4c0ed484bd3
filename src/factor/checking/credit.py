"""How much of a reward a reply has earned. A trainer will find any gap here, so it is strict."""

from factor.checking.kinds import kind_of
from factor.checking.thinking import part_thinking
from factor.records import SOUND, Problem, Working
from factor.tasks.task import Task


def credit(task: Task, problem: Problem, reply: str, progress: float, answer: float) -> float:
    """`factor.reward` describes the weights."""
    kind = kind_of(task)
    visible = part_thinking(reply).visible
    predicted, working, _ = kind.check(problem.asked, visible)
    is_correct = kind.matched(problem, predicted, visible).is_right
    readings = [
        (text, kind.check(problem.asked, text).working)
        for text in kind.strict_readings(visible, working)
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
        working = kind_of(task).check(problem.asked, f"{text[:end]}\n", is_cut=True).working
    done = (working.coverage or 0.0) * total
    if task.values is None:
        return done
    # Among few values, one lucky guess can settle most of a problem. So a step counts as one.
    useful = {e.text for e in working.steps if e.verdict in SOUND and e.operations and not e.leap}
    return min(done, len(useful))
