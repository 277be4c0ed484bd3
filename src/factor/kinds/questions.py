"""This module implements problems that are the user's own questions.

Only their final answers are known, so the only reasoning that can be checked is arithmetic.
"""

from collections.abc import Sequence
from functools import partial

from factor.checking.answers.matching import (
    Matched,
    answers_at_once,
    is_exactly,
    match_reply,
    open_answer,
)
from factor.checking.answers.question_text import listed_options
from factor.checking.english.arithmetic import check_arithmetic
from factor.checking.thinking import split_thinking
from factor.errors import FactorError
from factor.kinds.interfaces import Posed, Steps
from factor.kinds.interfaces.checker import (
    CheckedReply,
    Checker,
    finished_sentences,
    opening_of,
)
from factor.kinds.interfaces.loader import Loader
from factor.kinds.interfaces.poser import FREE_TOKENS, Poser, Stored
from factor.kinds.interfaces.reply_reader import ReplyReader
from factor.kinds.interfaces.solver import Solver
from factor.kinds.kind import Kind
from factor.records import (
    REASONING_UNCHECKED,
    Agent,
    Attempt,
    Node,
    Problem,
    Working,
    first_error,
    make_question,
)
from factor.tasks.families.questions import QuestionTask
from factor.tasks.limits import MAX_REPLY_CHARS, MAX_STORY_BYTES, checked_text, require_short
from factor.tasks.solved import (
    NO_MISTAKES,
    NO_SUBQUESTIONS,
    Need,
    Solved,
    conclusion,
    numbered,
    solved_question,
)
from factor.tasks.task import Task

# In bytes: extra room for headings and the question, when documents are at their limit.
_ROOM_FOR_HEADINGS = 1_000_000
_SUPPOSED_STEP = "Those come to 12 * 4 = 48 altogether."
_SUPPOSED_PLAN = numbered(f"How many are there after the {n} step?" for n in ("first", "second"))
_SUPPOSED = {
    "answer": "48",
    "plan": _SUPPOSED_PLAN,
    "subquestions": _SUPPOSED_PLAN,
    "subanswer": f"{_SUPPOSED_STEP} {conclusion('48')}",
    "critique": NO_MISTAKES,
    "hops": _SUPPOSED_PLAN,
    "passages": f"{_SUPPOSED_STEP} {conclusion('48')}",
    "goal": "number: total",
    "equation": "1",
    "worksheet": "answer = not found",
    "system": "first = 1 + 1\nsecond = first + 1\nanswer = first * second",
}


class QuestionLoader(Loader):
    def load(self, text: str) -> tuple[Problem, None]:
        """Return a question as a `Problem`, and None because it has no expression tree.

        The last paragraph is the question itself, and must be short. Any documents or passages
        stand before it, and may be long.
        """
        text = checked_text(text, MAX_STORY_BYTES + _ROOM_FOR_HEADINGS)
        require_short(text.rpartition("\n\n")[2])
        return make_question(text), None

    def true_answer(self, problem: Problem) -> str | None:
        """Return the question's label, or None if it has none."""
        return problem.label

    def candidates(self, problem: Problem) -> Sequence[str] | None:
        """Return the options of a multiple-choice or yes/no question, or None for an open one."""
        is_yes_or_no = problem.label in ("yes", "no")
        return list(listed_options(problem.text)[0]) or (("yes", "no") if is_yes_or_no else None)

    def steps_needed(self, problem: Problem) -> int:
        """Return 0, since a question has no reference proof."""
        return 0


class QuestionSolver(Solver):
    def ideal(
        self, form: str, question: str, steps: Sequence[str] = (), writer: Task | None = None
    ) -> str:
        """Return a dummy reply of typical shape and length, since the correct one is not known.

        `form` is the type of reply, such as "answer" or "step".
        """
        return _SUPPOSED.get(form) or "\n".join([*[_SUPPOSED_STEP] * 4, conclusion("48")])

    def ideal_for_part(
        self, form: str, problem: Problem, question: str | None, steps: Steps
    ) -> str | None:
        """Return a placeholder reply to a sub-question, which is never split any further."""
        if (
            form in ("subquestions", "hops")
            and question is not None
            and question not in problem.text
        ):
            return NO_SUBQUESTIONS  # or a dry run would keep splitting it forever
        return self.ideal(form, problem.text)

    def solved(self, question: str) -> Solved:
        """Raise `FactorError`, since a user's question has no reference solution."""
        raise FactorError("A question has no proof to check. To check a reply's sums, use --reply.")


