"""Turns checked steps into data for the page's script, each with its correction marked."""

from collections.abc import Sequence
from typing import Any

from factor.records import Node, Problem, Step, first_error
from factor.records.working import NOTHING_TO_CHECK
from factor.report.corrections import right_equation, story_of
from factor.report.document.calls import shown_verdict
from factor.report.document.highlights import highlighted, highlighted_equations, shortened
from factor.tasks.task import Task

MOST_STEP = 600  # characters
MOST_STEPS = 2_000


def steps_details(
    task: Task | None, problem: Problem, steps: Sequence[Step], node: Node | None = None
) -> dict[str, Any]:
    """Return the steps for the script. Of a very long proof, return those up to its first error.

    `node` is the call that wrote the steps, if the attempt is a tree of calls.
    """
    error = first_error(steps)
    start = max(0, (error or 0) - MOST_STEPS + 10)
    return {
        "steps": [_step(task, problem, each, node) for each in steps[start : start + MOST_STEPS]],
        "start": start,
        "firstError": error,
        "more": max(0, len(steps) - MOST_STEPS),
    }


def _step(task: Task | None, problem: Problem, step: Step, node: Node | None) -> dict[str, Any]:
    """Return a step's text, verdict and any correction, as data for the report page's script."""
    shown: dict[str, Any] = {
        "text": [shortened(step.text, MOST_STEP)],
        "verdict": shown_verdict(step),
    }
    if step.note:
        shown["note"] = step.note
    if step.note == NOTHING_TO_CHECK:
        shown["label"] = "unchecked"
    if step.expected is None:
        return shown
    story = story_of(task, problem)
    if task and story and (equation := right_equation(task, story, step, node)):
        written = node.equation if node and node.equation else step.text
        shown["text"], shown["expected"] = highlighted_equations(written, equation)
    else:
        notation = None if problem.text else task
        shown["text"], shown["expected"] = highlighted(notation, step.text, step.expected)
    return shown
