"""The checker as a reward function, for other people's trainers."""

from collections.abc import Mapping, Sequence
from typing import Any

from factor.api.problems import problem_of_row
from factor.catalog.tasks import remembered_task
from factor.checking.credit import credit
from factor.checking.kinds import kind_of
from factor.checking.thinking import closes_unopened, ends_thinking, opens_thinking, part_thinking
from factor.errors import FactorError
from factor.tasks.limits import MAX_REPLY_CHARS

_COLUMNS = ("expression", "definitions", "text", "quantities", "stop")


class Reward:
    """A class, and not a closure, so that a trainer can send it to other processes."""

    def __init__(self, task: str, progress: float, answer: float, opened: bool | None) -> None:
        name = remembered_task(task).name.replace("-", "_")
        self.__name__ = f"factor_{name}"  # TRL logs under it
        self._task = task
        self._weights = (progress, answer)
        self._opened = opened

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
        replies = [_text(each) for each in completions]
        prompts = columns.get("prompts") or columns.get("prompt")
        prompts = prompts if isinstance(prompts, list | tuple) else ()
        opened = [self._is_opened(prompt) for prompt in prompts[: len(rows)]]
        opened += [self._opened] * (len(rows) - len(opened))
        # Chat messages do not show their template, but replies that close its thinking do.
        most_close = 2 * sum(map(closes_unopened, replies)) >= len(replies)
        return [
            0.0
            if (most_close if is_opened is None else is_opened) and not ends_thinking(reply)
            else self._of(row, reply, may_be_opened=is_opened is None)
            for row, reply, is_opened in zip(rows, replies, opened, strict=True)
        ]

    def _is_opened(self, prompt: Any) -> bool | None:
        last = prompt[-1] if isinstance(prompt, list) and prompt else prompt
        return True if self._opened is None and opens_thinking(_text(last)) else self._opened

    def _of(self, row: Mapping[str, Any], reply: str, *, may_be_opened: bool) -> float:
        task = remembered_task(self._task)
        problem, _ = problem_of_row(task, row)
        # Where a run would have ended it.
        stops = [each for each in row.get("stop") or () if each]
        reply = kind_of(task).ended_at_stop(reply, stops, problem.asked)
        if len(reply) > MAX_REPLY_CHARS:
            return 0.0
        readings = [reply]
        if may_be_opened and closes_unopened(reply):
            # Left open, this thinking would pass for a reply. Closing it must not earn less.
            parted = part_thinking(reply)
            readings.append(f"{parted.thinking}\n{parted.visible}")
        scope = task.scoped(problem.definitions)
        return max(credit(scope, problem, each, *self._weights) for each in readings)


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


def reward(
    task: str = "nested", *, progress: float = 0.8, answer: float = 0.5, opened: bool | None = None
) -> Reward:
    """A function that scores completions from 0 to 1, as TRL's `GRPOTrainer` calls it.

    A valid proof earns 1, unless it gave some part two values. Anything else earns `progress`
    times the share of the operations that it did soundly, with one value, before its first error.
    A right answer counts as `answer` of one operation there, so by default no guess is worth as
    much as one more step.

    `opened` says whether the chat template opens the thinking, where prompts do not show that.
    It touches no store, and no completion makes it raise.
    """
    kind_of(remembered_task(task)).require_solutions(
        f"The steps of {task} cannot be checked, so it has no reward. Use factor.judge."
    )
    if not (0 <= progress <= 1 and answer >= 0):
        raise FactorError(
            f"`progress` must be from 0 to 1, and `answer` 0 or more, not {progress} and {answer}."
        )
    return Reward(task, progress, answer, opened)
