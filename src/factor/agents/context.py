"""What a strategy is handed: a way to ask, which writes the trace as it goes."""

import asyncio
import copy
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Literal, NoReturn, TypeVar, overload

from factor.agents.asking import Asker, Stop
from factor.errors import FactorError, unknown
from factor.records import PARSER, REUSED, Agent, Node, Role
from factor.tasks.splits import Split
from factor.tasks.task import Task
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
class _Attempt:
    asker: Asker
    task: Task
    given: tuple[str, ...]
    shared: dict[str, tuple[_Slots, "asyncio.Future[str | Exception]"]] = field(
        default_factory=dict
    )


class Context:
    """A place in an attempt's tree of calls. Values pass in and out as text."""

    __slots__ = ("_attempt", "_part", "_path", "_slots")

    def __init__(self, attempt: _Attempt, slots: _Slots, path: str, part: int | None) -> None:
        self._attempt = attempt
        self._slots = slots
        self._path = path
        self._part = part

    @property
    def task(self) -> Task:
        """Parses and prints expressions. It refuses to evaluate them."""
        return self._attempt.task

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
        role = asker.agent.role_for(role)
        if role not in asker.role_models:
            raise unknown("role", role, asker.role_models)
        expr = self.task.parse(question) if isinstance(question, str) else question
        is_unquoted = asker.role_models[role] == PARSER and expr.size > _LARGEST_QUOTED
        node = Node(0, None, role, "", None if is_unquoted else self.task.show(expr), self._part)
        self._slots.append(_Branch(node))
        reading = await asker.answer(node, expr, tuple(steps), self._last_path())
        return reading.split or reading.text or ""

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
        self._slots.append(_Reference(text, self._part))
        shared = self._attempt.shared
        if text in shared:
            return _unwrapped(await asyncio.shield(shared[text][1]))
        slots: _Slots = []
        future: asyncio.Future[str | Exception] = asyncio.get_running_loop().create_future()
        shared[text] = (slots, future)
        future.set_result(await _caught(solve, question, Context(self._attempt, slots, text, None)))
        return _unwrapped(future.result())

    def _last_path(self) -> str:
        return blake2b(f"{self._path}/{len(self._slots)}".encode(), digest_size=12).hexdigest()


def root_context(asker: Asker, blind_task: Task, given: tuple[str, ...]) -> Context:
    return Context(_Attempt(asker, blind_task, given), [], "", None)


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
            slots = root._attempt.shared[entry.question][0]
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
