"""The question, answer and status that head the report of questions with no label."""

from typing import NamedTuple

from factor.records import Attempt
from factor.report.answers import status_meaning
from factor.report.calls import status_of
from factor.report.document.highlights import shortened
from factor.report.document.problems import citation, leading_question

_MOST_ANSWER = 600  # characters
_MOST_SOURCES = 12


class Answer(NamedTuple):
    link_id: str  # of the attempt, in the page's address
    system: int  # its index among the report's systems
    question: str
    answer: str | None
    status: str
    explanation: str
    sources: list[str]


def answer_of(attempt: Attempt, link_id: str, system: int) -> Answer:
    """Return what the top of the page says about one attempt at a question with no label."""
    sentences = [status_meaning(attempt)]
    if attempt.reason and (attempt.predicted is None or not attempt.candidates):
        sentences.append(f"{attempt.reason[0].upper()}{attempt.reason[1:].rstrip('.')}.")
    sources = [citation(each) for each in attempt.sources[:_MOST_SOURCES]]
    if (more := len(attempt.sources) - len(sources)) > 0:
        sources.append(f"and {more:,} more")
    return Answer(
        link_id,
        system,
        leading_question(None, attempt.problem),
        attempt.predicted and shortened(attempt.predicted, _MOST_ANSWER),
        status_of(attempt),
        " ".join(sentences).strip(),
        sources,
    )
