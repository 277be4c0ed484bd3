"""What a run would send, and what it would cost."""

from typing import Unpack

from factor.api.blocking import block_on
from factor.api.options import RunOptions
from factor.api.setup import prepared
from factor.records import Attempt
from factor.results.forecast import Forecast, ForecastRow, SamplePrompt
from factor.runner.budget import Budget
from factor.runner.executor import Executor, all_jobs
from factor.runner.forecast import ForecastChannel
from factor.runner.live import Session
from factor.store.calls import last_call_id


def dry_run(task: str = "nested", **options: Unpack[RunOptions]) -> Forecast:
    """The prompts, calls, tokens and price of `run` with these options, less what is cached.

    No model is asked, and nothing is stored. Replies that are not cached are supposed right.
    """
    return block_on(_dry_run(task, options))


async def _dry_run(task: str, options: RunOptions) -> Forecast:
    with prepared(task, options, is_dry=True) as setup:
        plan, last_call = setup.plan, last_call_id(setup.store)
        session = Session(setup.store, "", Budget(), last_call)
        session.since = last_call if options.get("fresh") else 0
        rows = {
            (model, agent.name, depth): ForecastRow(plan.task, depth, model, agent.name)
            for depth in plan.counts
            for model in plan.tested
            for agent in plan.agents
        }
        channels = {
            m.label: ForecastChannel(m, setup.backends[m.label], session, rows) for m in plan.models
        }

        def count(attempt: Attempt) -> None:
            rows[attempt.model, attempt.agent, attempt.problem.depth].calls += attempt.usage.calls
            setup.watcher.advance(attempt)

        executor = Executor(plan, setup.task, channels, session.budget)
        async with setup.closing():
            await executor.run(
                {model: all_jobs(plan, setup.problems) for model in plan.tested}, count
            )
    prompts = [
        SamplePrompt(label, agent, role, text)
        for label, channel in channels.items()
        for (agent, role), text in channel.prompts.items()
    ]
    cached = sum(channel.reused for channel in channels.values())
    return Forecast(list(rows.values()), prompts, cached)
