"""Names for tables and figures in which the model and swept values have places of their own."""

from collections.abc import Sequence
from dataclasses import replace

from factor.records import SIMULATED
from factor.results.systems import System, named, short_names


def model_titles(systems: Sequence[System], *, short: bool = True) -> dict[str, str]:
    """By label."""
    simulated = {each.model for each in systems if SIMULATED in each.total.flags}
    return {
        label: (name if short else label) + f" ({SIMULATED})" * (label in simulated)
        for label, name in short_names(each.model for each in systems).items()
    }


def agent_labels(systems: Sequence[System]) -> dict[System, str]:
    """What still tells them apart, with whatever else qualifies their results."""
    labels = {}
    for model in {each.model for each in systems}:
        own = [each for each in systems if each.model == model]
        # One stands for all the variants of its agent.
        plain = {
            (each.run.id, each.agent.plain_name): replace(
                each, agent=replace(each.agent, name=each.agent.plain_name)
            )
            for each in own
        }
        names = dict(zip(plain, named(list(plain.values())), strict=True))
        for each in own:
            name = names[each.run.id, each.agent.plain_name].name
            flags = [flag for flag in each.shown_flags if flag != SIMULATED]
            labels[each] = f"{name} ({', '.join(flags)})" if flags else name
    return labels
