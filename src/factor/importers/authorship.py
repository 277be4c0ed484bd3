"""This module tells a model's recorded work from a data set's own solutions.

People often add a column of replies to a data set that already has a column of solutions. To judge
those as the model's would credit it with answers and proofs that it never wrote.
"""

from collections.abc import Sequence

from factor.checking.answers.matching import Matched
from factor.errors import FactorError
from factor.importers.entries import InputRow
from factor.importers.fields import (
    Fields,
    added_to_generated,
    is_named_answer,
    may_be_the_reply,
    plain,
)
from factor.kinds import kind_of
from factor.records import Problem
from factor.tasks.task import Task

_ALSO_NAME_A_SOLUTION = ("completion", "response", "output")  # as in data for fine-tuning


def require_the_models_work(
    source: str,
    keys: Sequence[str],
    fields: Fields,
    roles: dict[str, str],
    task: Task,
    entries: Sequence[InputRow],
) -> None:
    """Raise FactorError if a field that was taken for the model's may hold the file's solutions.

    `source` is the file's name, and `keys` are its fields. `roles` says which field was taken for
    what, and `entries` are the rows as read. A field that the user named in `fields` is trusted.
    """
    reply, steps = roles.get("reply"), roles.get("steps")
    if reply is None:
        return
    taken = {key for role, key in roles.items() if role not in ("steps", "thinking")}
    named_like_replies = (
        key for key in keys if key not in roles.values() and may_be_the_reply(key)
    )
    rivals = [*named_like_replies, *(key for key in added_to_generated(keys) if key not in taken)]
    is_doubtful = rivals and not fields.reply and plain(reply) in _ALSO_NAME_A_SOLUTION
    if is_doubtful and _are_all_right(task, entries):
        raise FactorError(
            f"{source}: {reply!r} is right in every row, so it may hold the file's own solutions, "
            f"and {rivals[0]!r} the replies. Name the replies with --reply-field."
        )
    is_one_solution = is_named_answer(reply)  # the steps, and the answer that they reach
    if steps and not (fields.steps or is_one_solution or _are_steps_the_models(task, entries)):
        raise FactorError(
            f"{source}: the steps in {steps!r} are not part of the replies in {reply!r}, so they "
            f"may be the file's own solutions. If the model wrote them, give --steps-field {steps}."
            f" If not, give --ignore-field {steps}."
        )


def _are_all_right(task: Task, entries: Sequence[InputRow]) -> bool:
    """Return whether every row has a reply that gives the right answer."""
    return all(e.reply and _answer_of(task, e.problem, e.reply.text).is_right for e in entries)


def _are_steps_the_models(task: Task, entries: Sequence[InputRow]) -> bool:
    """Return whether a file's listed steps were evidently written by the author of its replies.

    That is so if every reply contains its steps, or if some reply and its steps end in the same
    wrong answer, which a worked solution would not.
    """
    worked = [(each, each.reply.text) for each in entries if each.steps and each.reply]
    return all(_contains(reply, each.steps) for each, reply in worked) or any(
        _share_a_wrong_answer(task, each, reply) for each, reply in worked
    )


def _contains(reply: str, steps: Sequence[str]) -> bool:
    """Return whether each step appears in the reply, ignoring white space."""
    text = "".join(reply.split())
    return all("".join(step.split()) in text for step in steps)


def _share_a_wrong_answer(task: Task, entry: InputRow, reply: str) -> bool:
    """Return whether a row's reply and its listed steps give the same answer, and it is wrong."""
    given = _answer_of(task, entry.problem, reply)
    is_wrong = given.predicted is not None and not given.is_right
    return is_wrong and given == _answer_of(task, entry.problem, "\n".join(entry.steps))


def _answer_of(task: Task, problem: Problem, text: str) -> Matched:
    """Return the answer that a text gives to the problem, with whether it is right."""
    kind = kind_of(task, problem.definitions)
    return kind.checker.matched(problem, kind.reader.answer_in(problem.asked, text), text)
