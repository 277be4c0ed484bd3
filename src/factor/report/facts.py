"""Describes a run's task, prompts, agents and models, for the terminal and for the report."""

import time
from collections.abc import Iterable, Iterator

from factor.errors import excerpt
from factor.records import Plan, Run, value_text
from factor.text import counted, listed

_MOST_FILES_NAMED = 8


def run_title(run: Run) -> str:
    """Return the run's id, followed by its name in brackets if it has one."""
    return f"{run.id} ({run.plan.name})" if run.plan.name else run.id


def started(run: Run) -> str:
    """Return the local date and time at which the run started."""
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(run.started))


def server_facts(run: Run) -> Iterator[tuple[str, str]]:
    """Yield each model's label with what its server reported, such as versions and device."""
    for label, details in run.served.items():
        if details:
            yield label, ", ".join(f"{name} {value}" for name, value in details.items())


def plan_facts(plan: Plan) -> Iterator[tuple[str, str]]:
    """Yield (heading, text) pairs that describe the plan. An empty heading continues the last."""
    if plan.name:
        yield "Name", plan.name
    of = (
        f", depth {numbers(plan.counts)}"
        if plan.is_by_depth
        else f", by {plan.by}"
        if plan.by
        else ""
    )
    if distractors := plan.task_settings.get("distractors"):
        of += f", with {counted(distractors, 'distractor')}"
    if position := plan.task_settings.get("position"):
        of += f", at --position {position}"
    if match := plan.task_settings.get("match"):
        of += f", with --match {match}"
    if plan.split:
        of += f", {plan.split} split"
    yield "Task", f"{plan.task}{of}; {_problems(plan)}"
    if plan.templates:  # replies that were recorded elsewhere have none
        yield "Prompts", "; ".join(_prompts(plan))
    if swept := {key: values for key, values in plan.sweep.items() if key != "k"}:
        yield (
            "Sweep",
            "; ".join(f"{k} = {excerpt(', '.join(map(value_text, v)))}" for k, v in swept.items()),
        )
    agents = {each.plain_name: each.description for each in plan.agents}
    for number, (name, description) in enumerate(agents.items()):
        yield "" if number else "Agents", f"{name}: {description}" if description else name
    for model in (each for each in plan.models if not each.is_variant):
        about = model.label
        if endpoint := model.identity.get("endpoint"):
            about += f" at {endpoint}"
        if model.simulated:
            about += " (simulated)"
        yield "Model", about if model.tested else f"{about}, only to help another model"
    if plan.own_files:
        named = ", ".join(plan.own_files[:_MOST_FILES_NAMED])
        more = len(plan.own_files) - _MOST_FILES_NAMED
        yield "Your own", f"{named} and {more} more" if more > 0 else named


def numbers(values: Iterable[int]) -> str:
    """Return the numbers as "2 to 9" if over three are consecutive, or else as a list."""
    ordered = list(values)
    is_range = len(ordered) > 3 and ordered == list(range(ordered[0], ordered[0] + len(ordered)))
    return f"{ordered[0]} to {ordered[-1]}" if is_range else listed(ordered)


def _problems(plan: Plan) -> str:
    """Return a phrase that says how many problems the plan has, and where they come from."""
    seeds = f"seeds {numbers(plan.seeds)}" if plan.problems_by_seed else ""
    if plan.source is not None:
        problems = f"{counted(sum(plan.counts.values()), 'problem')} from {plan.source}"
        return f"{problems}, over {seeds}" if seeds else problems
    most = counted(-(-max(plan.counts.values()) // len(plan.seeds)), "problem")
    each = f"per depth under each of {seeds}" if seeds else f"per depth, seed {plan.seed}"
    return f"n = {most if plan.planned is None else f'up to {most}'} {each}"


def _prompts(plan: Plan) -> Iterator[str]:
    """Yield phrases that describe the plan's few-shot examples and sampling settings."""
    yield f"k = {listed(dict.fromkeys(agent.k for agent in plan.agents))} worked examples in each"
    if plan.shots_per_problem:
        yield "drawn anew for every problem"
    if len(plan.shot_seeds) > 1:
        yield f"{len(plan.shot_seeds)} sets of them"
    if any(agent.temperature for agent in plan.agents):
        temperatures = dict.fromkeys(f"{agent.temperature:g}" for agent in plan.agents)
        yield f"temperature {listed(temperatures)}"
    if budgets := dict.fromkeys(
        a.thinking_budget for a in plan.agents if "thinking_budget" not in a.swept
    ).keys() - {None}:
        yield f"a thinking budget of {listed(sorted(map(str, budgets)))} tokens"
    if plan.repeats > 1:
        yield f"each asked {plan.repeats} times"
