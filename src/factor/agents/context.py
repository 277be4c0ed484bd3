"""Defines `Context`, through which a strategy calls models, and which records the calls."""

import asyncio
import copy
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Literal, NoReturn, TypeVar, overload

from factor.agents.asking import Asker, Stop
from factor.agents.bounds import EVIDENCE_TOKENS
from factor.agents.examples import Examples
from factor.agents.questions import OwnPrompt, Question, StandardQuestion
from factor.errors import FactorError, ServiceError, unknown
from factor.judging.own_calls import ROLES_WITHOUT_ANSWERS
from factor.kinds import Kind
from factor.kinds.interfaces import FORMS
from factor.lookup.evidence.index import Inquiry, is_indexed, parted
from factor.lookup.evidence.selection import Evidence, evidence_for
from factor.records import COMPUTED, REUSED, WHOLE, Agent, Node, Problem, Role, Status
from factor.records.sources import Candidate, Source
from factor.tasks.solved import Need, Solved
from factor.tasks.splits import Split
from factor.tasks.task import Task

T = TypeVar("T")
R = TypeVar("R")

_QUICK_TO_INDEX = 5_000  # characters; a longer text is indexed on a thread
_FITS_ANY_CONTEXT = 1_000  # characters; a shorter text needs no query for the context length


@dataclass(slots=True)
class _Branch:
    """A node of the trace, with the calls that were made below it."""

    node: Node
    children: "_Slots" = field(default_factory=list)


@dataclass(slots=True)
class _Reference:
    """A place in the trace that needs a shared question, which is asked only once."""

    question: str
    part: int | None


# Slots are added in program order, not as replies arrive, so node ids do not depend on timing.
_Slots = list["_Branch | _Reference | _Slots"]


@dataclass(slots=True)
class AttemptState:
    """The state that all the contexts of one attempt share."""

    asker: Asker
    kind: Kind
    blind_kind: Kind  # its task cannot evaluate
    problem: Problem
    given: tuple[str, ...]
    examples: Examples
    template_named: Callable[[str], str]  # loads a template for `generate`; returns its file name
    notes: set[str] = field(default_factory=set)
    places: dict[str, _Slots] = field(default_factory=dict)  # the trace of each shared question
    status: Status | None = None
    candidates: tuple[Candidate, ...] = ()
    answers: dict[str, "asyncio.Future[str | Exception]"] = field(default_factory=dict)


