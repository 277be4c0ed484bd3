"""This module implements problems made of named quantities, in symbols or as a story.

Each step of a proof gives one quantity its value.
"""

import re
from collections.abc import Container, Sequence
from dataclasses import replace
from random import Random
from typing import Any, NamedTuple

from factor.checking.english.readers import quantity_asked
from factor.checking.english.stories import StoryCheck, check_story, values_given
from factor.checking.english.story_answers import story_answer
from factor.checking.thinking import split_thinking
from factor.kinds.interfaces import Posed, Steps
from factor.kinds.interfaces.checker import (
    CheckedReply,
    Checker,
    Matters,
    finished_sentences,
    give_verdict,
    is_cut,
)
from factor.kinds.interfaces.loader import Loader
from factor.kinds.interfaces.poser import Poser, Stored, example_item, tokens_for
from factor.kinds.interfaces.prober import Prober
from factor.kinds.interfaces.reply_reader import ReplyReader, shown
from factor.kinds.interfaces.solver import Solver
from factor.kinds.interfaces.splitter import Splitter
from factor.kinds.kind import Kind
from factor.kinds.tampering import ProofSoFar, Tampering
from factor.kinds.tampering import stories as tampering
from factor.kinds.tampering.thoughts import Slip
from factor.records import ERRORS, WHOLE, Agent, Attempt, Node, Problem, Working, make_problem
from factor.tasks.families.graphs import StoryTask, require_work
from factor.tasks.graph import Values, substituted, value_of
from factor.tasks.legal_steps import StorySteps
from factor.tasks.limits import MAX_REPLY_CHARS, MAX_STORY_BYTES, checked_text
from factor.tasks.solved import Need, Solved, conclusion, numbered, solved_story, story_steps
from factor.tasks.splits import HOLE, LARGEST_QUOTED, Split
from factor.tasks.stories.story import Story
from factor.tasks.task import EvaluationError, Item, Task
from factor.tasks.tree import Expr, Value, fold

_MISREAD: dict[Value, str] = {"+": "-", "-": "+", "*": "+", "/": "*", "and": "or", "or": "and"}
# In characters: the longest story that is parsed again in full for each call.
_LONGEST_RETOLD = 20_000
_FRAME = re.compile(r"\A.*^(?:Q|Question|Problem):|^(?:A|Answer|Solution):\s*\Z", re.S | re.M)


class StoryPart(NamedTuple):
    """One quantity of a story, as a subproblem. Its text is written only if a model is asked."""

    story: Story
    name: str
    known: Values | None = None  # the values of its operands, once they have been answered

    @property
    def is_whole(self) -> bool:
        """Return whether this subproblem is the entire word problem, with nothing answered yet."""
        return self.name == self.story.goal and self.known is None


def _without_frame(text: str) -> str:
    """Return a problem's text without any "Question:" and "Answer:" labels around it."""
    return _FRAME.sub("", checked_text(text, MAX_STORY_BYTES)).strip()


def _as_equation(task: Task, story: Story, writer: Task) -> str:
    """Return the formula for the quantity that a word problem asks for, such as `Jade + 4`.

    `writer` is a copy of the task that may make errors. If it gets this operation wrong, the
    formula is written with a wrong operator.
    """
    formula = story.formulas[story.goal]
    values = story.about(story.goal).values(task.apply)
    if value_of(formula, values, writer.apply) != values[story.goal]:
        formula = Expr(_MISREAD.get(formula.head, formula.head), formula.args)

    def written(operator: str, operands: list[str]) -> str:
        """Return one operation as infix text, in brackets unless it is a negation."""
        return f"not {operands[0]}" if operator == "not" else f"({f' {operator} '.join(operands)})"

    text = fold(formula, lambda v: str(v) if v in story.formulas else task.show_value(v), written)
    return text[1:-1] if len(formula.args) == 2 else text


