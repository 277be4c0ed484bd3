"""Packs attempts for the page's script: a small index, and details that it unpacks on demand."""

import base64
import gzip
import json
from collections.abc import Sequence
from typing import Any

from factor.checking.thinking import thinking_of_calls
from factor.errors import excerpt
from factor.records import PARSER, Attempt, Node, Plan, Run, Step, Working, digest
from factor.report.calls import is_call_tree
from factor.report.document.answers import Answer, answer_of
from factor.report.document.calls import MOST_TEXT, CallList, marks
from factor.report.document.highlights import shortened
from factor.report.document.problems import list_title, problem_details
from factor.report.document.steps import MOST_STEP, MOST_STEPS, steps_details
from factor.report.document.trees import CallsOf, tree_details
from factor.report.exchanges import Exchanges
from factor.tasks.task import Task

PACK = 100  # attempts whose details are packed together
_MOST_ANSWERS = 10  # at the top of the page


class AttemptList:
    """Collects the attempts that the page lists."""

    def __init__(self) -> None:
        self.index: list[list[Any]] = []
        self.problems: list[tuple[str, str]] = []  # the id of each, and how it begins
        self.answers: list[Answer] = []  # of the first attempts at questions with no label
        self.has_labels = False  # whether the true answer to any problem is known
        self._problem_places: dict[tuple[str, str], int] = {}  # by id and whole text
        self._calls = CallList()
        self._packs: list[str] = []
        self._waiting: list[dict[str, Any]] = []

    def add(
        self, system: int, task: Task | None, attempt: Attempt, run: Run, exchanges: Exchanges
    ) -> None:
        """Add an attempt. `system` is the index of its model and agent in the report."""
        problem, plan = attempt.problem, run.plan
        named = (run.id, attempt.model, attempt.agent, attempt.position)
        at = self._problem_places.setdefault((problem.id, problem.statement), len(self.problems))
        if at == len(self.problems):
            self.problems.append((problem.id, list_title(task, problem)))
        place = problem.group.name if problem.group else problem.depth or ""
        link_id = digest(*named, attempt.shot_seed, attempt.repeat)[:12]
        self.has_labels |= bool(attempt.answer or problem.expression)
        if not self.has_labels and len(self.answers) < _MOST_ANSWERS:
            self.answers.append(answer_of(attempt, link_id, system))
        self.index.append(
            [
                *(system, attempt.position + 1, place, at),
                *(excerpt(attempt.answer, 24), excerpt(attempt.predicted or "", 24)),
                *(attempt.outcome, _attempt_in_brief(attempt)),
                *(link_id, _examples_name(plan, attempt), attempt.repeat + 1),
            ]
        )

        def calls_of(node: Node, steps: Sequence[Step]) -> list[list[Any]]:
            return self._calls.add(node, steps, exchanges)

        details = _details(task, attempt, calls_of)
        seed = plan.problems_by_seed and f"seed {plan.seed_at(attempt.position)}"
        facts = (plan.depth_name(problem.level), f"id {problem.id}", seed, *details["facts"])
        details["facts"] = [each for each in facts if each]
        self._waiting.append(details)
        if len(self._waiting) == PACK:
            self._pack()

    def packs(self) -> list[str]:
        """Return the details of all attempts, compressed in batches of `PACK`."""
        if self._waiting:
            self._pack()
        return self._packs

    def shared(self) -> dict[str, str]:
        """Return, compressed, what attempts share: whole problems and the openings of prompts."""
        texts = [text for _, text in self._problem_places]
        return {"texts": _packed(texts), "openings": _packed(self._calls.openings)}

    def _pack(self) -> None:
        """Compress the attempts that are waiting, with their calls, as one batch."""
        self._packs.append(_packed({"attempts": self._waiting, "calls": self._calls.take()}))
        self._waiting = []


def _packed(data: object) -> str:
    """Return the data as JSON, compressed with gzip and encoded in base64."""
    text = json.dumps(data, separators=(",", ":")).encode()
    return base64.b64encode(gzip.compress(text, 6, mtime=0)).decode()


def _examples_name(plan: Plan, attempt: Attempt) -> str:
    """Return a name for the attempt's set of few-shot examples, or "" if it had none."""
    agent = plan.agent_named(attempt.agent)
    if agent.is_imported or not agent.k:
        return ""
    return (
        "its own examples" if plan.shots_per_problem else f"examples from seed {attempt.shot_seed}"
    )


def _attempt_in_brief(attempt: Attempt) -> str:
    """Return a word or two on the attempt's reasoning, such as "valid proof" or "miscopied".

    A tree with a wrong call but no wrong step, as after a bad split, gets "local error".
    """
    working = attempt.working
    has_wrong_step = working is not None and working.first_error is not None
    nodes = attempt.nodes if is_call_tree(attempt) and not has_wrong_step else ()
    if any(each.verdict == "local" and each.source != PARSER for each in nodes):
        return "local error"
    return _working_in_brief(working)


def _working_in_brief(working: Working | None) -> str:
    """Return a short label for an attempt's steps, such as "miscopied" or "valid proof"."""
    if working is None:
        return ""
    if working.first_error is not None:
        return working.steps[working.first_error].verdict
    if working.valid_proof is None:
        return "no false sum"
    return "valid proof" if working.valid_proof else "no proof"


def _details(task: Task | None, attempt: Attempt, calls_of: CallsOf) -> dict[str, Any]:
    """Return all that the script shows when the attempt is opened."""
    problem, working = attempt.problem, attempt.working
    facts = [attempt.origin, attempt.reason, *attempt.flags]
    if attempt.repeat:
        facts.append(f"repeat {attempt.repeat + 1}")
    if attempt.shot_seed:
        facts.append(f"examples from seed {attempt.shot_seed}")
    if working is not None and working.coverage is not None:
        facts.append(f"coverage {working.coverage:.0%}")
    if problem.text and problem.expression:
        facts.append(f"in symbols {shortened(problem.expression, MOST_STEP)}")
    if working is not None and working.equalities and not problem.text:
        facts.append(f"{working.equalities_read} of {working.equalities} equalities read")
    if tokens := attempt.usage.tokens_in + attempt.usage.tokens_out:
        facts.append(f"calls: {attempt.usage.calls:,}, tokens: {tokens:,}")
    details = problem_details(task, attempt) | {"facts": [each for each in facts if each]}
    if is_call_tree(attempt):
        return details | tree_details(task, attempt, calls_of)
    if text := thinking_of_calls(attempt.nodes):
        thought = attempt.thinking.steps if attempt.thinking else ()
        details["thinking"] = steps_details(task, problem, thought) | {
            "text": shortened(text, MOST_TEXT),
            "summary": _working_in_brief(attempt.thinking),
        }
    # Spans lie in the one reply, or else in each call's own.
    spanned = working.steps if working and len(attempt.nodes) == 1 else ()
    calls = [
        e for node in attempt.nodes[:MOST_STEPS] for e in calls_of(node, spanned or node.steps)
    ]
    reply = "\n".join(node.reply for node in attempt.nodes)
    return details | {
        **steps_details(task, problem, working.steps if working else ()),
        "calls": calls,
        "rejected": [shortened(text, MOST_STEP) for n in attempt.nodes for text in n.rejected],
        **({} if calls else {"reply": shortened(reply, MOST_TEXT), "marks": marks(reply, spanned)}),
    }
