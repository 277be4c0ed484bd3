"""This module implements problems that are one expression, which each proof step rewrites."""

from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import replace
from random import Random
from typing import Any

from factor.checking import pieces, pipeline
from factor.checking.grounding.steps import judge_step
from factor.checking.parsed_replies import ParsedReply, unreadable
from factor.checking.reference import measured
from factor.checking.thinking import split_thinking
from factor.kinds.formula_shots import choose_shots
from factor.kinds.interfaces import FORMS, Posed, Steps
from factor.kinds.interfaces.checker import (
    CheckedReply,
    Checker,
    Matters,
    give_verdict,
    opening_of,
)
from factor.kinds.interfaces.loader import Loader
from factor.kinds.interfaces.poser import Poser, Shot, Stored, example_item
from factor.kinds.interfaces.prober import Prober
from factor.kinds.interfaces.reply_reader import ReplyReader, bare_value, shown
from factor.kinds.interfaces.solver import Solver
from factor.kinds.interfaces.splitter import Splitter
from factor.kinds.kind import Kind
from factor.kinds.tampering import ProofSoFar, Tampering
from factor.kinds.tampering import formulas as tampering
from factor.kinds.tampering.thoughts import Slip
from factor.records import (
    PARSER,
    SOUND,
    WHOLE,
    Agent,
    Attempt,
    Node,
    Problem,
    Reply,
    Working,
)
from factor.tasks import splits
from factor.tasks.ideal import STEP_SEPARATOR, ideal_reply, latest_step
from factor.tasks.legal_steps import FormulaSteps
from factor.tasks.limits import MAX_PROOF_CHARS
from factor.tasks.proof import proof_too_long, reference_text
from factor.tasks.solved import (
    Need,
    Solved,
    inner_parts,
    numbered,
    solved_formula,
    with_known_parts,
)
from factor.tasks.splits import LARGEST_QUOTED, Split
from factor.tasks.task import EvaluationError, Task
from factor.tasks.tree import Expr, Value


class FormulaLoader(Loader):
    def main_question(self, problem: Problem) -> str:
        """Return the whole problem, since a formula has no separate question sentence."""
        return problem.asked

    def subproblem(self, problem: Problem, question: str) -> str | None:
        """Return the formula in a sub-question as canonical text, or None if none has a value."""
        expr = pipeline.read_formula(self.task, question)
        has_value = expr is not None and self.task.try_evaluate(expr) is not None
        return self.task.show(expr) if expr and has_value else None


class FormulaSolver(Solver):
    def ideal(
        self, form: str, question: str, steps: Sequence[str] = (), writer: Task | None = None
    ) -> str | None:
        """Return the reply that a perfect model would give to a formula, continuing from `steps`.

        `form` is the type of reply, such as "answer", "step" or "plan". `writer` does the
        operations, and may be a copy of the task that makes errors. Return None if the reply would
        be too long, and "" if the formula has no value.
        """
        task = writer or self.task
        expr = task.parse(question)
        try:
            if form in FORMS:
                return ideal_reply(task, form, latest_step(task, expr, steps))
            if form == "critique":
                return self.critique(question, steps)
            if form == "plan":
                return numbered(map(task.show, inner_parts(task, expr)))
            if form == "subanswer":
                return ideal_reply(task, "answer", with_known_parts(expr, self._known(steps)))
            return ideal_reply(task, "work", expr)
        except EvaluationError:
            return ""

    def _known(self, steps: Sequence[str]) -> dict[Expr, Expr]:
        """Parse earlier `subexpression = value` lines into a mapping from each to its value."""
        lines = ([self.task.try_parse(side) for side in step.split(" = ")] for step in steps)
        pairs = ((sides[0], sides[-1]) for sides in lines if len(sides) > 1)
        return {part: value for part, value in pairs if part and value}

    def ideal_for(self, form: str, asked: Posed, chunk: int = 0) -> str | None:
        """Return the reply that a perfect model would give, from the latest step of `asked`.

        `form` is the type of reply, such as "answer", "step" or "split". `chunk` is the depth up to
        which a split leaves subproblems whole. Return None if the reply would be too long.
        """
        return ideal_reply(self.task, form, asked.latest, chunk)

    def proof(self, problem: Problem) -> list[str] | None:
        """Return the lines of the reference proof, or None if it is too long to print."""
        return reference_text(self.task, self.task.parse(problem.expression), MAX_PROOF_CHARS)

    def proof_chars(self, operations: float) -> float:
        """Return an estimate of the characters in a proof of this many operations."""
        # One line for each operation, and 2 characters for each operation in a line.
        return 2 * operations**2

    def legal_steps(self, text: str) -> FormulaSteps:
        """Parse a formula, and return an object that tells which lines are correct next steps."""
        return FormulaSteps(self.task, self.task.read_problem(text))


