"""Implements `factor.reward`, a reward function for reinforcement-learning trainers such as TRL."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from factor.api.completions import visible_replies
from factor.api.problems import as_list, task_column, task_from_data, text_of_row
from factor.catalog.tasks import remembered_task
from factor.checking.reward import Weights, reward_for
from factor.errors import FactorError
from factor.kinds import kind_of
from factor.tasks.legal_steps import LegalSteps
from factor.tasks.limits import MAX_REPLY_CHARS
from factor.tasks.task import Task

_COLUMNS = ("task", "expression", "definitions", "text", "quantities", "stop")


class Reward:
    """A reward function that scores a batch of completions.

    It is a class, not a closure, so that it can be sent to other processes.
    """

    def __init__(self, task: str, weights: Weights, opened: bool | None) -> None:
        name = _with_proofs(remembered_task(task)).name.replace("-", "_")
        self.__name__ = f"factor_{name}"  # TRL logs the reward under this name
        self._task = task
        self._weights = weights
        self._opened = opened

    def __call__(self, completions: Sequence[Any], **columns: Any) -> list[float]:
        """Return a reward from 0 to 1 for each completion.

        `columns` are the data set's columns, each with one item per completion.
        """
        if columns.get("expression") is None and columns.get("text") is None:
            raise FactorError(
                "The reward needs the column `expression`, or a story's `text`. Make the data with "
                "`factor generate --format prompts`, and let the trainer keep its columns."
            )
        completions = _column("completions", completions)
        count = len(completions)
        given = {
            name: _column(name, columns[name], count)
            for name in _COLUMNS
            if columns.get(name) is not None
        }
        rows = [dict(zip(given, cells, strict=True)) for cells in zip(*given.values(), strict=True)]
        key = "prompt" if columns.get("prompts") is None else "prompts"
        prompts = [None] * count if columns.get(key) is None else _column(key, columns[key], count)
        replies = visible_replies(completions, prompts, self._opened)
        names = [task_column(row) or self._task for row in rows]
        tasks = {name: self._load(name) for name in set(names)}
        problems = [
            (name, text_of_row(tasks[name], row)) for name, row in zip(names, rows, strict=True)
        ]
        legal = {
            (name, text): kind_of(tasks[name]).solver.legal_steps(text)
            for name, text in set(problems)
        }
        return [
            self._score(reply, legal[problem], as_list(row.get("stop")))
            for reply, problem, row in zip(replies, problems, rows, strict=True)
        ]

    def _load(self, name: str) -> Task:
        """Return the task that a row names, or raise FactorError if it has no steps to check."""
        if name == self._task:
            return _with_proofs(remembered_task(name))
        return _with_proofs(task_from_data(name, "factor.reward"))

    def _score(self, reply: str, legal: LegalSteps, stops: Iterable[str]) -> float:
        """Return the reward for a reply, cut at its first stop sequence; 0 if it is too long.

        `legal` gives the steps that the problem's proof allows.
        """
        for stop in filter(None, stops):  # a run would have ended the reply there
            reply = reply.partition(stop)[0]
        if len(reply) > MAX_REPLY_CHARS:
            return 0.0
        return reward_for(reply, legal, self._weights)


def _column(name: str, values: Any, length: int | None = None) -> list[Any]:
    """Return a column as a list, and raise FactorError if it does not have `length` items.

    The column may also be a NumPy array or a pandas Series.
    """
    if isinstance(values, Iterable) and not isinstance(values, str | Mapping):
        cells = list(values)
        if length in (None, len(cells)):
            return cells
    raise FactorError(f"`{name}` must be a list, with an item for each completion.")


def _with_proofs(task: Task) -> Task:
    """Return the task, or raise FactorError if the true values of its steps are not known."""
    if not kind_of(task).has_known_parts:
        raise FactorError(
            f"The steps of {task.name} cannot be checked, so it has no reward. Use factor.judge."
        )
    return task


def reward(
    task: str = "nested", *, progress: float = 0.8, answer: float = 0.5, opened: bool | None = None
) -> Reward:
    """Return a function that scores completions from 0 to 1, as TRL's `GRPOTrainer` expects.

    A proof in the task's own format earns 1. Any other reply earns `progress` times the share of
    the steps that it completed before its first illegal line. If its last line is the correct
    answer, that counts as `answer` extra steps, so by default a guess is worth less than one more
    step.

    A row's `task` column overrides `task`. `opened` says whether the chat template ends the prompt
    with an opening thinking tag, for prompts that do not show this. The function never raises
    because of a completion's content.
    """
    if not (0 <= progress <= 1 and answer >= 0):
        raise FactorError(
            f"`progress` must be from 0 to 1, and `answer` 0 or more, not {progress} and {answer}."
        )
    return Reward(task, Weights(progress, answer), opened)
