"""What every kind of problem provides: how it is loaded, asked, solved and judged.

A `question` is a problem or a part of one, as a model sees it. A `form` says what a reply is to
hold: an `answer`, the whole `work`, one `step` or a `split`; or it names a strategy's own template.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from factor.checking.answers.matching import Matched
from factor.checking.call_trees import judge_tree
from factor.checking.feedback import feedback
from factor.checking.presenting import listed_steps
from factor.checking.readings import Reading
from factor.checking.tampering import History, Tampering
from factor.checking.tampering.thoughts import Planted, Slip, plant_in_thought
from factor.checking.thinking import part_thinking
from factor.errors import FactorError
from factor.records import Agent, Attempt, Node, Problem, Reply, Working, first_error
from factor.tasks.ideal import STEP_SEPARATOR
from factor.tasks.legal_steps import LegalSteps
from factor.tasks.limits import MAX_REPLY_CHARS
from factor.tasks.solved import NO_MISTAKES, Need, Solved
from factor.tasks.splits import Split
from factor.tasks.task import Item, Task
from factor.tasks.tree import Expr, Value

T = TypeVar("T", bound=Task, covariant=True)
P = TypeVar("P")  # a part of a problem, as a controller holds it
Steps = tuple[str, ...]
Stored = Sequence[Sequence[str]]  # examples, as in `Plan.examples`
Matters = Callable[[Node], bool]  # whether this call's slip alone would change the answer

FORMS = ("answer", "work", "step", "split")
FREE_TOKENS = 512  # the least cap on a reply whose length nobody knows


class Posed(NamedTuple):
    """What one call asks."""

    text: str  # empty if it is large, and only the parser is asked
    steps: Steps = ()  # the working so far
    definitions: Steps = ()
    part: Any = None  # the same question as the kind holds it, so that it is not read again
    latest: Any = None  # of a formula: where the steps have got to


class Shot(NamedTuple):
    """A few-shot example."""

    asked: Posed
    solved: Solved | None = None  # None where it is worked out once it is needed


class CheckedReply(NamedTuple):
    answer: str | None
    working: Working
    chain: list[Expr | None] | None = None  # its steps, if each rewrites a formula
    first_conflict: int | None = (
        None  # where a value was first given that did not stay the only one
    )


class Kind(ABC, Generic[T, P]):
    row_fields: ClassVar[tuple[str, ...]]  # those of a row that may hold a problem, the best first
    noun: ClassVar[str]  # for a problem as a user gives it
    template_folder: ClassVar[str]  # in prompts/, for templates that replace the usual ones
    step_separator: ClassVar[str]
    forms: ClassVar[tuple[str, ...]] = FORMS  # those that a model can be asked for
    default_agents: ClassVar[Steps] = ("direct", "direct-padded", "multistep", "recursive")
    refused_options: ClassVar[Mapping[str, str]] = dict.fromkeys(
        ("examples", "choices_field", "context_field", "labels"), "only for the task questions"
    )
    filler_tokens: ClassVar[int | None] = None  # by default, as many as the working has
    has_known_parts: ClassVar[bool] = True  # and so a checker that can judge all the reasoning
    flags: ClassVar[tuple[str, ...]] = ()  # of any attempt whose working was checked

    def __init__(self, task: T) -> None:
        self.task = task

    # Problems and their solutions

    def require_solutions(self, refusal: str) -> None:
        """For whatever needs the true value of every part."""

    @abstractmethod
    def load(self, text: str) -> tuple[Problem, Item | None]:
        """A problem as a person types it. A question has no item."""

    def true_answer(self, problem: Problem) -> str | None:
        """None for a question with no label."""
        return self.task.show_value(self.task.evaluate(self.task.parse(problem.expression)))

    def candidates(self, problem: Problem) -> Sequence[str] | None:
        """Every answer that it could have. None where there is no end to them."""
        return [self.task.show_value(value) for value in self.task.values or ()] or None

    @abstractmethod
    def subproblem(self, problem: Problem, question: str) -> str | None:
        """A sub-question as a problem of its own, if it asks for one known part."""

    @abstractmethod
    def ideal(
        self, form: str, question: str, steps: Sequence[str] = (), writer: Task | None = None
    ) -> str | None:
        """A right reply, which goes on from `steps`, right or wrong. None if it is too long.

        `writer` does the operations, and may be a fallible copy of the task.
        """

    def ideal_for_part(
        self, form: str, problem: Problem, question: str | None, steps: Steps
    ) -> str | None:
        return self.ideal(form, self.as_problem(problem, question) or problem.asked, steps)

    @abstractmethod
    def proof(self, problem: Problem) -> list[str] | None:
        """The reference proof. None if it is too long to print."""

    def legal_steps(self, text: str) -> LegalSteps:
        """Return all the proofs of a problem, which is given as a person types it."""
        raise FactorError(f"The task {self.task.name} has no proofs.")

    def proof_chars(self, operations: float) -> float:
        """About how long that is."""
        return 50 * operations

    def described(self, problem: Problem) -> dict[str, Any]:
        """The keys of a generated row that other kinds lack."""
        return {}

    # Examples

    @abstractmethod
    def solutions(self, stored: Stored, agent: Agent, need: Need) -> list[Solved]:
        """The worked examples, each with what is needed of it."""

    @abstractmethod
    def shots(self, form: str, stored: Stored, agent: Agent, without: Hashable) -> list[Shot]:
        """The first k are shown. None of those is the question whose `identity` is `without`."""

    @abstractmethod
    def identity(self, asked: Posed) -> Hashable: ...

    @abstractmethod
    def solution(self, form: str, shot: Shot, chunk: int) -> dict[str, Any]:
        """The variables of a template's answer block."""

    def example_depth(self, agent: Agent, form: str, depth: int) -> int:
        return agent.example_depth(form, depth)

    def own_examples(self) -> list[list[str]] | None:
        """Those that come with the task. None where they are generated."""
        return None

    # Asking

    @abstractmethod
    def pose(self, problem: Problem, node: Node, question: P | Expr | str, steps: Steps) -> Posed:
        """Also writes the question into its node, whose source is known."""

    @abstractmethod
    def ideal_for(self, form: str, asked: Posed, chunk: int = 0) -> str | None:
        """As `ideal`, for a question that has been posed."""

    @abstractmethod
    def answer_tokens(self, form: str, asked: Posed, ideal: str) -> int:
        """As in `Sampling`."""

    @abstractmethod
    def default_stop(self, separator: str, *, has_examples: bool) -> str: ...

    def was_stopped_early(self, reply: str, question: str) -> bool:
        """Whether a stop string has ended a reply before it began to answer."""
        return False

    @abstractmethod
    def known_answer(self, question: str, value: str) -> str:
        """A sub-question with its answer, as later prompts show it."""

    @abstractmethod
    def listed_question(self, line: str) -> str:
        """An item of a model's list of sub-questions, without any answer that follows."""

    # Dividing. A question cannot be divided without a model, and strategies that try are refused.

    def whole(self, problem: Problem) -> P:
        raise NotImplementedError

    def steps_needed(self, problem: Problem) -> int:
        return 0

    def is_piece(self, part: P, chunk: int) -> bool:
        """Whether a controller asks it whole."""
        raise NotImplementedError

    def is_shared(self, part: P) -> bool:
        """Whether other places in the problem may need it too."""
        raise NotImplementedError

    def name_of(self, part: P | Expr) -> str:
        raise NotImplementedError

    def parser_split(self, asked: Posed, chunk: int) -> Split:
        raise NotImplementedError

    def parts(self, part: P, split: Split) -> Sequence[P]:
        raise NotImplementedError

    def filled(self, part: P, split: Split, answers: Sequence[str]) -> P | str:
        """What is left once its parts have these answers; as text, if that is only a value."""
        raise NotImplementedError

    def answer_in_step(self, problem: Problem, step: str) -> str | None:
        """The problem's answer, if this step ends the working."""
        raise NotImplementedError

    # Reading, with no true value

    @abstractmethod
    def read(self, form: str, asked: Posed, reply: Reply) -> Reading:
        """Of a reply that is finished."""

    @abstractmethod
    def answer_in(self, question: str, reply: str) -> str | None:
        """The answer that a raw reply gives."""

    @abstractmethod
    def any_answer_in(self, question: str, reply: str) -> str | None:
        """The same, for a question that is no known part of the problem."""

    def answer_to_part(self, problem: Problem, question: str | None, reply: str) -> str | None:
        """The answer to a sub-question, or with none, to the problem."""
        own = self.as_problem(problem, question)
        return self.answer_in(own, reply) if own else self.any_answer_in(question or "", reply)

    def as_problem(self, problem: Problem, question: str | None) -> str | None:
        if question is None or question == problem.asked:
            return problem.asked
        return self.subproblem(problem, question)

    def main_question(self, problem: Problem) -> str:
        """The problem without what it tells, if those can be parted."""
        return problem.asked

    def bare_value(self, text: str) -> str | None:
        expr = self.task.try_parse(text)
        return None if expr is None or expr.args else self.task.show_value(expr.head)

    def returned_answer(self, attempt: Attempt, text: str, *, is_reply: bool) -> str | None:
        """Of what a strategy returned: a value or, after prompts of its own, perhaps a reply."""
        if (value := self.bare_value(text)) is not None:
            return value
        if attempt.method != "calls":
            raise FactorError(
                f"The strategy of {attempt.agent} returned {text!r:.60}, which is not a value of "
                f"{self.task.name}. Return what ctx.ask gave for the answer."
            )
        return self.answer_in(attempt.problem.asked, text)

    def false_sum(self, question: str, reply: str) -> str | None:
        """For a kind with no known parts: what is wrong with a raw reply's first false sum."""
        return None

    @abstractmethod
    def shows_working(self, question: str, reply: str) -> bool:
        """Whether the visible reply does more than answer."""

    @abstractmethod
    def reasons_first(self, asked: Posed, reply: str) -> bool:
        """Whether it works before it answers. To explain an answer afterwards is no working."""

    # Judging

    def matched(self, problem: Problem, predicted: str | None, reply: str) -> Matched:
        """`predicted` was read with no label at hand. A label's type may have `reply` read anew."""
        return Matched(predicted, predicted == self.true_answer(problem))

    @abstractmethod
    def check_text(
        self, question: str, text: str, offset: int, given: Sequence[str], is_cut: bool
    ) -> CheckedReply:
        """As `check`, however many values the text gives a part."""

    def check(
        self,
        question: str,
        text: str,
        *,
        offset: int = 0,
        given: Sequence[str] = (),
        is_cut: bool = False,
    ) -> CheckedReply:
        """Check a visible reply, or a model's thinking. Spans count from `offset`.

        `given` are steps that the prompt had begun with. A text that `is_cut` has no answer.
        """
        checked = self.check_text(question, text, offset, given, is_cut)
        working, conflict = checked.working, checked.first_conflict
        if conflict is None or working.first_error is None or not working.coverage:
            return checked
        # Coverage stops at such a part, or a reply could cover all by trying every value.
        before = text[: max(0, conflict - offset)]
        covered = self.check_text(question, f"{before}\n", offset, given, True).working.coverage
        coverage = min(working.coverage, covered or 0.0)
        return checked._replace(working=replace(working, coverage=coverage))

    def check_node(self, question: str, node: Node, given: Sequence[str] = ()) -> CheckedReply:
        parted = part_thinking(node.reply[:MAX_REPLY_CHARS])
        offset = parted.visible_start
        return self.check(question, parted.visible, offset=offset, given=given, is_cut=is_cut(node))

    def check_listed(self, question: str, texts: Sequence[str]) -> CheckedReply:
        """Check a record's own list of steps, in prose or not, and give one verdict for each."""
        checked = self.check(question, "\n".join(texts))
        steps = listed_steps(texts, checked.working.steps)
        working = replace(checked.working, steps=tuple(steps), first_error=first_error(steps))
        return checked._replace(working=working)

    def check_steps(self, question: str, texts: Sequence[str]) -> CheckedReply:
        """Check working that was written a step at a time."""
        return self.check(question, "\n".join(texts))

    def check_proof(self, question: str, texts: Sequence[str]) -> CheckedReply:
        """Check steps that a person has typed, and give one verdict for each."""
        return self.check_listed(question, texts)

    def measured(self, problem: Problem, checked: CheckedReply) -> Working:
        """With the metrics that hold it to the reference proof, where there are any."""
        return checked.working

    def with_wrong_answer(self, working: Working) -> Working:
        """Sound steps that end in another answer prove nothing."""
        return replace(working, valid_proof=False)

    def judge_tree(self, attempt: Attempt) -> None:
        """Judge calls that were made through `ask`, each against its own question."""

        def working_of(node: Node) -> Working:
            return self.check_node(node.text or node.question or "", node).working

        judge_tree(self.task, attempt, working_of)

    @abstractmethod
    def judge_parts(
        self, attempt: Attempt, nodes: Sequence[Node]
    ) -> tuple[Working, Matters | None]:
        """Judge a strategy's own calls, in order, as one piece of working. Each is about a part.

        Without `Matters`, nothing can be blamed.
        """

    @abstractmethod
    def objection(self, form: str, asked: Posed, reading: Reading) -> str | None:
        """What the checker rejects in a readable reply, if anything."""

    # Probing. A question cannot be probed.

    def plant_error(self, attempt: Attempt, rng: Random) -> Tampering | None:
        """Some of the model's own sound steps, and then a wrong value that matters."""
        raise NotImplementedError

    def cut(self, attempt: Attempt, rng: Random) -> Tampering | None:
        """The model's own first steps, right or wrong, with something left to do."""
        raise NotImplementedError

    def calculations(self, problem: Problem) -> int:
        """Return how many steps of the reference proof give a value."""
        return self.steps_needed(problem)

    def history(self, problem: Problem, wrong: Container[int], rng: Random) -> History | None:
        """Return all but the last step of a proof, with a slip in each of these calculations."""
        return None

    def plant_in_thought(self, attempt: Attempt, thinking: str, rng: Random) -> Planted | None:
        """The model's own thinking as far as one result, and a wrong value there that matters."""
        problem = attempt.problem

        def leads_to(slip: Slip) -> str | None:
            steps = self.check(problem.asked, f"{slip.thought}.\n", is_cut=True).working.steps
            if not steps or first_error(steps) != len(steps) - 1:
                return None
            value = self.shown(self.value_after(problem, slip))
            return None if value == attempt.answer else value

        if attempt.thinking is None:
            return None
        return plant_in_thought(self.task, thinking, attempt.thinking, rng, leads_to)

    def value_after(self, problem: Problem, slip: Slip) -> Value | None:
        """The problem's. None unless the slip is plainly about one part, short of the whole."""
        raise NotImplementedError

    def goes_back(self, attempt: Attempt) -> bool:
        """Whether the model put right the working that it was handed."""
        raise NotImplementedError

    def shown(self, value: Value | None) -> str | None:
        return None if value is None else self.task.show_value(value)


def is_cut(node: Node) -> bool:
    return node.finish != "stop" or len(node.reply) > MAX_REPLY_CHARS


def tokens_for(ideal: str) -> int:
    """No token is shorter than a character, and the rest allows for steps in another order.

    Rounding keeps the length of a short answer out of the request.
    """
    length = len(ideal) + 2 * ideal.count(STEP_SEPARATOR)
    return 32 + length * 5 // 4 // 16 * 16


def opening_of(reply: str) -> str:
    visible = part_thinking(reply).visible.strip()[:200]
    return re.split(r"\n|\. |,? (?:because|since)\b| \(", visible)[0]


def critique(kind: Kind[Task, Any], question: str, steps: Sequence[str]) -> str:
    """The right reply to a draft."""
    answer, working, *_ = kind.check(question, "\n".join(steps))
    true = kind.ideal("answer", question) or ""
    if working.first_error is None and answer == true:
        return NO_MISTAKES
    return feedback(working, answer, true, is_right=answer == true)


def give_verdict(node: Node, true: str | None, *, is_local: bool) -> None:
    if is_local:
        node.verdict = "local"
    elif true is not None and node.value is not None:
        node.verdict = "right" if node.value == true else "inherited"
    node.expected = true if node.verdict and node.value != true else None
