"""Describes a reply's first mistake in a sentence or two, for a person or a prompt optimiser."""

from factor.errors import excerpt
from factor.records import Working


def feedback(working: Working, predicted: str | None, answer: str, *, is_right: bool) -> str:
    """Return feedback text on a reply's first reasoning mistake, and on its final answer.

    `working` holds the reply's checked steps. `answer` is the true answer, which is empty for a
    question with no label.
    """
    right = excerpt(answer)
    if not answer:
        outcome = "There is no label to hold the answer to."
    elif predicted is None:
        outcome = f"No single answer could be read; the value is {right}."
    elif is_right:
        outcome = f"The answer, {right}, is right."
    else:
        outcome = f"The answer is {right}, not {excerpt(predicted)}."
    return f"{_on_working(working, is_right=is_right)} {outcome}".strip()


def _on_working(working: Working, *, is_right: bool) -> str:
    """Return one sentence of feedback on a reply's checked steps, or "" if there is none.

    It says that they are a valid proof, quotes the first mistake, or says what is missing.
    """
    if working.valid_proof:
        return "The working is a valid proof."
    steps = working.steps
    if working.first_error is not None:
        step = steps[working.first_error]
        why = f": {step.note}" if step.note else ""
        return f'The first mistake is "{excerpt(step.text, 120)}" ({step.verdict}){why}.'
    if working.valid_proof is None:
        return "No sum is false. The reasoning itself was not checked."
    if not working.coverage and len(steps) < 2:
        return "No working is shown." if is_right else ""
    for step in steps:
        quoted = f'"{excerpt(step.text, 120)}"'
        if step.verdict == "unjustified":
            return f"{quoted} has the same value as the step before, but does not follow from it."
        if step.leap and working.coverage != 1:
            return f"{quoted} gives the value of a part whose inside has not been worked out."
    if working.coverage == 1:
        return ""
    return f"The steps that could be checked do {working.coverage or 0:.0%} of the operations."
