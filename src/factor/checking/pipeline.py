"""Checks a reply to a formula problem: strips markup, reads the answer, and judges each step."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from factor.checking.algebra import algebra_of
from factor.checking.answers.extraction import find_answer
from factor.checking.answers.forms import Answer, TaskValues
from factor.checking.grounding.chance_matches import truth_tables
from factor.checking.grounding.coverage import (
    coverage,
    is_settled_by_law,
)
from factor.checking.grounding.following import (
    flag_lookalike_substitutes,
    follow_chain,
    follow_prose,
)
from factor.checking.grounding.history import Entry, History, Thread
from factor.checking.grounding.links import link
from factor.checking.grounding.miscopies import trace_answer, trace_restatement
from factor.checking.presenting import chain_steps, prose_steps
from factor.checking.reading import wording
from factor.checking.reading.claims import Claim
from factor.checking.reading.fields import with_fields
from factor.checking.reading.formulas import vocabulary_of
from factor.checking.reading.layout import chain_of, plain_reply
from factor.checking.reading.linking import MAX_CLAIMS
from factor.checking.reading.markup import FILL, Plain, plain_text
from factor.checking.reading.mentions import LONGEST_FORMULA
from factor.checking.reading.names import (
    letters_used_as_names,
    resolve_identities,
    resolve_names,
    split_at_and,
)
from factor.checking.reading.reader import read_claims
from factor.checking.thinking import split_thinking
from factor.records import ERRORS, Step, Working, first_error
from factor.tasks.task import Task
from factor.tasks.tree import Expr, Value

_STATES_ANSWER = re.compile(r"[\sa-z,]{0,24}answer(?: is)?[\s:]*", re.IGNORECASE)
_AFTER_ANSWER = f" .\n{FILL}"


class CheckedText(NamedTuple):
    """The result of checking a reply: its answer and its judged working."""

    answer: Value | None
    working: Working
    chain: list[Expr | None] | None  # its steps, if each rewrites the whole expression
    first_conflict: int | None = None  # offset of the first value later retracted or changed
    listed_sums: frozenset[int] = (
        frozenset()
    )  # offsets of small calculations, if the reply only lists facts


def check_text(
    task: Task,
    question: Expr,
    text: str,
    *,
    offset: int = 0,
    given: Sequence[str] = (),
    is_cut: bool = False,
) -> CheckedText:
    """Return the answer and the judged steps of a visible reply, or of a model's thinking.

    Spans count from `offset`. `given` are steps that the prompt had begun with. `is_cut` says that
    the text was truncated, so it has no answer and its last step is ignored.
    """
    if is_cut:  # the model never finished its last step, so that one is no mistake
        text = text[: max(0, *(text.rfind(end) for end in ("\n", "=", ", ", '",')))]
        text += '"' if text.count('"') % 2 else ""
    vocabulary = vocabulary_of(task.notation)
    plain = plain_reply(vocabulary, text, question)
    if given:
        begun = "".join(f"= {step}\n" for step in given)
        shift = len(begun)
        marked = [(start + shift, end + shift) for start, end in plain.marked]
        plain, offset, text = Plain(begun + plain.text, marked), offset - shift, begun + text
    answer = None if is_cut else find_answer(TaskValues(vocabulary), plain)
    check = partial(_check, task, question, text, plain.text, answer, offset, may_answer=not is_cut)
    checked = check()
    if (
        checked.listed_sums
    ):  # its verdicts stand, but it covers only what it does without those sums
        rest = check(listed_sums=checked.listed_sums).working
        is_proof = checked.working.valid_proof and rest.valid_proof
        covered = min(checked.working.coverage or 0.0, rest.coverage or 0.0)
        working = replace(checked.working, valid_proof=is_proof, coverage=covered)
        checked = checked._replace(working=working)
    if not given:
        return checked
    steps = [
        replace(step, span=None) if step.span and step.span[0] < offset + shift else step
        for step in checked.working.steps
    ]
    return checked._replace(working=replace(checked.working, steps=tuple(steps)))


def check_steps(task: Task, question: Expr, texts: Sequence[str]) -> CheckedText:
    """Judge a list of steps, each of which is meant to rewrite the whole expression.

    Spans in the result are offsets into the steps joined by line breaks.
    """
    claims, at = [], 0
    for text in texts:
        claims.append(
            Claim(at, at + max(1, len(text)), read_formula(task, text), has_brackets="(" in text)
        )
        at += max(1, len(text)) + 1
    history = History(algebra_of(task), question, at)
    follow_chain(history, claims)
    joined = "\n".join(text or " " for text in texts)
    steps = chain_steps(history.algebra, joined, history.entries, 0)
    last = claims[-1].tree if claims else None
    answer = None if last is None or last.args else last.head
    return CheckedText(
        answer, _working(history, joined, steps, answer), [each.tree for each in claims]
    )


def read_answer(task: Task, reply: str, question: Expr | None = None) -> Value | None:
    """Return the value that a raw reply gives as its answer, or None unless there is exactly one.

    If `question` is given and no answer is stated, the value that the reasoning reaches is used.
    """
    if len(reply) < 20 and (leaf := task.try_parse(reply)) is not None and not leaf.args:
        return leaf.head
    vocabulary = vocabulary_of(task.notation)
    visible = split_thinking(reply).visible
    plain = plain_reply(vocabulary, visible, question)
    answer = find_answer(TaskValues(vocabulary), plain)
    if question is not None and (answer is None or not answer.is_stated):
        return _check(task, question, visible, plain.text, answer, 0, may_answer=True).answer
    return _own_value(task, answer)


def read_formula(task: Task, text: str) -> Expr | None:
    """Parse text as one expression of the task, in any markup and spelling; or return None."""
    if (tree := task.try_parse(text)) is not None:
        return tree
    vocabulary = vocabulary_of(task.notation)
    tree = vocabulary.read_text(plain_text(text, prefix_notation=vocabulary.is_prefix).text)
    return None if tree is None else task.try_parse(algebra_of(task).show(tree))


def _own_value(task: Task, answer: Answer[Value] | None) -> Value | None:
    """Return the answer's value if it is a possible value for the task, and otherwise None."""
    value = answer.value if answer else None
    return value if value is not None and algebra_of(task).is_value(value) else None


