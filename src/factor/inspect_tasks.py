"""Registers each generated task with Inspect AI: `inspect eval factor/nested -T depth=4`.

Inspect imports this module on every registry lookup, so the rest of factor is imported only when a
task is used.
"""

from pathlib import Path
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import (
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    GenerateConfig,
)
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import TaskState
from inspect_ai.util import registry_info

import factor

_TURNS: dict[str, Any] = {
    "system": ChatMessageSystem,
    "user": ChatMessageUser,
    "assistant": ChatMessageAssistant,
}


@scorer(metrics={"correct": [mean(), stderr()], "valid_proof": [mean(), stderr()]})
def checker(task_name: str, answer_alone: bool = False) -> Scorer:
    """Return an Inspect AI scorer that checks a reply's final answer and each reasoning step.

    As in `factor run`, a reply that was cut off counts as having no answer. With `answer_alone`, a
    reply that reasons before it answers gets no credit.
    """

    async def score(state: TaskState, target: Target) -> Score:
        """Score one reply, giving 0 or 1 for each of `correct` and `valid_proof`."""
        output = state.output
        if not output.choices or output.stop_reason in ("max_tokens", "model_length"):
            return Score(value={"correct": 0, "valid_proof": 0}, explanation="It was cut off.")
        try:
            judged = factor.judge(state.metadata, output.completion, task_name)
        except factor.FactorError as error:  # the reply is over the size limit
            return Score(value={"correct": 0, "valid_proof": 0}, explanation=str(error))
        if answer_alone and (judged.thinking or _has_reasoned(state, task_name)):
            why = "It reasoned, though the answer alone was asked for."
            return Score(value={"correct": 0, "valid_proof": 0}, explanation=why)
        is_right = bool(judged.correct)
        return Score(
            value={
                "correct": int(is_right),
                "valid_proof": int(is_right and bool(judged.valid_proof)),
            },
            answer=judged.predicted,
            explanation=judged.feedback,
        )

    return score


def _has_reasoned(state: TaskState, task_name: str) -> bool:
    """Return whether the model used reasoning tokens, or wrote out steps before its answer."""
    from factor.api.problems import problem_of_row
    from factor.catalog.tasks import remembered_task
    from factor.kinds import kind_of
    from factor.records import Node

    output, loaded = state.output, remembered_task(task_name)
    parts = output.message.content if isinstance(output.message.content, list) else []
    if any(e.type == "reasoning" for e in parts) or (
        output.usage and output.usage.reasoning_tokens
    ):
        return True
    problem, _ = problem_of_row(loaded, state.metadata)
    kind, node = kind_of(loaded, problem.definitions), Node(0, None, "answer", output.model, None)
    return kind.checker.reasons_first(
        kind.poser.pose(problem, node, problem.asked, ()), output.completion
    )


def _sample(row: dict[str, Any]) -> Sample:
    """Convert a row of `factor.generate` to an Inspect sample, removing the row's `prompt` key."""
    turns = [_TURNS[turn["role"]](content=turn["content"]) for turn in row.pop("prompt")]
    return Sample(turns, target=row["answer"], id=row["id"], metadata=row)


def _register(name: str) -> None:
    """Register the factor task with this name as the Inspect task `factor/NAME`."""
    # Inspect adds the prefix "factor/" itself, except in an editable install, because the
    # distribution is named `factor-llm`.
    has_prefix = registry_info(checker).name.startswith("factor/")

    @task(name=name if has_prefix else f"factor/{name}")
    def problems(
        depth: Any = 3,
        n: int = 20,
        seed: int = 0,
        agent: str = "multistep",
        k: int | None = None,
        split: str | None = None,
        distractors: int | None = None,
    ) -> Task:
        """Return an Inspect task with the problems and prompts that `factor run` would use."""
        from factor.agents.builtin import STRATEGIES
        from factor.catalog.agents import load_agent
        from factor.catalog.files import Files
        from factor.catalog.tasks import remembered_task

        options: dict[str, Any] = {"depth": depth, "n": n, "seed": seed, "agent": agent, "k": k}
        options |= {"split": split, "distractors": distractors}
        rows = factor.generate(name, format="prompts", chat=True, **options)
        loaded = load_agent(agent, remembered_task(name), STRATEGIES, Files(), {})
        return Task(
            dataset=list(map(_sample, rows)),
            scorer=checker(name, not (loaded.shows_working or loaded.asks_for_thinking)),
            config=GenerateConfig(temperature=loaded.temperature),
        )


def _generated_tasks() -> list[str]:
    """Return the names of the built-in tasks that generate their own problems."""
    folder = Path(__file__).with_name("bundled") / "tasks"
    return [path.stem for path in folder.glob("*.toml") if path.stem != "questions"]


for _name in _generated_tasks():
    _register(_name)
