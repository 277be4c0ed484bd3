"""What a strategy is handed: a way to ask, which writes the trace as it goes."""

import asyncio
import copy
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Literal, NoReturn, TypeVar, overload

from factor.agents.asking import Asker, Stop
from factor.agents.prompter import FORMS
from factor.agents.questions import EnglishQuestion, FormulaQuestion, OwnPrompt, Question
from factor.agents.worked_examples import Need, WorkedExamples
from factor.checking.own_calls import ROLES_WITHOUT_ANSWERS
from factor.checking.replies import answer_to_part
from factor.errors import FactorError, unknown
from factor.records import PARSER, REUSED, Agent, Node, Problem, Role
from factor.tasks.families.graphs import StoryTask
from factor.tasks.ideal import latest_step
from factor.tasks.solved import Solved
from factor.tasks.splits import Split
from factor.tasks.task import Item, Task
from factor.tasks.tree import Expr

T = TypeVar("T")
R = TypeVar("R")

_LARGEST_QUOTED = 40  # operations in a question that the parser splits; see Node.question


@dataclass(slots=True)
class _Branch:
    node: Node
    children: "_Slots" = field(default_factory=list)


@dataclass(slots=True)
class _Reference:
    """A place where a shared question was needed."""

    question: str
    part: int | None


# Places are taken in the order of the program, never of the replies, so ids ignore timing.
_Slots = list["_Branch | _Reference | _Slots"]


@dataclass(slots=True)
class Shared:
    """What all the contexts of one attempt have in common."""

    asker: Asker
    task: Task
    blind_task: Task
    problem: Problem
    given: tuple[str, ...]
    examples: WorkedExamples
    template_named: Callable[[str], str]  # the file that `generate` means, once it is loaded
    notes: set[str] = field(default_factory=set)
    ill_formed: set[str] = field(default_factory=set)  # steps that are known not to parse
    places: dict[str, _Slots] = field(default_factory=dict)  # of the questions asked only once
    answers: dict[str, "asyncio.Future[str | Exception]"] = field(default_factory=dict)


