"""Formats a run's entry in the output of `factor list`."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import product
from typing import Any

from factor.errors import excerpt
from factor.records import Run
from factor.report.facts import started
from factor.report.formats import percent
from factor.report.terminal.lines import Line, wrapped
from factor.text import counted

_INDENT = " " * 10


def run_entry(run: Run, counts: Mapping[tuple[str, str], tuple[int, int]]) -> dict[str, Any]:
    """Return a run's entry. `counts` maps (model, agent) to its right and its scored attempts."""
    plan = run.plan
    asking = [each for each in plan.agents if not each.is_imported]
    scores = []
    for model, agent in product(plan.tested, plan.agents):
        right, n = counts.get((model, agent.name), (0, 0))
        if n:
            scores.append(
                {"model": model, "agent": agent.plain_name, "k": agent.known_k}
                | {"sweep": agent.swept, "correct": right, "n": n, "accuracy": right / n}
            )
    return {
        "run": run.id,
        "name": plan.name,
        "started": started(run),
        "kind": run.kind,
        "status": run.status,
        "task": plan.task,
        "depths": list(plan.counts) if plan.is_by_depth else [],
        "problems": sum(plan.counts.values()),
        "models": plan.tested,
        "agents": list(dict.fromkeys(agent.plain_name for agent in plan.agents)),
        "k": sorted({each.k for each in asking}),
        "seeds": plan.seeds if asking else [],
        "scores": scores,
    }


def entry_lines(entry: Mapping[str, Any]) -> list[Line]:
    """Return the terminal lines that describe one run in the list of stored runs."""
    what = [entry["task"]]
    for word, key in (("depth", "depths"), ("k", "k"), ("seed", "seeds")):
        if entry[key]:
            what.append(f"{word} {excerpt(','.join(map(str, entry[key])), 16)}")
    status = {"done": "", "running": "(running, or killed)"}.get(
        entry["status"], f"({entry['status']})"
    )
    first = "  ".join(filter(None, (entry["run"], entry["started"], entry["name"], status)))
    problems = f"{', '.join(what)}, {counted(entry['problems'], 'problem')}"
    return [
        Line(first, "bold"),
        *wrapped(f"{problems} on {', '.join(entry['models'])}", indent=_INDENT),
        *wrapped(", ".join(_scores(entry)), "dim", indent=_INDENT),
    ]


def _scores(entry: Mapping[str, Any]) -> list[str]:
    """Return each agent's name and score, or its range of scores if it has more than one."""
    by_agent = defaultdict(list)
    for each in entry["scores"]:
        by_agent[each["agent"]].append(each)
    texts = []
    for agent in entry["agents"]:
        own = sorted(by_agent[agent], key=lambda each: each["accuracy"])
        if len(own) == 1:
            agent += f" {own[0]['correct']:,}/{own[0]['n']:,}"
        elif own:
            span = dict.fromkeys(percent(each["accuracy"]) for each in (own[0], own[-1]))
            agent += f" {' to '.join(span)}"
        texts.append(agent)
    return texts
