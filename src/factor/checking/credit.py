"""How much of a reward a reply has earned. A trainer will find any gap here, so it is strict."""

from factor.checking.kinds import kind_of
from factor.checking.thinking import part_thinking
from factor.records import SOUND, Problem, Working
from factor.tasks.task import Task

_COST_OF_A_MISS = 2  # operations. At 1, a short list of facts would still pay


def credit(task: Task, problem: Problem, reply: str, progress: float, answer: float) -> float:
    """`factor.reward` describes the weights."""
    kind = kind_of(task)
    visible = part_thinking(reply).visible
    predicted, working, _, wavering = kind.check(problem.asked, visible)
    is_correct = kind.matched(problem, predicted, visible).is_right
    is_proof = is_correct and working.valid_proof
    if is_proof and not wavering.contested:
        return 1.0
    operations, unpaid = task.operations(task.parse(problem.expression)), len(wavering.contested)
    if working.first_error is not None:  # nothing after it counts, or trying every value would pay
        sound = working.steps[: working.first_error]
        ends = (step.span[1] for step in sound if step.span and step.verdict in SOUND)
        end, unpaid = min([max(ends, default=0), *wavering.contested]), 0
        working = kind.check(problem.asked, f"{visible[:end]}\n", is_cut=True).working
    done = _operations_done(task, operations, working) - unpaid - _COST_OF_A_MISS * wavering.misses
    bonus = answer if is_correct and not wavering.is_about_the_answer else 0
    return round(progress * min(1.0, (max(0, done) + bonus) / operations), 12)


def _operations_done(task: Task, total: int, working: Working) -> float:
    done = (working.coverage or 0.0) * total
    if task.values is None:
        return done
    # Among few values, one lucky guess can settle most of a problem. So a step counts as one.
    useful = {e.text for e in working.steps if e.verdict in SOUND and e.operations and not e.leap}
    return min(done, len(useful))
