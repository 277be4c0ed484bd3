"""Makes one attempt: hands a problem to its agent's strategy, and has the result judged."""

from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

from factor.agents.asking import Asker, RoleModel, Stop
from factor.agents.bounds import most_tries
from factor.agents.builtin import STRATEGIES, Strategy
from factor.agents.context import AttemptState, blinded, root_context, trace
from factor.agents.examples import Examples
from factor.agents.prompter import Prompt, Prompter
from factor.catalog.files import Files
from factor.catalog.strategies import find_strategy, objection_of
from factor.catalog.tasks import with_settings
from factor.catalog.templates import Templates
from factor.errors import excerpt
from factor.judging.judge import NO_ANSWER, judge, with_answer_read
from factor.kinds import Kind, kind_of
from factor.records import (
    ASSISTED,
    NO_THINKING,
    ORACLE,
    OVER_BUDGET,
    PARSER,
    PROTOCOL_CHANGED,
    SIMULATED,
    THINKING_USED,
    WORKING_SHOWN,
    Agent,
    Attempt,
    Call,
    Method,
    Node,
    Plan,
    Problem,
    Reference,
    Request,
)
from factor.records.problems import LEAST_DOCUMENT
from factor.runner.callers.base import Caller, Sample
from factor.runner.jobs import Job
from factor.runner.logprobs import add_logprobs
from factor.runner.problems import draw_set, shuffled, task_of_examples
from factor.runner.tallies import CallTally
from factor.tasks.task import Task

_REASONED = "the model reasoned, though the answer alone was asked for"


