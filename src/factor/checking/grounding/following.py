"""Goes through a reply's formulas in order, and decides which subexpression each is about."""

from itertools import zip_longest

from factor.checking.algebra import negative
from factor.checking.grounding.coverage import (
    is_within_reach,
)
from factor.checking.grounding.fits import Given, enact
from factor.checking.grounding.history import Entry, History, Thread
from factor.checking.grounding.links import judge_entry, link
from factor.checking.grounding.locating import Place, locate
from factor.checking.grounding.matching import Matcher
from factor.checking.grounding.parts import Part, below
from factor.checking.grounding.restatements import note_lookalikes, part_miscopied, resembled
from factor.checking.grounding.results import give_result
from factor.checking.grounding.state import State
from factor.checking.grounding.steps import compare_written
from factor.checking.reading.claims import Claim
from factor.tasks.tree import Expr, Value

_ASIDES_KEPT = 4  # for later claims to be about
_LARGEST_ASIDE_KEPT = 200
_NEXT_LINE = 24  # characters, at most, from one step to the next of a chain


def follow_chain(history: History, claims: list[Claim]) -> None:
    """Judge each formula as a rewrite of the whole expression, adding the verdicts to `history`."""
    for claim in claims:
        if history.is_spent:
            return _leave_unread(history, claim, claims[-1])
        history.note_revision_cue(claim)
        if claim.end > claim.start:
            link(history, history.whole, claim, in_chain=True)


def follow_prose(history: History, claims: list[Claim], listed_sums: set[int]) -> None:
    """Match each formula of a prose reply to a subexpression, adding the verdicts to `history`.

    The calculations that begin at the offsets in `listed_sums` are checked, but earn no credit.
    """
    follower = _Follower(history, listed_sums)
    for claim, following in zip_longest(claims, claims[1:]):
        if history.is_spent:
            return _leave_unread(history, claim, claims[-1])
        history.note_revision_cue(claim)
        is_followed = following is not None and (
            following.link == "equals" or (following.link == "leads" and following.is_signed)
        )
        follower.may_get_value = following is not None and _may_give_value(following, is_followed)
        follower.read(claim, is_followed=is_followed)


def _may_give_value(claim: Claim, is_linked: bool) -> bool:
    """Return whether this formula may be the result of the formula before it in the reply.

    A sign or words must join the two. `is_linked` says that "equals" or an arrow does.
    """
    if claim.tree is None or claim.tree.args or not claim.is_checkable:
        return is_linked and claim.is_checkable and claim.tree is not None
    return claim.link != "none" and (claim.has_certain_link or bool(claim.operators))


def _leave_unread(history: History, first: Claim, last: Claim) -> None:
    """Record the text from `first` to `last` as unread, since the checker's budget has run out."""
    if last.end > first.start:
        entry = Entry(Claim(first.start, last.end, None), Thread(None, None), "unread")
        history.add(entry).note = "too much has gone astray for the rest to be followed"
    history.is_unfinished = True


def flag_lookalike_substitutes(history: History, parts: list[Part]) -> None:
    """Mark a calculation as "unjustified" if it is a miscopy that happened to get the right value.

    `parts` are subexpressions whose values the reply uses without working them out. A calculation
    is taken as a miscopy of one if it looks almost the same and came to the same value.
    """
    for part in parts:
        thread = history.lookalikes.get(part)
        if thread is not None and thread.is_aside and thread.value == part.value is not None:
            thread.entries[0].verdict = "unjustified"
            thread.entries[0].note = "the problem holds no such part, but one with the same value"
            history.state.slip(part, part.value)


