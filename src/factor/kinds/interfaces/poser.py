"""Decides what a prompt shows: the question, the few-shot examples, and where a reply stops."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from factor.checking.reading.follow_up_questions import squashed
from factor.kinds.interfaces import Posed, Steps
from factor.kinds.interfaces.solver import Solver
from factor.records import Agent, Node, Problem
from factor.tasks.ideal import STEP_SEPARATOR
from factor.tasks.solved import Need, Solved
from factor.tasks.task import Item, Task

Stored = Sequence[Sequence[str]]  # examples, as in `Plan.examples`

FREE_TOKENS = 512  # the least cap on a reply whose length nobody knows


class Shot(NamedTuple):
    """A few-shot example."""

    asked: Posed
    solved: Solved | None = None  # None where it is worked out once it is needed


class Poser:
    def __init__(self, task: Task, solver: Solver) -> None:
        self.task = task
        self._solver = solver

    def pose(self, problem: Problem, node: Node, question: Any, steps: Steps) -> Posed:
        """Return what a call is to ask, and write the question into the call's node."""
        node.question = text = str(question) or problem.text
        if problem.expression and text == problem.text:
            node.question, node.text = problem.expression, text
        return Posed(text, steps)

    def answer_tokens(self, form: str, asked: Posed, ideal: str) -> int:
        """Return the token budget for a right reply."""
        return tokens_for(ideal)

    def default_stop(self, separator: str, *, has_examples: bool) -> str:
        """Return the stop string for a template that sets none."""
        return separator if has_examples else ""

    def known_answer(self, question: str, value: str) -> str:
        """Return a sub-question with its answer, as later prompts show it."""
        return f"{question} {value}"

    def own_examples(self) -> list[list[str]] | None:
        """Return the examples that come with the task, or None if examples are generated."""
        return None

    def example_depth(self, agent: Agent, form: str, depth: int) -> int:
        """Return the depth of the examples that are shown with a problem of this depth."""
        return agent.example_depth(form, depth)

    def solutions(self, stored: Stored, agent: Agent, need: Need) -> list[Solved]:
        """Return the worked examples, each with the field that is needed."""
        items = (example_item(self.task, lines) for lines in stored[: agent.k + 1])
        return [self._solver.solved(self.task.text_of(item.expr)) for item in items]

    def shots(self, form: str, stored: Stored, agent: Agent, without: Hashable) -> list[Shot]:
        """Return examples, of which the first k are shown. None has the `identity` `without`.

        An example of one step comes from one place further into its proof than the one before.
        """
        solutions = self.solutions(stored, agent, "answer" if form == "answer" else "steps")
        others = (solved for solved in solutions if squashed(solved.text) != without)
        shots = []
        for turn, solved in enumerate(others):
            done = turn % len(solved.steps) if form == "step" else 0
            shots.append(Shot(Posed(solved.text, solved.steps[:done]), solved))
        return shots

    def identity(self, asked: Posed) -> Hashable:
        """Return a key that is equal for two spellings of the same question."""
        return squashed(asked.text)

    def solution(self, form: str, shot: Shot, chunk: int) -> dict[str, Any]:
        """Return the variables with which a template shows an example's answer."""
        solved, done = shot.solved or self._solver.solved(shot.asked.text), len(shot.asked.steps)
        next_step = "".join(solved.steps[done : done + 1])
        return {"value": solved.answer, "proof": solved.steps, "next_step": next_step}


def example_item(task: Task, lines: Sequence[str]) -> Item:
    """Read an example as a plan stores it: any definitions, and then its expression."""
    definitions = tuple(lines[:-1])
    return Item(task.scoped(definitions).parse(lines[-1]), definitions)


def tokens_for(ideal: str) -> int:
    """Return a token budget that is enough for this reply, with its steps in any order.

    No token is shorter than a character. Rounding keeps an answer's length out of the request.
    """
    length = len(ideal) + 2 * ideal.count(STEP_SEPARATOR)
    return 32 + length * 5 // 4 // 16 * 16
