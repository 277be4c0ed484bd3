"""The report: one page that needs no other file and no network."""

import base64
import hashlib
import time
from importlib import resources
from typing import Any

from jinja2 import Environment, StrictUndefined

from factor.records import SIMULATED, Run
from factor.report.document.attempts import PACK, AttemptList
from factor.report.document.data import ReportData
from factor.report.document.plots import all_plots, plot_name
from factor.report.document.tables import all_tables
from factor.report.drawing import render
from factor.report.facts import plan_facts, server_facts
from factor.report.findings import findings
from factor.report.plots import Plot
from factor.report.table_files import TABLE_FORMATS
from factor.report.tables import Table
from factor.results.metrics import compared_metrics
from factor.results.systems import System, runs_of
from factor.version import __version__

# Each section's plots and tables, by the start of their names. Those after a bar begin folded.
_SECTIONS = {
    "Results": (" ".join(map(plot_name, compared_metrics().values())), "totals | results"),
    "Comparisons": ("", "comparisons | comparisons-by-depth settings"),
    "Where proofs go wrong": (
        "first-error first-departure valid-steps valid-at-end",
        "departures | first-errors blame",
    ),
    "Outcomes and cost": ("outcomes tokens cost", "cost | outcomes"),
}


def render_page(data: ReportData, listing: AttemptList) -> str:
    folder = resources.files("factor.report.document")
    template, style, script = (
        (folder / name).read_text("utf-8") for name in ("page.html", "page.css", "page.js")
    )
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["address"] = _address
    systems, runs = data.systems, runs_of(data.systems)
    tasks = ", ".join(dict.fromkeys(run.plan.task for run in runs))
    return environment.from_string(template).render(
        title=f"{tasks} on {', '.join(dict.fromkeys(map(_model, systems)))}",
        version=__version__,
        findings=findings(systems, data.comparisons, data.first_errors()),
        render=render,
        sections=_sections(all_plots(data), all_tables(data)),
        formats=TABLE_FORMATS,
        runs=[(run, _facts(run)) for run in runs],
        data={
            "systems": [
                {"name": e.name, "title": e.flagged_name, "run": e.run.id} for e in systems
            ],
            "pack": PACK,
            "attempts": listing.index,
        },
        packs=listing.packs(),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _model(system: System) -> str:
    return f"{system.model} ({SIMULATED})" if SIMULATED in system.total.flags else system.model


def _sections(plots: dict[str, Plot], tables: dict[str, Table]) -> list[dict[str, Any]]:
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
    data = content.encode(errors="replace") if isinstance(content, str) else content
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _facts(run: Run) -> list[tuple[str, str]]:
    day = time.strftime("%Y-%m-%d", time.gmtime(run.started))
    return [
        ("Made", f"{day}, by factor {run.version}"),
        ("Status", run.status),
        *plan_facts(run.plan),
        *server_facts(run),
        *(("Notice", each) for each in (*run.plan.notices, *run.notices)),
    ]