class _Follower:
    """Reads the formulas of a prose reply in order, and groups them into threads.

    A thread is a formula, with all that is then said to equal it.
    """

    def __init__(self, history: History, listed_sums: set[int]) -> None:
        self.may_get_value = False  # the next claim may give the current one its value
        self._listed_sums = listed_sums
        self._history = history
        self._state = history.state
        self._algebra = history.algebra
        self._chance_matches = history.chance_matches
        self._thread: Thread | None = None  # what the next link goes on from
        self._remark: Thread | None = None  # the same, within brackets beside the working
        self._asides: list[Thread] = []
        self._has_tried_in_vain = False

    def read(self, claim: Claim, *, is_followed: bool) -> None:
        """Process the next formula: it continues an equation, begins one, or gives a result.

        `is_followed` says that the formula after it is said to equal it.
        """
        if claim.start == claim.end:  # a name that is being defined
            self._thread = self._thread if claim.position == "remark" else None
            return
        thread = self._remark if claim.position == "remark" else self._thread
        if thread is None and claim.position == "remark" and claim.link == "equals":
            thread = self._thread  # "not True (which is False)"
        elif thread is None and claim.is_signed and not self._history.entries:
            thread = self._history.whole  # the reply goes on from the question's own `=`
        value = None if claim.tree is None or claim.tree.args else claim.tree.head
        if thread is not None and claim.link in ("equals", "leads"):
            thread = self._go_on(thread, claim, is_followed=is_followed)
        elif value is not None and not is_followed:
            if claim.is_alone or claim.link == "result" or claim.stance == "withdrawn":
                self._result(claim)
            return
        else:
            thread = self._open(claim, is_followed=is_followed)
        if claim.position == "remark" and thread is not self._thread:
            self._remark = thread
        else:
            self._thread, self._remark = thread, None

    def _go_on(self, thread: Thread, claim: Claim, *, is_followed: bool) -> Thread:
        """Judge a formula that an `=` or arrow links to the one before, as in `a = b = c`.

        It is the next step of that chain (`thread`), unless it turns out to begin a new calculation
        or to be the value of something else. Return the chain to continue.
        """
        history, before, tree = self._history, thread.tree, claim.tree
        is_unsure = (
            tree is not None and tree.args and not (claim.is_checkable and thread.is_checkable)
        )
        if tree is None or before is None or is_unsure:
            is_asserted = claim.is_signed or (tree is not None and not tree.args)
            history.add(Entry(claim, thread, "unread" if is_asserted else None, is_link=True))
            is_readable = tree is not None and bool(tree.args)
            return self._open(claim, is_followed=is_followed) if is_readable else thread
        if thread.part is None or not thread.part.args:
            if self._is_false_sign(thread, claim) and not is_followed:
                entry = history.add(Entry(claim, thread, is_link=True))
                entry.take(compare_written(self._algebra, before, tree))
                return thread
            return self._open(claim, is_followed=is_followed)  # "add -4 = 15 - 4"
        if tree.args and self._begins_anew(thread, claim, before, tree, is_followed=is_followed):
            return self._open(claim, is_followed=is_followed)
        if not tree.args and claim.link == "leads" and self._is_new_value(thread, claim):
            self._result(claim)
        else:
            link(history, thread, claim)
        return thread

    def _is_false_sign(self, thread: Thread, claim: Claim) -> bool:
        """Return whether a negative number is equated with a different number, as in `(-2) = -1`.

        Other cases are ignored: a positive number on the left may be a label, and `- -5` a bullet.
        """
        value, tree = thread.value, claim.tree
        is_checkable = claim.is_checkable and claim.is_signed and thread.is_checkable
        if not (is_checkable and isinstance(value, int) and value < 0) or tree is None or tree.args:
            return False
        return tree.head not in (value, negative(value))

    def _is_new_value(self, thread: Thread, claim: Claim) -> bool:
        """Return whether a value after a line break or arrow belongs to a different calculation."""
        if not (claim.has_certain_link or claim.is_signed):
            return True  # the next item of a list, perhaps
        is_another = thread.value is not None and thread.tree != claim.tree
        return is_another and not (claim.is_signed and thread.part is self._state.whole)

    def _begins_anew(
        self, thread: Thread, claim: Claim, before: Expr, tree: Expr, *, is_followed: bool
    ) -> bool:
        """Return whether a formula after `=` or an arrow begins a new calculation.

        If not, it is judged as a step. `tree` is the formula, and `before` is the previous one.
        """
        if not claim.has_certain_link:
            return True
        is_loose = claim.link == "leads"
        if not (is_loose or is_followed):
            return False
        value = self._algebra.evaluate(before)
        if value == self._algebra.evaluate(tree) and self._fits(thread, tree):
            return False
        has_ended = not before.args
        runs_on = (
            is_followed and not claim.has_brackets and _first_operand(tree) == value
        )  # `3 + 4 = 7 * 2 = 14`
        if runs_on and (has_ended or self._builds_on(claim, thread)):
            return True
        if not is_loose:
            return False
        if has_ended and thread.part is not self._state.whole:
            # After a part has been worked at the side, `= ...` takes up the whole again.
            if claim.is_signed and claim.position == "first":
                claim.role = "restatement"
            return True
        entries = self._history.entries
        if entries and entries[-1].claim.position == "remark" and thread.entries:
            entries = thread.entries  # a remark may belong to a heading between the two
        is_next = not entries or claim.start - entries[-1].claim.end < _NEXT_LINE
        may_begin_sum = is_followed and not self._algebra.is_bounded
        if (
            claim.is_signed
            and claim.position == "first"
            and is_next
            and not (may_begin_sum and claim.joint == "open sign")
        ):
            return False
        return self._locate(claim) is not None

    def _fits(self, thread: Thread, tree: Expr) -> bool:
        """Return whether a formula matches the subexpression that the current equation is about.

        The formula is already known to have the right value, which is enough if the task has many
        values. With few values, as in Boolean tasks, the structure must match too.
        """
        if (
            not self._algebra.is_bounded
            or thread.part is None
            or self._algebra.uses_outside_arithmetic(tree)
        ):
            return True
        return Matcher(self._state, tree, is_lenient=True).fit(thread.part) is not None

    def _builds_on(self, claim: Claim, thread: Thread) -> bool:
        """Return whether the formula matches an operation on the subexpression just worked on."""
        place = self._locate(claim)
        return place is not None and place.is_plain and thread.part in place.part.args

    def _locate(self, claim: Claim) -> Place | None:
        """Return the subexpression of the problem that the formula matches, or else None."""
        tree, algebra = claim.tree, self._algebra
        if tree is None or algebra.uses_outside_arithmetic(tree) or self._state.allowance <= 0:
            return None
        is_small = self._chance_matches.could_fit(tree) and claim.role != "restatement"
        may_leap = not (is_small and algebra.is_bounded)
        may_skip = not is_small or self._chance_matches.may_skip
        return locate(self._state, tree, self._state.parts(), may_leap=may_leap, may_skip=may_skip)

    def _open(self, claim: Claim, *, is_followed: bool) -> Thread:
        """Begin and return a thread (a chain of equal formulas) that starts with this formula.

        The formula is taken as a subexpression of the problem, as a wrong copy of one, or as a side
        calculation. `is_followed` says that the next formula is said to equal it.
        """
        history, state, tree = self._history, self._state, claim.tree
        thread = Thread(None, tree, is_checkable=claim.is_checkable)
        entry = history.add(Entry(claim, thread))
        if tree is None or not tree.args:
            if tree is None and (claim.is_signed or (claim.is_alone and not is_followed)):
                entry.verdict = "unread"
            return thread
        history.effort += tree.size
        if claim.stance == "withdrawn" and claim.is_checkable and not is_followed:
            history.withdraw(entry)
        if claim.start in self._listed_sums:
            self._set_apart(thread, tree)
            return thread
        place = self._locate(claim)
        if (
            place
            and claim.role == "restatement"
            and not place.is_plain
            and resembled(state, tree, [state.whole])
        ):
            place = None
        is_small, has_value = self._chance_matches.could_fit(tree), self.may_get_value
        # In a task with few values, a formula with no stated value matches too often to mean
        # anything, if it is small or is not the first to be tried.
        is_loose = self._algebra.is_bounded and not (has_value or claim.role == "restatement")
        is_idle = is_loose and (is_small or self._has_tried_in_vain)
        is_only_named = not has_value and place is not None and not _unsaid(place)
        is_call = self._algebra.task.expansion(tree) is not None  # so it fits nothing by chance
        is_counted = claim.is_checkable and is_small and not (is_idle or is_only_named or is_call)
        if (
            is_counted
            and tree != history.question
            and not self._algebra.uses_outside_arithmetic(tree)
        ):
            self._chance_matches.sums[claim.start] = tree
        if place is not None and is_counted and not self._counts(place, thread, tree):
            self._set_apart(thread, tree)
        elif place is not None:
            thread.part, thread.sign = place.part, place.sign
            if claim.is_checkable and not (claim.stance == "withdrawn" or is_idle):
                self._restate(entry, place)
        elif part := part_miscopied(history, claim, self._thread, is_followed=is_followed):
            thread.part, thread.tree = part, state.standing(part)
            if claim.stance == "withdrawn":
                history.withdraw(entry)
            else:
                judge_entry(history, entry)
        else:
            self._has_tried_in_vain |= is_loose and not self._algebra.uses_outside_arithmetic(tree)
            self._put_aside(thread, tree, is_counted=is_counted)
        if thread.part is state.whole and thread.sign > 0 and claim.is_checkable:
            history.whole = thread
        return thread

    def _set_apart(self, thread: Thread, tree: Expr) -> None:
        """Detach a calculation from the problem, so that it is checked but earns no credit."""
        thread.part, thread.is_aside = State(self._algebra, tree, 0).whole, True

    def _counts(self, place: Place, thread: Thread, tree: Expr) -> bool:
        """Return whether to accept that a small calculation matches a subexpression of the problem.

        The match (`place`) is refused as chance if the reply has made too many useless
        calculations. This also updates the counts of useful and repeated calculations.
        """
        if place.part.basis is not None:
            is_fact = self._algebra.is_bounded and len(tree.args) > 1
            if is_fact and not self._chance_matches.is_another_copy(place.part):
                self._chance_matches.repeats += 1
                note_lookalikes(self._history, thread, tree)
            return True
        unsaid = (each.part for each in place.fit if isinstance(each, Given))
        self._chance_matches.skips += not all(
            is_within_reach(self._state, each, levels=0) or each.is_given for each in unsaid
        )
        if not self._chance_matches.may_advance:
            return False
        self._chance_matches.useful += 1
        self._chance_matches.used.add(tree)
        return True

    def _restate(self, entry: Entry, place: Place) -> None:
        """Record the values implied by a formula that restates a subexpression of the problem.

        Writing `5 * 4` for `(2 + 3) * 4` implies that `2 + 3` is 5. The step (`entry`) gets the
        verdict "valid" if any such value is new.
        """
        unsaid = _unsaid(place)
        flag_lookalike_substitutes(self._history, unsaid)
        entry.is_leap = self._history.enact(place.fit, entry)
        if unsaid:
            entry.verdict, entry.operations = "valid", len(unsaid)

    def _put_aside(self, thread: Thread, tree: Expr, *, is_counted: bool) -> None:
        """Record a formula that matches nothing in the problem as a side calculation.

        It is attached to a recent side calculation if it is a subexpression of one. With
        `is_counted`, it adds to the count of useless calculations.
        """
        state = self._state
        thread.is_aside = True
        if is_counted and not self._algebra.uses_outside_arithmetic(tree):
            self._chance_matches.asides += 1
            if self._algebra.is_bounded:
                note_lookalikes(self._history, thread, tree)
        for aside in reversed(self._asides):
            if aside.part is None or state.allowance <= 0:
                break
            if place := locate(state, tree, list(below(aside.part)), may_leap=False, may_skip=True):
                thread.part, thread.sign, thread.parent = place.part, place.sign, aside
                enact(state, place.fit)
                return
        thread.part = state.part_of(tree)
        if 1 < tree.size < _LARGEST_ASIDE_KEPT:
            self._asides = [*self._asides[1 - _ASIDES_KEPT :], thread]

    def _result(self, claim: Claim) -> None:
        """Judge a value stated in words ("the result is 6") against the calculation it refers to.

        If that calculation cannot be identified, the value is only recorded.
        """
        thread = self._thread
        is_open = thread is not None and thread.tree is not None and thread.value is None
        subject = thread if thread is not None and is_open and not thread.is_aside else None
        give_result(self._history, claim, subject)


def _unsaid(place: Place) -> list[Part]:
    """Return the subexpressions whose values the matched formula states for the first time."""
    given = (effect.part for effect in place.fit if isinstance(effect, Given))
    return [part for part in given if not part.is_given]


def _first_operand(tree: Expr) -> Value:
    """Return the leftmost value in the expression."""
    while tree.args:
        tree = tree.args[0]
    return tree.head
