"""This module defines the interface that chooses a prompt's question, examples and stop string."""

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

FREE_TOKENS = 512  # the smallest token cap for a reply of unknown length


class Shot(NamedTuple):
    """A few-shot example: a question, and optionally its solution."""

    asked: Posed
    solved: Solved | None = None  # None if the solution is computed only when it is needed


class Poser:
    """The base class that decides what prompts show, for one kind of problem."""

    def __init__(self, task: Task, solver: Solver) -> None:
        self.task = task
        self._solver = solver

    def pose(self, problem: Problem, node: Node, question: Any, steps: Steps) -> Posed:
        """Return the question and earlier steps for a model call's prompt.

        The question is also recorded in `node`, the call's record.
        """
        node.question = text = str(question) or problem.text
        if problem.expression and text == problem.text:
            node.question, node.text = problem.expression, text
        return Posed(text, steps)

    def answer_tokens(self, form: str, asked: Posed, ideal: str) -> int:
        """Return the token budget for a reply, given the text `ideal` of a correct one."""
        return tokens_for(ideal)

    def default_stop(self, separator: str, *, has_examples: bool) -> str:
        """Return the stop string for a template that sets none.

        It is the separator between few-shot examples, or "" if there are no examples.
        """
        return separator if has_examples else ""

    def known_answer(self, question: str, value: str) -> str:
        """Return a sub-question with its answer, as later prompts show it."""
        return f"{question} {value}"

    def own_examples(self) -> list[list[str]] | None:
        """Return the examples that come with the task, or None if examples are generated."""
        return None

    def example_depth(self, agent: Agent, form: str, depth: int) -> int:
        """Return the nesting depth of the few-shot examples for a problem of depth `depth`."""
        return agent.example_depth(form, depth)

    def solutions(self, stored: Stored, agent: Agent, need: Need) -> list[Solved]:
        """Return worked solutions of the stored few-shot examples: `agent.k` and one spare.

        `need` names the field of `Solved` that the caller requires.
        """
        items = (example_item(self.task, lines) for lines in stored[: agent.k + 1])
        return [self._solver.solved(self.task.text_of(item.expr)) for item in items]

    def shots(self, form: str, stored: Stored, agent: Agent, without: Hashable) -> list[Shot]:
        """Return the few-shot examples for a prompt, of which the first `agent.k` are shown.

        `form` is the type of reply that they show. `without` is the `identity` of the question
        being asked, which no example may equal. For the type "step", each example starts one step
        further into its proof than the one before.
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
        """Return the template variables that show a few-shot example's answer and steps."""
        solved, done = shot.solved or self._solver.solved(shot.asked.text), len(shot.asked.steps)
        next_step = "".join(solved.steps[done : done + 1])
        return {"value": solved.answer, "proof": solved.steps, "next_step": next_step}


def example_item(task: Task, lines: Sequence[str]) -> Item:
    """Parse a stored few-shot example, whose lines are any definitions and then its expression."""
    definitions = tuple(lines[:-1])
    return Item(task.scoped(definitions).parse(lines[-1]), definitions)


def tokens_for(ideal: str) -> int:
    """Return a token budget that is enough for the reply `ideal`, with its steps in any order.

    No token is shorter than a character. The budget is rounded, so that the request does not reveal
    the length of the answer.
    """
    length = len(ideal) + 2 * ideal.count(STEP_SEPARATOR)
    return 32 + length * 5 // 4 // 16 * 16
