"""Answers one question in English."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Unpack, cast

from factor.api.documents import read_documents
from factor.api.run import run_as
from factor.errors import FactorError, excerpt
from factor.records import Attempt, Status
from factor.records.sources import Source, with_documents, without_documents
from factor.report.calls import is_call_tree, question_of, shown_nodes, status_of
from factor.report.terminal.answer import answer_lines
from factor.report.terminal.lines import Line, Printable
from factor.runner.arguments import checked, require_no_sweep
from factor.runner.blocking import block_on
from factor.runner.options import (
    AgentOptions,
    PathLike,
    RunOptions,
    as_list,
    model_specs,
    require_known,
)
from factor.tasks.limits import checked_text

Documents = PathLike | Sequence[PathLike] | None


@dataclass(frozen=True, repr=False)
class Asked(Printable):
    """Printed, it is the answer, its status, how it was found and the cost."""

    run: str
    answer: str | None  # None if there is none; the attempt's `reason` says why
    cost: float | None  # in US dollars, of all its calls, cached or not; None if it is not known
    calls_sent: int
    # `checked`: it was computed from equations that passed, and a second reading agrees.
    # `failed`: a check failed and was not mended, or there is no answer. Else `unchecked`.
    status: Status
    attempt: Attempt = field(compare=False)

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
        """The sentences and passages that it rests on, each with its `file`, `line` and `text`."""
        nodes = shown_nodes(self.attempt, is_brief=True)
        return list(dict.fromkeys(source for node in nodes for source in node.sources))

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        usage = self.attempt.usage
        return {
            "run": self.run,
            "answer": self.answer,
            "status": self.status,
            "sources": list(map(asdict, self.sources)),
            "reason": self.attempt.reason,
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


def ask(question: str, *, document: Documents = None, **options: Unpack[AgentOptions]) -> Asked:
    """Answer a question, by default with the `equations` agent. The options are those of `run`.

    `document` is a file or a folder, or a list of those, that the question is about.
    """
    return block_on(aask(question, document=document, **options))


async def aask(
    question: str, *, document: Documents = None, **options: Unpack[AgentOptions]
) -> Asked:
    """The same as `ask`, for async code such as a server."""
    require_known(options, AgentOptions)
    if not isinstance(question, str):
        raise FactorError(f"The question must be text, not {type(question).__name__}.")
    require_no_sweep(checked(options), "ask")
    agents: list[Any] = as_list(options.get("agent"))
    has_several = len(agents) > 1 or len(model_specs(options.get("model"))) > 1
    if has_several or options.get("repeats", 1) != 1 or options.get("shot_seed") is not None:
        raise FactorError(
            "`ask` makes one attempt, with one agent and model. To compare several, put the "
            "question in a file and use `factor run questions --input FILE`."
        )
    chosen = cast(RunOptions, options)
    paths: list[Any] = as_list(document)
    documents = await asyncio.to_thread(read_documents, paths)
    chosen["input"] = [with_documents(checked_text(question), documents)]
    chosen["agent"] = options.get("agent") or "equations"
    result = await run_as("ask", "questions", chosen)
    (attempt,) = result.attempts()
    cost, calls_sent = attempt.usage.cost, result.totals[0].calls_sent
    return Asked(result.run, attempt.predicted, cost, calls_sent, status_of(attempt), attempt)
