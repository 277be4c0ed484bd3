"""Renders the report as one HTML page that needs no other file and no network."""

import base64
import hashlib
import time
from collections.abc import Sequence
from importlib import resources
from typing import Any

from jinja2 import Environment, StrictUndefined

from factor.catalog.plugins import FUNCTION
from factor.records import Agent, Run, digest
from factor.report.document.data import ReportData
from factor.report.document.explorer import PACK, AttemptList
from factor.report.document.plots import all_plots, main_plot
from factor.report.document.tables import all_tables
from factor.report.drawing import render
from factor.report.facts import plan_facts, run_title, server_facts
from factor.report.findings import NOTHING_SCORED, findings, headlines
from factor.report.formats import printable
from factor.report.grouping import model_titles
from factor.report.pivots import pivot_name
from factor.report.plots import Plot
from factor.report.table_files import TABLE_FORMATS, flattened
from factor.report.tables import Table
from factor.results.metrics import compared_metrics
from factor.results.pairing import pairing_of
from factor.results.settings import template_diffs
from factor.results.systems import System, runs_of
from factor.version import __version__

_METRICS = [each.slug for each in compared_metrics().values()]
_PIVOTS = [pivot_name(each) for each in compared_metrics().values()]
# Each section's plots and tables, by the start of their names. Those after a bar begin folded.
_SECTIONS = {
    "Results": (
        " ".join(_METRICS),
        f"totals trends horizons repeats | {' '.join(_PIVOTS)} summary results",
    ),
    "Comparisons": ("", "comparisons horizon-differences | comparisons-by-depth settings"),
    "Where proofs go wrong": (
        "first-error step-errors first-departure valid-steps valid-at-end",
        "departures | first-errors blame",
    ),
    "Outcomes and cost": ("outcomes tokens thinking-tokens cost", "cost | outcomes"),
}


def render_page(data: ReportData, listing: AttemptList) -> str:
    """Return the whole report as one HTML page, with its styles and scripts inside it."""
    folder = resources.files("factor.report.document")
    template, style, *scripts = (
        (folder / name).read_text("utf-8")
        for name in ("page.html", "page.css", "attempt.js", "tree.js", "overview.js", "list.js")
    )
    script = "\n".join(scripts)
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, finalize=_inert
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {"address": _address, "flattened": flattened}
    systems, runs = data.systems, runs_of(data.systems)
    tasks = ", ".join(dict.fromkeys(run.plan.task for run in runs))
    plots, first = all_plots(data), headlines(systems, data.comparisons, data.trends)
    every = findings(systems, data.comparisons, data.trends, data.first_errors())
    answers = [] if listing.has_labels else listing.answers
    if answers:  # they head the page, and no score was expected
        first, every = [], [each for each in every if each.text != NOTHING_SCORED]
    return environment.from_string(template).render(
        title=f"{tasks} on {', '.join(model_titles(systems, short=False).values())}",
        version=__version__,
        lead=plots.pop(main_plot(systems), None),
        headlines=first,
        answers=answers,
        findings=[each for each in every if each.text not in {said.text for said in first}],
        about=_about(systems),
        template_diffs=template_diffs(pairing_of(systems).pairs),
        render=render,
        sections=_sections(plots, all_tables(data)),
        formats=TABLE_FORMATS,
        runs=[(run_title(run), _facts(run)) for run in runs],
        data={
            "systems": [_system_entry(each) for each in systems],
            "pack": PACK,
            "problems": listing.problems,
            "attempts": listing.index,
        },
        packs=listing.packs(),
        shared=listing.shared(),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _system_entry(system: System) -> dict[str, str]:
    """Return a system for the script. Its `key` is the same in every report, unlike its name."""
    return {
        "name": system.name,
        "title": system.flagged_name,
        "agent": system.agent.name,
        "run": system.run.id,
        "key": digest(system.run.id, system.model, system.agent.name)[:8],
    }


def _inert(value: object) -> object:
    """Return a template value with control characters and text-direction marks shown as escapes."""
    if isinstance(value, str) and not hasattr(value, "__html__"):
        return "\n".join(map(printable, value.split("\n")))
    return value


def _about(systems: Sequence[System]) -> dict[str, str]:
    """Return a description of each task and agent, by its name."""
    about = {}
    for each in systems:
        about[f"The task {each.run.plan.task}"] = each.run.plan.task_settings.get("description", "")
    for each in systems:
        settings = each.agent.plain_name.partition(":")[2].replace(",", ", ")
        text = _described(each.agent) + (f", with {settings}" if settings else "")
        about.setdefault(each.alias or each.agent.plain_name, text)
    return {name: text for name, text in about.items() if text}


def _described(agent: Agent) -> str:
    """Return the agent's description, or one made from its traits if it has none.

    An agent whose settings were changed has no description, since the original might be untrue.
    """
    if agent.description or agent.is_imported:
        return agent.description or "Replies that were recorded elsewhere"
    if agent.traits.builds_tree:
        splitter = agent.roles.get("split", "model")
        return f"Each problem is split by the {splitter}, and the model answers the pieces"
    if agent.traits.own_prompts or agent.traits.takes_any_role:
        return f"The strategy {agent.strategy.removeprefix(FUNCTION)}"
    return "The model writes out its working" if agent.shows_working else "The answer alone"


def _sections(plots: dict[str, Plot], tables: dict[str, Table]) -> list[dict[str, Any]]:
    """Return the page's sections that have content, each with its plots and tables."""
    sections = []
    for title, (drawn, tabled) in _SECTIONS.items():
        shown, folded = (names.split() for names in tabled.split("|"))
        figures = [p for start in drawn.split() for n, p in plots.items() if n.startswith(start)]
        own = [(name, tables[name], name in shown) for name in shown + folded if name in tables]
        if figures or own:
            anchor = title.split()[0].lower()
            sections.append({"id": anchor, "title": title, "plots": figures, "tables": own})
    return sections


def _address(content: bytes | str, kind: str = "text/plain") -> str:
    """Return the content as a `data:` URL with the MIME type `kind`."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _facts(run: Run) -> list[tuple[str, str]]:
    """Return the (heading, text) pairs that describe the run at the end of the page."""
    day = time.strftime("%Y-%m-%d", time.gmtime(run.started))
    return [
        ("Made", f"{day}, by factor {run.version}"),
        ("Status", run.status),
        *plan_facts(run.plan),
        *server_facts(run),
        *(("Notice", each) for each in (*run.plan.notices, *run.notices)),
    ]