class FormulaPoser(Poser):
    """The chooser of what prompts show for a formula: the question and few-shot examples."""

    def __init__(self, task: Task, solver: Solver) -> None:
        super().__init__(task, solver)
        self._ill_formed: set[str] = set()  # steps that are known not to parse

    def pose(self, problem: Problem, node: Node, question: Expr | str, steps: Steps) -> Posed:
        """Return the formula and earlier steps for a model call's prompt.

        The formula is also recorded in `node`, the call's record. A large formula that is split by
        code, and so is shown to no model, is not printed: its text is left empty.
        """
        task = self.task
        expr = task.parse(question) if isinstance(question, str) else question
        if expr.size <= LARGEST_QUOTED or node.source != PARSER:
            is_printed = question is problem.expression
            node.question = problem.expression if is_printed else task.show(expr)
        latest = latest_step(task, expr, steps, self._ill_formed) if steps else expr
        return Posed(node.question or "", steps, problem.definitions, expr, latest)

    def default_stop(self, separator: str, *, has_examples: bool) -> str:
        """Return the example separator as the stop string, with or without few-shot examples."""
        return separator

    def known_answer(self, question: str, value: str) -> str:
        """Return a solved subproblem as later prompts show it: `expression = value`."""
        return f"{question} = {value}"

    def solutions(self, stored: Stored, agent: Agent, need: Need) -> list[Solved]:
        """Return full worked solutions of the stored few-shot examples: `agent.k` and one spare."""
        items = (example_item(self.task, lines) for lines in stored[: agent.k + 1])
        return [solved_formula(self.task, item) for item in items]

    def shots(self, form: str, stored: Stored, agent: Agent, without: Hashable) -> list[Shot]:
        """Return the few-shot examples for a prompt, of which the first `agent.k` are shown.

        `form` is the type of reply that they show, such as "answer" or "step". `without` is the
        `identity` of the question being asked. An example that equals it is replaced by the spare
        one.
        """
        shots = choose_shots(self.task, agent, form, stored)
        places = {self.identity(shot.asked): at for at, shot in enumerate(shots[: agent.k])}
        if (at := places.get(without)) is not None:  # the spare example takes its place
            shots[at : at + 1] = shots[agent.k :]
        return shots

    def identity(self, asked: Posed) -> Hashable:
        """Return a key that is equal for any two spellings of the same formula and definitions."""
        return asked.part, asked.definitions

    def solution(self, form: str, shot: Shot, chunk: int) -> dict[str, Any]:
        """Return the prompt template's variables for the solution of one few-shot example.

        These are its value and, depending on the type of reply (`form`), its proof, its next step
        or its split into subproblems.
        """
        if (ideal := self._solver.ideal_for(form, shot.asked, chunk)) is None:
            raise proof_too_long("an example", "Use a smaller --shot-depth.")
        variables: dict[str, dict[str, Any]] = {
            "answer": {},
            "work": {"proof": ideal.split(STEP_SEPARATOR)},
            "step": {"next_step": ideal},
            "split": {"split": ideal},
        }
        return variables[form] | {"value": shown(self.task, self.task.evaluate(shot.asked.latest))}


class FormulaReplyReader(ReplyReader):
    def read(self, form: str, asked: Posed, reply: Reply) -> ParsedReply:
        """Parse a model's reply into a next step, a split into subproblems, or a final answer.

        `form` says which was asked for. The result is marked as unparsed if the reply has none, or
        if a split might recurse without end.
        """
        task = self.task
        if form == "step":
            if (step := pieces.read_next_step(task, asked.latest, reply.text)) is not None:
                return ParsedReply(reply, step, task.try_parse(step) or step)
        elif form == "split":
            if (split := pieces.read_split(task, reply.text)) is not None:
                text = splits.show_split(task, split)
                if (fault := splits.split_fault(task, asked.part, split)) is not None:
                    return ParsedReply(reply, text, fault=("unparsed", fault))
                return ParsedReply(
                    reply, text, (splits.recombined(task, split), split.parts), split
                )
        elif (value := pipeline.read_answer(task, reply.text, asked.latest)) is not None:
            return ParsedReply(reply, task.show_value(value), value)
        return unreadable(reply, form)

    def answer_in(self, question: str, reply: str) -> str | None:
        """Extract the final answer from a reply to the formula `question`, or return None."""
        return shown(self.task, pipeline.read_answer(self.task, reply, self.task.parse(question)))

    def any_answer_in(self, question: str, reply: str) -> str | None:
        """Extract the final answer from a reply without parsing its question, or return None."""
        return shown(self.task, pipeline.read_answer(self.task, reply))

    def listed_question(self, line: str) -> str:
        """Return the formula in one line of a model's list of subproblems, without `= value`."""
        return line.partition("=")[0].strip()

    def was_stopped_early(self, reply: str, question: str) -> bool:
        """Return False: a reply to a formula never counts as ended early by a stop string."""
        return False


