"""Implements `factor.generate`, which generates problems without calling a model."""

from collections.abc import Iterator
from typing import Any

from factor.catalog.tasks import load_task
from factor.errors import FactorError, unknown
from factor.kinds import kind_of
from factor.options.declared import DEFAULT_DEPTH, DEFAULT_N, Numbers
from factor.options.validation import require_split
from factor.options.values import read_numbers
from factor.records import make_problem
from factor.runner.planning import require_distractors
from factor.runner.problems import draw_items, require_amount
from factor.tasks.limits import MAX_PROOF_CHARS
from factor.tasks.proof import proof_too_long
from factor.tasks.task import Item, Task

_FORMATS = ("problems", "prompts", "sft")
_NO_PROOF = "Leave the proofs out with --no-proof, or use a smaller depth."
_MOST_CHARS_GENERATED = 10_000_000_000


def generate(
    task: str = "nested",
    *,
    depth: Numbers = DEFAULT_DEPTH,
    n: int = DEFAULT_N,
    seed: int = 0,
    proof: bool = True,
    min_length: int | None = None,
    max_length: int | None = None,
    notices: list[str] | None = None,
    distractors: int | None = None,
    split: str | None = None,
    format: str = "problems",
    agent: str | None = None,
    k: int | None = None,
    chat: bool = False,
    position: str | None = None,
) -> Iterator[dict[str, Any]]:
    """Generate the problems that `run` would ask, and yield each as a dictionary.

    Each has `id`, `task`, `expression`, `depth`, `answer` and `proof` (the correct steps). A word
    problem also has its `text`, and the `quantities` to work out, in an order that solves it. If
    fewer than `n` problems exist, all are yielded, and a message is appended to the list `notices`.
    `split` is "train" or "test".

    `format="prompts"` adds the `prompt` that `agent` sends, as text, or as messages with `chat`.
    `format="sft"` gives a row for each of the agent's calls, with its `prompt` and the correct
    `completion` as messages. Such rows have no few-shot examples unless `k` asks for them.
    """
    require_split(split)
    if format not in _FORMATS:
        raise unknown("format", format, _FORMATS)
    if format == "problems" and (agent or k is not None or chat):
        raise FactorError("--agent, --k and --chat shape prompts. Add --format prompts or sft.")
    proof = proof and format == "problems"
    settings: dict[str, Any] = {"min_length": min_length, "max_length": max_length}
    settings |= {"distractors": distractors, "position": position}
    loaded = load_task(task, **settings)
    if position is not None:
        require_distractors([loaded])
    depths = read_numbers(depth, "--depth")
    require_amount(loaded, depths, n)
    chars = kind_of(loaded).solver.proof_chars(loaded.expected_operations(depths[-1]))
    if proof and (chars > MAX_PROOF_CHARS or chars * min(n, 100_000) > _MOST_CHARS_GENERATED):
        raise proof_too_long(f"a problem of depth {depths[-1]:,}", _NO_PROOF)
    items = draw_items(loaded, depths, n, seed, ([] if notices is None else notices).append, split)
    if format == "problems":
        return (_described(task, loaded, item, with_proof=proof) for item in items)
    from factor.api.training_data import prompt_rows

    if format == "sft" and k is None:
        k = 0  # a trainer keeps only the start of a long row, which would be all examples
    options = {"agent": agent or "multistep", "k": k, "seed": seed, "split": split}
    rows = prompt_rows(task, options | settings, depths, items, is_sft=format == "sft", chat=chat)
    return (_described(task, loaded, item, with_proof=False) | row for item, row in rows)


def _described(name: str, task: Task, item: Item, *, with_proof: bool) -> dict[str, Any]:
    """Return a generated problem as an output row, with its answer and optionally its proof.

    `name` is the task as the user named it, so that the task can be loaded again from the row.
    """
    scope, problem = task.scoped(item.definitions), make_problem(task, item)
    described: dict[str, Any] = {"id": problem.id, "task": name}
    if problem.definitions:
        described["definitions"] = list(problem.definitions)
    described |= {"expression": problem.expression, "depth": problem.depth}
    described["answer"] = scope.show_value(scope.evaluate(item.expr))
    described |= kind_of(scope).loader.described(problem)
    if with_proof:
        described["proof"] = kind_of(scope).solver.proof(problem)
        if described["proof"] is None:
            raise proof_too_long(f"a problem of depth {problem.depth:,}", _NO_PROOF)
    return described
