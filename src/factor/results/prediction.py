"""This module predicts a recursive agent's accuracy, if its calls failed independently."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from random import Random
from typing import NamedTuple

from factor.kinds import kind_of
from factor.records import Agent, Problem
from factor.tasks.graph import Graph, value_of
from factor.tasks.programs import graph_of, is_program
from factor.tasks.splits import fill_values, is_piece, parser_split
from factor.tasks.task import EvaluationError, Task
from factor.tasks.tree import Expr, Value

# The prediction is simulated, because an error may be masked: (0*x) is right whatever x is.
_DRAWS = 4_000  # gives a standard error under 0.01
_FEWEST_DRAWS = 400
_MOST_OPERATIONS = 400_000
_MOST_PROBLEMS = 1_000


class Rates(NamedTuple):
    """The probabilities that one model call gives a wrong value, or an unusable reply."""

    wrong: float = 0.0  # the call changes the value
    useless: float = 0.0  # the call ends the attempt


def accuracy_at_rates(
    task: Task,
    problems: Sequence[Problem],
    agent: Agent,
    call_errors: Mapping[str, Mapping[str, int]] | None,
) -> float | None:
    """Predict a recursive agent's accuracy by simulation, from the error rates of its calls.

    `call_errors` holds the measured counts for each kind of call, such as "answer" or "combine".
    Errors are simulated as independent. Return None if the agent is not recursive, if there are no
    `call_errors`, or if the problems are too large to simulate.
    """
    if call_errors is None or not agent.traits.recurses:
        return None
    rates = {
        role: Rates(each["wrong"] / each["calls"], each["useless"] / each["calls"])
        for role, each in call_errors.items()
    }
    return _simulated(task, problems, agent.chunk, rates)


def accuracy_of_guessing(task: Task, problems: Sequence[Problem], agent: Agent) -> float | None:
    """Return the accuracy that random guessing would reach with as many retries as the agent.

    The guesser never repeats a rejected answer. Return None if the agent has no retries, if the
    problems are users' questions, or if they are too large to simulate.
    """
    # On a question, a retry is told of a false sum and never of a wrong answer.
    if not agent.retries or not problems or not kind_of(task).has_known_parts:
        return None
    hit = min(1.0, (agent.retries + 1) / len(task.values)) if task.values else 0.0
    if not agent.traits.recurses or not task.values:
        return hit
    rates = {role: Rates(1 - hit) for role in ("answer", "combine") if role not in agent.roles}
    return _simulated(task, problems, agent.chunk, rates)


def _simulated(
    task: Task, problems: Sequence[Problem], chunk: int, rates: Mapping[str, Rates]
) -> float | None:
    """Estimate by simulation the accuracy of an agent that splits problems recursively.

    `rates` holds the error rates of each kind of call, such as "answer" or "combine". `chunk` is
    the depth up to which subproblems are left whole. Return None if the problems are too large to
    simulate often enough.
    """
    if not any(each.wrong or each.useless for each in rates.values()):
        return 1.0
    rng = Random(0)
    if len(problems) > _MOST_PROBLEMS:
        problems = rng.sample(problems, _MOST_PROBLEMS)
    simulations: dict[tuple[str, ...], _Simulation] = {}
    trials, operations = [], 0
    for problem in problems:
        scope = task.scoped(problem.definitions)
        expr = scope.parse(problem.expression)
        if problem.definitions not in simulations:
            simulations[problem.definitions] = _Simulation(scope, chunk, rates, rng)
        trials.append((simulations[problem.definitions], expr))
        operations += scope.operations(expr)
        if operations > _MOST_OPERATIONS:
            return None
    rounds = min(-(-_DRAWS // len(problems)), _MOST_OPERATIONS // operations)
    if rounds * len(problems) < _FEWEST_DRAWS:
        return None
    right = sum(simulation.times_right(expr, rounds) for simulation, expr in trials)
    return right / (rounds * len(problems))


class _Failed(Exception):
    """A simulated call gave an unusable reply, which ends the simulated attempt."""

    pass


@dataclass(slots=True, eq=False)
class _Part:
    """An expression, with the facts about it that every simulated attempt would recompute."""

    expr: Expr
    value: Value | None  # set if it is asked in one call; None if it must be split
    is_call: bool  # it calls a defined function, so one attempt asks it only once
    program: "list[_Part | _Frame] | None" = None


@dataclass(slots=True, eq=False)
class _Frame:
    """A split's template with `count` placeholders, and a cache of its filled-in forms."""

    text: str
    count: int
    filled: dict[tuple[Value, ...], _Part] = field(default_factory=dict)


