"""What a session would send, and what that would cost."""

from factor.records import Attempt
from factor.results.forecast import Forecast, ForecastRow, SamplePrompt
from factor.runner.callers.dry_run import DryRunCaller
from factor.runner.executor import Executor
from factor.runner.jobs import planned_jobs
from factor.runner.session import Session


async def forecast_run(session: Session) -> Forecast:
    plan = session.plan
    rows = {
        (model, agent.name, depth): ForecastRow(plan.task, depth, model, agent.name)
        for depth in plan.counts
        for model in plan.tested
        for agent in plan.agents
    }
    callers = {each.label: DryRunCaller(each, session, rows) for each in plan.models}

    def count(attempt: Attempt) -> None:
        rows[attempt.model, attempt.agent, attempt.problem.depth].calls += attempt.usage.calls

    await Executor(session, callers).run([planned_jobs(plan, session.problems)], count)
    prompts = [
        SamplePrompt(label, agent, role, text)
        for label, caller in callers.items()
        for (agent, role), text in caller.prompts.items()
    ]
    return Forecast(list(rows.values()), prompts, sum(each.reused for each in callers.values()))