class Context:
    """A strategy's handle for calling models, at one place in an attempt's tree of calls.

    Values pass in and out as text.
    """

    __slots__ = ("_attempt", "_part", "_path", "_slots")

    def __init__(self, attempt: AttemptState, slots: _Slots, path: str, part: int | None) -> None:
        self._attempt = attempt
        self._slots = slots
        self._path = path
        self._part = part

    @property
    def task(self) -> Task:
        """Return the task, which can parse and print expressions but refuses to evaluate them."""
        return self._attempt.blind_kind.task

    @property
    def kind(self) -> Kind:
        """Return the helper objects for this kind of problem, such as the one that splits it.

        Built-in strategies use them to make subproblems and to write questions. Like `task`, they
        cannot evaluate an expression.
        """
        return self._attempt.blind_kind

    @property
    def agent(self) -> Agent:
        """Return the settings of the agent that is making this attempt."""
        return self._attempt.asker.agent

    @property
    def given(self) -> tuple[str, ...]:
        """Return the reasoning steps that the model must continue from, if any were supplied.

        The `probe` experiment supplies them, to test how a model continues an altered solution.
        """
        return self._attempt.given

    @overload
    async def ask(self, role: Literal["split"], question: Any) -> Split:
        """Ask for `question` to be split into subproblems, and return the parsed split."""

    @overload
    async def ask(
        self,
        role: Literal["answer", "combine", "work", "step"],
        question: Any,
        steps: Iterable[str] = (),
    ) -> str:
        """Ask for the answer to `question`, or for its next step, and return that as text."""

    async def ask(self, role: Role, question: Any, steps: Iterable[str] = ()) -> Split | str:
        """Ask a model one question with a standard prompt, and return the parsed reply.

        `role` is the kind of call. "split" returns the subproblems as a Split, and the others
        return a value or a step as text. If the agent assigns the role to the parser or the oracle,
        code gives the correct reply instead of a model.

        `question` is a text, an expression, or a subproblem made by `kind.splitter`. `steps` holds
        the reasoning steps so far. Raise Stop if there is no usable reply.
        """
        asker = self._attempt.asker
        own_role = self.agent.role_for(role)
        if own_role not in self.agent.asked_roles or self.agent.form_of(own_role) not in FORMS:
            raise unknown("role", own_role, self.agent.asked_roles)
        node = Node(0, None, own_role, asker.source_of(own_role), None, self._part)
        asked = self._question(node, self.agent.form_of(own_role), question, tuple(steps))
        self._slots.append(_Branch(node))
        reading = await asker.answer(node, asked, self._last_path())
        return reading.split or reading.text or ""

    async def generate(
        self,
        template: str,
        /,
        *,
        role: str = "answer",
        examples: Iterable[Mapping[str, Any]] = (),
        **variables: Any,
    ) -> str:
        """Render a prompt template, send it to a model, and return the text of the reply.

        `role` is the kind of call, and selects the model. `template` is a file in prompts/, or a
        key of the agent's `templates`. The template always gets the problem as `text`. Each item of
        `examples` holds the variables of one few-shot example. A variable called `about`, or else
        `question`, says which part of the problem the reply is judged against. Raise Stop if the
        reply is cut off or refused.
        """
        attempt, agent, problem = self._attempt, self.agent, self._attempt.problem
        if role not in agent.asked_roles and not agent.traits.takes_any_role:
            raise unknown("role", role, agent.asked_roles)
        name = attempt.template_named(template)
        subjects = (variables.get("about"), variables.get("question"))
        part = next((text for text in subjects if isinstance(text, str)), None)
        is_standard = template == "work" and not variables  # the very prompt that `ask` sends
        node = Node(0, None, role, attempt.asker.source_of(role), None, self._part, template=name)
        node.about = WHOLE if is_standard or part == problem.asked else part
        if part is not None and (node.about != WHOLE or "question" in variables):
            node.question = part
        shown = {"text": problem.statement, "expression": problem.asked}
        asked = OwnPrompt(
            attempt.kind,
            role if "." in template else template,
            problem,
            name,
            shown | {"definitions": problem.definitions} | variables,
            list(examples),
            None if node.about == WHOLE else part,
            takes_votes=role not in ROLES_WITHOUT_ANSWERS,
            evidence=variables.get("evidence") if agent.traits.reads_evidence else None,
        )
        if is_standard:
            asked.standard = self._question(copy.copy(node), "work", problem.asked, ())
        self._slots.append(_Branch(node))
        return (await attempt.asker.answer(node, asked, self._last_path())).reply.text

    def read(self, reply: str, question: str | None = None) -> str | None:
        """Parse the answer from a raw reply, or return None if it has no readable answer.

        `question` is the sub-question that was asked. By default it is the whole problem.
        """
        return self._attempt.kind.reader.answer_to_part(self._attempt.problem, question, reply)

    def examples(self, need: Need = "steps") -> list[Solved]:
        """Return the run's k few-shot examples, each a problem with its solution.

        `need` says what each must include: an "answer", solution "steps", or "parts"
        (sub-questions).
        """
        return self._attempt.examples.solved(self._attempt.problem.statement, need)

    def note(self, reason: str) -> None:
        """Record a note on why the strategy did something unusual, such as reaching a limit.

        The note becomes the attempt's `reason`.
        """
        self._attempt.notes.add(reason)

    def false_sum(self, reply: str) -> str | None:
        """Return a message about the first false equation in a reply, or None if there is none.

        It is for replies to free-text questions, and needs no reference answer.
        """
        return self._attempt.kind.checker.false_sum(self._attempt.problem.asked, reply)

    async def inquiry(self) -> Inquiry:
        """Return the problem's question with a search index of its documents or its own text."""
        problem = self._attempt.problem
        if is_indexed(problem.files) if problem.files else len(problem.asked) < _QUICK_TO_INDEX:
            return parted(problem.asked, problem.files)
        return await asyncio.to_thread(parted, problem.asked, problem.files)

    async def evidence(self, inquiry: Inquiry, query: str | None = None) -> Evidence:
        """Return the text to show the model: all of it if it fits, or else search results.

        The limit is the agent's `evidence_tokens`, or half of the smallest model's context if that
        is less. `query` is what to search for, and by default is the question.
        """
        players = map(self._attempt.asker.model_of, self.agent.asked_roles)
        models = {each.label: each for each in players if not isinstance(each, str)}
        most = self.agent.evidence_tokens or EVIDENCE_TOKENS

        async def count(text: str) -> int:
            """Return the largest token count that any of the agent's models gives this text."""
            return max([(await each.count_tokens(text)).tokens for each in models.values()] or [0])

        try:
            if inquiry.index.size > _FITS_ANY_CONTEXT:
                for model in models.values():
                    most = min(most, (await model.context() or 2 * most) // 2)
            return await evidence_for(inquiry, query or inquiry.question, most, count)
        except ServiceError as error:
            raise Stop("error", str(error)) from None

    def conclude(self, status: Status, candidates: tuple[Candidate, ...] = ()) -> None:
        """Store on the attempt its answer's status, such as `not_found`, and candidate answers."""
        self._attempt.status, self._attempt.candidates = status, candidates

    @property
    def has_sources(self) -> bool:
        """Return whether any call made directly in this context cites a source."""
        return any(slot.node.sources for slot in self._slots if isinstance(slot, _Branch))

    def record(self, **found: Any) -> None:
        """Set fields on the trace node of the last call made in this context.

        The fields include `value`, `equation`, `sources` and `rejected`.
        """
        node = next(slot.node for slot in reversed(self._slots) if isinstance(slot, _Branch))
        for name, value in found.items():
            setattr(node, name, value)

    def computed(
        self,
        name: str,
        equation: str,
        value: str,
        sources: tuple[Source, ...],
        remark: str | None = None,
    ) -> None:
        """Add a trace node for a quantity that was computed without a model call of its own."""
        node = Node(0, None, "equation", COMPUTED, name, len(self._slots), value=value)
        node.equation, node.sources, node.remark = equation, sources, remark
        self._slots.append(_Branch(node))

    def heading(self, question: str) -> None:
        """Add a node to the call trace, only to group the later calls about this question.

        No model is called.
        """
        self._slots.append(_Branch(Node(0, None, "split", COMPUTED, question)))

    def below(self) -> "Context":
        """Return a child context, whose calls are traced under the last question asked here."""
        last = self._slots[-1] if self._slots else None
        if not isinstance(last, _Branch):
            raise FactorError("ctx.below() must come straight after ctx.ask().")
        return Context(self._attempt, last.children, self._last_path(), None)

    async def each(
        self, solve: Callable[[T, "Context"], Awaitable[R]], parts: Iterable[T]
    ) -> list[R]:
        """Run `solve(part, ctx)` for all parts concurrently, and return the results in order.

        If one part fails, the others still finish, and the first failure in order is raised. So the
        calls made and the reason given never depend on timing. Using asyncio tasks also keeps a
        deep recursion off the stack.
        """
        async with asyncio.TaskGroup() as group:
            tasks = []
            for index, part in enumerate(parts):
                slots: _Slots = []
                self._slots.append(slots)
                context = Context(self._attempt, slots, self._last_path(), index)
                tasks.append(group.create_task(_caught(solve, part, context)))
        return [_unwrapped(task.result()) for task in tasks]

    async def once(self, solve: Callable[[T, "Context"], Awaitable[str]], question: T) -> str:
        """Return `solve(question, ctx)`, reusing the result if the attempt asks it again."""
        text = question if isinstance(question, str) else self.kind.splitter.name_of(question)
        context, answers = self.shared(text, self._part), self._attempt.answers
        if text in answers:
            return _unwrapped(await asyncio.shield(answers[text]))
        answers[text] = asyncio.get_running_loop().create_future()
        answers[text].set_result(await _caught(solve, question, context))
        return _unwrapped(answers[text].result())

    def shared(self, question: str, part: int | None) -> "Context":
        """Return the context for a sub-question that several other questions may depend on.

        The same question always gets the same place in the call trace, and a reference to it is
        added here. `part` is its index among its parent's sub-questions.
        """
        self._slots.append(_Reference(question, part))
        return Context(self._attempt, self._attempt.places.setdefault(question, []), question, None)

    def _question(self, node: Node, form: str, question: Any, steps: tuple[str, ...]) -> Question:
        """Build the question object for one call, and write its text into the trace `node`.

        `form` is the kind of reply wanted, such as "answer" or "split". Raise FactorError if a
        model is to be asked, but the task does not support that kind, or the agent has no template
        for it.
        """
        kind, agent = self._attempt.kind, self.agent
        if not isinstance(self._attempt.asker.model_of(node.role), str):
            if form not in kind.forms:
                raise FactorError(
                    f"{agent.name} asks a model to mark the parts of an expression, but in "
                    f"{kind.task.name} it sees none. Give `split` to the parser, or use `factored`."
                )
            if form not in agent.templates:
                raise FactorError(f"{agent.name} has no template for `{form}`, which it asks for.")
        asked = kind.poser.pose(self._attempt.problem, node, question, steps)
        return StandardQuestion(kind, form, asked, agent.chunk)

    def _last_path(self) -> str:
        """Return a hash that identifies the latest entry of this context in the tree of calls."""
        return blake2b(f"{self._path}/{len(self._slots)}".encode(), digest_size=12).hexdigest()


def root_context(shared: AttemptState) -> Context:
    """Create the top-level `Context`, through which a strategy makes its calls for one attempt."""
    return Context(shared, [], "", None)


def blinded(task: Task) -> Task:
    """Return a copy of a task that can parse and print expressions, but not evaluate them.

    This keeps a strategy from computing the answer itself. The same holds for any task that the
    copy's `scoped` returns.
    """

    def refuse(*_: object, **__: object) -> NoReturn:
        """Raise FactorError. This replaces each method that would evaluate an expression."""
        raise FactorError("A strategy may not evaluate an expression. Ask for it with ctx.ask.")

    blind = copy.copy(task)
    vars(blind).update(dict.fromkeys(("apply", "evaluate", "try_evaluate", "guesses"), refuse))
    vars(blind).pop("_last_evaluated", None)
    vars(blind)["scoped"] = lambda definitions: blinded(task.scoped(definitions))
    return blind


def trace(root: Context) -> tuple[Node, ...]:
    """Return an attempt's tree of calls as a flat, numbered list with parents before children.

    A shared question appears where it is first needed. Later uses get a node that points to it.
    """
    nodes: list[Node] = []
    placed: dict[str, int] = {}
    pending: list[tuple[_Branch | _Reference | _Slots, int | None]] = [(root._slots, None)]
    while pending:
        entry, parent = pending.pop()
        if isinstance(entry, list):
            pending += [(each, parent) for each in reversed(entry)]
        elif isinstance(entry, _Branch):
            entry.node.id, entry.node.parent = len(nodes), parent
            nodes.append(entry.node)
            pending.append((entry.children, entry.node.id))
        elif entry.question in placed:
            node = Node(len(nodes), parent, "answer", REUSED, entry.question, entry.part)
            node.same_as = placed[entry.question]
            nodes.append(node)
        else:
            placed[entry.question] = len(nodes)
            slots = root._attempt.places[entry.question]
            for slot in slots:  # it may have been asked more than once
                if isinstance(slot, _Branch):
                    slot.node.part = entry.part
            pending.append((slots, parent))
    return tuple(nodes)


async def _caught(
    solve: Callable[[T, Context], Awaitable[R]], part: T, context: Context
) -> R | Exception:
    """Return the result of `solve(part, context)`, or the exception that it raised."""
    try:
        return await solve(part, context)
    except Stop as stop:
        return stop.with_traceback(None)  # or the traceback would grow at every level
    except Exception as error:
        return error


def _unwrapped(result: R | Exception) -> R:
    """Return `result`, or raise it if it is an exception."""
    if isinstance(result, Exception):
        raise result
    return result
