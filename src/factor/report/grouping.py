"""Makes short labels for the models and agents in tables and plots."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from factor.records import SIMULATED
from factor.results.systems import System, named, short_names

_LONGEST_NAME = 28


def with_short_names(systems: Sequence[System]) -> list[System]:
    """Return the systems with each long agent name cut to the settings that distinguish it."""
    namesakes: defaultdict[str, list[str]] = defaultdict(list)
    for name in dict.fromkeys(each.agent.plain_name for each in systems):
        namesakes[name.partition(":")[0]].append(name)
    aliases: dict[str, str] = {}
    for stem, names in namesakes.items():
        settings = [name.partition(":")[2].split(",") for name in names]
        shared = set.intersection(*map(set, settings))
        for number, (name, own) in enumerate(zip(names, settings, strict=True), 1):
            short = f"{stem}:…{','.join(each for each in own if each not in shared)}"
            is_fit = len(short) <= _LONGEST_NAME and short not in aliases.values()
            if len(name) > _LONGEST_NAME and name != stem:
                aliases[name] = short if is_fit else f"{stem} #{number}"
    aliased = [replace(each, alias=aliases.get(each.agent.plain_name, "")) for each in systems]
    return named(aliased, short_models=True)


def model_titles(systems: Sequence[System], *, short: bool = True) -> dict[str, str]:
    """Return each model's title by its label. A simulated model's title says that it is one."""
    simulated = {each.model for each in systems if SIMULATED in each.total.flags}
    return {
        label: (name if short else label) + (f" ({SIMULATED})" if label in simulated else "")
        for label, name in short_names(each.model for each in systems).items()
    }


def agent_labels(systems: Sequence[System], *, as_one: bool = False) -> dict[System, str]:
    """Return a label for each system: its agent's name and flags, without model or swept values.

    With `as_one`, all swept variants of an agent get the same label, with the flags of any of them.
    """
    labels = {}
    by_model: defaultdict[str, list[System]] = defaultdict(list)
    for each in systems:
        by_model[each.model].append(each)
    for own in by_model.values():
        # One stands for all the variants of its agent.
        plain = {
            (each.run.id, each.agent.plain_name): replace(
                each, agent=replace(each.agent, name=each.agent.plain_name)
            )
            for each in own
        }
        names = dict(zip(plain, named(list(plain.values())), strict=True))
        flags_of: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for each in own:
            name = names[each.run.id, each.agent.plain_name].name
            flags_of[name] |= dict.fromkeys(each.shown_flags)
        for each in own:
            name = names[each.run.id, each.agent.plain_name].name
            flags = [e for e in (flags_of[name] if as_one else each.shown_flags) if e != SIMULATED]
            labels[each] = f"{name} ({', '.join(flags)})" if flags else name
    return labels


def row_labels(systems: Sequence[System]) -> dict[System, str]:
    """Return each system's label in a table grouped by model, with its task if tasks differ."""
    labels = agent_labels(systems)
    if len({each.run.plan.task for each in systems}) == 1:
        return labels
    tasks: defaultdict[str, set[str]] = defaultdict(set)
    for each in systems:
        tasks[each.model].add(each.run.plan.task)
    # Where a model ran several tasks, its agents' labels already name them.
    return {
        each: label if len(tasks[each.model]) > 1 else f"{each.run.plan.task} {label}"
        for each, label in labels.items()
    }
