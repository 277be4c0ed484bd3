"""The models and agents of several runs, side by side: their names, pairs and differences."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations, product
from typing import Any

from factor.records import Agent, Run, digest
from factor.results.comparisons import Side

_NOT_SETTINGS = ("name", "description", "departures", "templates")


@dataclass(frozen=True, eq=False)
class Entrant:
    run: Run
    model: str
    agent: Agent
    side: Side

    @property
    def name(self) -> str:
        return self.side.name


def line_up(runs: Sequence[tuple[Run, Mapping[tuple[str, str], Side]]]) -> list[Entrant]:
    """Each is named by what tells it from the others, and by no more."""
    entrants = [
        Entrant(run, model, agent, sides[model, agent.name])
        for run, sides in runs
        for model, name in sides
        for agent in run.plan.agents
        if agent.name == name
    ]
    short = _short_labels({each.model for each in entrants})
    parts = [(each.run.plan.task, short[each.model], each.agent.name) for each in entrants]
    varying = [at for at in range(3) if len({each[at] for each in parts}) > 1] or [2]
    names = [" ".join(each[at] for at in varying) for each in parts]
    counts = Counter(names)
    return [
        replace(each, side=replace(each.side, name=f"{name} {each.run.id}"))
        if counts[name] > 1
        else replace(each, side=replace(each.side, name=name))
        for each, name in zip(entrants, names, strict=True)
    ]


def _short_labels(labels: set[str]) -> dict[str, str]:
    """`hf/Owner/Name` is `Name`, where that is enough."""
    short = {each: each.rpartition("/")[2] if each.count("/") > 1 else each for each in labels}
    return short if len(set(short.values())) == len(labels) else {each: each for each in labels}


def pairs_to_compare(entrants: Sequence[Entrant]) -> list[tuple[Entrant, Entrant]]:
    """Like with like, since every further pair weakens the adjusted tests of the rest."""
    by_run: dict[str, list[Entrant]] = {}
    for each in entrants:
        by_run.setdefault(each.run.id, []).append(each)
    if len(by_run) == 1:
        every = list(combinations(entrants, 2))
        like = [(a, b) for a, b in every if a.model == b.model or a.agent.name == b.agent.name]
        return every if entrants[0].run.kind == "score" else like
    likenesses: tuple[Callable[[Entrant], object], ...] = (
        lambda each: (each.model, each.agent.name),
        lambda each: each.agent.name,
        lambda each: each.model,
        lambda each: None,
    )
    pairs = []
    for first, second in combinations(by_run.values(), 2):
        alike = (
            [(a, b) for a, b in product(first, second) if key(a) == key(b)] for key in likenesses
        )
        pairs += next(each for each in alike if each)
    return pairs


def differences(entrants: Sequence[Entrant]) -> dict[str, dict[str, Any]]:
    """Every setting that they do not all share, with each one's value of it."""
    settings = {each.name: _settings(each) for each in entrants}
    names = dict.fromkeys(name for each in settings.values() for name in each)
    # How a scored file's replies were asked for is not known, and so is no difference.
    unknown = {each.name for each in entrants if each.run.kind == "score"}
    values = {
        name: {
            side: own.get(name)
            for side, own in settings.items()
            if name in own or side not in unknown
        }
        for name in names
    }
    return {name: each for name, each in values.items() if len(set(map(repr, each.values()))) > 1}


def _settings(entrant: Entrant) -> dict[str, Any]:
    run, agent = entrant.run, entrant.agent
    plan = run.plan
    attempts = plan.attempts_by_depth(entrant.model, agent.name)
    settings: dict[str, Any] = {
        "task": plan.task,
        **_dotted("task.", plan.task_settings),
        "problems": ", ".join(f"{n // plan.tries} at depth {d}" for d, n in attempts.items()),
        "source": plan.source,
        "model": entrant.model,
        "agent": agent.name,
        "prompts": "not known" if run.kind == "score" else "stored",
        "factor": run.version,
    }
    if run.kind == "score":
        return settings
    planned = next(each for each in plan.models if each.label == entrant.model)
    own = {key: value for key, value in asdict(agent).items() if key not in _NOT_SETTINGS}
    # A template is its text: an edited file keeps its name.
    texts = {name: f"{name} #{digest(text)[:6]}" for name, text in plan.templates.items()}
    main = {name for each in plan.agents for name in each.templates.values()}
    templates = {str(form): texts.get(name) for form, name in agent.templates.items()}
    templates["included"] = ", ".join(
        text for name, text in sorted(texts.items()) if name not in main
    )
    return settings | {
        "seed": plan.seed,
        "shot_seeds": list(plan.shot_seeds),
        "repeats": plan.repeats,
        **_dotted("", own),
        **_dotted("template.", templates),
        **_dotted("model.", asdict(planned.model) | planned.identity),
        **_dotted("server.", run.served.get(entrant.model, {})),
    }


def _dotted(prefix: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if key == "operators":  # whole value tables, which a hash tells apart well enough
            flat[prefix + key] = f"#{digest(value)[:6]}"
        elif isinstance(value, dict):
            flat |= _dotted(f"{prefix}{key}.", value)
        elif key not in ("description", "label", "spec"):
            flat[prefix + key] = (list(value) or None) if isinstance(value, tuple) else value
    return flat