class StoryLoader(Loader):
    task: StoryTask

    def load(self, text: str) -> tuple[Problem, Item]:
        """Parse a word problem's text, and return its `Problem` record and its expression tree.

        The text may also be an expression in symbols, for which a word problem is then generated.
        """
        task, text = self.task, _without_frame(text)
        if not task.is_told(text):
            item = task.read_problem(text)
            return make_problem(task, item), item
        story = task.read_story(text)
        item = task.item_of(story)
        return make_problem(task, item, story.text), item

    def true_answer(self, problem: Problem) -> str:
        """Compute the answer to the word problem's question, and return it as text."""
        story = self.task.read_story(problem.text)
        return self.task.show_value(story.value(story.goal, self.task.apply))

    def steps_needed(self, problem: Problem) -> int:
        """Return the number of quantities that must be computed to answer the word problem."""
        return len(self.task.read_story(problem.text).order)

    def described(self, problem: Problem) -> dict[str, Any]:
        """Return the extra fields for a word problem's row in a generated dataset.

        These are its text, and the name and value of each quantity that must be computed.
        """
        story = self.task.read_story(problem.text)
        values = zip(story.order, solved_story(self.task, story).parts, strict=True)
        quantities = [{"name": name, "value": part.value} for name, part in values]
        return {"text": problem.text, "quantities": quantities}

    def main_question(self, problem: Problem) -> str:
        """Return the word problem's final question, without the facts before it."""
        story = self.task.read_story(problem.text)
        return story.setting.question(story.goal)

    def subproblem(self, problem: Problem, question: str) -> str | None:
        """Return the word problem's text, rewritten to ask the sub-question `question`.

        Return None unless `question` names exactly one of its quantities. A very long problem is
        reduced to the sentences that the quantity needs.
        """
        story = self.task.read_story(problem.text)
        name = quantity_asked(story, question)
        if name is None:
            return None
        is_long = len(problem.text) > _LONGEST_RETOLD
        return (story.about(name) if is_long else replace(story, goal=name)).text


class StorySolver(Solver):
    task: StoryTask

    def ideal(
        self, form: str, question: str, steps: Sequence[str] = (), writer: Task | None = None
    ) -> str:
        """Return the reply that a perfect model would give to a word problem, after `steps`.

        `form` is the type of reply, such as "answer", "step" or "plan". `writer` does the
        operations, and may be a copy of the task that makes errors. Return "" if a quantity has no
        value.
        """
        story = self.task.read_story(question)
        if form in ("plan", "subquestions", "split"):
            names = story.order[:-1] if form == "plan" else story.parts(story.goal)
            return numbered(map(story.setting.question, dict.fromkeys(names)))
        if form == "goal":
            return f"{'yes or no' if self.task.values else 'number'}: {story.goal}"
        if form in ("equation", "condition"):
            return _as_equation(self.task, story, writer or self.task)
        try:
            if form == "critique":
                return self.critique(question, steps)
            known = values_given(self.task, story, () if form == "revise" else steps)
            lines, answer = story_steps(writer or self.task, story, known)
        except EvaluationError:
            return ""
        if form == "answer":
            return answer
        lines.append(conclusion(answer))
        return (
            lines[0]
            if form == "step"
            else (" " if form in ("subanswer", "passages") else "\n").join(lines)
        )

    def solved(self, question: str) -> Solved:
        """Solve a word problem, and return it with its answer, steps and sub-questions."""
        return solved_story(self.task, self.task.read_story(question))

    def legal_steps(self, text: str) -> StorySteps:
        """Parse a word problem, and return an object that tells which lines are correct steps.

        The text may also be an expression, for which a word problem is then generated.
        """
        task, text = self.task, _without_frame(text)
        if not task.is_told(text):
            text = task.text_of(task.read_problem(text).expr)
        story = task.read_story(text)
        require_work(story)
        return StorySteps(task, story)


class StoryPoser(Poser):
    """The chooser of what prompts show for a story: the question and few-shot examples."""

    task: StoryTask

    def pose(
        self, problem: Problem, node: Node, question: StoryPart | Expr | str, steps: Steps
    ) -> Posed:
        """Return the word problem's text for a model call's prompt, and record it in `node`.

        For a subproblem (one quantity), only the sentences that it needs are shown. If the quantity
        is only to be split into its operands, the returned text is empty.
        """
        task = self.task
        if not isinstance(question, StoryPart):
            story = task.read_story(self._as_text(problem, question))
        elif node.role == "split":
            # Writing out all the dependencies at every level would take quadratic time.
            node.text = question.story.setting.question(question.name)
            if question.is_whole:
                node.question = problem.expression
            elif (tree := question.story.trees[question.name]).size <= LARGEST_QUOTED:
                node.question = task.show(tree)
            return Posed("", part=question)
        else:
            story, name, known = question
            story = story if question.is_whole else story.about(name, known)
        node.text = story.text
        node.question = problem.expression if story.text == problem.text else task.show(story.expr)
        return Posed(story.text, steps, part=StoryPart(story, story.goal))

    def _as_text(self, problem: Problem, question: Expr | str) -> str:
        """Return a question as word problem text, generating that text if given an expression.

        The expression of the whole problem gets the problem's own text.
        """
        if isinstance(question, str) and self.task.is_told(question):
            return question
        expr = self.task.parse(question) if isinstance(question, str) else question
        is_whole = self.task.show(expr) == problem.expression
        return problem.text if is_whole else self.task.tell(expr).text

    def answer_tokens(self, form: str, asked: Posed, ideal: str) -> int:
        """Return the token budget for a correct reply like `ideal`, allowing for wordier prose."""
        if form == "work":  # a model often repeats the story as it works
            return tokens_for(ideal) + min(len(asked.text), self.task.most_retold) // 2 // 16 * 16
        return tokens_for(ideal) + (0 if form == "answer" else 32)

    def solutions(self, stored: Stored, agent: Agent, need: Need) -> list[Solved]:
        """Return the stored few-shot examples as solved word problems: `agent.k` and one spare.

        If the agent's `examples` setting is "pieces", each is reduced to one subproblem.
        """
        items = (example_item(self.task, lines) for lines in stored[: agent.k + 1])
        stories = [self.task.tell(item.expr, self.task.example_distractors) for item in items]
        if agent.examples == "pieces":
            stories = [self._piece(story, turn, agent.chunk) for turn, story in enumerate(stories)]
        return [solved_story(self.task, story) for story in stories]

    def _piece(self, story: Story, turn: int, chunk: int) -> Story:
        """Return a smaller word problem that asks for one quantity, to use as a few-shot example.

        It is posed as the recursive agent would ask it after making no error. `turn` selects the
        quantity. If that is deeper than `chunk`, its operands are stated as known.
        """
        name = story.order[turn % len(story.order)]
        if story.trees[name].depth <= chunk:
            return story.about(name)
        values = story.values(self.task.apply)
        return story.about(name, {part: values[part] for part in story.parts(name)})


