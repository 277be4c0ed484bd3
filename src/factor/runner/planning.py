"""Turns a run's options into its plan, and checks all that can be checked without a store."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from factor.agents.builtin import STRATEGIES
from factor.catalog.agents import load_agent
from factor.catalog.code import is_in_a_file
from factor.catalog.files import Files
from factor.catalog.strategies import register_check, register_function
from factor.catalog.tasks import load_task
from factor.catalog.templates import BLANK_QUESTION, Templates, intro_template, read_templates
from factor.errors import FactorError
from factor.kinds import kind_of
from factor.kinds.interfaces import FORMS
from factor.options.declared import (
    MOST_ATTEMPTS,
    AgentOverrides,
    RunOptions,
    TaskOverrides,
    options_in,
)
from factor.options.models import read_models, read_role_settings
from factor.options.sweeps import Sweep, model_variants, require_swept, sweep_of, variants_of
from factor.options.values import as_list, read_numbers
from factor.records import EACH, Agent, Model, Plan, PlannedModel, task_variants_of
from factor.runner.backends import assign_roles, by_label
from factor.runner.logprobs import with_logprobs
from factor.runner.problems import ProblemSet, draw_examples, sample_examples
from factor.tasks.task import Task
from factor.text import counted, flag_of


@dataclass(frozen=True)
class RunSettings:
    """Everything that defines a run, except for its problems."""

    task: Task
    agents: tuple[Agent, ...]
    tested: tuple[str, ...]  # the labels of the models under test
    own_files: tuple[str, ...]
    # The rest is for a run that asks models itself.
    models: dict[str, Model] = field(default_factory=dict)  # by label, those with a role too
    role_models: dict[str, str] = field(default_factory=dict)
    templates: dict[str, str] = field(default_factory=dict)
    seeds: tuple[int, ...] = (0,)
    shot_seeds: tuple[int, ...] = (0,)
    repeats: int = 1
    shots_follow_seed: bool = False  # these two are as in `Plan`
    shots_per_problem: bool = False
    name: str | None = None
    split: str | None = None
    files: Files = field(default_factory=Files)
    sweep: Sweep = field(default_factory=dict)

    @property
    def attempts_at_a_problem(self) -> int:
        """Return how many attempts one model makes at each problem."""
        return len(self.shot_seeds) * self.repeats * len(self.agents)


def read_settings(task_name: str, options: RunOptions, files: Files | None = None) -> RunSettings:
    """Load the task, agents, templates and models that the options name, and validate them.

    The options must already have passed `arguments.checked`.
    """
    files = files or Files()
    task = load_task(task_name, files, **options_in(options, TaskOverrides))
    require_options_of(task, options)
    specs = _agent_specs(as_list(options.get("agent") or kind_of(task).default_agents), files)
    sweep, overrides = sweep_of(options), options_in(options, AgentOverrides)
    _require_tellings(task_name, files, options, sweep)
    agents, templates = _load_agents(task, specs, files, overrides, sweep)
    agents = with_logprobs(agents) if options.get("logprobs") else agents
    if options.get("check") is not None:
        check = register_check(options["check"])
        agents = tuple(replace(agent, check=check) for agent in agents)
    code = [e.strategy.rpartition(":")[0] for e in agents if is_in_a_file(e.strategy)]
    tested = by_label(read_models(options))
    models, role_models = assign_roles(tested, agents, read_role_settings(options))
    seeds: list[Any] = as_list(options.get("seed", 0))
    shot_seed = options.get("shot_seed")
    if is_each := as_list(shot_seed) == [EACH]:
        _require_examples(agents)
        shot_seed = seeds[0]
    if (repeats := options.get("repeats", 1)) < 1:
        raise FactorError(f"--repeats must be 1 or more, not {repeats}.")
    return RunSettings(
        task=task,
        agents=agents,
        tested=tuple(tested),
        own_files=tuple(dict.fromkeys((*code, *files.own))),
        models=models | model_variants(tested, agents),
        sweep=sweep,
        role_models=role_models,
        templates=templates,
        seeds=tuple(seeds),
        shot_seeds=tuple(read_numbers(seeds[0] if shot_seed is None else shot_seed, "--shot-seed")),
        repeats=repeats,
        shots_follow_seed=shot_seed is None and len(seeds) > 1,
        shots_per_problem=is_each,
        name=options.get("name"),
        split=options.get("split"),
        files=files,
    )


def _require_tellings(task_name: str, files: Files, options: RunOptions, sweep: Sweep) -> None:
    """Raise FactorError if the options about distractor sentences cannot apply to this run.

    Distractors are irrelevant sentences in a word problem. `--position` and a sweep of
    `--distractors` need generated problems rather than `--input`. `--position`, which places the
    relevant sentences among the distractors, also needs there to be some.
    """
    given, tellings = options_in(options, TaskOverrides), task_variants_of(sweep)
    is_placed = options.get("position") is not None or "position" in sweep
    if not is_placed and tellings == [{}]:
        return
    if options.get("input") is not None:
        flag = "--position" if is_placed else "A sweep of --distractors"
        raise FactorError(f"{flag} is only for generated problems, and not for --input.")
    tasks = [load_task(task_name, files, **given | telling) for telling in tellings]
    if is_placed:
        require_distractors(tasks)


def require_distractors(tasks: Iterable[Task]) -> None:
    """Raise FactorError unless some task adds irrelevant sentences (distractors) to its problems.

    The `--position` option needs them, since it places the relevant sentences among them.
    """
    if not any(task.distractors for task in tasks):
        raise FactorError(
            "--position places the needed sentences among distractors, and there are none. Add "
            "some, as with --distractors 20."
        )


def _require_examples(agents: Sequence[Agent]) -> None:
    """Raise FactorError if an agent uses no few-shot examples in any of its sweep variants.

    This checks `--shot-seed each`, which draws new examples for every problem.
    """
    with_examples = {agent.plain_name for agent in agents if agent.k}
    for agent in agents:
        if agent.plain_name not in with_examples:
            raise FactorError(
                f"--shot-seed each draws examples for every problem, but {agent.plain_name} shows "
                "none. Give it some with --k, or leave the flag out."
            )


def _agent_specs(given: Sequence[Any], files: Files) -> list[str]:
    """Return the names or specs of the given agents as strings, without duplicates.

    An agent that is given as a Python function is registered in `files` under the function's name.
    """
    specs = []
    for each in dict.fromkeys(given):
        if not isinstance(each, str):
            each, settings = register_function(each)
            if each in specs:
                raise FactorError(f"Two agents are called {each}. Rename the function.")
            files.inline.setdefault("agents", {})[each] = settings
        specs.append(each)
    return specs


def require_options_of(task: Task, options: RunOptions) -> None:
    """Raise FactorError for an option that would have no effect on this task or input."""
    for name, why in kind_of(task).refused_options.items():
        if options.get(name) is not None:
            raise FactorError(f"{flag_of(name)} is {why}.")
    given = options.get("input") or [""]
    has_fields = isinstance(given, str | os.PathLike) or isinstance(given[0], Mapping)
    if options.get("by") is not None and not has_fields:
        raise FactorError("--by names a field of the file that --input gives.")


def choose_examples(
    settings: RunSettings, problems: ProblemSet, depths: Iterable[int]
) -> dict[str, list[list[str]]]:
    """Return the run's sets of few-shot examples, one for each random seed and nesting depth.

    A key is the seed and the depth, as in "0 3". The sets cover the depths of the problems and the
    further `depths`. The result is empty if each problem generates its own examples.
    """
    require_few_enough(settings, len(problems.problems))
    seeds = settings.seeds if settings.shots_follow_seed else settings.shot_seeds
    if (pool := _example_pool(settings, problems)) is not None:
        k = max(each.k for each in settings.agents)
        return sample_examples(pool, k, seeds, is_per_problem=settings.shots_per_problem)
    depths = [*sorted({problem.depth for problem in problems.problems}), *depths]
    # Even where each problem draws its own, this refuses now a k that no draw could meet.
    drawn = draw_examples(settings.task, settings.agents, depths, seeds, settings.split)
    return {} if settings.shots_per_problem else drawn


def _example_pool(settings: RunSettings, problems: ProblemSet) -> list[list[str]] | None:
    """Return the fixed pool of few-shot examples, or None if the task generates its examples."""
    return problems.examples or kind_of(settings.task).poser.own_examples()


def require_few_enough(settings: RunSettings, problems: int) -> None:
    """Raise FactorError if this many problems would exceed the limit on attempts per model."""
    if (attempts := problems * settings.attempts_at_a_problem) > MOST_ATTEMPTS:
        raise FactorError(
            f"That makes {attempts:,} attempts by one model, past the limit of {MOST_ATTEMPTS:,}. "
            "Use a smaller --n, or fewer depths, agents, seeds, repeats or values to sweep."
        )


def with_examples_at_hand(
    settings: RunSettings, problems: ProblemSet, k: int | None
) -> RunSettings:
    """Return the settings with each agent's few-shot count limited to the examples available.

    A `k` that the user gave is never lowered: if it is too large, FactorError is raised.
    """
    if (pool := _example_pool(settings, problems)) is None:
        return settings
    most = len(pool)
    if k is not None and k > most:
        raise FactorError(
            f"--k {k} asks for more than the {counted(most, 'worked example')} that there are. Use "
            "a smaller --k, or give more with --examples FILE."
        )
    return replace(settings, agents=tuple(replace(a, k=min(a.k, most)) for a in settings.agents))


def make_plan(
    settings: RunSettings,
    problems: ProblemSet,
    examples: dict[str, list[list[str]]],
    asked: Mapping[str, PlannedModel],
) -> Plan:
    """Build the `Plan` that is stored with a run, from its settings, problems and examples.

    `asked` holds the models that will be called. Any other model wrote its replies elsewhere, and
    has only a label.
    """
    labels = dict.fromkeys((*settings.tested, *asked))
    variants = {agent.variant_of(model) for model in settings.tested for agent in settings.agents}
    models = [asked.get(label) or PlannedModel(label, Model(label)) for label in labels]
    return Plan(
        sweep=settings.sweep,
        task=settings.task.name,
        task_settings=settings.task.settings.model_dump(mode="json"),
        models=tuple(replace(m, is_variant=m.label in variants and not m.tested) for m in models),
        agents=settings.agents,
        name=settings.name,
        split=settings.split,
        seed=settings.seeds[0],
        shots_follow_seed=settings.shots_follow_seed,
        shots_per_problem=settings.shots_per_problem,
        shot_seeds=settings.shot_seeds,
        repeats=settings.repeats,
        templates=settings.templates,
        examples=examples,
        role_models=settings.role_models,
        own_files=settings.own_files,
        **problems.plan_fields(),
    )


def _load_agents(
    task: Task, specs: Sequence[str], files: Files, overrides: Mapping[str, Any], sweep: Sweep
) -> tuple[tuple[Agent, ...], dict[str, str]]:
    """Return the agents, one for each sweep variant, and their templates' source text by name."""

    def load(spec: str, swept: Mapping[str, Any]) -> Agent:
        """Load one agent, with the swept values taking priority over the run's options."""
        return load_agent(spec, task, STRATEGIES, files, {**overrides, **swept})

    agents = [agent for spec in specs for agent in variants_of(partial(load, spec), sweep)]
    require_swept(agents, sweep)
    for name, count in Counter(agent.name for agent in agents).items():
        if count > 1:
            raise FactorError(f"Two agents are called {name}. Rename the file of one.")
    wanted = [intro_template(task), *(name for each in agents for name in each.templates.values())]
    sources = read_templates(wanted, files)
    templates = Templates(sources, task)
    for agent in agents:
        _try_templates(agent, templates, task)
    return tuple(agents), sources


def _try_templates(agent: Agent, templates: Templates, task: Task) -> None:
    """Raise FactorError if an agent's template does not render, or omits a needed variable.

    Such an omission would silently drop part of the experiment.
    """
    for form, name in agent.templates.items():
        if form not in FORMS or (agent.traits.own_prompts and form != "work"):
            continue  # only its strategy knows what it will be given
        templates.require_blocks(name, "question", "answer")
        shows_rejected = agent.retries > 0 and kind_of(task).has_known_parts
        needs = {"expression": True, "rejected": shows_rejected, "steps": form == "step"}
        needs["filler"] = agent.filler is not None and form == "answer"
        for variable, is_needed in needs.items():
            if is_needed and not templates.shows(name, variable):
                raise FactorError(
                    f"The agent {agent.name} needs its template {name} to show `{variable}` in "
                    "the question or prefill block."
                )
        templates.render(name, "instruction", {"has_definitions": False})
        solution = {"value": "1", "proof": ["1"], "next_step": "1", "split": "1"}
        templates.render(name, "answer", BLANK_QUESTION | solution)
