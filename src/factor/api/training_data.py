"""Turns an agent's prompts and their correct replies into rows of training data."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from factor.agents.prompter import Prompt
from factor.errors import FactorError
from factor.models.base import estimate_tokens
from factor.models.layout import chat_messages, completion_prompt
from factor.options.validation import checked, require_no_sweep
from factor.records import Call, Model, PlannedModel, Reply, TokenCount, make_problem
from factor.runner.attempt_maker import AttemptMaker
from factor.runner.blocking import block_on
from factor.runner.callers.base import Caller, Sample
from factor.runner.jobs import Job
from factor.runner.planning import choose_examples, make_plan, read_settings
from factor.runner.problems import ProblemSet
from factor.runner.tallies import CallTally
from factor.tasks.task import Item

_ORACLE = "sim/oracle"
_AT_ONCE = 200  # problems


class _Collector(Caller):
    """A stand-in for a model that always replies correctly, and records each prompt it gets."""

    def __init__(self, planned: PlannedModel) -> None:
        super().__init__(planned)
        self.asked: list[Prompt] = []

    async def call(self, prompt: Prompt, repeat: int, sample: Sample, tally: CallTally) -> Call:
        """Record the prompt, and return its correct reply without calling a model."""
        self.asked.append(prompt)
        return Call(0, "", Reply(prompt.ideal), 0.0)

    async def context(self) -> int | None:
        """Return None, meaning that no context length is known."""
        return None

    async def count_tokens(self, text: str) -> TokenCount:
        """Return an estimate of a text's token count, since there is no tokenizer."""
        return TokenCount(estimate_tokens(text), exact=False)


def prompt_rows(
    task: str,
    given: Mapping[str, Any],
    depths: Sequence[int],
    items: Iterable[Item],
    *,
    is_sft: bool,
    chat: bool,
) -> Iterator[tuple[Item, dict[str, Any]]]:
    """Return an iterator of (problem, training row), with a row for each prompt the agent sends.

    `given` holds the options of a run. The agent is run against a stand-in model that always
    replies correctly, so the prompts are those of a real run with the same options. With `is_sft`,
    each row also has the correct completion.
    """
    options = checked({**given, "model": _ORACLE})
    require_no_sweep(options, "generate")
    settings = read_settings(task, options)
    (agent,), problems = settings.agents, ProblemSet(settings.task)
    if not is_sft and (agent.strategy != "single" or agent.votes):
        raise FactorError(
            f"{agent.name} makes several calls, so a problem has no single prompt. Use --format "
            "sft, or an agent such as multistep or direct."
        )
    if agent.traits.own_prompts or agent.votes:
        raise FactorError(
            f"{agent.name} sends calls that have no one right reply. Use another --agent."
        )
    planned = {label: PlannedModel(label, Model(label)) for label in settings.models}
    plan = make_plan(settings, problems, choose_examples(settings, problems, depths), planned)
    collector = _Collector(planned[_ORACLE])
    maker = AttemptMaker(plan, settings.task, dict.fromkeys(planned, collector), settings.files)

    async def rows_of(some: Sequence[Item]) -> list[tuple[Item, dict[str, Any]]]:
        """Run the agent on a batch of problems, and return (problem, row) for each call."""
        rows = []
        for item in some:
            collector.asked, problem = [], make_problem(settings.task, item)
            attempt = await maker.attempt(_ORACLE, Job(0, problem, agent, plan.shot_seeds[0]))
            if attempt.outcome != "correct":
                raise FactorError(
                    f"{agent.name} cannot be asked at depth {problem.depth}: {attempt.reason}."
                )
            for prompt in collector.asked:
                rows.append(
                    (item, await _with_completion(prompt) if is_sft else _prompt(prompt, chat=chat))
                )
        return rows

    stream = iter(items)
    batches = iter(lambda: list(islice(stream, _AT_ONCE)), [])
    return (row for some in batches for row in block_on(rows_of(some)))


def _prompt(prompt: Prompt, *, chat: bool) -> dict[str, Any]:
    """Return a prompt as a training row: chat messages, or plain text with its stop sequences."""
    request = prompt.request
    if chat:
        return {"prompt": chat_messages(request, can_prefill=False)}
    return {"prompt": completion_prompt(request), "stop": list(request.sampling.stop)}


async def _with_completion(prompt: Prompt) -> dict[str, Any]:
    """Return a supervised training row with the prompt and its correct reply as chat messages."""
    assert prompt.as_example is not None
    reply = {"role": "assistant", "content": (await prompt.as_example()).answer}
    return {"prompt": chat_messages(prompt.request, can_prefill=False), "completion": [reply]}
