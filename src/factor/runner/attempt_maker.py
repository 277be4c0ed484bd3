"""Makes one attempt: runs an agent's strategy on a problem, and has the result judged."""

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
        """Prepare to make the plan's attempts, with `callers` keyed by model label.

        Without `files`, as in a replay, only the templates stored in the plan can be used.
        """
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
        """Have the model with this label solve the job's problem, and return the graded attempt.

        The problem is tried again while the answer fails the user's check function and tries
        remain. An attempt that was imported with the job is only graded.
        """
        problem, agent = job.problem, job.agent
        if job.imported is not None:
            made = job.imported
            return judge(
                self._task, with_answer_read(self._task, made) if agent.is_imported else made
            )
        kind = kind_of(self._task, problem.definitions)
        role_models: dict[str, RoleModel | str] = {}

        def model_of(role: str) -> RoleModel | str:
            """Return the model that plays this role, or PARSER or ORACLE if code plays it."""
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
            for first in attempt.nodes[:1]:  # it also carries the earlier tries' calls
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
        """Solve the job's problem once with the agent's solving function, without grading.

        Return the attempt, and the notes that the function recorded about it.
        """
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
        """Return whether the model reasoned although it was asked for the answer alone.

        Thinking that the user asked for does not count.
        """
        agent = asker.agent
        if agent.thinking_budget and not agent.shows_working:
            return WORKING_SHOWN in asker.flags  # visible working is outside the budget
        if agent.thinking_budget == 0 and not agent.shows_working:
            return not asker.flags.isdisjoint((OVER_BUDGET, WORKING_SHOWN))
        if agent.shows_working or self._is_to_think(model, agent):
            return False
        return not asker.flags.isdisjoint((THINKING_USED, WORKING_SHOWN))

    def _has_not_thought(self, model: str, asker: Asker) -> bool:
        """Return whether the model was asked to think, but none of its replies used thinking."""
        was_asked = asker.usage.calls > 0 and self._is_to_think(model, asker.agent)
        return was_asked and THINKING_USED not in asker.flags

    def _is_to_think(self, model: str, agent: Agent) -> bool:
        """Return whether the agent's settings or the model's settings ask for thinking."""
        return agent.asks_for_thinking or agent.variant_of(model) in self._asked_to_think

    @cached_property
    def _templates(self) -> Templates:
        """Return the plan's compiled prompt templates, compiling them on first use."""
        return self._compiled or Templates(self._plan.templates, self._task, self._files)

    def _strategy(self, agent: Agent) -> Strategy:
        """Return the agent's strategy function, loading it on first use."""
        if agent.name not in self._strategies:
            self._strategies[agent.name] = find_strategy(agent, STRATEGIES)
        return self._strategies[agent.name]

    def _tally(self, model: str, agent: str, depth: int) -> CallTally:
        """Return the call counter for this model, agent and depth, creating it on first use."""
        key = (model, agent, depth)
        return self.tallies.get(key) or self.tallies.setdefault(key, CallTally(*key))

    def _role_model(self, model: str, role: str, job: Job) -> RoleModel | str:
        """Return the object for calling the model that does one part of solving a problem.

        `role` names the part, such as "split" (dividing it into subproblems). `model` is the label
        of the model under test. If the agent has code do that part instead of a model, the result
        is the string constant PARSER or ORACLE.
        """
        agent, problem = job.agent, job.problem
        if agent.roles.get(role) in (PARSER, ORACLE):
            return agent.roles[role]
        label = self._plan.label_asked(model, agent, role)
        caller = self._callers[label]
        tally = self._tally(model, agent.name, problem.level)
        documents = problem.documents
        origin = (self._plan.seed_at(job.position), problem.id, job.duplicate)

        def send(prompt: Prompt, sample: Sample) -> Awaitable[Call]:
            """Send a prompt to the role's model, with the job's documents and given thinking."""
            if documents or prompt.evidence:
                is_long = len(evidence := prompt.evidence or "") >= LEAST_DOCUMENT
                prompt = prompt._replace(documents=(*documents, evidence) if is_long else documents)
            if job.thought is not None:
                prompt = prompt._replace(request=_with_given_thinking(prompt.request, job))
            repeat = 0 if prompt.request.candidates else job.repeat  # scoring is deterministic
            return caller.call(prompt, repeat, origin + sample, tally)

        return RoleModel(
            model if label == agent.variant_of(model) else label,
            self._prompter_of(caller, job),
            send,
            caller.count_tokens,
            caller.context,
        )

    def _prompter_of(self, caller: Caller, job: Job) -> Prompter:
        """Return the object that builds prompts for this model and the job's agent.

        It is cached, unless each problem has its own few-shot examples.
        """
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
        """Return the job's few-shot examples, reused unless each problem draws its own."""
        key = (job.agent.name, job.shot_seed, job.problem.depth)
        examples = self._examples.get(key) or Examples(
            self._task_for_agent(job.agent), job.agent, cache(partial(self._example_set, job))
        )
        if not self._plan.shots_per_problem:
            self._examples[key] = examples
        return examples

    def _example_set(self, job: Job, form: str) -> list[list[str]]:
        """Return the problems to show as few-shot examples in one of this job's prompts.

        `form` is the kind of reply that the prompt asks for, such as "answer" or "work" (reasoning
        steps). The examples are those stored for the run, or a new sample if each problem has its
        own.
        """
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
        """Return the task without its bounds on problem length, for drawing few-shot examples."""
        return task_of_examples(self._task)

    def _task_for_agent(self, agent: Agent) -> Task:
        """Return the task configured to word problems as this agent's are worded.

        A sweep may give each agent its own wording, such as a number of irrelevant sentences. The
        agent's few-shot examples are written with this task, so that they match its problems.
        """
        if agent.name not in self._tellers:
            self._tellers[agent.name] = with_settings(self._task, agent.telling)
        return self._tellers[agent.name]


def _with_given_thinking(request: Request, job: Job) -> Request:
    """Return a copy of the request whose thinking is prefilled with the text `job.thought`.

    The model continues that thinking or, if `job.is_thought_over`, must answer straight after it.
    """
    budget = 0 if job.is_thought_over else request.sampling.thinking_budget
    sampling = replace(request.sampling, thinking=True, thinking_budget=budget)
    is_led = request.is_led or job.is_thought_over
    return replace(request, sampling=sampling, thought=job.thought, is_led=is_led)


def _take_answer(kind: Kind, attempt: Attempt, returned: object) -> None:
    """Extract the final answer from what the solving function returned, and set it on the attempt.

    `returned` is a value or, if the function sent prompts of its own, a model's raw reply. The
    model call that gave the answer is recorded too, where that applies.
    """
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
    """Return a word for how a problem was solved, judging by the model calls recorded in `nodes`.

    The result is "calls" (custom prompts), "tree" (recursive splitting), "steps" (one step per
    call), "proof" (one reply that shows its reasoning steps) or "answer" (anything else).
    """
    if any(node.template is not None for node in nodes):
        return "calls"
    roles = {node.role for node in nodes}
    if "split" in roles or (agent.traits.recurses and not agent.chunk):
        return "tree"
    is_whole = bool(nodes) and nodes[0].question == (problem.expression or problem.text)
    if roles == {"step"} and is_whole:
        return "steps"
    return "proof" if is_whole and len(nodes) == 1 and nodes[0].worked else "answer"