class QuestionPoser(Poser):
    """The chooser of few-shot examples and token budgets for a user's question."""

    task: QuestionTask

    def answer_tokens(self, form: str, asked: Posed, ideal: str) -> int:
        """Return a fixed token budget: small for a bare answer, and larger otherwise."""
        return 32 if form == "answer" else FREE_TOKENS

    def own_examples(self) -> list[list[str]]:
        """Return the few-shot examples in the task's file, as [question, reasoning, answer]."""
        return [[own.question, own.working, own.answer] for own in self.task.settings.examples]

    def example_depth(self, agent: Agent, form: str, depth: int) -> int:
        """Return 0, since questions and their examples have no depth."""
        return 0

    def solutions(self, stored: Stored, agent: Agent, need: Need) -> list[Solved]:
        """Return the stored few-shot examples as worked solutions.

        If any of them lacks the field `need`, return instead those of the task's own examples that
        have it.
        """
        solutions = [solved_question(*example) for example in stored]
        if all(getattr(solved, need) for solved in solutions):
            return solutions
        ours = (solved_question(*example) for example in self.own_examples())
        return [solved for solved in ours if getattr(solved, need)]


class QuestionReplyReader(ReplyReader):
    def returned_answer(self, attempt: Attempt, text: str, *, is_reply: bool) -> str | None:
        """Return a strategy's result as its final answer, first extracting it if `is_reply`."""
        return self.answer_in(attempt.problem.text, text) if is_reply or not text else text


class QuestionChecker(Checker):
    task: QuestionTask

    def check_text(
        self, question: str, text: str, offset: int, given: Sequence[str], is_cut: bool
    ) -> CheckedReply:
        """Extract a reply's answer, and check whether each arithmetic equation in it is true.

        `offset` is where `text` starts in the raw reply. A text that `is_cut` was truncated, and so
        has no answer.
        """
        if is_cut:
            return CheckedReply(None, check_arithmetic(question, finished_sentences(text), offset))
        return CheckedReply(open_answer(question, text), check_arithmetic(question, text, offset))

    def matched(self, problem: Problem, predicted: str | None, reply: str) -> Matched:
        """Match the answer in `reply` against the question's label, by the task's `match` rule.

        Under the default rule, the result also says whether a wrong answer would be right if
        rounded. A question with no label is left unscored.
        """
        if problem.label is None:
            return Matched(predicted)
        match = self.task.settings.match
        rule = is_exactly if match == "exact" else self.task.own_rule
        held = partial(match_reply, problem.text, split_thinking(reply).visible, problem.reference)
        found = held(rule, may_round=match == "rounded")
        if match is None and found.predicted is not None and not found.is_right:
            return found._replace(is_right_if_rounded=held(may_round=True).is_right)
        return found

    def with_wrong_answer(self, working: Working) -> Working:
        """Return the checked steps unchanged, since a question's steps never count as a proof."""
        return working

    def judge_tree(self, attempt: Attempt) -> None:
        """Do nothing, since no sub-question has a known answer against which to judge a call."""

    def judge_parts(self, attempt: Attempt, nodes: Sequence[Node]) -> tuple[Working, None]:
        """Check the arithmetic in each call's reply, and mark the calls with a false equation.

        Return all their steps together, and None because no call can be blamed for the final
        answer.
        """
        workings = [self.check_node(attempt.problem.text, node).working for node in nodes]
        for node, working in zip(nodes, workings, strict=True):
            node.steps = working.steps
            node.verdict = None if working.first_error is None else "local"
        steps = tuple(step for working in workings for step in working.steps)
        equalities = sum(working.equalities or 0 for working in workings)
        read = sum(working.equalities_read or 0 for working in workings)
        return Working(
            steps, first_error(steps), None, equalities=equalities, equalities_read=read
        ), None

    def false_sum(self, question: str, reply: str) -> str | None:
        """Return a description of the first false equation in a reply, or None if there is none."""
        working = check_arithmetic(question, split_thinking(reply[:MAX_REPLY_CHARS]).visible)
        return None if working.first_error is None else working.steps[working.first_error].note

    def reasons_first(self, asked: Posed, reply: str) -> bool:
        """Return whether the reply shows reasoning before its answer, rather than only after it."""
        if not self.shows_working(asked.text, reply):
            return False
        return not answers_at_once(asked.text, split_thinking(reply).visible, opening_of(reply))


class Questions(Kind):
    """The kind of problem that is a user's own question, with no known intermediate values."""

    loader_class = QuestionLoader
    solver_class = QuestionSolver
    poser_class = QuestionPoser
    reader_class = QuestionReplyReader
    checker_class = QuestionChecker

    has_known_parts = False
    agent_tables = ("english", "questions")
    default_agents = ("direct", "multistep", "least-to-most", "factored")
    refused_options = dict.fromkeys(
        ("depth", "shot_depth"), "not for questions, which have no depth"
    )
    filler_tokens = 100  # about as long as a solution to a school word problem
    flags = (REASONING_UNCHECKED,)
