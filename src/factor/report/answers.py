"""Explains the status of an answer to a question that has no label, for `ask` and the report."""

from factor.records import ERRORS, Attempt
from factor.report.calls import status_of
from factor.text import counted


def status_meaning(attempt: Attempt) -> str:
    """Return what the attempt's status says about its answer, or "" if it gave no answer."""
    if attempt.predicted is None:
        return ""
    status = status_of(attempt)
    if status == "checked":
        return "It rests on the sources below, and a second reading agrees."
    if attempt.candidates and attempt.reason:
        return f"{attempt.reason[0].upper()}{attempt.reason[1:]}."
    return "A check failed, and was not mended." if status == "failed" else _sums_checked(attempt)


def _sums_checked(attempt: Attempt) -> str:
    """Return a sentence that counts the sums that were checked, and those that were false."""
    steps = attempt.working.steps if attempt.working else ()
    read = [each for each in steps if each.verdict != "unread"]
    if not read:
        return "No sum was found to check, and the reasoning is not checked."
    false = sum(each.verdict in ERRORS for each in read)
    sums = f"{counted(len(read), 'sum')} checked, {false or 'none'} false"
    return f"{sums}. The reasoning is not checked."
