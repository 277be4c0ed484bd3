"""The report: one page that needs no other file and no network."""

import base64
import hashlib
import time
from importlib import resources
from typing import Any

from jinja2 import Environment, StrictUndefined

from factor.records import SIMULATED, Run
from factor.report.browsing import PACK, Listing
from factor.report.drawing import Plot
from factor.report.evidence import Evidence, flagged, total
from factor.report.findings import cautions, findings
from factor.report.plots import all_plots
from factor.report.result_tables import all_tables
from factor.report.tables import TABLE_FORMATS, Table
from factor.results.lineup import Entrant

# Each section's plots and tables, by the start of their names. Those after a bar begin folded.
_SECTIONS = {
    "Results": ("accuracy valid-proofs", "totals | results"),
    "Comparisons": ("", "comparisons | comparisons-by-depth settings"),
    "Where proofs go wrong": (
        "first-error first-departure valid-steps valid-at-end",
        "departures | first-errors blame",
    ),
    "Outcomes and cost": ("outcomes tokens cost", "cost | outcomes"),
}


def render_page(evidence: Evidence, listing: Listing, version: str) -> str:
    folder = resources.files("factor.report") / "page"
    template, style, script = (
        (folder / name).read_text("utf-8") for name in ("page.html", "page.css", "page.js")
    )
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["address"] = _address
    entrants, runs = evidence.entrants, evidence.runs
    tasks = ", ".join(dict.fromkeys(run.plan.task for run in runs))
    return environment.from_string(template).render(
        title=f"{tasks} on {', '.join(dict.fromkeys(map(_model, entrants)))}",
        version=version,
        findings=findings(evidence),
        cautions=cautions(entrants),
        sections=_sections(all_plots(evidence), all_tables(evidence)),
        formats=TABLE_FORMATS,
        runs=[(run, _facts(run)) for run in runs],
        data={
            "sides": [{"name": e.name, "title": flagged(e), "run": e.run.id} for e in entrants],
            "pack": PACK,
            "attempts": listing.index,
        },
        packs=listing.packs(),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _model(entrant: Entrant) -> str:
    return entrant.model + f" ({SIMULATED})" * (SIMULATED in total(entrant).flags)


def _sections(plots: dict[str, Plot], tables: dict[str, Table]) -> list[dict[str, Any]]:
    sections = []
    for title, (drawn, tabled) in _SECTIONS.items():
        shown, folded = (names.split() for names in tabled.split("|"))
        figures = [p for start in drawn.split() for n, p in plots.items() if n.startswith(start)]
        own = [(tables[name], name in shown) for name in shown + folded if name in tables]
        if figures or own:
            anchor = title.split()[0].lower()
            sections.append({"id": anchor, "title": title, "plots": figures, "tables": own})
    return sections


def _address(content: bytes | str, kind: str = "text/plain") -> str:
    data = content.encode(errors="replace") if isinstance(content, str) else content
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _facts(run: Run) -> list[tuple[str, str]]:
    plan = run.plan
    facts = [
        ("Made", f"{time.strftime('%Y-%m-%d', time.gmtime(run.started))}, by factor {run.version}"),
        ("Status", run.status),
        ("Task", plan.task),
        ("Problems", ", ".join(f"{n:,} at depth {depth}" for depth, n in plan.counts.items())),
        ("From", plan.source or f"seed {plan.seed}"),
    ]
    for agent in plan.agents if run.kind != "score" else ():
        facts.append((agent.name, f"{agent.k} examples, temperature {agent.temperature:g}"))
    for label, details in run.served.items():
        facts.append((label, ", ".join(f"{name} {value}" for name, value in details.items())))
    notices = [("Notice", each) for each in (*plan.notices, *run.notices)]
    return [fact for fact in facts + notices if fact[1]]
