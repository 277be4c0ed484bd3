"""Forecasts the calls that a run would send, and what they would cost."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from factor.agents.bounds import calls_for_a_question, most_questions
from factor.kinds import kind_of
from factor.records import Agent, Attempt, Problem, add_costs
from factor.results.forecast import Forecast, ForecastRow, SamplePrompt
from factor.runner.callers.dry_run import DryRunCaller
from factor.runner.executor import Executor
from factor.runner.jobs import planned_jobs
from factor.runner.session import Session


async def forecast_run(session: Session) -> Forecast:
    """Return the run's forecast calls, tokens and cost, without asking a model for any reply."""
    plan = session.plan
    rows = {
        (model, agent.name, depth): ForecastRow(plan.task, depth, model, agent.name)
        for depth in plan.counts
        for model in plan.tested
        for agent in plan.agents
    }
    callers = {each.label: DryRunCaller(each, session, rows) for each in plan.models}

    uncached: defaultdict[tuple[str, str, int], list[Problem]] = defaultdict(list)

    def count(attempt: Attempt) -> None:
        """Add an attempt's calls to its forecast row, and note its problem if any was uncached."""
        place = (attempt.model, attempt.agent, attempt.problem.level)
        rows[place].calls += attempt.usage.calls
        keys = (key for node in attempt.nodes for key in node.calls)
        if any(key in each.supposed for key in keys for each in callers.values()):
            uncached[place].append(attempt.problem)

    await Executor(session, callers).run([planned_jobs(plan, session.problems)], count)
    for (model, name, depth), problems in uncached.items():
        agent = plan.agent_named(name)
        if agent.strategy != "single" or calls_for_a_question(agent) > 1:
            rows[model, name, depth].worst_cost = _worst(session, callers, model, agent, problems)
    prompts = [
        SamplePrompt(label, agent, role, text)
        for label, caller in callers.items()
        for (agent, role), text in caller.prompts.items()
    ]
    return Forecast(list(rows.values()), prompts, sum(each.reused for each in callers.values()))


def _worst(
    session: Session,
    callers: Mapping[str, DryRunCaller],
    model: str,
    agent: Agent,
    problems: Sequence[Problem],
) -> float | None:
    """Return the worst-case cost in dollars of an agent's attempts at these problems.

    Replies decide which calls follow, so each attempt is priced at the agent's maximum number of
    calls. The result is None if there is no maximum, or if a price is unknown.
    """
    plan, task = session.plan, session.task
    labels = {plan.label_asked(model, agent, role) for role in agent.asked_roles}
    sizes = [each.largest[agent.name] for each in callers.values() if agent.name in each.largest]
    tokens_in, cap = map(max, zip((0, 0), *sizes, strict=True))
    # A prompt may quote earlier replies; and one that right replies never lead to may be longer.
    quotes = agent.traits.own_prompts or agent.strategy == "stepwise"
    tokens_in = tokens_in * (2 if agent.traits.own_prompts else 1) + agent.retries * cap
    costs = []
    for problem in problems:
        operations = kind_of(task, problem.definitions).loader.steps_needed(problem)
        if (questions := most_questions(agent, operations)) is None:
            return None
        mean_in = tokens_in + (questions - 1) * cap // 2 * quotes
        prices = [callers[label].backend.cost(mean_in, cap, worst=True) for label in labels]
        dearest = None if None in prices else max(each or 0.0 for each in prices)
        costs.append(dearest and dearest * questions * calls_for_a_question(agent))
    return add_costs(costs)
