"""Implements `factor.ask`, which answers one question in English, optionally from documents."""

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
    """The result of `factor.ask`.

    Printing it shows the answer, its status, how it was found, and the cost.
    """

    run: str
    answer: str | None  # None if there is none; the attempt's `reason` says why
    cost: float | None  # in US dollars, of all its calls, cached or not; None if it is not known
    calls_sent: int
    status: Status  # `checked`, `unchecked`, `disputed`, `not_found` or `failed`
    attempt: Attempt = field(compare=False)
    read: Sequence[str] = ()  # the names of the documents that were read
    skipped: Sequence[Skipped] = ()  # the files that were not read, each with its `reason`

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        """Return each answer that was found, with its `sources`, the best supported first."""
        return self.attempt.candidates

    @property
    def tree(self) -> dict[str, Any]:
        """Return how the answer was found, as nested dicts of `question`, `answer` and `parts`.

        Each part also has its `sources`, and its `equation` if it was computed.
        """
        attempt = self.attempt
        root: dict[str, Any] = {
            "question": without_documents(attempt.problem.text),
            "answer": self.answer,
            "parts": [],
        }
        places: dict[int | None, dict[str, Any]] = {None: root}
        if is_call_tree(attempt):
            for node in shown_nodes(attempt, is_brief=True):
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
        """Return the sentences and table cells that support the answer.

        Each has a `file`, a `line` and a `text`.
        """
        return self.attempt.sources

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the dictionary that `factor ask --json` prints."""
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
        """Return the answer, shortened to fit on a line, or "no answer"."""
        return "no answer" if self.answer is None else excerpt(self.answer)

    def _lines(self) -> list[Line]:
        """Return the terminal lines that show the answer, how it was found, and the cost."""
        return answer_lines(self.attempt, self.calls_sent)


class _Watcher(Progress):
    """A progress display that keeps the attempt, so that it need not be read from the store."""

    attempt: Attempt

    def advance(self, attempt: Attempt) -> None:
        """Count a finished attempt in the progress display, and keep a copy of the attempt."""
        super().advance(attempt)
        self.attempt = ShownAttempt(*field_values(attempt))


def ask(question: str, *, document: Document = None, **options: Unpack[AgentOptions]) -> Asked:
    """Have a language model answer one English question, optionally from the user's documents.

    The default agent is `equations`: the model writes equations, and factor solves them. `document`
    is what the question is about: a file, a folder, a list of files and folders, or a
    `factor.Documents`. The other options are the same as for `run`.
    """
    return block_on(aask(question, document=document, **options))


async def aask(
    question: str, *, document: Document = None, **options: Unpack[AgentOptions]
) -> Asked:
    """Answer a question as `ask` does, from async code.

    Calls on the same event loop share their store and connections.
    """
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
    """Return the first requests that `ask` would send and their price, without sending them.

    Nothing is stored.
    """

    async def forecast() -> Forecast:
        """Set up a dry run of the question, and return its estimate of calls and price."""
        chosen = _checked(question, options)
        documents = await _documents(document, chosen)
        settings, problems = _posed(documents, _settings(chosen), chosen)
        watcher = Progress(chosen.get("progress", False), shows_scores=False)
        _announce(documents, watcher)
        with new_session(settings, problems, chosen, watcher, is_dry=True) as session:
            return await forecast_run(session)

    return block_on(forecast())


def _checked(question: str, options: AgentOptions) -> RunOptions:
    """Validate the arguments of `ask`, and return them as options for a run of one question."""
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
    """Load the `questions` task and the agent and model that the options name."""
    with announcing(announce_code) if options.get("progress") else nullcontext():
        return read_settings("questions", options)


async def _documents(given: Document, options: RunOptions) -> Documents | None:
    """Read and index the given files in a thread, or return None if there are none.

    A `Documents` object is returned unchanged.
    """
    if isinstance(given, Documents):
        return given
    paths: list[Any] = as_list(given)
    if not paths:
        return None
    return await asyncio.to_thread(Documents, paths, encoding=options.get("encoding"))


def _posed(
    documents: Documents | None, settings: RunSettings, options: RunOptions
) -> tuple[RunSettings, ProblemSet]:
    """Return the run's settings, and a problem set that holds the question and its documents.

    An agent that cannot search documents gets their full text in the question. The settings have
    `k` capped at the number of few-shot examples available.
    """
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
    """Show which documents were read and which were skipped, if there are any documents."""
    if documents is not None:
        progress.show([line for each in documents.summary() for line in wrapped(each, hang="  ")])
