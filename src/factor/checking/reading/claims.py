"""Defines `Claim`: a formula in a reply, how it is stated, and its link to the one before."""

from dataclasses import dataclass
from typing import Literal

from factor.checking.reading.stance import Stance
from factor.tasks.tree import Expr

# What is said of a formula and the one before it:
# - equals: it is equal to it;
# - leads: it follows from it, or else begins something new, as after an arrow;
# - result: it is a value that the words give as the result of something.
Link = Literal["none", "equals", "leads", "result"]

# What makes that link. An open sign ends the line above. A guess rests on words or a layout that
# may mean something else, and a rough link is a sign such as ≈.
Joint = Literal["sign", "open sign", "words", "guess", "rough"]

# How it is written: on a line in the task's own notation, on another line with no words, among
# words, in words ("the sum of 2 and 3"), or as a side of an equation that holds for every x.
Form = Literal["notation", "symbols", "prose", "phrase", "identity"]

# Where it stands: first on its line, later, or in brackets beside the working.
Position = Literal["first", "later", "remark"]

# What its sentence does with it. Only a subject is what a following "is" speaks of. A definition
# follows "let" or "where", and a restatement is said to be the whole expression.
Role = Literal["subject", "object", "definition", "restatement"]


@dataclass(slots=True)
class Claim:
    """One formula or value in a reply. `2 + 3 = 5` is two claims, linked by "equals"."""

    start: int
    end: int
    tree: Expr | None  # None if the formula cannot be parsed
    link: Link = "none"
    position: Position = "later"
    form: Form = "prose"
    joint: Joint = "words"
    stance: Stance = "asserted"
    role: Role = "subject"
    has_brackets: bool = False
    ends_sentence: bool = False
    signals_revision: bool = False  # the words before it suggest a correction, as "wait" does
    operators: tuple[str, ...] = ()  # for a result: the operators that its words name

    @property
    def is_checkable(self) -> bool:
        """Return whether the formula was fully parsed and stated as a fact (even if retracted).

        No other formula earns credit or blame.
        """
        return self.stance in ("asserted", "conditional", "withdrawn")

    @property
    def is_signed(self) -> bool:
        """Return whether an equals sign or an arrow links this formula to the previous one."""
        return self.joint in ("sign", "open sign")

    @property
    def has_certain_link(self) -> bool:
        """Return whether the link to the previous formula is certain: not guessed, and not `≈`."""
        return self.joint not in ("guess", "rough")

    @property
    def is_alone(self) -> bool:
        """Return whether the formula is on a line that has no words."""
        return self.form in ("notation", "symbols")

    @property
    def is_value(self) -> bool:
        """Return whether the formula is a single value or name, with no operation."""
        return self.tree is not None and not self.tree.args

    def mark_partial(self) -> None:
        """Mark this formula as only partly parsed, so that it earns neither credit nor blame.

        A formula that the reply only supposes, asks about or denies is left unchanged.
        """
        if self.is_checkable:
            self.stance = "partial"
