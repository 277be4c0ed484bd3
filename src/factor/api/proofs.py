"""Implements `factor.check`, which checks the steps of a proof without calling a model."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from factor.api.problems import typed_problem
from factor.catalog.tasks import remembered_task
from factor.errors import excerpt
from factor.kinds import kind_of
from factor.records import Step
from factor.report.formats import percent
from factor.report.terminal.lines import Line, Printable, wrapped
from factor.report.terminal.steps import steps_lines
from factor.tasks.proof import proof_too_long


@dataclass(frozen=True, repr=False)
class Checked(Printable):
    """The result of `factor.check`: the reference proof, and a verdict on each given step."""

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
        """Return the result as the dictionary that `factor check --json` prints."""
        return asdict(self)

    def _summary(self) -> str:
        """Return a sentence that says if the proof is valid, or which step is first wrong.

        If no steps were given to check, the sentence states the expression's value instead.
        """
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
        """Return the terminal lines: the problem, then the judged steps or the reference proof."""
        question = wrapped(self.text, "bold") or [Line(f"  {self.expression}", "bold")]
        if self.valid_proof is None:
            sign = "  " if self.text else "= "
            return [*question, *(Line(sign + step) for step in self.reference or ())]
        figures = f"The value is {self.answer}."
        if not self.text:
            figures += f" Matching steps: {percent(self.matching_steps)}."
        return [*question, *steps_lines(self.steps, ""), *wrapped(f"{self._summary()} {figures}")]


def check(expression: str, steps: Sequence[str] = (), *, task: str = "nested") -> Checked:
    """Check each step of a step-by-step solution (a proof) of `expression`; return the verdicts.

    If no steps are given, the result holds just the answer and the correct reference solution.
    """
    steps = [steps] if isinstance(steps, str) else steps
    loaded = remembered_task(task)
    problem, _ = typed_problem(loaded, expression)
    kind = kind_of(loaded, problem.definitions)
    reference = kind.solver.proof(problem)
    known = (problem.expression, kind.loader.true_answer(problem) or "", reference)
    if not steps:
        if reference is None:
            raise proof_too_long("this problem", "Give a step, such as its value, to check that.")
        return Checked(*known, [], None, None, None, None, text=problem.text)
    working = kind.checker.measured(problem, kind.checker.check_proof(problem.asked, steps))
    return Checked(
        *known,
        list(working.steps),
        working.first_error,
        working.exact_match,
        working.matching_steps,
        working.valid_proof,
        working.coverage,
        problem.text,
    )
