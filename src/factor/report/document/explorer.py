"""Attempts for the report's script: a small index, and details that it unpacks on demand."""

import base64
import gzip
import json
from collections.abc import Callable, Sequence
from typing import Any

from factor.checking.thinking import thinking_of_calls
from factor.errors import excerpt
from factor.records import COMPUTED, PARSER, Attempt, Node, Run, Step, Working, digest
from factor.records.working import NOTHING_TO_CHECK
from factor.report.calls import call_notes, is_call_tree, question_of
from factor.report.document.calls import MOST_TEXT, CallList, marks, shown_verdict
from factor.report.document.highlights import highlighted, highlighted_split, shortened
from factor.report.exchanges import Exchanges
from factor.tasks.task import Task

PACK = 100  # attempts whose details are packed together
_MOST_STEP = 600
_MOST_STEPS = 2_000
_MOST_NODES = 20_000
_CallsOf = Callable[[Node, Sequence[Step]], list[list[Any]]]


class AttemptList:
    def __init__(self) -> None:
        self.index: list[list[Any]] = []
        self.problems: list[tuple[str, str]] = []  # the id of each, and how it begins
        self._problem_places: dict[tuple[str, str], int] = {}  # by id and whole text
        self._calls = CallList()
        self._packs: list[str] = []
        self._waiting: list[dict[str, Any]] = []

    def add(
        self, system: int, task: Task | None, attempt: Attempt, run: Run, exchanges: Exchanges
    ) -> None:
        problem, plan = attempt.problem, run.plan
        named = (run.id, attempt.model, attempt.agent, attempt.position)
        at = self._problem_places.setdefault((problem.id, problem.statement), len(self.problems))
        if at == len(self.problems):
            self.problems.append((problem.id, excerpt(problem.asked, 200)))
        place = problem.group.name if problem.group else problem.depth or ""
        self.index.append(
            [
                *(system, attempt.position + 1, place, at),
                *(excerpt(attempt.answer, 24), excerpt(attempt.predicted or "", 24)),
                *(attempt.outcome, _attempt_in_brief(attempt)),
                digest(*named, attempt.shot_seed, attempt.repeat)[:12],  # for links
            ]
        )

        def calls_of(node: Node, steps: Sequence[Step]) -> list[list[Any]]:
            return self._calls.add(node, steps, exchanges)

        details = _details(None if problem.text else task, attempt, calls_of)
        seed = plan.problems_by_seed and f"seed {plan.seed_at(attempt.position)}"
        details["facts"] = [
            e for e in (plan.depth_name(problem.level), seed, *details["facts"]) if e
        ]
        self._waiting.append(details)
        if len(self._waiting) == PACK:
            self._pack()

    def packs(self) -> list[str]:
        if self._waiting:
            self._pack()
        return self._packs

    def shared(self) -> dict[str, str]:
        """What is packed once for all attempts: whole problems, and the openings of prompts."""
        texts = [text for _, text in self._problem_places]
        return {"texts": _packed(texts), "openings": _packed(self._calls.openings)}

    def _pack(self) -> None:
        self._packs.append(_packed({"attempts": self._waiting, "calls": self._calls.take()}))
        self._waiting = []


def _packed(data: object) -> str:
    text = json.dumps(data, separators=(",", ":")).encode()
    return base64.b64encode(gzip.compress(text, 6, mtime=0)).decode()


def _attempt_in_brief(attempt: Attempt) -> str:
    """A tree may hold a wrong call, such as a bad split, and yet no wrong step."""
    working = attempt.working
    has_wrong_step = working is not None and working.first_error is not None
    nodes = attempt.nodes if is_call_tree(attempt) and not has_wrong_step else ()
    if any(each.verdict == "local" and each.source != PARSER for each in nodes):
        return "local error"
    return _working_in_brief(working)


def _working_in_brief(working: Working | None) -> str:
    if working is None:
        return ""
    if working.first_error is not None:
        return working.steps[working.first_error].verdict
    if working.valid_proof is None:
        return "no false sum"
    return "valid proof" if working.valid_proof else "no proof"


