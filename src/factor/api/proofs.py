"""Checks a proof, with no model."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from factor.api.problems import read_problem, typed_problem
from factor.catalog.tasks import remembered_task
from factor.checking.pipeline import check_steps
from factor.checking.reference import measured
from factor.checking.replies import check_listed
from factor.errors import FactorError, excerpt
from factor.records import Step
from factor.report.formats import percent
from factor.report.terminal.lines import Line, Printable, wrapped
from factor.report.terminal.steps import steps_lines
from factor.tasks.families.graphs import StoryTask
from factor.tasks.limits import MAX_PROOF_CHARS
from factor.tasks.proof import proof_too_long, reference_text
from factor.tasks.solved import solved_story
from factor.tasks.task import Task


@dataclass(frozen=True, repr=False)
class Checked(Printable):
    expression: str
    answer: str  # the true value
    reference: list[str] | None  # None where it is too long to print
    steps: list[Step]
    first_error: int | None  # an index into `steps`
    # These are None if no step was given.
    exact_match: bool | None
    matching_steps: float | None
    valid_proof: bool | None
    coverage: float | None = None
    text: str = ""  # of a story

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return asdict(self)

    def _summary(self) -> str:
        if self.valid_proof is None:
            return f"The value is {excerpt(self.answer)}."
        if self.first_error is not None:
            return f"Step {self.first_error + 1} is the first that is wrong."
        if self.valid_proof:
            return (
                "A valid proof, and exactly the reference."
                if self.exact_match
                else "A valid proof."
            )
        done = percent(self.coverage)
        return f"No step is wrong, but this is no proof: it does {done} of the operations."

    def _lines(self) -> list[Line]:
        question = wrapped(self.text, "bold") or [Line(f"  {self.expression}", "bold")]
        if self.valid_proof is None:
            sign = "  " if self.text else "= "
            return [*question, *(Line(sign + step) for step in self.reference or ())]
        figures = f"The value is {self.answer}."
        if not self.text:
            figures += f" Matching steps: {percent(self.matching_steps)}."
        return [*question, *steps_lines(self.steps, ""), *wrapped(f"{self._summary()} {figures}")]


def check(expression: str, steps: Sequence[str] = (), *, task: str = "nested") -> Checked:
    """Judge each step of a proof. With no steps, the result holds just the reference proof."""
    steps = [steps] if isinstance(steps, str) else steps
    if (loaded := remembered_task(task)).is_english:
        return _check_story(loaded, expression, steps)
    scope, (expr, _) = read_problem(expression, task)
    reference = reference_text(scope, expr, MAX_PROOF_CHARS)
    known = (scope.show(expr), scope.show_value(scope.evaluate(expr)), reference)
    if not steps:
        if reference is None:
            raise proof_too_long("this problem", "Give a step, such as its value, to check that.")
        return Checked(*known, [], None, None, None, None)
    checked = check_steps(scope, expr, steps)
    working = measured(scope, expr, checked.working, checked.chain)
    metrics = (working.exact_match, working.matching_steps, working.valid_proof)
    return Checked(*known, list(working.steps), working.first_error, *metrics, working.coverage)


def _check_story(task: Task, text: str, steps: Sequence[str]) -> Checked:
    if not isinstance(task, StoryTask):
        raise FactorError("A question has no proof to check. To check a reply's sums, use --reply.")
    problem, _ = typed_problem(task, text)
    solved = solved_story(task, task.read_story(problem.text))
    known = (problem.expression, solved.answer, list(solved.steps))
    if not steps:
        return Checked(*known, [], None, None, None, None, text=problem.text)
    working = check_listed(task, problem.text, steps).working
    checked = Checked(*known, list(working.steps), working.first_error, None, None, None)
    return replace(
        checked, valid_proof=working.valid_proof, coverage=working.coverage, text=problem.text
    )
