"""Makes one attempt: hands a problem to its agent's strategy, and has the result judged."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from itertools import product

from factor.agents.asking import Asker, RoleModel, Stop
from factor.agents.builtin import STRATEGIES
from factor.agents.context import blinded, root_context, trace
from factor.agents.prompter import Prompter
from factor.catalog import plugins
from factor.catalog.templates import Templates
from factor.checking.attempts import judge, with_answer_read
from factor.errors import FactorError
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
from factor.runner.callers.base import Caller, CallTally
from factor.runner.jobs import Job
from factor.tasks.task import Item, Task


class AttemptMaker:
    def __init__(self, plan: Plan, task: Task, callers: Mapping[str, Caller]) -> None:
        self._plan = plan
        self._task = task
        self._callers = callers
        self._strategy = cache(
            lambda name: plugins.require("strategies", name, STRATEGIES, "strategy")
        )
        self._simulated = {each.label for each in plan.models if each.simulated}
        self._prompters: dict[tuple[str, str, int, int], Prompter] = {}
        self._blind = blinded(task)
        self._tallies: dict[tuple[str, str, int], CallTally] = {}

    async def attempt(self, model: str, job: Job) -> Attempt:
        if job.imported is not None:
            return judge(self._task, with_answer_read(self._task, job.imported))
        problem, agent = job.problem, job.agent
        task = self._task.scoped(problem.definitions)
        role_models = {role: self._role_model(model, role, job) for role in agent.asked_roles}
        asker = Asker(task, problem.definitions, agent, role_models)
        root = root_context(asker, self._blind if task is self._task else blinded(task), job.given)
        attempt = Attempt(problem, model, agent.name, job.position, job.shot_seed, job.repeat)
        try:
            returned = await self._strategy(agent.strategy)(problem, root)
            attempt.predicted = _as_value(task, agent, returned)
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
        """What each model and agent has asked so far."""
        rows = []
        asking = [each for each in self._plan.agents if not each.is_imported]
        depths = sorted({*self._plan.counts, *(depth for _, _, depth in self._tallies)})
        for model, agent in product(self._plan.tested, asking):
            tallies = {depth: self._tally(model, agent.name, depth) for depth in depths}
            for depth in (*tallies, None):
                chosen = list(tallies.values()) if depth is None else [tallies[depth]]
                distinct = len(set().union(*(tally.replies for tally in chosen)))
                spent = add_costs(tally.spent for tally in chosen)
                sent = sum(tally.sent for tally in chosen)
                rows.append(Traffic(model, agent.name, depth, distinct, sent, spent))
        return tuple(rows)

    @cached_property
    def _templates(self) -> Templates:
        return Templates(self._plan.templates, self._task)

    def _tally(self, model: str, agent: str, depth: int) -> CallTally:
        key = (model, agent, depth)
        return self._tallies.get(key) or self._tallies.setdefault(key, CallTally(*key))

    def _role_model(self, model: str, role: Role, job: Job) -> RoleModel | str:
        agent, problem = job.agent, job.problem
        if agent.roles.get(role) in (PARSER, ORACLE):
            return agent.roles[role]
        label = self._plan.role_models.get(f"{model} {agent.name} {role}", model)
        caller = self._callers[label]
        tally = self._tally(model, agent.name, problem.depth)
        origin = (self._plan.seed, problem.id, job.duplicate)
        return RoleModel(
            label,
            self._prompter(caller, agent, job.shot_seed, problem.depth),
            lambda prompt, sample: caller.call(prompt, job.repeat, origin + sample, tally),
        )

    def _prompter(self, caller: Caller, agent: Agent, shot_seed: int, depth: int) -> Prompter:
        def examples(form: Form) -> list[Item]:
            written = self._plan.examples.get(f"{shot_seed} {agent.example_depth(form, depth)}", [])
            return [
                Item(self._task.scoped(tuple(lines[:-1])).parse(lines[-1]), tuple(lines[:-1]))
                for lines in written
            ]

        key = (caller.label, agent.name, shot_seed, agent.example_depth("answer", depth))
        if key not in self._prompters:
            render, count = self._templates.render, caller.count_tokens
            self._prompters[key] = Prompter(self._task, agent, render, count, examples)
        return self._prompters[key]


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
    if "split" in roles or (agent.traits.recurses and not agent.chunk):
        return "tree"
    if roles == {"step"} and nodes[0].question == problem.expression:
        return "steps"
    is_whole = len(nodes) == 1 and nodes[0].question == problem.expression
    return "proof" if is_whole and nodes[0].worked else "answer"
