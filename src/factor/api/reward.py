"""The checker as a reward function, for other people's trainers."""

from collections.abc import Mapping, Sequence
from typing import Any

from factor.api.problems import problem_of_row
from factor.catalog.tasks import remembered_task
from factor.checking.credit import credit
from factor.checking.reading.further import ended_at_stop
from factor.errors import FactorError
from factor.tasks.limits import MAX_REPLY_CHARS

_COLUMNS = ("expression", "definitions", "text", "quantities", "stop")


class Reward:
    """A class, and not a closure, so that a trainer can send it to other processes."""

    def __init__(self, task: str, progress: float, answer: float) -> None:
        name = remembered_task(task).name.replace("-", "_")
        self.__name__ = f"factor_{name}"  # TRL logs under it
        self._task = task
        self._weights = (progress, answer)

    def __call__(self, completions: Sequence[Any], **columns: Any) -> list[float]:
        """Each column is a list, with an item for each completion. Others are ignored."""
        given = {name: columns[name] for name in _COLUMNS if columns.get(name) is not None}
        if not given.keys() & {"expression", "text"}:
            raise FactorError(
                "The reward needs the column `expression`, or a story's `text`. Make the data with "
                "`factor generate --format prompts`, and let the trainer keep its columns."
            )
        for name, values in {"completions": completions, **given}.items():
            if isinstance(values, str) or len(values) != len(completions):
                raise FactorError(f"`{name}` must be a list, with an item for each completion.")
        rows = [{name: given[name][at] for name in given} for at in range(len(completions))]
        return [self._of(*each) for each in zip(rows, completions, strict=True)]

    def _of(self, row: Mapping[str, Any], completion: Any) -> float:
        task = remembered_task(self._task)
        problem, _ = problem_of_row(task, row)
        reply = _text(completion)
        # Where a run would have ended it.
        stops = [each for each in row.get("stop") or () if each]
        if task.is_english:
            reply = ended_at_stop(reply, stops, problem.text)
        else:
            reply = min((reply.partition(stop)[0] for stop in stops), key=len, default=reply)
        if len(reply) > MAX_REPLY_CHARS:
            return 0.0
        return credit(task.scoped(problem.definitions), problem, reply, *self._weights)


def _text(completion: Any) -> str:
    """Of a string, or of the assistant's messages and their parts. Anything else has none."""
    if isinstance(completion, str):
        return completion
    messages = completion if isinstance(completion, list | tuple) else [completion]
    said = (
        e.get("content")
        for e in messages
        if isinstance(e, Mapping) and e.get("role", "assistant") == "assistant"
    )
    parts = (part for each in said for part in (each if isinstance(each, list) else [each]))
    texts = (each.get("text") if isinstance(each, Mapping) else each for each in parts)
    return "\n".join(each for each in texts if isinstance(each, str))


def reward(task: str = "nested", *, progress: float = 0.8, answer: float = 0.5) -> Reward:
    """A function that scores completions from 0 to 1, as TRL's `GRPOTrainer` calls it.

    A valid proof earns 1. Anything else earns `progress` times the share of the operations that
    it did soundly before its first error. A right answer counts as `answer` of one operation
    there, so by default no guess is worth as much as one more step.

    It touches no store, and no completion makes it raise.
    """
    if not remembered_task(task).has_tree:
        raise FactorError(
            f"The steps of {task} cannot be checked, so it has no reward. Use factor.judge."
        )
    if not (0 <= progress <= 1 and answer >= 0):
        raise FactorError(
            f"`progress` must be from 0 to 1, and `answer` 0 or more, not {progress} and {answer}."
        )
    return Reward(task, progress, answer)
