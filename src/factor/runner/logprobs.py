"""Implements `--logprobs`: an extra call that scores every possible answer of a direct agent."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from factor.agents.asking import Asker
from factor.errors import FactorError, ServiceError, excerpt
from factor.kinds import Kind, kind_of
from factor.records import Agent, Attempt, Problem, Sampling
from factor.records.logprobs import Logprobs, read_logprobs
from factor.tasks.task import Task

_TOKENS = 16  # the least cap that every service takes


def with_logprobs(agents: Sequence[Agent]) -> tuple[Agent, ...]:
    """Return copies of the agents, with `logprobs` on for those that ask only for the answer.

    Such an agent makes one call, with no reasoning steps or thinking. Raises FactorError if there
    is none.
    """

    def is_direct(agent: Agent) -> bool:
        """Return whether the agent makes one call for the answer, with no working or thinking."""
        asks_once = agent.strategy == "single" and not (agent.retries or agent.roles)
        return asks_once and not (agent.shows_working or agent.thinking or agent.thinking_budget)

    if not any(map(is_direct, agents)):
        raise FactorError(
            "--logprobs scores the answer that comes straight after the question, so it needs an "
            "agent such as direct or direct-padded, with no thinking."
        )
    return tuple(replace(agent, logprobs=is_direct(agent)) for agent in agents)


def require_candidates(task: Task, problems: Iterable[Problem]) -> None:
    """Raise FactorError unless every problem has a finite list of possible answers to score."""
    loader = kind_of(task).loader
    problem = next((each for each in problems if loader.candidates(each) is None), None)
    if problem is not None:
        cause = f"{task.name} has no bound on its values. Try nested, listops or story-logic"
        if not kind_of(task).has_known_parts:
            cause = f"{excerpt(problem.text)!r} lists no choices, and is not labelled yes or no"
        raise FactorError(f"--logprobs shares probability among all possible answers, but {cause}.")


async def add_logprobs(attempt: Attempt, kind: Kind, asker: Asker) -> None:
    """Ask the model for the log-probability of each possible answer, and set them on the attempt.

    This is a separate call from the one for the answer, so that a cached answer can still be used.
    """
    role_model, prompt = asker.model_of("answer"), asker.first_prompt
    values = kind.loader.candidates(attempt.problem)
    if isinstance(role_model, str) or prompt is None or values is None:
        return
    candidates = tuple(map(role_model.prompter.answer_text, values))
    sampling = Sampling(max_tokens=_TOKENS, stop=prompt.request.sampling.stop, thinking=False)
    request = replace(prompt.request, sampling=sampling, candidates=candidates)
    supposed = Logprobs([0.0] * len(values)).text(candidates)
    try:
        call = await role_model.send(prompt._replace(request=request, ideal=supposed), ())
    except ServiceError as error:
        attempt.stopped, attempt.reason, attempt.predicted = "error", str(error), None
        return
    asker.charge(call)
    attempt.nodes[0].calls += (call.key,)
    found = read_logprobs(call.reply.text, candidates)
    attempt.logprobs, attempt.unseen = dict(zip(values, found.values, strict=True)), found.unseen
