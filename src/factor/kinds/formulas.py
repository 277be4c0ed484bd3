"""Problems that are one expression. A step of a proof rewrites the whole of it."""

from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import replace
from random import Random
from typing import Any

from factor.checking import pieces, pipeline
from factor.checking.grounding.steps import judge_step
from factor.checking.parsed_replies import ParsedReply, unreadable
from factor.checking.reference import measured
from factor.checking.thinking import part_thinking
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
        return problem.asked

    def subproblem(self, problem: Problem, question: str) -> str | None:
        expr = pipeline.read_formula(self.task, question)
        has_value = expr is not None and self.task.try_evaluate(expr) is not None
        return self.task.show(expr) if expr and has_value else None


class FormulaSolver(Solver):
    def ideal(
        self, form: str, question: str, steps: Sequence[str] = (), writer: Task | None = None
    ) -> str | None:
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
        """Return the value of each part in lines that `known_answer` wrote."""
        lines = ([self.task.try_parse(side) for side in step.split(" = ")] for step in steps)
        pairs = ((sides[0], sides[-1]) for sides in lines if len(sides) > 1)
        return {part: value for part, value in pairs if part and value}

    def ideal_for(self, form: str, asked: Posed, chunk: int = 0) -> str | None:
        return ideal_reply(self.task, form, asked.latest, chunk)

    def proof(self, problem: Problem) -> list[str] | None:
        return reference_text(self.task, self.task.parse(problem.expression), MAX_PROOF_CHARS)

    def proof_chars(self, operations: float) -> float:
        return 2 * operations**2  # a line for each operation, with 2 characters for each

    def legal_steps(self, text: str) -> FormulaSteps:
        return FormulaSteps(self.task, self.task.read_problem(text))


class FormulaPoser(Poser):
    def __init__(self, task: Task, solver: Solver) -> None:
        super().__init__(task, solver)
        self._ill_formed: set[str] = set()  # steps that are known not to parse

    def pose(self, problem: Problem, node: Node, question: Expr | str, steps: Steps) -> Posed:
        task = self.task
        expr = task.parse(question) if isinstance(question, str) else question
        if expr.size <= LARGEST_QUOTED or node.source != PARSER:
            is_printed = question is problem.expression
            node.question = problem.expression if is_printed else task.show(expr)
        latest = latest_step(task, expr, steps, self._ill_formed) if steps else expr
        return Posed(node.question or "", steps, problem.definitions, expr, latest)

    def default_stop(self, separator: str, *, has_examples: bool) -> str:
        return separator

    def known_answer(self, question: str, value: str) -> str:
        return f"{question} = {value}"

    def solutions(self, stored: Stored, agent: Agent, need: Need) -> list[Solved]:
        items = (example_item(self.task, lines) for lines in stored[: agent.k + 1])
        return [solved_formula(self.task, item) for item in items]

    def shots(self, form: str, stored: Stored, agent: Agent, without: Hashable) -> list[Shot]:
        shots = choose_shots(self.task, agent, form, stored)
        places = {self.identity(shot.asked): at for at, shot in enumerate(shots[: agent.k])}
        if (at := places.get(without)) is not None:  # the spare one takes its place
            shots[at : at + 1] = shots[agent.k :]
        return shots

    def identity(self, asked: Posed) -> Hashable:
        return asked.part, asked.definitions

    def solution(self, form: str, shot: Shot, chunk: int) -> dict[str, Any]:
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
        return shown(self.task, pipeline.read_answer(self.task, reply, self.task.parse(question)))

    def any_answer_in(self, question: str, reply: str) -> str | None:
        return shown(self.task, pipeline.read_answer(self.task, reply))

    def listed_question(self, line: str) -> str:
        return line.partition("=")[0].strip()

    def was_stopped_early(self, reply: str, question: str) -> bool:
        return False


