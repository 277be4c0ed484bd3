"""Formats attempts step by step, with the first wrong step marked."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from factor.checking.thinking import split_thinking
from factor.errors import excerpt
from factor.records import (
    OUTCOMES,
    WORKING_HIDDEN,
    Attempt,
    Plan,
)
from factor.records.copies import field_values
from factor.records.sources import sections_of
from factor.report.calls import is_call_tree
from factor.report.formats import printable
from factor.report.terminal.lines import WIDTH, Line, as_html, as_plain_text, wrapped
from factor.report.terminal.steps import checked_lines, quoted, thinking_lines
from factor.report.terminal.trees import tree_lines
from factor.results.metrics import right_for_wrong_reason, undecided, valid_proofs


class ShownAttempt(Attempt):
    """An attempt that shows its steps or its tree of calls when printed or shown in a notebook."""

    __slots__ = ()

    def __str__(self) -> str:
        return as_plain_text(attempts_lines([self]))

    def __repr__(self) -> str:
        return printable(f"<Attempt: {self.agent} at problem {self.position + 1}, {self.outcome}>")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Attempt) and field_values(self) == field_values(other)

    def _repr_html_(self) -> str:
        """Return the attempt as HTML, for a notebook to display."""
        return as_html(attempts_lines([self]))


def attempts_lines(attempts: Iterable[Attempt], plan: Plan | None = None) -> Iterator[Line]:
    """Yield a problem and then each attempt at it. All the attempts must be at one problem."""
    for index, attempt in enumerate(attempts):
        if index == 0:
            yield from _problem_lines(attempt, plan)
        yield Line()
        yield from _heading(attempt, plan is None or len(plan.tested) > 1)
        if is_call_tree(attempt):
            yield from tree_lines(attempt)
        else:
            yield from _reply_lines(attempt)


def problems_lines(attempts: Iterable[Attempt], order: list[tuple[str, str]]) -> Iterator[Line]:
    """Yield a line for each problem, with a symbol for the outcome of each attempt at it.

    `order` lists each (model, agent). One that did not attempt a problem leaves a gap.
    """
    for position, group in groupby(attempts, lambda each: each.position):
        tries = list(group)
        own = (
            [OUTCOMES[e.outcome].mark for e in tries if (e.model, e.agent) == who] for who in order
        )
        marks = " ".join(" ".join(each) or " " for each in own)
        start = f"{position + 1:>4}  {marks}  "
        problem, answer = tries[0].problem, excerpt(tries[0].answer, 12)
        end = f" {'→' if problem.text else '='} {answer}" if answer else ""
        width = max(20, WIDTH - len(start) - len(end))
        yield Line(start + excerpt(" ".join(problem.asked.split()), width) + end)


def _problem_lines(attempt: Attempt, plan: Plan | None) -> Iterator[Line]:
    """Yield the terminal lines that state an attempt's problem, with its id and depth."""
    problem = attempt.problem
    facts = [plan.depth_name(problem.level) if plan else "", f"id {problem.id}"]
    if plan and plan.problems_by_seed:
        facts.append(f"seed {plan.seed_at(attempt.position)}")
    if problem.text:
        *inline, question = sections_of(problem.text)
        files = problem.files.documents if problem.files else ()
        names = [*(each.file or "" for each in inline), *(each.name for each in files)]
        if names:
            yield from wrapped(f"About {excerpt(', '.join(names), 300)}:", "dim")
        asked = problem.text[question.start :]
        yield from (line for each in asked.split("\n") for line in wrapped(each, "bold"))
        yield Line(f"Answer: {attempt.answer}" if attempt.answer else "No label.", "bold")
        facts.append(problem.expression and f"in symbols {problem.expression}")
    else:
        yield from map(Line, problem.definitions)
        yield Line(f"{problem.expression} = {attempt.answer}", "bold")
    yield Line(", ".join(filter(None, facts)), "dim")


def _heading(attempt: Attempt, name_models: bool) -> list[Line]:
    """Return the lines that name the attempt's agent and give its outcome."""
    name = f"{attempt.agent} on {attempt.model}" if name_models else attempt.agent
    if attempt.repeat:
        name += f", repeat {attempt.repeat + 1}"
    if attempt.flags:
        name += f" ({', '.join(attempt.flags)})"
    result: str = attempt.outcome
    if attempt.predicted is not None:
        result += f", said {excerpt(attempt.predicted, 4_100)}"
    if valid_proofs.measure(attempt):
        result += ", with a valid proof"
    elif right_for_wrong_reason.measure(attempt):
        result += ", for the wrong reason"
    elif undecided.measure(attempt):
        result += ", neither proved nor refuted"
    if attempt.reason is not None:
        result += f"{':' if attempt.predicted is None else ';'} {attempt.reason}"
    return wrapped(f"{name}: {result}", "bold")


def _reply_lines(attempt: Attempt) -> Iterator[Line]:
    """Yield the thinking and checked steps of an attempt that is not a tree of calls."""
    working = attempt.working
    for node in attempt.nodes:
        yield from (Line(f"  rejected: {text}", "dim") for text in node.rejected)
        yield from thinking_lines(node, attempt.thinking, "  ")
    if WORKING_HIDDEN in attempt.flags:
        tokens = f"{attempt.usage.tokens_thinking:,} tokens"
        yield Line(f"  The model thought for {tokens}, but that working is hidden.", "dim")
    if attempt.thinking is not None:
        yield Line("  reply", "dim")
    if working is not None and working.steps:
        yield from checked_lines(working.steps, working.coverage, "  ")
        if working.valid_proof is None and attempt.nodes:  # only its sums are steps
            yield from quoted(split_thinking(attempt.nodes[-1].reply).visible, "  ", style="dim")
        elif working.equalities != working.equalities_read and not attempt.problem.text:
            read = f"{working.equalities_read} of {working.equalities} equalities could be read"
            yield Line(f"  {read}", "dim")
    elif attempt.nodes:
        yield from quoted(split_thinking(attempt.nodes[-1].reply).visible, "  ")