class StoryReplyReader(ReplyReader):
    task: StoryTask

    def answer_in(self, question: str, reply: str) -> str | None:
        """Extract the final answer from a reply to the word problem `question`, or return None."""
        story = self.task.read_story(question)
        answer = story_answer(self.task, story, split_thinking(reply).visible)
        return shown(self.task, answer.value if answer else None)


class StoryChecker(Checker):
    task: StoryTask

    def check_text(
        self, question: str, text: str, offset: int, given: Sequence[str], is_cut: bool
    ) -> CheckedReply:
        """Extract the answer from a reply to a problem, and give a verdict on each of its steps.

        `offset` is where `text` starts in the raw reply, `given` holds steps that the prompt
        supplied, and `is_cut` says that the reply was truncated.
        """
        story, text = self.task.read_story(question), finished_sentences(text) if is_cut else text
        value, working, conflict = check_story(
            self.task, story, text, offset=offset, given=given, is_cut=is_cut
        )
        return CheckedReply(shown(self.task, value), working, None, conflict)

    def judge_parts(self, attempt: Attempt, nodes: Sequence[Node]) -> tuple[Working, Matters]:
        """Judge calls that each answer one quantity, and set the steps and verdict on each node.

        Return the calls checked together as one proof, and a function that says whether one call's
        error alone would change the final answer.
        """
        story = self.task.read_story(attempt.problem.text)
        check = StoryCheck(self.task, story)
        ledger, calls = check.ledger, []
        named = [
            (node, story.goal if node.about == WHOLE else quantity_asked(story, node.about or ""))
            for node in nodes
        ]
        # Equations are written from the goal down, so reorder them.
        if any(node.equation for node in nodes):
            places = {name: place for place, name in enumerate(story.below(story.goal))}
            named.sort(key=lambda pair: places.get(pair[1] or "", -1))
        for node, name in named:
            start = len(check)
            if node.equation is not None:
                has_value = node.value is not None and not node.equation.endswith(f"= {node.value}")
                check.read(
                    node.equation + (f"; {node.question} = {node.value}" if has_value else ""),
                    offset=None,
                )
            else:
                parted = split_thinking("" if is_cut(node) else node.reply[:MAX_REPLY_CHARS])
                check.read(parted.visible, asked=name, offset=parted.visible_start)
            calls.append((node, name, range(start, len(check))))
        leaf = self.task.try_parse(attempt.predicted or "")
        working = check.working(leaf.head if leaf else None)
        slips: dict[int, list[str]] = {}
        for node, name, own in calls:
            node.steps = working.steps[own.start : own.stop]
            errors = [at for at in own if working.steps[at].verdict in ERRORS]
            slips[node.id] = [slipped for at in errors for slipped in check.names_of(at)]
            give_verdict(node, name and shown(self.task, ledger.true[name]), is_local=bool(errors))

        def matters(node: Node) -> bool:
            """Return whether any one error in this call would alone make the final answer wrong."""
            return any(ledger.with_slip(name) != ledger.true[story.goal] for name in slips[node.id])

        return working, matters

    def reasons_first(self, asked: Posed, reply: str) -> bool:
        """Return whether the reply shows steps before its answer, rather than only after it.

        It is always false for a word problem of depth 1.
        """
        return self.task.read_story(asked.text).depth > 1 and super().reasons_first(asked, reply)