def _details(task: Task | None, attempt: Attempt, calls_of: _CallsOf) -> dict[str, Any]:
    problem, working = attempt.problem, attempt.working
    facts = [attempt.origin, attempt.reason, *attempt.flags]
    if attempt.repeat:
        facts.append(f"repeat {attempt.repeat + 1}")
    if attempt.shot_seed:
        facts.append(f"examples from seed {attempt.shot_seed}")
    if working is not None and working.coverage is not None:
        facts.append(f"coverage {working.coverage:.0%}")
    if problem.text and problem.expression:
        facts.append(f"in symbols {shortened(problem.expression, _MOST_STEP)}")
    if working is not None and working.equalities and not problem.text:
        facts.append(f"{working.equalities_read} of {working.equalities} equalities read")
    if tokens := attempt.usage.tokens_in + attempt.usage.tokens_out:
        facts.append(f"calls: {attempt.usage.calls:,}, tokens: {tokens:,}")
    details: dict[str, Any] = {
        "problem": shortened(problem.statement, MOST_TEXT),
        "facts": [each for each in facts if each],
    }
    if problem.text:
        details["answer"] = shortened(attempt.answer, _MOST_STEP)
    if is_call_tree(attempt):
        details["nodes"] = [
            _node(task, each, attempt, calls_of) for each in attempt.nodes[:_MOST_NODES]
        ]
        details["more"] = max(0, len(attempt.nodes) - _MOST_NODES)
        return details
    if text := thinking_of_calls(attempt.nodes):
        details["thinking"] = _steps(task, attempt.thinking) | {
            "text": shortened(text, MOST_TEXT),
            "summary": _working_in_brief(attempt.thinking),
        }
    # Spans lie in the one reply, or else in each call's own.
    spanned = working.steps if working and len(attempt.nodes) == 1 else ()
    calls = [
        e for node in attempt.nodes[:_MOST_STEPS] for e in calls_of(node, spanned or node.steps)
    ]
    reply = "\n".join(node.reply for node in attempt.nodes)
    return details | {
        **_steps(task, working),
        "calls": calls,
        "rejected": [shortened(text, _MOST_STEP) for n in attempt.nodes for text in n.rejected],
        **({} if calls else {"reply": shortened(reply, MOST_TEXT), "marks": marks(reply, spanned)}),
    }


def _steps(task: Task | None, working: Working | None) -> dict[str, Any]:
    steps, first_error = (working.steps, working.first_error) if working else ((), None)
    # Of a very long proof, the part round the first error.
    start = max(0, (first_error or 0) - _MOST_STEPS + 10)
    return {
        "steps": [_step(task, each) for each in steps[start : start + _MOST_STEPS]],
        "start": start,
        "firstError": first_error,
        "more": max(0, len(steps) - _MOST_STEPS),
    }


def _step(task: Task | None, step: Step) -> dict[str, Any]:
    shown: dict[str, Any] = {
        "text": [shortened(step.text, _MOST_STEP)],
        "verdict": shown_verdict(step),
    }
    if step.note == NOTHING_TO_CHECK:
        shown["label"] = "unchecked"
    if step.expected is not None:
        shown["text"], shown["expected"] = highlighted(task, step.text, step.expected)
    return shown | {"note": step.note} if step.note else shown


def _node(task: Task | None, node: Node, attempt: Attempt, calls_of: _CallsOf) -> dict[str, Any]:
    is_own = node.template is not None
    is_model_split = node.role == "split" and node.source != PARSER and not is_own
    reply = node.reply.strip() if is_model_split or node.value is None else node.value
    if is_own and node.value is None:
        reply = excerpt(" ".join(reply.split()), 80)
    notes = [node.failure, *call_notes(node)]
    notes += [f"{source.place}: {source.text}" for source in node.sources]
    if node.source not in (attempt.model, PARSER, COMPUTED):
        notes.append(f"by {node.source}")
    shown: dict[str, Any] = {
        "parent": node.parent,
        "question": shortened(node.equation or question_of(node), _MOST_STEP),
        "sign": "→" if is_model_split or is_own or attempt.problem.text else "=",
        "reply": shortened(reply, _MOST_STEP),
        "verdict": None if node.source == PARSER else node.verdict,
        "expected": node.expected and shortened(node.expected, _MOST_STEP),
        "blamed": node.id == attempt.blamed or None,
        "note": shortened("; ".join(each for each in notes if each), _MOST_STEP) or None,
        "calls": calls_of(node, node.steps) or None,
        "steps": [_step(task, each) for each in node.steps[:_MOST_STEPS]] or None,
    }
    if is_model_split and node.verdict == "local" and task and len(reply) <= _MOST_STEP:
        shown["marked"] = highlighted_split(task, reply, node.question or "")
        shown["markedExpected"] = [shown["expected"]]
    return {key: value for key, value in shown.items() if value is not None}