class FormulaChecker(Checker):
    def check_text(
        self, question: str, text: str, offset: int, given: Sequence[str], is_cut: bool
    ) -> CheckedReply:
        value, working, chain, conflict, _ = pipeline.check_text(
            self.task, self.task.parse(question), text, offset=offset, given=given, is_cut=is_cut
        )
        return CheckedReply(shown(self.task, value), working, chain, conflict)

    def check_steps(self, question: str, texts: Sequence[str]) -> CheckedReply:
        value, working, chain, *_ = pipeline.check_steps(
            self.task, self.task.parse(question), texts
        )
        return CheckedReply(shown(self.task, value), working, chain)

    def check_proof(self, question: str, texts: Sequence[str]) -> CheckedReply:
        return self.check_steps(question, texts)

    def measured(self, problem: Problem, checked: CheckedReply) -> Working:
        return measured(
            self.task, self.task.parse(problem.expression), checked.working, checked.chain
        )

    def with_wrong_answer(self, working: Working) -> Working:
        return replace(working, valid_proof=False, exact_match=False)

    def judge_parts(self, attempt: Attempt, nodes: Sequence[Node]) -> tuple[Working, Matters]:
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
            part = parts[node.id]
            alone = known[part] if part == whole else with_known_parts(whole, {part: known[part]})
            return task.try_evaluate(alone) != task.evaluate(whole)

        return pipeline.check_text(task, whole, "\n".join(lines)).working, matters

    def objection(
        self, form: str, asked: Posed, reading: ParsedReply, true_answer: Callable[[], str | None]
    ) -> str | None:
        task, latest = self.task, asked.latest
        if reading.split is not None:
            whole = splits.recombined(task, reading.split)
            is_right = judge_step(task, asked.part, whole, "").verdict in SOUND
        elif form == "step":
            (step,) = pipeline.check_steps(task, latest, [reading.text or ""]).working.steps
            is_right = step.verdict == "valid"
        else:
            if form == "work":
                visible = part_thinking(reading.reply.text).visible
                working = pipeline.check_text(task, latest, visible).working
                if working.first_error is not None:
                    return working.steps[working.first_error].text
            is_right = reading.ballot == task.try_evaluate(latest)
        return None if is_right else reading.text

    def shows_working(self, question: str, reply: str) -> bool:
        return pieces.shows_working(self.task, self.task.parse(question), reply)

    def reasons_first(self, asked: Posed, reply: str) -> bool:
        task, expr = self.task, asked.part
        if expr.size < 2 or not pieces.shows_working(task, expr, reply):
            return False
        if pieces.shows_working(task, expr, opening := opening_of(reply)):
            return True
        answer = pipeline.read_answer(task, opening)
        return answer is None or answer != pipeline.read_answer(task, reply, expr)


class FormulaSplitter(Splitter[Expr]):
    def whole(self, problem: Problem) -> Expr:
        return self.task.parse(problem.expression)

    def is_piece(self, part: Expr, chunk: int) -> bool:
        return splits.is_piece(self.task, part, chunk)

    def is_shared(self, part: Expr) -> bool:
        return part.size == 1 and self.task.expansion(part) is not None

    def name_of(self, part: Expr) -> str:
        return self.task.show(part)

    def parser_split(self, asked: Posed, chunk: int) -> Split:
        return splits.parser_split(self.task, asked.part, chunk)

    def parts(self, part: Expr, split: Split) -> Sequence[Expr]:
        return split.parts

    def filled(self, part: Expr, split: Split, answers: Sequence[str]) -> Expr | str:
        left = splits.fill(self.task, split.frame, answers)
        return left if left.args else self.task.show(left)

    def answer_in_step(self, problem: Problem, step: str) -> str | None:
        return bare_value(self.task, step)


class FormulaProber(Prober):
    def plant_error(self, attempt: Attempt, rng: Random) -> Tampering | None:
        return tampering.plant(self.task, attempt, rng)

    def cut(self, attempt: Attempt, rng: Random) -> Tampering | None:
        return tampering.cut(self.task, attempt, rng)

    def calculations(self, problem: Problem) -> int:
        return tampering.calculations(self.task, self.task.parse(problem.expression))

    def history(self, problem: Problem, wrong: Container[int], rng: Random) -> ProofSoFar | None:
        return tampering.history(self.task, self.task.parse(problem.expression), wrong, rng)

    def value_after(self, problem: Problem, slip: Slip) -> Value | None:
        return tampering.value_after(self.task, problem, slip)

    def goes_back(self, attempt: Attempt) -> bool:
        return tampering.goes_back(self.task, attempt)


class Formulas(Kind):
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