class StorySplitter(Splitter[StoryPart]):
    task: StoryTask

    def whole(self, problem: Problem) -> StoryPart:
        """Return the quantity that the word problem asks for, as the root of its subproblems."""
        story = self.task.read_story(problem.text)
        return StoryPart(story, story.goal)

    def is_piece(self, part: StoryPart, chunk: int) -> bool:
        """Return whether a quantity is small enough to ask without splitting it.

        That holds if its operands are all given or answered, so that one sentence computes it, or
        if its depth is at most `chunk`.
        """
        story, name, known = part
        return known is not None or not story.parts(name) or story.trees[name].depth <= chunk

    def is_shared(self, part: StoryPart) -> bool:
        """Return whether a quantity is used more than once, so that its answer can be reused.

        It is false once the quantity's operands have been answered.
        """
        return part.known is None and part.name in part.story.shared

    def name_of(self, part: StoryPart | Expr) -> str:
        """Return the text that identifies a reused subproblem: its question, or its expression."""
        if isinstance(part, Expr):
            return self.task.show(part)
        return part.story.setting.question(part.name)

    def parser_split(self, asked: Posed, chunk: int) -> Split:
        """Split the calculation of a quantity into subproblems, with no help from a model.

        The result holds its formula, with a placeholder for each operand that must be computed
        first, and those operands.
        """
        story, name, _ = asked.part
        leaves: dict[Value, Expr] = {
            operand: story.formulas[operand] if story.is_given(operand) else Expr(HOLE)
            for operand in story.operands(name)
        }
        frame = self.task.show(substituted(story.formulas[name], leaves))
        # The recursive agent refers to quantities by name. Any other strategy is given an
        # expression for each one.
        names = story.parts(name) if asked.text else ()
        return Split(frame, tuple(story.about(part).expr for part in names))

    def parts(self, part: StoryPart, split: Split) -> list[StoryPart]:
        """Return the quantity's operands that must be computed, each as a subproblem."""
        return [StoryPart(part.story, name) for name in part.story.parts(part.name)]

    def filled(self, part: StoryPart, split: Split, answers: Sequence[str]) -> StoryPart:
        """Return a copy of the subproblem `part` whose operands now have these `answers`."""
        values = (self.task.parse(answer).head for answer in answers)
        return part._replace(known=dict(zip(part.story.parts(part.name), values, strict=True)))

    def answer_in_step(self, problem: Problem, step: str) -> str | None:
        """Return the word problem's final answer if this step states it, and otherwise None.

        An equation that does not name the goal is never taken as the answer.
        """
        is_bare_sum = "=" in step and self.task.read_story(problem.text).goal not in step
        return None if is_bare_sum else self._reader.answer_in(problem.text, step)


class StoryProber(Prober):
    """The tool that truncates a model's reasoning about a story, or plants errors in it."""

    task: StoryTask

    def plant_error(self, attempt: Attempt, rng: Random) -> Tampering | None:
        """Return some of the model's correct steps, and then a wrong one that changes the answer.

        Return None if no such error is found.
        """
        return tampering.plant(self.task, attempt, rng)

    def cut(self, attempt: Attempt, rng: Random) -> Tampering | None:
        """Return the model's first few steps, cut at a random point, for it to continue from.

        Return None if no cut comes after a needed quantity is computed and before the answer.
        """
        return tampering.cut(self.task, attempt, rng)

    def history(self, problem: Problem, wrong: Container[int], rng: Random) -> ProofSoFar | None:
        """Return the reference proof without its last step, with errors at the `wrong` indices.

        Return None if no errors are found that keep every count a positive whole number.
        """
        return tampering.history(self.task, self.task.read_story(problem.text), wrong, rng)

    def value_after(self, problem: Problem, slip: Slip) -> Value | None:
        """Return the final answer that follows from an error planted in the model's thinking.

        Return None unless the error gives a plausible wrong value to exactly one quantity.
        """
        return tampering.value_after(self.task, problem, slip)

    def corrects_given_steps(self, attempt: Attempt) -> bool:
        """Return whether the model corrected a wrong value in the steps that it was handed."""
        return tampering.corrects_given_steps(self.task, attempt)


class Graphs(Kind):
    """The kind of problem that defines named quantities, in symbols or as a story."""

    loader_class = StoryLoader
    solver_class = StorySolver
    poser_class = StoryPoser
    reader_class = StoryReplyReader
    checker_class = StoryChecker
    splitter_class = StorySplitter
    prober_class = StoryProber

    default_agents = (*Kind.default_agents, "recursive")
