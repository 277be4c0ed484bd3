"""Answers one question in English."""

import asyncio
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Unpack, cast

from factor.api.documents import Documents
from factor.api.inputs import problems_of_run
from factor.catalog.code import announcing
from factor.errors import FactorError, excerpt
from factor.lookup.documents.folders import Skipped
from factor.options.declared import AgentOptions, PathLike, RunOptions
from factor.options.models import model_specs
from factor.options.validation import checked, require_known, require_no_sweep
from factor.options.values import as_list
from factor.records import Attempt, Status, digest, make_question
from factor.records.copies import field_values
from factor.records.sources import Candidate, Source, with_documents, without_documents
from factor.report.calls import is_call_tree, question_of, shown_nodes, status_of
from factor.report.terminal.answer import answer_lines
from factor.report.terminal.lines import Line, Printable, announce_code, wrapped
from factor.report.terminal.progress import Progress
from factor.report.terminal.traces import ShownAttempt
from factor.results.forecast import Forecast
from factor.runner.blocking import block_on
from factor.runner.dry_run import forecast_run
from factor.runner.planning import RunSettings, read_settings, with_examples_at_hand
from factor.runner.problems import ProblemSet
from factor.runner.recording import record_run
from factor.runner.setup import new_session
from factor.runner.sharing import shared
from factor.tasks.limits import checked_text

Document = Documents | PathLike | Sequence[PathLike] | None


@dataclass(frozen=True, repr=False)
class Asked(Printable):
    """Printed, it is the answer, its status, how it was found and the cost."""

    run: str
    answer: str | None  # None if there is none; the attempt's `reason` says why
    cost: float | None  # in US dollars, of all its calls, cached or not; None if it is not known
    calls_sent: int
    status: Status  # `checked`, `unchecked`, `disputed`, `not_found` or `failed`
    attempt: Attempt = field(compare=False)
    read: Sequence[str] = ()  # the documents
    skipped: Sequence[Skipped] = ()  # the other files of their folders, each with its `reason`

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        """Each `answer` that a reading gave, with its `sources`. The best founded is first."""
        return self.attempt.candidates

    @property
    def tree(self) -> dict[str, Any]:
        """The `question`, its `answer`, and the same again for each of its `parts`.

        A part also has its `equation`, if it was computed, and its `sources`.
        """
        attempt = self.attempt
        root: dict[str, Any] = {
            "question": without_documents(attempt.problem.text),
            "answer": self.answer,
            "parts": [],
        }
        places: dict[int | None, dict[str, Any]] = {None: root}
        for node in shown_nodes(attempt, is_brief=True) if is_call_tree(attempt) else ():
            places[node.id] = places[node.parent]
            if node.parent is not None and attempt.nodes[node.id].role != "combine":
                part: dict[str, Any] = {
                    "question": question_of(node),
                    "answer": node.value,
                    "parts": [],
                }
                part |= {"equation": node.equation, "sources": list(map(asdict, node.sources))}
                places[node.id] = part
                places[node.parent]["parts"].append(part)
        return root

    @property
    def sources(self) -> list[Source]:
        """The sentences and cells that it rests on, each with its `file`, `line` and `text`."""
        return self.attempt.sources

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        usage = self.attempt.usage
        return {
            "run": self.run,
            "answer": self.answer,
            "status": self.status,
            "sources": list(map(asdict, self.sources)),
            "reason": self.attempt.reason,
            "candidates": [
                {"answer": each.answer, "sources": list(map(asdict, each.sources))}
                for each in self.candidates
            ],
            "read": list(self.read),
            "skipped": [each._asdict() for each in self.skipped],
            "tree": self.tree,
            "calls": usage.calls,
            "calls_sent": self.calls_sent,
            "tokens_in": usage.tokens_in,
            "tokens_out": usage.tokens_out,
            "cost": self.cost,
        }

    def _summary(self) -> str:
        return "no answer" if self.answer is None else excerpt(self.answer)

    def _lines(self) -> list[Line]:
        return answer_lines(self.attempt, self.calls_sent)