def _check(
    task: Task,
    question: Expr,
    written: str,
    text: str,
    answer: Answer[Value] | None,
    offset: int,
    *,
    may_answer: bool,
    listed_sums: frozenset[int] = frozenset(),
) -> CheckedText:
    """Parse a reply's formulas, judge each against the question, and return the result.

    `written` is the original reply, and `text` is its plain form. With `may_answer`, the value that
    the reasoning reaches can serve as the answer. Calculations that begin at the offsets in
    `listed_sums` are checked, but earn no credit.
    """
    vocabulary, algebra = vocabulary_of(task.notation), algebra_of(task)
    stated = answer if answer is not None and answer.is_stated else None
    names, end = letters_used_as_names(text), _before(text, stated)
    longest = LONGEST_FORMULA + 50 * task.operations(question)
    _, claims = read_claims(vocabulary, text[:end], names=names, longest=longest)
    is_too_long = len(claims) > MAX_CLAIMS
    claims.append(Claim(len(text), len(text), None, form="notation"))  # so that each has a next one
    if not all(each.form == "notation" for each in claims):
        claims = split_at_and(algebra, vocabulary, text, with_fields(vocabulary, written, claims))
        if vocabulary.has_functions:
            resolve_identities(claims)
        resolve_names(claims, 100_000 + len(text) // 4)
    history = History(algebra, question, len(text))
    if (
        chain := chain_of(algebra, text, claims, question, stated.value if stated else None)
    ) is not None:
        follow_chain(history, [*chain, claims[-1]])
    else:  # the answer is judged last, as a claim about the whole
        at = stated.start if stated else -1
        claims = [claim for claim in claims if claim.start != at or _is_right_side(claim)]
        tables = truth_tables(text, claims) if len(task.values or ()) == 2 else set()
        conditional = {each.start for each in claims if each.stance == "conditional"}
        follow_prose(history, claims, tables | listed_sums | conditional)
        trace_restatement(history)
    history.is_unfinished |= is_too_long
    if stated is None and may_answer:
        answer = _reached(history, answer)
    value = _own_value(task, answer)
    if answer is not None and value is not None and not history.is_unfinished:
        claim = Claim(answer.start, answer.end, Expr(value))
        _conclude(history, claim, value, is_chain=chain is not None)

    conflict = min(history.contested) + offset if history.contested else None
    listed_sums = frozenset(history.chance_matches.listed_sums())
    if chain is None and not _is_about_the_whole(history):
        working = _working(
            history, text, prose_steps(algebra, text, history.entries, offset), value
        )
        links = [
            e.verdict for e in history.entries if e.is_link and e.claim.link != "none" and e.verdict
        ]
        if history.is_unfinished:  # what was left unread counts as one
            links.append("unread")
        read = len(links) - links.count("unread")
        working = replace(working, equalities=len(links), equalities_read=read)
        return CheckedText(value, working, None, conflict, listed_sums)
    entries = [each for each in history.entries if each.verdict is not None]
    if entries and entries[0].verdict == "repeat" and entries[0].claim.tree == question:
        del entries[0]  # the question is not a step
    working = _working(history, text, chain_steps(algebra, text, entries, offset), value)
    return CheckedText(value, working, [each.claim.tree for each in entries], conflict, listed_sums)


def _before(text: str, answer: Answer[Value] | None) -> int | None:
    """Return the offset of the reply's last line if it only states the answer; otherwise None."""
    if answer is None or text[answer.end :].strip(_AFTER_ANSWER):
        return None
    start = text.rfind("\n", 0, answer.start) + 1
    return start if _STATES_ANSWER.fullmatch(text, start, answer.start) else None


def _is_right_side(claim: Claim) -> bool:
    """Return whether the formula is clearly stated to equal or follow from the previous one."""
    return claim.link == "equals" or (
        claim.link == "leads" and claim.is_checkable and claim.has_certain_link
    )


def _is_about_the_whole(history: History) -> bool:
    """Return whether every formula in the reply rewrites the whole expression, one to a line."""
    return all(
        each.thread.part is history.state.whole
        and each.thread.sign > 0
        and (each.claim.is_alone or each.verdict is None or _is_answer(history, each))
        and (each.claim.position == "first" or each.claim.link == "none")
        for each in history.entries
    )


def _is_answer(history: History, entry: Entry) -> bool:
    """Return whether this step is the reply's last formula, and its equation ends in a value."""
    return entry is history.entries[-1] and entry.thread.value is not None


def _reached(history: History, last: Answer[Value] | None) -> Answer[Value] | None:
    """Infer the answer of a reply that states none, from its value for the whole expression.

    Fall back on `last`, the value that comes last in the text, if the steps reached no value or may
    have gone on from it.
    """
    whole, entries = history.whole, history.entries
    if whole.value is None or not whole.entries:
        return last
    end = whole.entries[-1]
    if end.claim.tree != whole.tree or not end.claim.is_checkable:
        return last
    # With few possible values, we may have matched a formula to the whole problem by chance.
    later = entries[entries.index(end) + 1 :]
    if last is not None and any(
        each.claim.signals_revision or history.algebra.is_bounded for each in later
    ):
        return last
    return Answer(whole.value, end.claim.start, end.claim.end)


def _conclude(history: History, claim: Claim, value: Value, *, is_chain: bool) -> None:
    """Judge the final answer as a last step, unless an earlier step already reached that value.

    If a wrong answer can be traced to an earlier step, that step is blamed instead.
    """
    state = history.state
    if history.whole.entries and history.whole.value == value:
        return
    if is_chain:
        follow_chain(history, [claim])
        return
    if not state.whole.may_be(value) and trace_answer(history, value):
        return
    if any(each.claim.start == claim.start and each.verdict in ERRORS for each in history.entries):
        return
    if not state.whole.is_given:
        flag_lookalike_substitutes(history, [state.whole])
    link(history, Thread(state.whole, state.standing(state.whole)), claim)
    history.entries.sort(key=lambda each: each.claim.start)


def _working(history: History, text: str, steps: list[Step], answer: Value | None) -> Working:
    """Summarise a reply's judged steps: the first error, and whether they are a complete proof.

    The result also has the fraction of the problem's operations that were done. This releases
    `history`, so no formula may be added to it afterwards.
    """
    state, task = history.state, history.algebra.task
    covered = coverage(state)
    if covered and task.operations(history.question) > 1 and not history.shows_working():
        # A bare answer shows nothing, even after the question; unless a law is cited for it.
        is_cited = wording.CITES_LAW.search(text) and is_settled_by_law(state, state.whole)
        covered = covered if is_cited else 0.0
    history.release()
    error = first_error(steps)
    is_valid = answer == state.whole.true and covered == 1 and error is None
    return Working(tuple(steps), error, is_valid and not history.is_unfinished, coverage=covered)
