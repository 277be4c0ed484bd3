"""This module measures how often a correct proof would not fit in a model's token limit.

Counting truncated replies does not show this, since a short, wrong proof is never truncated.
"""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from factor.models.local.trained import Kind, TokenLayout
from factor.records import Attempt
from factor.tasks.proof import reference_text
from factor.tasks.task import Task


def shares_too_long(
    folder: Path, kind: Kind, task: Task, groups: Sequence[Sequence[Attempt]], cap: int
) -> list[float | None]:
    """Return, for each group of attempts, the fraction whose correct solution is too long.

    It is too long if it exceeds `cap` tokens, or the context length of the model in `folder`. An
    empty group gives None.
    """
    from factor.models.local import loading

    tokenizer = loading.load_tokenizer(folder, str(folder))
    context = loading.context_length(loading.load_config(folder, str(folder)))
    layout = TokenLayout(tokenizer, kind)
    widest_token = max(map(len, tokenizer.get_vocab()))

    def is_too_long(attempt: Attempt) -> bool:
        """Return whether the reference proof of the attempt's problem exceeds the token limit."""
        question, limit = attempt.problem.expression, cap
        if context is not None:
            limit = min(
                cap, context - len(layout.prompt(question)) if kind == "causal" else context
            )
        proof = reference_text(task, task.parse(question), limit * widest_token)
        return proof is None or len(layout.target(proof)) > limit

    return [fmean(map(is_too_long, group)) if group else None for group in groups]