class _Simulation:
    """A simulator of a recursive agent, for all problems that have the same definitions."""

    def __init__(self, task: Task, chunk: int, rates: Mapping[str, Rates], rng: Random) -> None:
        self._task, self._chunk, self._rates, self._rng = task, chunk, rates, rng
        self._part, self._frame = cache(self._new_part), cache(_Frame)
        self._shared: dict[_Part, Value] = {}

    def times_right(self, expr: Expr, rounds: int) -> int:
        """Simulate `rounds` attempts at the problem, and return how many are right."""
        if is_program(expr):
            return self._times_right_on(graph_of(expr), rounds)
        whole, answer, right = self._part(expr), self._task.evaluate(expr), 0
        for _ in range(rounds):
            self._shared = {}
            with suppress(_Failed, EvaluationError):
                right += self._solve(whole, "answer") == answer
        return right

    def _times_right_on(self, graph: Graph, rounds: int) -> int:
        """Simulate `rounds` attempts at a graph of quantities, and return how many are right.

        Each quantity is asked once, however many others need it.
        """
        apply, right = self._task.apply, 0
        true = graph.values(apply)
        pieces = {
            n for n in graph.order if not graph.parts(n) or graph.trees[n].depth <= self._chunk
        }
        asked = [name for name in graph.below(graph.goal, known=pieces) if not graph.is_given(name)]
        for _ in range(rounds):
            values = dict(true)
            with suppress(_Failed, EvaluationError):
                for name in asked:
                    if name in pieces:
                        values[name] = self._call("answer", true[name])
                    else:
                        combined = value_of(graph.formulas[name], values, apply)
                        values[name] = self._call("combine", combined)
                right += values[graph.goal] == true[graph.goal]
        return right

    def _new_part(self, expr: Expr) -> _Part:
        """Wrap an expression as a `_Part`, with its value if it is small enough for one call."""
        task = self._task
        value = task.evaluate(expr) if not expr.args or is_piece(task, expr, self._chunk) else None
        return _Part(expr, value, expr.size == 1 and task.operations(expr) > 1)

    def _solve(self, part: _Part, role: str) -> Value:
        """Simulate a model solving one subproblem, and return its possibly wrong answer.

        A small subproblem takes one call of the kind `role`, and a larger one is split. The answer
        to a function call is reused within an attempt.
        """
        if not part.expr.args:
            return part.expr.head
        if not part.is_call:
            return self._run(part) if part.value is None else self._call(role, part.value)
        if part not in self._shared:
            value = self._run(part) if part.value is None else self._call("answer", part.value)
            self._shared[part] = value
        return self._shared[part]

    def _run(self, whole: _Part) -> Value:
        """Simulate splitting a subproblem and combining the answers, and return the result."""
        stack: list[Value] = []
        whole.program = whole.program or self._compile(whole.expr)
        for step in whole.program:
            if isinstance(step, _Part):
                stack.append(self._solve(step, "answer"))
                continue
            start = len(stack) - step.count
            values = tuple(stack[start:])
            if (part := step.filled.get(values)) is None:
                part = step.filled[values] = self._part(fill_values(self._task, step.text, values))
            stack[start:] = [self._call("split", self._solve(part, "combine"))]
        return stack[0]

    def _compile(self, root: Expr) -> list[_Part | _Frame]:
        """Split an expression recursively, and return the pieces as a list in postfix order.

        Each piece is a subproblem, or a template that combines the answers of the subproblems
        before it. `_run` evaluates the list.
        """
        program: list[_Part | _Frame] = []
        pending = [root]
        while pending:
            expr = pending.pop()
            if expr is not root and (expr.size == 1 or is_piece(self._task, expr, self._chunk)):
                program.append(self._part(expr))
            else:
                frame, parts = parser_split(self._task, expr, self._chunk)
                program.append(self._frame(frame, len(parts)))
                pending += parts
        return program[::-1]

    def _call(self, role: str, value: Value) -> Value:
        """Simulate one model call, and return its correct result `value`, or at random a wrong one.

        The error rates are those of `role`, the kind of call. Raise `_Failed` to simulate an
        unusable reply.
        """
        if role not in self._rates:
            return value
        wrong, useless = self._rates[role]
        draw = self._rng.random()
        if draw < useless:
            raise _Failed
        return self._task.wrong_value(value, self._rng) if draw < useless + wrong else value
