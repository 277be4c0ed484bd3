"""What graphs and questions share: a model sees a text, and works in lines or sentences."""

from collections.abc import Hashable
from typing import Any

from factor.checking.answers.asking import last_question
from factor.checking.answers.matching import ballot_of, open_answer
from factor.checking.kinds.base import Kind, P, Posed, Shot, Stored, T
from factor.checking.reading.further import is_cut_before_its_answer, squashed
from factor.checking.readings import Reading, unreadable
from factor.checking.thinking import part_thinking
from factor.errors import FactorError
from factor.records import ERRORS, Agent, Problem, Reply
from factor.records.sources import without_documents
from factor.tasks.solved import Solved

_LONGEST_QUESTION = 2_000  # characters; a longer text holds passages too


class Worded(Kind[T, P]):
    row_fields = ("text", "question", "expression")
    noun = "text"
    template_folder = "english/"
    step_separator = "\n"
    forms = ("answer", "work", "step")

    def shots(self, form: str, stored: Stored, agent: Agent, without: Hashable) -> list[Shot]:
        """An example of one step comes from one place further in than the one before."""
        solutions = self.solutions(stored, agent, "answer" if form == "answer" else "steps")
        others = (solved for solved in solutions if squashed(solved.text) != without)
        shots = []
        for turn, solved in enumerate(others):
            done = turn % len(solved.steps) if form == "step" else 0
            shots.append(Shot(Posed(solved.text, solved.steps[:done]), solved))
        return shots

    def identity(self, asked: Posed) -> Hashable:
        return squashed(asked.text)

    def solution(self, form: str, shot: Shot, chunk: int) -> dict[str, Any]:
        solved, done = shot.solved or self.solved(shot.asked.text), len(shot.asked.steps)
        next_step = "".join(solved.steps[done : done + 1])
        return {"value": solved.answer, "proof": solved.steps, "next_step": next_step}

    def solved(self, question: str) -> Solved:
        raise FactorError("A question has no proof to check. To check a reply's sums, use --reply.")

    def proof(self, problem: Problem) -> list[str]:
        return list(self.solved(problem.text).steps)

    def ideal_for(self, form: str, asked: Posed, chunk: int = 0) -> str:
        return self.ideal(form, asked.text, asked.steps) or ""

    def default_stop(self, separator: str, *, has_examples: bool) -> str:
        return separator if has_examples else ""

    def was_stopped_early(self, reply: str, question: str) -> bool:
        return is_cut_before_its_answer(reply, question)

    def known_answer(self, question: str, value: str) -> str:
        return f"{question} {value}"

    def listed_question(self, line: str) -> str:
        line = line.replace("**", "")
        question, mark, rest = line.rpartition("?")
        is_in_a_title = rest.lstrip().startswith(tuple("\"'”’)"))
        return question + mark if mark and not is_in_a_title else line

    def read(self, form: str, asked: Posed, reply: Reply) -> Reading:
        if form == "step":
            text = " ".join(part_thinking(reply.text).visible.split()) or None
        else:
            text = self.answer_in(asked.text, reply.text)
        if text is None:
            return unreadable(reply, form)
        return Reading(reply, text, ballot_of(asked.text, text))

    def any_answer_in(self, question: str, reply: str) -> str | None:
        return open_answer(question, part_thinking(reply).visible)

    def main_question(self, problem: Problem) -> str:
        text = without_documents(problem.text)
        is_parted = text.rstrip().endswith("?") or len(text) > _LONGEST_QUESTION
        return last_question(text.strip()[-_LONGEST_QUESTION:]) if is_parted else text

    def shows_working(self, question: str, reply: str) -> bool:
        visible = part_thinking(reply).visible[:20_000]
        if len(visible) < 8:
            return False
        steps = self.check(question, visible).working.steps
        return (
            len(steps) > 1 or any("=" in step.text for step in steps) or len(visible.split()) > 30
        )

    def objection(self, form: str, asked: Posed, reading: Reading) -> str | None:
        visible = part_thinking(reading.reply.text).visible
        steps = self.check(asked.text, visible, given=asked.steps).working.steps
        wrong = next((step.text for step in steps if step.verdict in ERRORS and step.span), None)
        if form == "step" or (wrong and form == "work"):
            return wrong
        return None if reading.text == self.ideal_for("answer", asked) else reading.text


def finished_sentences(text: str) -> str:
    """Of a reply that was cut off. The model never finished the last, so that one is no mistake."""
    return text[: max(text.rfind("\n"), text.rfind(". ")) + 1]
