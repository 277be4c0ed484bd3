"""The accuracy that a recursive agent would have if each call failed independently."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import NamedTuple

from factor.records import Agent, Problem
from factor.tasks.splits import fill_values, is_piece, parser_split
from factor.tasks.task import EvaluationError, Task
from factor.tasks.tree import Expr, Value

# Simulation, because an error may be masked: (0*x) is right whatever x comes to.
_DRAWS = 4_000  # gives a standard error under 0.01
_FEWEST_DRAWS = 400
_MOST_OPERATIONS = 400_000
_MOST_PROBLEMS = 1_000


class Rates(NamedTuple):
    wrong: float = 0.0  # the call changes the value
    useless: float = 0.0  # the call ends the attempt


def accuracy_at_rates(
    task: Task,
    problems: Sequence[Problem],
    agent: Agent,
    call_errors: Mapping[str, Mapping[str, int]] | None,
) -> float | None:
    """At the error rate that was measured for each role."""
    if call_errors is None or not agent.traits.recurses:
        return None
    rates = {
        role: Rates(each["wrong"] / each["calls"], each["useless"] / each["calls"])
        for role, each in call_errors.items()
    }
    return _simulated(task, problems, agent.chunk, rates)


def accuracy_of_guessing(task: Task, problems: Sequence[Problem], agent: Agent) -> float | None:
    """With the agent's retries, never giving a rejected answer again."""
    if not agent.retries or not problems:
        return None
    hit = min(1.0, (agent.retries + 1) / len(task.values)) if task.values else 0.0
    if not agent.traits.recurses or not task.values:
        return hit
    rates = {role: Rates(1 - hit) for role in ("answer", "combine") if role not in agent.roles}
    return _simulated(task, problems, agent.chunk, rates)


def _simulated(
    task: Task, problems: Sequence[Problem], chunk: int, rates: Mapping[str, Rates]
) -> float | None:
    """None where the problems are too large to simulate often enough."""
    if not any(each.wrong or each.useless for each in rates.values()):
        return 1.0
    rng = Random(0)
    if len(problems) > _MOST_PROBLEMS:
        problems = rng.sample(problems, _MOST_PROBLEMS)
    simulations, operations = [], 0
    for problem in problems:
        scope = task.scoped(problem.definitions)
        expr = scope.parse(problem.expression)
        simulations.append(_Simulation(scope, expr, chunk, rates, rng))
        operations += scope.operations(expr)
        if operations > _MOST_OPERATIONS:
            return None
    rounds = min(-(-_DRAWS // len(problems)), _MOST_OPERATIONS // operations)
    if rounds * len(problems) < _FEWEST_DRAWS:
        return None
    right = sum(each.is_right() for each in simulations for _ in range(rounds))
    return right / (rounds * len(problems))


class _Failed(Exception):
    pass


class _Simulation:
    def __init__(
        self, task: Task, expr: Expr, chunk: int, rates: Mapping[str, Rates], rng: Random
    ) -> None:
        self._task, self._expr, self._chunk, self._rates, self._rng = task, expr, chunk, rates, rng
        self._answer = task.evaluate(expr)
        self._programs: dict[Expr, list[Expr | tuple[str, int]]] = {}
        self._filled: dict[tuple[str, tuple[Value, ...]], Expr] = {}
        self._values: dict[Expr, Value | None] = {}  # of pieces; None for anything larger
        self._shared: dict[Expr, Value] = {}

    def is_right(self) -> bool:
        self._shared = {}
        try:
            return self._solve(self._expr, "answer") == self._answer
        except (_Failed, EvaluationError):
            return False

    def _solve(self, expr: Expr, role: str) -> Value:
        if not expr.args:
            return expr.head
        if expr in self._shared:
            return self._shared[expr]
        task = self._task
        if expr not in self._values:
            self._values[expr] = task.evaluate(expr) if is_piece(task, expr, self._chunk) else None
        is_call = expr.size == 1 and task.operations(expr) > 1
        true = self._values[expr]
        value = self._run(expr) if true is None else self._call("answer" if is_call else role, true)
        if is_call:
            self._shared[expr] = value
        return value

    def _run(self, expr: Expr) -> Value:
        stack: list[Value] = []
        for step in self._programs.get(expr) or self._compile(expr):
            if isinstance(step, Expr):
                stack.append(self._solve(step, "answer"))
                continue
            frame, count = step
            key = (frame, tuple(stack[len(stack) - count :]))
            if key not in self._filled:
                self._filled[key] = fill_values(self._task, *key)
            value = self._solve(self._filled[key], "combine")
            stack[len(stack) - count :] = [self._call("split", value)]
        return stack[0]

    def _compile(self, root: Expr) -> list[Expr | tuple[str, int]]:
        """Pieces and frames, each frame after its parts."""
        program: list[Expr | tuple[str, int]] = []
        pending = [root]
        while pending:
            expr = pending.pop()
            if expr is not root and (expr.size == 1 or is_piece(self._task, expr, self._chunk)):
                program.append(expr)
            else:
                frame, parts = parser_split(self._task, expr, self._chunk)
                program.append((frame, len(parts)))
                pending += parts
        self._programs[root] = program[::-1]
        return self._programs[root]

    def _call(self, role: str, value: Value) -> Value:
        if role not in self._rates:
            return value
        wrong, useless = self._rates[role]
        draw = self._rng.random()
        if draw < useless:
            raise _Failed
        return self._task.wrong_value(value, self._rng) if draw < useless + wrong else value