class FormulaChecker(Checker):
    def check_text(
        self, question: str, text: str, offset: int, given: Sequence[str], is_cut: bool
    ) -> CheckedReply:
        """Extract the answer from a reply to a formula, and give a verdict on each of its steps.

        `offset` is where `text` starts in the raw reply, `given` holds steps that the prompt
        supplied, and `is_cut` says that the reply was truncated.
        """
        value, working, chain, conflict, _ = pipeline.check_text(
            self.task, self.task.parse(question), text, offset=offset, given=given, is_cut=is_cut
        )
        return CheckedReply(shown(self.task, value), working, chain, conflict)

    def check_steps(self, question: str, texts: Sequence[str]) -> CheckedReply:
        """Judge a chain of steps, each of which rewrites the whole formula `question`."""
        value, working, chain, *_ = pipeline.check_steps(
            self.task, self.task.parse(question), texts
        )
        return CheckedReply(shown(self.task, value), working, chain)

    def check_proof(self, question: str, texts: Sequence[str]) -> CheckedReply:
        """Judge steps that a person typed, each of which rewrites the whole formula `question`."""
        return self.check_steps(question, texts)

    def measured(self, problem: Problem, checked: CheckedReply) -> Working:
        """Return the checked steps, with the metrics that compare them to the reference proof."""
        return measured(
            self.task, self.task.parse(problem.expression), checked.working, checked.chain
        )

    def with_wrong_answer(self, working: Working) -> Working:
        """Return the checked steps marked as neither a valid proof nor an exact match.

        This is for an attempt whose final answer is wrong.
        """
        return replace(working, valid_proof=False, exact_match=False)

    def judge_parts(self, attempt: Attempt, nodes: Sequence[Node]) -> tuple[Working, Matters]:
        """Judge calls that each answer one subexpression, and set the verdict on each node.

        Return the calls checked together as one proof, and a function that says whether one call's
        error alone would change the final answer.
        """
        task, whole = self.task, self.task.parse(attempt.problem.expression)
        known: dict[Expr, Expr] = {}
        parts: dict[int, Expr] = {}
        lines = []
        for node in nodes:
            part = whole if node.about == WHOLE else pipeline.read_formula(task, node.about or "")
            value = task.try_parse(node.value or "")
            if part is None or value is None or (true := task.try_evaluate(part)) is None:
                continue
            follows = task.try_evaluate(with_known_parts(part, known))
            give_verdict(node, task.show_value(true), is_local=value.head not in (true, follows))
            lines.append(f"{task.show(part)} = {node.value}")
            parts[node.id], known[part] = part, value

        def matters(node: Node) -> bool:
            """Return whether this call's value alone would make the final answer wrong."""
            part = parts[node.id]
            alone = known[part] if part == whole else with_known_parts(whole, {part: known[part]})
            return task.try_evaluate(alone) != task.evaluate(whole)

        return pipeline.check_text(task, whole, "\n".join(lines)).working, matters

    def objection(
        self, form: str, asked: Posed, reading: ParsedReply, true_answer: Callable[[], str | None]
    ) -> str | None:
        """Verify a parsed reply, and return the text of what is wrong, or None if it is correct.

        That text is a reasoning step, a split into subproblems, or the final answer.
        """
        task, latest = self.task, asked.latest
        if reading.split is not None:
            whole = splits.recombined(task, reading.split)
            is_right = judge_step(task, asked.part, whole, "").verdict in SOUND
        elif form == "step":
            (step,) = pipeline.check_steps(task, latest, [reading.text or ""]).working.steps
            is_right = step.verdict == "valid"
        else:
            if form == "work":
                visible = split_thinking(reading.reply.text).visible
                working = pipeline.check_text(task, latest, visible).working
                if working.first_error is not None:
                    return working.steps[working.first_error].text
            is_right = reading.ballot == task.try_evaluate(latest)
        return None if is_right else reading.text

    def shows_working(self, question: str, reply: str) -> bool:
        """Return whether the reply shows intermediate steps, and not only an answer."""
        return pieces.shows_working(self.task, self.task.parse(question), reply)

    def reasons_first(self, asked: Posed, reply: str) -> bool:
        """Return whether the reply shows steps before its answer, rather than only after it.

        It is always false for a formula of a single operation.
        """
        task, expr = self.task, asked.part
        if expr.size < 2 or not pieces.shows_working(task, expr, reply):
            return False
        if pieces.shows_working(task, expr, opening := opening_of(reply)):
            return True
        answer = pipeline.read_answer(task, opening)
        return answer is None or answer != pipeline.read_answer(task, reply, expr)


