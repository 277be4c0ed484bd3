"""Runs attempts, as many at once as is useful. Runs, replays, probes and dry runs all use it."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from factor.agents.asking import Asker, Player, Stop
from factor.agents.builtin import STRATEGIES, Strategy
from factor.agents.context import blinded, root_context, trace
from factor.agents.prompter import Prompter
from factor.catalog import plugins
from factor.catalog.agents import roles_of
from factor.catalog.templates import Templates
from factor.checking.attempts import judge
from factor.errors import FactorError, unknown
from factor.records import (
    ASSISTED,
    ORACLE,
    PARSER,
    PROTOCOL_CHANGED,
    SIMULATED,
    Agent,
    Attempt,
    Form,
    Method,
    Node,
    Plan,
    Problem,
    Role,
    Traffic,
    add_costs,
)
from factor.runner.budget import Budget
from factor.runner.channel import Cell, Channel
from factor.tasks.task import Item, Task

_MOST_OPERATIONS = 40_000  # in the call trees under way: each takes a few kilobytes
_GRACE_SECONDS = 3.0  # for calls in flight to be stored, once a fault has stopped the run


class Job(NamedTuple):
    position: int
    problem: Problem
    agent: Agent
    shot_seed: int
    repeat: int = 0
    twin: int = 0  # how often the same problem came earlier in the user's file
    given: tuple[str, ...] = ()


def all_jobs(plan: Plan, problems: Sequence[Problem]) -> Iterator[Job]:
    """An agent at a time, so that neighbouring calls share a prefix."""
    for agent, shot_seed in product(plan.agents, plan.shot_seeds):
        seen: Counter[str] = Counter()
        for position, problem in enumerate(problems):
            for repeat in range(plan.repeats):
                yield Job(position, problem, agent, shot_seed, repeat, seen[problem.id])
            if plan.source is not None:
                seen[problem.id] += 1


def planned_jobs(plan: Plan, problems: Sequence[Problem], model: str) -> Iterator[Job]:
    """Where a search chose how many problems each side had at a depth, they were the first."""
    left = {agent.name: plan.attempts_by_depth(model, agent.name) for agent in plan.agents}
    for job in all_jobs(plan, problems):
        if left[job.agent.name].get(job.problem.depth):
            left[job.agent.name][job.problem.depth] -= 1
            yield job


class Executor:
    def __init__(
        self, plan: Plan, task: Task, channels: Mapping[str, Channel], budget: Budget
    ) -> None:
        self._plan = plan
        self._task = task
        self._channels = channels
        self._budget = budget
        self._templates = Templates(plan.templates, task)
        self._strategies = {agent.name: _strategy(agent) for agent in plan.agents}
        self._simulated = {each.label for each in plan.models if each.simulated}
        self._prompters: dict[tuple[str, str, int, int], Prompter] = {}
        self._blind = blinded(task)
        self.cells: dict[tuple[str, str, int], Cell] = {}

    async def run(self, jobs: Mapping[str, Iterable[Job]], done: Callable[[Attempt], None]) -> None:
        """Do each model's jobs, and hand every judged attempt to `done`."""
        work = asyncio.gather(*(self._drive(model, each, done) for model, each in jobs.items()))
        faulted = asyncio.ensure_future(self._budget.faulted.wait())
        try:
            await asyncio.wait((work, faulted), return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait((work,), timeout=_GRACE_SECONDS)
        finally:
            work.cancel()
            faulted.cancel()
            ended, _ = await asyncio.gather(work, faulted, return_exceptions=True)
        if fault := self._budget.fault or (ended if isinstance(ended, Exception) else None):
            raise fault

    async def _drive(
        self, model: str, jobs: Iterable[Job], done: Callable[[Attempt], None]
    ) -> None:
        window = self._channels[model].window
        most_weight = max(_MOST_OPERATIONS, 16 * window)
        running = weight = 0
        room = asyncio.Event()

        async def do(job: Job, size: int) -> None:
            nonlocal running, weight
            try:
                done(await self.attempt(model, job))
            except Exception as error:
                self._budget.fail(error)
            finally:
                running, weight = running - 1, weight - size
                room.set()

        async with asyncio.TaskGroup() as group:
            for job in jobs:
                size = 0 if job.agent.strategy == "single" else len(job.problem.expression) // 3
                while running >= window or (running and weight + size > most_weight):
                    room.clear()
                    await room.wait()
                if self._budget.fault is not None:
                    break
                running, weight = running + 1, weight + size
                group.create_task(do(job, size))

    async def attempt(self, model: str, job: Job) -> Attempt:
        problem, agent = job.problem, job.agent
        task = self._task.scoped(problem.definitions)
        players = {role: self._player(model, role, job) for role in roles_of(agent)}
        asker = Asker(task, problem.definitions, agent, players)
        root = root_context(asker, self._blind if task is self._task else blinded(task), job.given)
        attempt = Attempt(problem, model, agent.name, job.position, job.shot_seed, job.repeat)
        try:
            attempt.predicted = _as_value(
                task, agent, await self._strategies[agent.name](problem, root)
            )
        except Stop as stop:
            attempt.stopped, attempt.reason = stop.outcome, stop.reason
        attempt.nodes, attempt.given, attempt.usage = trace(root), job.given, asker.usage
        attempt.method = _method(agent, problem, attempt.nodes)
        if agent.retries or ORACLE in agent.roles.values():
            asker.flags.add(ASSISTED)
        if agent.departures:
            asker.flags.add(PROTOCOL_CHANGED)
        if model in self._simulated:
            asker.flags.add(SIMULATED)
        attempt.flags = tuple(sorted(asker.flags))
        return judge(self._task, attempt)

    def traffic(self) -> tuple[Traffic, ...]:
        rows = []
        depths = sorted({*self._plan.counts, *(depth for _, _, depth in self.cells)})
        for model, agent in product(self._plan.tested, self._plan.agents):
            cells = {depth: self._cell(model, agent.name, depth) for depth in depths}
            for depth in (*cells, None):
                chosen = list(cells.values()) if depth is None else [cells[depth]]
                distinct = len(set().union(*(cell.replies for cell in chosen)))
                spent = add_costs(cell.spent for cell in chosen)
                sent = sum(cell.sent for cell in chosen)
                rows.append(Traffic(model, agent.name, depth, distinct, sent, spent))
        return tuple(rows)

    def _cell(self, model: str, agent: str, depth: int) -> Cell:
        key = (model, agent, depth)
        return self.cells.get(key) or self.cells.setdefault(key, Cell(*key))

    def _player(self, model: str, role: Role, job: Job) -> Player | str:
        agent, problem = job.agent, job.problem
        if agent.roles.get(role) in (PARSER, ORACLE):
            return agent.roles[role]
        label = self._plan.casting.get(f"{model} {agent.name} {role}", model)
        channel = self._channels[label]
        cell = self._cell(model, agent.name, problem.depth)
        origin = (self._plan.seed, problem.id, job.twin)
        return Player(
            label,
            self._prompter(channel, agent, job.shot_seed, problem.depth),
            lambda prompt, sample: channel.call(prompt, job.repeat, origin + sample, cell),
        )

    def _prompter(self, channel: Channel, agent: Agent, shot_seed: int, depth: int) -> Prompter:
        def examples(form: Form) -> list[Item]:
            written = self._plan.examples.get(f"{shot_seed} {agent.example_depth(form, depth)}", [])
            return [
                Item(self._task.scoped(tuple(lines[:-1])).parse(lines[-1]), tuple(lines[:-1]))
                for lines in written
            ]

        key = (channel.label, agent.name, shot_seed, agent.example_depth("answer", depth))
        if key not in self._prompters:
            render, count = self._templates.render, channel.count_tokens
            self._prompters[key] = Prompter(self._task, agent, render, count, examples)
        return self._prompters[key]


def _strategy(agent: Agent) -> Strategy:
    strategy: Strategy | None = STRATEGIES.get(agent.strategy)
    strategy = strategy or plugins.find("strategies", agent.strategy)
    if strategy is None:
        raise unknown("strategy", agent.strategy, [*STRATEGIES, *plugins.names("strategies")])
    return strategy


def _as_value(task: Task, agent: Agent, returned: object) -> str:
    expr = task.try_parse(str(returned))
    if expr is None or expr.args:
        raise FactorError(
            f"The strategy {agent.strategy} returned {returned!r:.60}, which is not a value of "
            f"{task.name}. Return what ctx.ask gave for the answer."
        )
    return task.show(expr)


def _method(agent: Agent, problem: Problem, nodes: Sequence[Node]) -> Method:
    roles = {node.role for node in nodes}
    if "split" in roles or (agent.strategy == "controller" and not agent.chunk):
        return "tree"
    if roles == {"step"} and nodes[0].question == problem.expression:
        return "steps"
    is_whole = len(nodes) == 1 and nodes[0].question == problem.expression
    return "proof" if is_whole and nodes[0].worked else "answer"
