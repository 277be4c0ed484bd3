"""Chooses what the page shows first of a problem: its question, and the sentences that matter."""

import re
from typing import Any

from factor.errors import excerpt
from factor.records import Attempt, Problem
from factor.records.sources import Source, without_documents
from factor.report.corrections import story_of
from factor.report.document.calls import MOST_TEXT
from factor.report.document.highlights import shortened
from factor.tasks.task import Task

_LONG_PROBLEM = 1_000  # characters; the whole text of a longer problem begins folded
_MOST_QUESTION = 600  # characters
_MOST_IN_LIST = 200  # characters
_MOST_SOURCES = 50
_SENTENCE_END = re.compile(r"[.!?]\s+|\n")


def list_title(task: Task | None, problem: Problem) -> str:
    """Return one line that stands for the problem in the list of attempts."""
    if problem.text and len(problem.text) > _MOST_IN_LIST:
        return excerpt(_question_alone(task, problem), _MOST_IN_LIST)
    return excerpt(problem.asked, _MOST_IN_LIST)


def leading_question(task: Task | None, problem: Problem) -> str:
    """Return the problem without its documents, or only its question if that is still long."""
    text = without_documents(problem.text)
    return text if len(text) <= _LONG_PROBLEM else _question_alone(task, problem)


def problem_details(task: Task | None, attempt: Attempt) -> dict[str, Any]:
    """Return the problem's text for the script, and for a long one, what to show in its place."""
    problem = attempt.problem
    details: dict[str, Any] = {"problem": shortened(problem.statement, MOST_TEXT)}
    if not problem.text:
        if len(problem.statement) > _LONG_PROBLEM:
            details["brief"] = shortened(problem.expression, _MOST_IN_LIST)
        return details
    details["answer"] = shortened(attempt.answer, _MOST_QUESTION)
    details["brief"] = leading_question(task, problem)
    if details["brief"] == problem.text:
        del details["brief"]
    elif story := story_of(task, problem):
        needed = story.about(story.goal)
        count, total = len(needed.sentences), len(story.sentences)
        if count < total:
            text = needed.text.removesuffix(details["brief"]).strip()
            details["needed"] = {
                "title": f"What the answer depends on: {count:,} of the {total:,} sentences",
                "text": shortened(text, MOST_TEXT),
                "isOpen": len(text) <= 2 * _LONG_PROBLEM,
            }
    elif attempt.sources:
        text = "\n".join(map(citation, attempt.sources[:_MOST_SOURCES]))
        details["needed"] = {
            "title": "What this attempt cites",
            "text": text,
            "isOpen": len(text) <= 2 * _LONG_PROBLEM,
        }
    return details


def citation(source: Source) -> str:
    """Return the text of a source, after its place if it comes from a file."""
    text = shortened(source.text, _MOST_QUESTION)
    return f"{source.place}: {text}" if source.file else text


def _question_alone(task: Task | None, problem: Problem) -> str:
    """Return the text from the start of its last question, or its last sentence if none asks."""
    text = without_documents(problem.text).strip()
    # A problem in symbols ends in a bare name, so its question has to be put into words.
    if not text.endswith("?") and (story := story_of(task, problem)):
        return story.setting.question(story.goal)
    end = text.rfind("?") if "?" in text else len(text)
    earliest = max(0, end - _MOST_QUESTION)
    starts = [each.end() for each in _SENTENCE_END.finditer(text, earliest, end)]
    return excerpt(text[max(starts, default=earliest) :], 2 * _MOST_QUESTION)