class FormulaSplitter(Splitter[Expr]):
    def whole(self, problem: Problem) -> Expr:
        """Return the problem's whole expression, parsed."""
        return self.task.parse(problem.expression)

    def is_piece(self, part: Expr, chunk: int) -> bool:
        """Return whether a subexpression is small enough to ask without splitting it.

        That holds if it is a single operation, or if its depth is at most a positive `chunk`.
        """
        return splits.is_piece(self.task, part, chunk)

    def is_shared(self, part: Expr) -> bool:
        """Return whether a subexpression is a function call on a value, which may recur."""
        return part.size == 1 and self.task.expansion(part) is not None

    def name_of(self, part: Expr) -> str:
        """Return a subexpression's text, which identifies it when its answer is reused."""
        return self.task.show(part)

    def parser_split(self, asked: Posed, chunk: int) -> Split:
        """Split the formula at its outermost operator, with no help from a model."""
        return splits.parser_split(self.task, asked.part, chunk)

    def parts(self, part: Expr, split: Split) -> Sequence[Expr]:
        """Return the subexpressions that a split marks as subproblems, in order."""
        return split.parts

    def filled(self, part: Expr, split: Split, answers: Sequence[str]) -> Expr | str:
        """Put the subproblems' answers into the split, and return the expression that remains.

        If only a value remains, it is returned as text.
        """
        left = splits.fill(self.task, split.frame, answers)
        return left if left.args else self.task.show(left)

    def answer_in_step(self, problem: Problem, step: str) -> str | None:
        """Return the final answer if this step is a bare value, and otherwise None."""
        return bare_value(self.task, step)


class FormulaProber(Prober):
    """The tool that truncates a model's proof of a formula, or plants errors in it."""

    def plant_error(self, attempt: Attempt, rng: Random) -> Tampering | None:
        """Return some of the model's valid steps, and then a wrong one that changes the answer.

        Return None if no such error is found.
        """
        return tampering.plant(self.task, attempt, rng)

    def cut(self, attempt: Attempt, rng: Random) -> Tampering | None:
        """Return the model's first few steps, cut at a random point, for it to continue from.

        Return None if no cut leaves an unfinished expression that has a value.
        """
        return tampering.cut(self.task, attempt, rng)

    def calculations(self, problem: Problem) -> int:
        """Return how many steps of the reference proof compute a value, not expand a call."""
        return tampering.calculations(self.task, self.task.parse(problem.expression))

    def history(self, problem: Problem, wrong: Container[int], rng: Random) -> ProofSoFar | None:
        """Return the reference proof without its last step, with errors at the `wrong` indices.

        The indices count calculations from 0. Return None if the errors leave the formula with no
        value.
        """
        return tampering.history(self.task, self.task.parse(problem.expression), wrong, rng)

    def value_after(self, problem: Problem, slip: Slip) -> Value | None:
        """Return the final answer that follows from an error planted in the model's thinking.

        Return None unless the error clearly belongs to exactly one inner subexpression.
        """
        return tampering.value_after(self.task, problem, slip)

    def corrects_given_steps(self, attempt: Attempt) -> bool:
        """Return whether the model went back and correctly redid steps that it had been handed."""
        return tampering.corrects_given_steps(self.task, attempt)


class Formulas(Kind):
    """The kind of problem that is a single expression, which a model sees in symbols."""

    loader_class = FormulaLoader
    solver_class = FormulaSolver
    poser_class = FormulaPoser
    reader_class = FormulaReplyReader
    checker_class = FormulaChecker
    splitter_class = FormulaSplitter
    prober_class = FormulaProber

    is_worded = False
    row_fields = ("expression",)
    template_folder = ""
    agent_tables = ()
    step_separator = STEP_SEPARATOR
    forms = FORMS
    default_agents = (*Kind.default_agents, "recursive")