class AttemptMaker:
    def __init__(
        self,
        plan: Plan,
        task: Task,
        callers: Mapping[str, Caller],
        files: Files | None,
        templates: Templates | None = None,
    ) -> None:
        """Without `files`, as in a replay, only the plan's own templates can be used."""
        self._plan = plan
        self._task = task
        self._callers = callers
        self._files = files
        self._compiled = templates
        self._strategies: dict[str, Strategy] = {}
        self._simulated = {each.label for each in plan.models if each.simulated}
        self._asked_to_think = {each.label for each in plan.models if each.model.asks_for_thinking}
        self._prompters: dict[tuple[str, str, int, int], Prompter] = {}
        self._examples: dict[tuple[str, int, int], Examples] = {}
        self._tellers: dict[str, Task] = {}
        self._blind = kind_of(blinded(task))
        self.tallies: dict[tuple[str, str, int], CallTally] = {}

    async def attempt(self, model: str, job: Job) -> Attempt:
        problem, agent = job.problem, job.agent
        if job.imported is not None:
            made = job.imported
            return judge(
                self._task, with_answer_read(self._task, made) if agent.is_imported else made
            )
        kind = kind_of(self._task, problem.definitions)
        role_models: dict[str, RoleModel | str] = {}

        def model_of(role: str) -> RoleModel | str:
            if role not in role_models:
                role_models[role] = self._role_model(model, role, job)
            return role_models[role]

        asker = Asker(agent, model_of, is_probed=bool(job.given))
        attempt, notes = await self._try(model, job, kind, asker)
        for tries_left in reversed(range(most_tries(agent))):
            if not agent.check or attempt.predicted is None:
                break
            if (message := objection_of(agent, attempt.predicted, attempt.sources)) is None:
                break
            if not tries_left:
                attempt.status = "failed"
                notes.add(f"the answer fails the check: {message.rstrip('.')}")
                break
            asker.messages.append(f"the answer was {excerpt(attempt.predicted)}. {message}")
            calls = tuple(key for node in attempt.nodes for key in node.calls)
            attempt, notes = await self._try(model, job, kind, asker)
            for first in attempt.nodes[:1]:  # it stands for the tries before
                first.calls, first.rejected = (
                    calls + first.calls,
                    (*asker.messages, *first.rejected),
                )
        if attempt.stopped in (None, "unparsed", "truncated"):
            if self._has_reasoned(model, asker):
                attempt.stopped, attempt.reason = "reasoned", _REASONED
            if job.thought is None and self._has_not_thought(model, asker):
                asker.flags.add(NO_THINKING)
        if agent.logprobs and attempt.stopped != "error":
            await add_logprobs(attempt, kind, asker)
        if notes:
            attempt.reason = "; ".join(filter(None, (*sorted(notes), attempt.reason)))
        if ORACLE in agent.roles.values():
            asker.flags.add(ASSISTED)
        if agent.departures:
            asker.flags.add(PROTOCOL_CHANGED)
        if model in self._simulated:
            asker.flags.add(SIMULATED)
        attempt.flags = tuple(sorted(asker.flags))
        return judge(self._task, attempt)

    async def _try(
        self, model: str, job: Job, kind: Kind, asker: Asker
    ) -> tuple[Attempt, set[str]]:
        """Run the strategy once. Also returns its notes."""
        problem, agent = job.problem, job.agent
        shared = AttemptState(
            asker,
            kind,
            self._blind if kind.task is self._task else kind_of(blinded(kind.task)),
            problem if problem.label is None else replace(problem, reference=Reference()),
            job.given,
            self._examples_of(job),
            lambda name: self._templates.load(agent.templates.get(name, name)),
        )
        root = root_context(shared)
        attempt = Attempt(problem, model, agent.name, job.position, job.shot_seed, job.repeat)
        try:
            returned = await self._strategy(agent)(shared.problem, root)
        except Stop as stop:
            attempt.stopped, attempt.reason = stop.outcome, stop.reason
        attempt.nodes, attempt.given, attempt.usage = trace(root), job.given, asker.usage
        attempt.method, attempt.status = _method(agent, problem, attempt.nodes), shared.status
        attempt.candidates = shared.candidates
        if attempt.stopped is None:
            _take_answer(kind, attempt, returned)
        return attempt, shared.notes

    def _has_reasoned(self, model: str, asker: Asker) -> bool:
        """Where the answer alone was asked for, and the user did not ask for thinking."""
        agent = asker.agent
        if agent.thinking_budget and not agent.shows_working:
            return WORKING_SHOWN in asker.flags  # and so outside its budget
        if agent.thinking_budget == 0 and not agent.shows_working:
            return not asker.flags.isdisjoint((OVER_BUDGET, WORKING_SHOWN))
        if agent.shows_working or self._is_to_think(model, agent):
            return False
        return not asker.flags.isdisjoint((THINKING_USED, WORKING_SHOWN))

    def _has_not_thought(self, model: str, asker: Asker) -> bool:
        was_asked = asker.usage.calls > 0 and self._is_to_think(model, asker.agent)
        return was_asked and THINKING_USED not in asker.flags

    def _is_to_think(self, model: str, agent: Agent) -> bool:
        return agent.asks_for_thinking or agent.variant_of(model) in self._asked_to_think

    @cached_property
    def _templates(self) -> Templates:
        return self._compiled or Templates(self._plan.templates, self._task, self._files)

    def _strategy(self, agent: Agent) -> Strategy:
        if agent.name not in self._strategies:
            self._strategies[agent.name] = find_strategy(agent, STRATEGIES)
        return self._strategies[agent.name]

    def _tally(self, model: str, agent: str, depth: int) -> CallTally:
        key = (model, agent, depth)
        return self.tallies.get(key) or self.tallies.setdefault(key, CallTally(*key))

    def _role_model(self, model: str, role: str, job: Job) -> RoleModel | str:
        agent, problem = job.agent, job.problem
        if agent.roles.get(role) in (PARSER, ORACLE):
            return agent.roles[role]
        label = self._plan.label_asked(model, agent, role)
        caller = self._callers[label]
        tally = self._tally(model, agent.name, problem.level)
        documents = problem.documents
        origin = (self._plan.seed_at(job.position), problem.id, job.duplicate)

        def send(prompt: Prompt, sample: Sample) -> Awaitable[Call]:
            if documents or prompt.evidence:
                is_long = len(evidence := prompt.evidence or "") >= LEAST_DOCUMENT
                prompt = prompt._replace(documents=(*documents, evidence) if is_long else documents)
            if job.thought is not None:
                prompt = prompt._replace(request=_going_on(prompt.request, job))
            repeat = 0 if prompt.request.candidates else job.repeat  # no chance is in a score
            return caller.call(prompt, repeat, origin + sample, tally)

        return RoleModel(
            model if label == agent.variant_of(model) else label,
            self._prompter_of(caller, job),
            send,
            caller.count_tokens,
            caller.context,
        )

    def _prompter_of(self, caller: Caller, job: Job) -> Prompter:
        agent = job.agent
        depth = agent.example_depth("answer", job.problem.depth)
        key = (caller.label, agent.name, job.shot_seed, depth)
        prompter = self._prompters.get(key) or Prompter(
            self._task,
            agent,
            self._templates.render,
            caller.count_tokens,
            self._examples_of(job),
            last_step_only=caller.reads_last_step,
        )
        if not self._plan.shots_per_problem:
            self._prompters[key] = prompter
        return prompter

    def _examples_of(self, job: Job) -> Examples:
        key = (job.agent.name, job.shot_seed, job.problem.depth)
        examples = self._examples.get(key) or Examples(
            self._teller_of(job.agent), job.agent, cache(partial(self._example_set, job))
        )
        if not self._plan.shots_per_problem:
            self._examples[key] = examples
        return examples

    def _example_set(self, job: Job, form: str) -> list[list[str]]:
        plan, agent = self._plan, job.agent
        depth = kind_of(self._task).poser.example_depth(agent, form, job.problem.depth)
        stored = plan.examples.get(f"{job.shot_seed} {depth}", [])
        if not plan.shots_per_problem or not agent.k:
            return stored
        purpose = f"examples for {job.problem.id}"
        if stored:  # questions draw from these
            return shuffled(stored, purpose)[: agent.k + 1]
        return draw_set(self._unbounded, depth, agent.k, job.shot_seed, plan.split, purpose)

    @cached_property
    def _unbounded(self) -> Task:
        return task_of_examples(self._task)

    def _teller_of(self, agent: Agent) -> Task:
        """Return the task as it tells this agent's problems, and so its examples."""
        if agent.name not in self._tellers:
            self._tellers[agent.name] = with_settings(self._task, agent.telling)
        return self._tellers[agent.name]


