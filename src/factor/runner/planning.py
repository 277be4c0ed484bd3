"""Checks a run's options and resolves them, before anything is asked or stored."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from factor.agents.builtin import STRATEGIES
from factor.catalog.agents import load_agent
from factor.catalog.files import Files
from factor.catalog.templates import Templates, intro_template, read_templates
from factor.errors import FactorError
from factor.records import Agent, Plan, Problem
from factor.results.baselines import Baselines
from factor.runner.problems import draw_examples, make_problem
from factor.tasks.task import Item, Task

MOST_ATTEMPTS = 10_000_000


def load_agents(
    task: Task, specs: Sequence[str], files: Files, flags: Mapping[str, Any]
) -> tuple[tuple[Agent, ...], dict[str, str]]:
    """The agents, and the sources of their templates."""
    agents = [load_agent(spec, STRATEGIES, files, flags) for spec in dict.fromkeys(specs)]
    for name, count in Counter(agent.name for agent in agents).items():
        if count > 1:
            raise FactorError(f"Two agents are called {name}. Rename the file of one.")
    wanted = [intro_template(task), *(name for each in agents for name in each.templates.values())]
    sources = read_templates(wanted, files)
    templates = Templates(sources, task)
    for agent in agents:
        _try_templates(agent, templates)
    return tuple(agents), sources


def list_problems(
    task: Task, items: Iterable[Item]
) -> tuple[list[Problem], dict[int, int], dict[int, dict[str, float]]]:
    """The problems, with their number and the baselines at each depth."""
    problems = []
    baselines = Baselines(task)
    for item in items:
        problems.append(make_problem(task, item))
        baselines.add(item, problems[-1].depth)
    counts = Counter(problem.depth for problem in problems)
    return problems, dict(sorted(counts.items())), baselines.accuracies()


def with_examples(plan: Plan, task: Task) -> Plan:
    if plan.repeats < 1:
        raise FactorError(f"--repeats must be 1 or more, not {plan.repeats}.")
    if sum(plan.counts.values()) * plan.tries * len(plan.agents) > MOST_ATTEMPTS:
        raise FactorError(f"That would pass the limit of {MOST_ATTEMPTS:,} attempts by one model.")
    if task.settings.min_length or task.settings.max_length:
        # The bounds are on the problems. Examples of another depth could not meet them.
        unbounded = {"min_length": None, "max_length": None}
        task = type(task)(task.name, plan.task_settings | unbounded)
    return replace(plan, examples=draw_examples(task, plan.agents, plan.counts, plan.shot_seeds))


def _try_templates(agent: Agent, templates: Templates) -> None:
    """Find a broken template now, and one that would silently drop part of the experiment."""
    blank = {"expression": "?", "definitions": (), "steps": (), "rejected": (), "filler": ""}
    for form, name in agent.templates.items():

        def prompt(changes: dict[str, Any], name: str = name) -> list[str | None]:
            return [
                templates.render(name, each, blank | changes) for each in ("question", "prefill")
            ]

        needs = {"expression": True, "rejected": agent.retries, "steps": form == "step"}
        needs["filler"] = agent.filler is not None and form == "answer"
        for variable, is_needed in needs.items():
            sample = ("1",) if variable in ("rejected", "steps") else "1"
            if is_needed and prompt({variable: sample}) == prompt({}):
                raise FactorError(
                    f"The agent {agent.name} needs its template {name} to show `{variable}` in "
                    "the question or prefill block."
                )
        templates.render(name, "instruction", {"has_definitions": False})
        solution = {"value": "1", "proof": ["1"], "next_step": "1", "split": "1"}
        templates.render(name, "answer", blank | solution)
