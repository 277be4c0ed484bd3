"""Traces a wrong step in a story to an earlier unrelated calculation, or to unparsed text."""

import re

from factor.checking.english.claims import ClaimReader, QuantityClaim, StoryLine
from factor.checking.english.ledger import Ledger, Ruling
from factor.records import ERRORS
from factor.tasks.graph import leaves
from factor.tasks.tree import Value

_MOST_UNREAD = 50  # looked back through


class Causes:
    """Judges a reply's claims in order, and moves blame to the step that caused an error."""

    def __init__(
        self,
        ledger: Ledger,
        reader: ClaimReader,
        lines: list[StoryLine],
        rulings: list[list[Ruling]],
    ) -> None:
        """Store the inputs. `rulings` holds each line's verdicts so far, which may change."""
        self._ledger = ledger
        self._reader = reader
        self._lines = lines
        self._rulings = rulings
        # For the result of each unrelated calculation: the line on which its derivation began.
        self._asides: dict[Value, int] = {}
        self._unread: list[int] = []
        self._wrong_rules: dict[str, int] = {}
        self._last_revision_cue = -1

    def judge(self, at: int, claim: QuantityClaim) -> Ruling:
        """Judge an equation or value stated in line `at` of a reply, given its earlier mistakes.

        If it is wrong because it uses the result of a calculation that is not in the problem, the
        line with that calculation is blamed instead.
        """
        ledger = self._ledger
        self._last_revision_cue = (
            at if self._lines[at].signals_revision else self._last_revision_cue
        )
        has_gap = claim.name is not None and not ledger.has_operands(claim.name)
        unexplained_values = ledger.unexplained_values(claim)
        had_unlocated_error, ruling = ledger.has_unlocated_error, ledger.judge(claim)
        if not claim.sides and claim.is_asserted:
            self._unread.append(at)
        elif claim.is_aside and claim.value is not None:
            used = (self._asides.get(leaf, at) for leaf in leaves(claim.sides[0]))
            self._asides[claim.value] = min(used)
        if claim.name is None:
            return ruling
        if ruling.verdict not in ERRORS or ruling.is_false_sum:
            return self._mended(claim.name, at, ruling)
        if claim.value is None:
            self._wrong_rules[claim.name] = at
        elif (
            aside := next(filter(self._asides.__contains__, unexplained_values), None)
        ) is not None:
            note = "the story holds no such sum, yet its result is used"
            self._rulings[self._asides[aside]].append(Ruling("miscopied", claim.name, note))
            return Ruling("repeat", claim.name, "it carries on an earlier slip")
        elif (
            has_gap
            and not had_unlocated_error
            and self._may_rest_on_unread(at, claim, unexplained_values)
        ):
            ledger.has_unlocated_error = True
            note = "it is wrong, but may follow from an earlier step that could not be read"
            return Ruling("unjustified", claim.name, note, ruling.expected)
        return ruling

    def _mended(self, name: str, at: int, ruling: Ruling) -> Ruling:
        """Cancel the error for a wrong formula for quantity `name`, if the reply corrected it.

        It is corrected if a cue such as "wait" came since, and the value now follows the problem's
        formula. Stating a formula earns nothing, so going on correctly is enough. `ruling` is
        returned unchanged.
        """
        wrong = self._wrong_rules.get(name, self._last_revision_cue)
        if wrong < self._last_revision_cue and self._ledger.keeps_to_rule(name):
            del self._wrong_rules[name]
            self._rulings[wrong][:] = [
                Ruling("retracted") if each.verdict in ERRORS and each.name is None else each
                for each in self._rulings[wrong]
            ]
        return ruling

    def _may_rest_on_unread(
        self, at: int, claim: QuantityClaim, unexplained_values: list[Value]
    ) -> bool:
        """Return whether a wrong value may come from an earlier line that could not be parsed.

        That line must mention a number that `claim` uses but the problem does not explain. If
        `claim` shows no calculation with numbers, the line may instead name one of the quantity's
        operands.
        """
        operands = set(self._ledger.story.operands(claim.name or ""))
        is_bare = len(claim.sides) == 1 or not any(map(_is_number, leaves(claim.sides[0])))
        for line in (
            self._lines[earlier] for earlier in self._unread[-_MOST_UNREAD:] if earlier < at
        ):
            numbers = set(re.findall(r"\d+", line.text))
            if numbers & set(map(str, filter(_is_number, unexplained_values))):
                return True
            if is_bare and operands.intersection(self._reader.names_in(line.text)):
                return True
        return False


def _is_number(value: Value) -> bool:
    """Return whether the value is a number, and not a string such as a quantity's name."""
    return not isinstance(value, str)