def _going_on(request: Request, job: Job) -> Request:
    budget = 0 if job.is_thought_over else request.sampling.thinking_budget
    sampling = replace(request.sampling, thinking=True, thinking_budget=budget)
    is_led = request.is_led or job.is_thought_over
    return replace(request, sampling=sampling, thought=job.thought, is_led=is_led)


def _take_answer(kind: Kind, attempt: Attempt, returned: object) -> None:
    """A strategy returns a value or, if it has sent prompts of its own, a raw reply."""
    text = "" if returned is None else str(returned)
    nodes = [node for node in reversed(attempt.nodes) if node.role != "equation"]
    is_own = attempt.method == "calls"
    source = next((node for node in nodes if is_own and node.reply.strip() == text.strip()), None)
    attempt.predicted = kind.reader.returned_answer(attempt, text, is_reply=source is not None)
    attempt.reason = NO_ANSWER if attempt.predicted is None else None
    if is_own or not kind.has_known_parts:  # a label's type may have the reply read anew
        source = source or next((node for node in nodes if node.value == attempt.predicted), None)
        attempt.answered_by = None if source is None else source.id


def _method(agent: Agent, problem: Problem, nodes: Sequence[Node]) -> Method:
    if any(node.template is not None for node in nodes):
        return "calls"
    roles = {node.role for node in nodes}
    if "split" in roles or (agent.traits.recurses and not agent.chunk):
        return "tree"
    is_whole = bool(nodes) and nodes[0].question == (problem.expression or problem.text)
    if roles == {"step"} and is_whole:
        return "steps"
    return "proof" if is_whole and len(nodes) == 1 and nodes[0].worked else "answer"