class _Watcher(Progress):
    """Keeps the attempt, so that it need not be read back from the store."""

    attempt: Attempt

    def advance(self, attempt: Attempt) -> None:
        super().advance(attempt)
        self.attempt = ShownAttempt(*field_values(attempt))


def ask(question: str, *, document: Document = None, **options: Unpack[AgentOptions]) -> Asked:
    """Answer a question, by default with the `equations` agent. The options are those of `run`.

    `document` is a file, a folder, a list of those, or a `factor.Documents`.
    """
    return block_on(aask(question, document=document, **options))


async def aask(
    question: str, *, document: Document = None, **options: Unpack[AgentOptions]
) -> Asked:
    """The same as `ask`, for async code. Calls on one loop share their store and connections."""
    async with shared() as common:
        chosen = _checked(question, options)
        settings, templates = common.settings(chosen, _settings)
        documents = await _documents(document, chosen)
        settings, problems = _posed(documents, settings, chosen)
        watcher = _Watcher(chosen.get("progress", False))
        _announce(documents, watcher)
        async with common.session(settings, problems, chosen, watcher) as session:
            session.templates = templates
            summary = await record_run(session, "ask")
    attempt, calls_sent = watcher.attempt, summary.totals[0].calls_sent
    files = (documents.read, documents.skipped) if documents else ((), ())
    cost, status = attempt.usage.cost, status_of(attempt)
    return Asked(session.run, attempt.predicted, cost, calls_sent, status, attempt, *files)


def forecast_ask(question: str, document: Document, **options: Unpack[AgentOptions]) -> Forecast:
    """Return what `ask` would send first, and its price. Nothing is sent or stored."""

    async def forecast() -> Forecast:
        chosen = _checked(question, options)
        documents = await _documents(document, chosen)
        settings, problems = _posed(documents, _settings(chosen), chosen)
        watcher = Progress(chosen.get("progress", False), shows_scores=False)
        _announce(documents, watcher)
        with new_session(settings, problems, chosen, watcher, is_dry=True) as session:
            return await forecast_run(session)

    return block_on(forecast())


def _checked(question: str, options: AgentOptions) -> RunOptions:
    require_known(options, AgentOptions)
    if not isinstance(question, str):
        raise FactorError(f"The question must be text, not {type(question).__name__}.")
    require_no_sweep(chosen := checked(options), "ask")
    agents: list[Any] = as_list(options.get("agent"))
    has_several = len(agents) > 1 or len(model_specs(options.get("model"))) > 1
    if has_several or options.get("repeats", 1) != 1 or options.get("shot_seed") is not None:
        raise FactorError(
            "`ask` makes one attempt, with one agent and model. To compare several, put the "
            "question in a file and use `factor run questions --input FILE`."
        )
    own = {"agent": options.get("agent") or "equations", "input": [checked_text(question)]}
    return cast(RunOptions, {**chosen, **own})


def _settings(options: RunOptions) -> RunSettings:
    with announcing(announce_code) if options.get("progress") else nullcontext():
        return read_settings("questions", options)


async def _documents(given: Document, options: RunOptions) -> Documents | None:
    if isinstance(given, Documents):
        return given
    paths: list[Any] = as_list(given)
    if not paths:
        return None
    return await asyncio.to_thread(Documents, paths, encoding=options.get("encoding"))


def _posed(
    documents: Documents | None, settings: RunSettings, options: RunOptions
) -> tuple[RunSettings, ProblemSet]:
    """Return the one problem. An agent that cannot search its documents is shown all of them."""
    problems = problems_of_run(settings, options)
    (problem,) = problems.problems
    if documents is not None and settings.agents[0].traits.reads_evidence:
        own_id = digest(problem.id, documents.files.id)[:16]
        problems.problems = [replace(problem, id=own_id, files=documents.files)]
    elif documents is not None:
        text = with_documents(problem.text, documents.files.documents)
        problems.problems = [make_question(text)]
    return with_examples_at_hand(settings, problems, cast(int | None, options.get("k"))), problems


def _announce(documents: Documents | None, progress: Progress) -> None:
    if documents is not None:
        progress.show([line for each in documents.summary() for line in wrapped(each, hang="  ")])