class Context:
    """A place in an attempt's tree of calls. Values pass in and out as text."""

    __slots__ = ("_attempt", "_part", "_path", "_slots")

    def __init__(self, attempt: Shared, slots: _Slots, path: str, part: int | None) -> None:
        self._attempt = attempt
        self._slots = slots
        self._path = path
        self._part = part

    @property
    def task(self) -> Task:
        """Parses and prints expressions. It refuses to evaluate them."""
        return self._attempt.blind_task

    @property
    def agent(self) -> Agent:
        return self._attempt.asker.agent

    @property
    def given(self) -> tuple[str, ...]:
        """Working to go on from, in a probe."""
        return self._attempt.given

    @overload
    async def ask(self, role: Literal["split"], question: Expr | str) -> Split: ...

    @overload
    async def ask(
        self,
        role: Literal["answer", "combine", "work", "step"],
        question: Expr | str,
        steps: Iterable[str] = (),
    ) -> str: ...

    async def ask(self, role: Role, question: Expr | str, steps: Iterable[str] = ()) -> Split | str:
        """Ask whoever plays the role. Raises Stop if no usable reply comes."""
        asker = self._attempt.asker
        own_role = self.agent.role_for(role)
        if own_role not in self.agent.asked_roles or self.agent.form_of(own_role) not in FORMS:
            raise unknown("role", own_role, self.agent.asked_roles)
        node = Node(0, None, own_role, "", None, self._part)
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
        """Render a template, send it to whoever plays the role, and return the raw reply.

        `template` is a file in prompts/, or a key of the agent's `templates`. It always gets the
        problem as `text`. Each of `examples` holds the variables of one few-shot example. A
        variable called `question` says which part of the problem the call is about. Raises Stop if
        the reply is cut off or refused.
        """
        attempt, agent, problem = self._attempt, self.agent, self._attempt.problem
        if role not in agent.asked_roles and not agent.traits.takes_any_role:
            raise unknown("role", role, agent.asked_roles)
        name = attempt.template_named(template)
        part = variables.get("question")
        node = Node(0, None, role, "", part if isinstance(part, str) else None, self._part)
        node.template = name
        shown = {"text": problem.statement, "expression": problem.asked}
        asked = OwnPrompt(
            attempt.task,
            role if "." in template else template,
            problem,
            name,
            shown | {"definitions": problem.definitions} | variables,
            list(examples),
            None if node.question == problem.asked else node.question,
            takes_votes=role not in ROLES_WITHOUT_ANSWERS,
        )
        if template == "work" and not variables:  # the very prompt that `ask` sends
            asked.standard = self._question(copy.copy(node), "work", problem.asked, ())
        self._slots.append(_Branch(node))
        return (await attempt.asker.answer(node, asked, self._last_path())).reply.text

    def read(self, reply: str, question: str | None = None) -> str | None:
        """The answer that a raw reply gives to the problem, or to one of its sub-questions."""
        return answer_to_part(self._attempt.task, self._attempt.problem, question, reply)

    def examples(self, need: Need = "steps") -> list[Solved]:
        """The run's k worked examples, each with at least its `answer`, `steps` or `parts`."""
        return self._attempt.examples.beside(self._attempt.problem.statement, need)

    def note(self, reason: str) -> None:
        """Record why the strategy left its usual course. It becomes the attempt's `reason`."""
        self._attempt.notes.add(reason)

    def below(self) -> "Context":
        """The context for whatever follows from the question last asked here."""
        last = self._slots[-1] if self._slots else None
        if not isinstance(last, _Branch):
            raise FactorError("ctx.below() must come straight after ctx.ask().")
        return Context(self._attempt, last.children, self._last_path(), None)

    async def each(
        self, solve: Callable[[T, "Context"], Awaitable[R]], parts: Iterable[T]
    ) -> list[R]:
        """Run `solve(part, ctx)` for all parts at once.

        A failure cancels no sibling and the first in order is raised, so that the calls made and
        the reason given never depend on timing. Tasks also keep a deep recursion off the stack.
        """
        async with asyncio.TaskGroup() as group:
            tasks = []
            for index, part in enumerate(parts):
                slots: _Slots = []
                self._slots.append(slots)
                context = Context(self._attempt, slots, self._last_path(), index)
                tasks.append(group.create_task(_caught(solve, part, context)))
        return [_unwrapped(task.result()) for task in tasks]

    async def once(self, solve: Callable[[Expr, "Context"], Awaitable[str]], question: Expr) -> str:
        """Solve a question only the first time that this attempt meets it."""
        text = self.task.show(question)
        context, answers = self.shared(text, self._part), self._attempt.answers
        if text in answers:
            return _unwrapped(await asyncio.shield(answers[text]))
        answers[text] = asyncio.get_running_loop().create_future()
        answers[text].set_result(await _caught(solve, question, context))
        return _unwrapped(answers[text].result())

    def shared(self, question: str, part: int | None) -> "Context":
        """The one context of a question that several places may need, as this one does."""
        self._slots.append(_Reference(question, part))
        return Context(self._attempt, self._attempt.places.setdefault(question, []), question, None)

    def _question(
        self, node: Node, form: str, question: Expr | str, steps: tuple[str, ...]
    ) -> Question:
        """Also writes it into the node."""
        attempt = self._attempt
        task, problem = attempt.task, attempt.problem
        if form not in self.agent.templates and not isinstance(
            attempt.asker.model_of(node.role), str
        ):
            raise FactorError(f"{self.agent.name} has no template for `{form}`, which it asks for.")
        if not task.has_tree:
            node.question = str(question) or problem.text
            return EnglishQuestion(task, form, node.question, steps)
        if isinstance(task, StoryTask):
            node.text = _as_story(task, problem, question)
            node.question = task.show(task.read_story(node.text).expr)
            return EnglishQuestion(task, form, node.text, steps)
        expr = task.parse(question) if isinstance(question, str) else question
        if expr.size <= _LARGEST_QUOTED or attempt.asker.model_of(node.role) != PARSER:
            is_printed = question is problem.expression
            node.question = problem.expression if is_printed else task.show(expr)
        item = Item(expr, problem.definitions)
        latest = latest_step(task, expr, steps, attempt.ill_formed) if steps else expr
        printed = node.question or ""
        return FormulaQuestion(task, form, item, printed, steps, latest, self.agent.chunk)

    def _last_path(self) -> str:
        return blake2b(f"{self._path}/{len(self._slots)}".encode(), digest_size=12).hexdigest()


def root_context(shared: Shared) -> Context:
    return Context(shared, [], "", None)


def _as_story(task: StoryTask, problem: Problem, question: Expr | str) -> str:
    """A strategy that works on expressions has each told as a story of its own."""
    if isinstance(question, str) and question.endswith("?"):
        return question
    expr = task.parse(question) if isinstance(question, str) else question
    return problem.text if task.show(expr) == problem.expression else task.tell(expr).text


def blinded(task: Task) -> Task:
    """A copy that parses and prints, but gives no value: nor does any task that it hands out."""

    def refuse(*_: object, **__: object) -> NoReturn:
        raise FactorError("A strategy may not evaluate an expression. Ask for it with ctx.ask.")

    blind = copy.copy(task)
    vars(blind).update(dict.fromkeys(("apply", "evaluate", "try_evaluate", "guesses"), refuse))
    vars(blind).pop("_last_evaluated", None)
    vars(blind)["scoped"] = lambda definitions: blinded(task.scoped(definitions))
    return blind


def trace(root: Context) -> tuple[Node, ...]:
    """The nodes, numbered with parents first. A shared question stands where it is first needed."""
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
            if slots and isinstance(slots[0], _Branch):
                slots[0].node.part = entry.part
            pending.append((slots, parent))
    return tuple(nodes)


async def _caught(
    solve: Callable[[T, Context], Awaitable[R]], part: T, context: Context
) -> R | Exception:
    try:
        return await solve(part, context)
    except Stop as stop:
        return stop.with_traceback(None)  # or it would grow at every level
    except Exception as error:
        return error


def _unwrapped(result: R | Exception) -> R:
    if isinstance(result, Exception):
        raise result
    return result
