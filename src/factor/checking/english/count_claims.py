"""Decides which quantity each calculation is about, in a reply to an arithmetic story.

For example, `Faye has 14 + 3 = 17 marbles` is about Faye. The *topic* is the quantity that the
reply has set out to find. A *chain* is a sequence of formulas that are said to be equal.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from factor.checking.english.chains import Chain, Side, Sign, chains_in, key_of
from factor.checking.english.claims import UNASSERTED, UNREAD, ClaimReader, QuantityClaim
from factor.checking.english.nameless import Owners
from factor.checking.english.statements import Statement
from factor.checking.english.subjects import PRONOUNS, Subjects
from factor.checking.english.values import carries_on, value_of_sum
from factor.checking.reading import wording
from factor.checking.reading.claims import Claim
from factor.checking.reading.formulas import KEY, name_of
from factor.tasks.graph import leaves, with_values
from factor.tasks.stories.story import Story
from factor.tasks.tree import Expr, Value

# These are all matched against what `Subjects` writes.
_NAME = rf"{KEY}[a-z]+"
_MAKES_AN_OBJECT = re.compile(
    r"(?:\b(?:than|as|from|to|by|with|times|less|between|not|\w+n't)|[-+*/^]) $"
    # "4 ahead of Jade", and whatever else relates a number to a name within one clause.
    rf"|\d(?: (?!(?:{wording.JOINS_CLAUSES}|for|gives|leaves|puts|means|\w+ing)\b)[a-z]+){{1,3}} $"
)
_LEADS_IN = re.compile(r"(?:back|on|next|turn\w*|mov\w+|start\w*|begin\w*|as) (?:to|with|for) $")
_DASHED = re.compile(rf"({_NAME}) - (?=\d[\d,.]*(?: ?[-+*/×÷][^{KEY}]*)?$)")  # "Jade – 4"
_OWNER = re.compile(rf" ?(?:for |\( ?|→ ?)({_NAME})\b(?! ?\)? ?[-+*/=:]| is)")
_CONCLUDES = re.compile(r"\A\Z|\b(?:so|then|means|meaning|now|finally|therefore),? $")
_CORRECTS = re.compile(r"(?:(?:wait|no|sorry|i mean|oops|it is|that is|this is) ?,? ?)*")
_LEADS_ON = re.compile(rf"(?:\b|(?=\W))(?<!\bis)(?:{wording.LEADS_ON.pattern})(?<!\bis)(?<!\bas)$")


class Told(NamedTuple):
    """A line in the story's own wording or notation, which the story itself can parse."""

    name: str
    sides: tuple[Expr, ...]


class _Link(NamedTuple):
    """One side of an equation, with how it is joined to the side before."""

    sign: Sign  # what joins it to the side before
    side: Expr


class CountClaims(ClaimReader):
    """Parses a reply to an arithmetic story into claims about the story's quantities."""

    def __init__(
        self, story: Story, subjects: Subjects, read_as_told: Callable[[str], Told | None]
    ) -> None:
        super().__init__(story)
        self._read_as_told = read_as_told
        self._subjects = subjects
        self._previous = ""  # the statement before, which a terse one may carry on from
        self._owners = Owners(self)
        self._is_led_in = False  # the last words lead straight on to the topic's value
        self._last = UNREAD  # what a line that begins with a sign goes on from
        self._pronoun: str | None = None  # the one that the topic goes by
        self._has_other_subject = False  # since the topic was last named
        self._columns: list[str] = []  # the last row of a table, if each of its cells is a name

    def names_in(self, text: str) -> list[str]:
        """Return the names of the word problem's quantities that the text mentions."""
        return self._subjects.names_in(text)

    def claim(self, name: str | None, sides: Iterable[Expr]) -> QuantityClaim:
        """Build the record of an equation that sets quantity `name` equal to each of `sides`.

        This also updates the known values, and which quantity the reply is now working on.
        """
        claim = self._last = super().claim(name, sides)
        self._has_other_subject |= name not in (None, self.topic)
        if name is not None and claim.value is not None:
            self._owners.note(name, claim.value)
        elif name is not None and self.known_value(name) is None:
            self._turn_to(name)
        return claim

    def reopen(self, name: str) -> None:
        """Forget a quantity's retracted value, and expect the next bare value to replace it."""
        super().reopen(name)
        self._is_led_in = True

    def read(self, statement: Statement, following: str) -> list[QuantityClaim]:
        """Return the values and equations that one sentence or table row of a reply asserts."""
        text = statement.text
        if statement.cells:
            claims = self._row([self._subjects.resolved(cell) for cell in statement.cells])
        else:
            claims = self._as_told(text) or list(self._in_own_words(self._subjects.resolved(text)))
        is_open = bool(claims) and bool(claims[-1].sides) and claims[-1].value is None
        leads_on = is_open or text.endswith((":", "=")) or statement.is_heading
        self._is_led_in &= leads_on or statement.takes_back or (not claims and text[-1:] != ".")
        return claims if claims or text[-1:] == "?" or not re.search(r"\d", text) else [UNREAD]

    def _as_told(self, text: str) -> list[QuantityClaim]:
        """Parse a reply's line that follows one of the word problem's own sentence templates.

        Return a list with the one equation that it states, or an empty list if no template matches
        or it names an unknown quantity.
        """
        if (told := self._read_as_told(text)) is None:
            return []
        used = [told.name, *(name for side in told.sides for name in self._names(side))]
        if any(name not in self.story.formulas for name in used):
            return []
        claim = self.claim(*told)
        self._previous = "" if claim.value is None else f"{claim.value}."
        return [claim]

    def _row(self, cells: list[str]) -> list[QuantityClaim]:
        """Return the values and equations that a table row of a reply asserts.

        They are about the first cell that is a quantity's name, which is set equal to the formulas
        and the last number to its right. Under a header row of names, each cell is the value for
        its column.
        """
        columns, self._columns, self._previous = self._columns, [], ""
        names = [at for at, cell in enumerate(cells) if re.fullmatch(_NAME, cell)]
        if len(names) == len(cells) > 2:
            self._columns = cells
        elif len(columns) == len(cells):
            return list(self._in_own_words("; ".join(map("{} = {}".format, columns, cells))))
        if not names:
            return list(
                self._in_own_words(": ".join(cells) if len(cells) == 2 else "; ".join(cells))
            )
        name = cells[names[0]]
        rest = [
            cell.removeprefix(name).lstrip("= ") if cell.startswith((f"{name} =", "=")) else cell
            for cell in cells[names[0] + 1 :]
        ]
        sums = [cell for cell in rest if _is_a_sum(cell)]
        numbers = [cell for cell in rest if re.fullmatch(r"\d[\d,._]*", cell)]
        return list(self._in_own_words(" = ".join([name, *sums, *numbers[-1:]])))

    def _in_own_words(self, text: str) -> Iterator[QuantityClaim]:
        """Yield the values and equations that a freely worded sentence of a reply asserts.

        The names of quantities in `text` must already have been replaced by placeholder words.
        """
        if (label := _DASHED.match(text)) and self._is_open(label[1]):
            text = f"{label[1]}: {text[label.end() :]}"
        chains, self._previous = chains_in(text, self._previous), text
        is_linked = [len(each.sides) > 1 or self._is_owned(each) for each in chains]
        equations = (at for at, each in enumerate(chains) if each.sides[-1].sign == "is")
        last_equation, passed = max(equations, default=0), ""
        for at, chain in enumerate(chains):
            first, passed = chain.sides[0], passed + chain.before
            is_said = first.claim.stance not in ("supposed", "asked", "denied")
            is_read = is_said and (is_linked[at] or first.sign is not None)
            if not is_read and not (is_said and self._is_standalone_claim(chain, passed)):
                passed += chain.written
                if is_said:
                    yield from self._values_beside_names(chain.written)
                elif first.claim.stance != "asked" and re.search(r"\d", chain.written):
                    yield UNASSERTED
                continue
            self._turn_to_any(passed)
            yield from self._chain(chain, passed, is_last=at >= last_equation)
            passed = ""
        self._turn_to_any(passed + (chains[-1].after if chains else text))

    def _is_open(self, key: str) -> bool:
        """Return whether the placeholder `key` stands for a quantity that has no value yet."""
        named = self._subjects.named(key)
        return named is not None and self.known_value(named.name) is None

    def _is_owned(self, chain: Chain) -> bool:
        """Return whether a value is given to a name that follows it: "that makes 9 for Faye"."""
        is_given = wording.SAYS.search(chain.before[-20:].rstrip().rpartition(" ")[2])
        return bool(is_given) and chain.after.startswith(f" for {KEY}")

    def _is_standalone_claim(self, chain: Chain, before: str) -> bool:
        """Return whether a lone formula at the end of a sentence should be judged as a step.

        A calculation should. A bare number should only if the words `before` introduce it as a
        result.
        """
        if KEY in chain.written or chain.after.strip(" ."):
            return False
        if chain.sides[0].claim.tree is not None and chain.sides[0].claim.tree.args:
            return True  # its value may be on the next line
        is_alone = _CORRECTS.fullmatch(before) or _LEADS_ON.search(before[-40:].rstrip())
        return bool(is_alone) and (self._is_led_in or self._only_open(before) is not None)

    def _values_beside_names(self, written: str) -> Iterator[QuantityClaim]:
        """Yield a "name = value" fact for each value written beside a name, as in "Jade's 14"."""
        for key in re.findall(_NAME, written):
            if (named := self._subjects.named(key)) and named.value is not None:
                yield self.claim(named.name, [Expr(named.value)])

    def _chain(self, chain: Chain, before: str, *, is_last: bool) -> Iterator[QuantityClaim]:
        """Yield the equations in a chain such as `Faye = 14 + 4 = 18`, each with its quantity.

        `before` is the text since the last chain that was read. `is_last` says that no equation
        follows in the statement.
        """
        sides, last = self._read_whole(chain, before), self._last
        pronoun = PRONOUNS.get(key_of(sides[0].claim) or "") if sides else None
        trees = [self._tree(each.claim) for each in sides[bool(pronoun) :]]
        if not trees or None in trees:
            self._turn_to_any(chain.written.partition(" ")[0])
            yield UNREAD
            return
        signs = (each.sign or "is" for each in sides[bool(pronoun) :])
        links = [_Link(sign, tree) for sign, tree in zip(signs, trees, strict=True) if tree]
        if sides[0].claim.stance == "conditional":
            yield self.claim(None, [each.side for each in links])
            return
        opening = re.match(_NAME, chain.written)
        named = self._subjects.named(opening[0]) if opening else None
        if opening and named and named.value is not None and self._is_open(opening[0]):
            # In "Faye's 14 + 4 = 18", the 14 is not hers.
            yield from self._values_beside_names(chain.written[opening.end() :])
            links[0] = _Link("loose", links[0].side)
            yield from self._equations(named.name, links, is_last=is_last)
            return
        yield from self._values_beside_names(chain.written)
        if pronoun:
            subject = self._meant(pronoun, chain.lead, links[0].side)
        elif sides[0] is chain.sides[0] and sides[0].sign and last.sides and last.value is None:
            subject, links = last.name, [_Link("is", last.sides[-1]), *links]  # the line above
        else:
            subject, links = self._with_subject(chain, links)
        yield from self._equations(subject, links, is_last=is_last)

    def _with_subject(self, chain: Chain, links: list[_Link]) -> tuple[str | None, list[_Link]]:
        """Return the quantity that a chain such as `Faye = 14 + 4` is about, and its other sides.

        The quantity's name starts the chain or comes just after it. The name is None if there is
        none.
        """
        if self._name(links[0].side) and len(links) > 1:
            return self._name(links[0].side), links[1:]
        owner = _OWNER.match(chain.after)
        if owner and (named := self._subjects.named(owner[1])):
            return named.name, [_Link("loose", links[0].side), *links[1:]]
        return None, links

    def _read_whole(self, chain: Chain, before: str) -> list[Side]:
        """Return the sides of an equation `a = b = c` that were parsed well enough to judge.

        A first side that was only partly parsed, or is not the sentence's subject, is left out.
        Return an empty list if a later side is uncertain.
        """
        first, *rest = chain.sides
        if not all(each.claim.is_checkable for each in rest or [first]):
            return []
        key = key_of(first.claim)
        is_object = _MAKES_AN_OBJECT.search(chain.lead) and not _LEADS_IN.search(chain.lead)
        is_one_of_two = re.search(rf"{_NAME} and $", before[-60:])
        is_unknown = name_of(first.claim.tree) and not key
        if first.claim.is_checkable and not (is_unknown or (key and (is_object or is_one_of_two))):
            return chain.sides
        return rest if len(rest) > 1 else []

    def _tree(self, claim: Claim) -> Expr | None:
        """Return a parsed formula with its placeholder words turned back into quantity names.

        A placeholder that carries a value ("Jade's 14") becomes that value. Return None if the
        formula was not parsed, or a placeholder is unknown.
        """
        if claim.tree is None:
            return None
        meanings: dict[Value, Value] = {}
        for leaf in self._names(claim.tree):
            if (named := self._subjects.named(leaf[1:])) is None:
                return None
            meanings[leaf] = named.name if named.value is None else named.value
        return with_values(claim.tree, meanings)

    def _meant(self, pronoun: str, before: str, side: Expr) -> str | None:
        """Return the quantity that a pronoun such as "she" refers to, or None if that is unclear.

        `side` is what the pronoun is said to equal. If that is a calculation on numbers, return
        None, since its operands will identify the quantity.
        """
        named = self._subjects.bare_names(before)
        if pronoun == "who":
            return named[-1] if named else None
        topic = self.topic if self.topic not in self.said else None
        if pronoun not in ("he", "she") or (side.args and not self._names(side)):
            return None
        if self._pronoun not in (None, pronoun):
            return named[-1] if named and named[-1] != topic else None
        if topic is None or topic in leaves(side) or not (side.args or _CONCLUDES.search(before)):
            return None
        if side.args and self._pronoun is None and self._has_other_subject:
            return None
        self._pronoun = pronoun
        return topic

    def _equations(
        self, subject: str | None, links: list[_Link], *, is_last: bool
    ) -> Iterator[QuantityClaim]:
        """Split a chain such as `a = b = c` into separate equations, and yield what each asserts.

        It is split wherever it may turn to a different quantity. `is_last` says that no equation
        follows in the statement.
        """
        own: list[_Link] = []
        for at, link in enumerate(links):
            last, name = own[-1].side if own else None, self._name(link.side)
            if name is not None and at + 1 < len(links) and (link.sign == "is" or own):
                if link.sign == "is" and not own and subject not in (None, name):
                    own = [link]  # `Tom = Ben = 5`
                yield from self._equation(subject, own, is_last=False)
                subject, own = name, []
            elif (
                last is not None and link.sign != "is" and (link.side.args or not last.args or name)
            ):
                yield from self._equation(subject, own, is_last=False)
                subject, own = None, [link]
                if not link.side.args and len(links) == at + 1:
                    return
            elif last is not None and link.sign == "which is" and self._names(last):
                yield from self._equation(subject, own, is_last=False)
                subject, own = self._either(subject, last, link.side), [link]
                if subject is None:
                    yield UNREAD
                    return
            elif subject is None and last is not None and _runs_on(last, link.side):
                result = _Link("is", Expr(leaves(link.side)[0]))
                yield from self._equation(None, [*own, result], is_last=False)
                own = [link]
            elif name != subject or name is None:
                own.append(link)
        yield from self._equation(subject, own, is_last=is_last)

    def _either(self, subject: str | None, rule: Expr, value: Expr) -> str | None:
        """Decide whose value is given in an ambiguous phrase: "4 more than Jade, which is 14".

        Return Jade if 14 is her known value, and otherwise `subject`. `rule` is the formula before
        "which is". Return None if a quantity in it has no known value.
        """
        known_value = {self.known_value(name): name for name in self._names(rule)}
        return None if None in known_value else known_value.get(value.head, subject)

    def _equation(
        self, subject: str | None, links: list[_Link], *, is_last: bool
    ) -> Iterator[QuantityClaim]:
        """Yield what one equation of a reply asserts about the quantity `subject`, if anything.

        If `subject` is None, or only vague words link it to a calculation, the quantity is inferred
        from the calculation's operands.
        """
        if not links:
            return
        sides = [link.side for link in links]
        first, has_certain_link = sides[0], links[0].sign == "is"
        is_sum = bool(first.args) and not self._names(first)
        if subject is not None and self._name(first) and not has_certain_link:
            return  # "Ian → Ivan"
        if subject is not None and (has_certain_link or not is_sum):
            yield self.claim(subject, sides)
            return
        if subject is not None and self.known_value(subject) is None:
            self._turn_to(subject)
        yield from self._nameless(sides, is_last=is_last)

    def _nameless(self, sides: list[Expr], *, is_last: bool) -> Iterator[QuantityClaim]:
        """Infer which quantity an equation such as `14 + 4 = 18` is about, and yield the result.

        The quantity is inferred from the operands, or is the one that the reply is working on.
        Failing that, the equation counts as a double-check or an unrelated calculation.
        """
        first, owners = sides[0], self._owners
        topic = (
            self.topic if self.topic is not None and self.known_value(self.topic) is None else None
        )
        is_led_in = topic is not None and self._is_led_in and is_last
        if not first.args:
            is_topics = is_led_in and len(sides) == 1 and not self._names(first)
            yield self.claim(topic, sides) if is_topics else UNREAD
        elif len(sides) == 1:
            self._last = QuantityClaim(None, (first,))  # its value may be on the next line
        elif name := owners.owner(first, topic):
            yield self.claim(name, sides)
        elif any(self.known_value(name) is None for side in sides for name in self._names(side)):
            is_its_rule = topic is not None and self._is_rule_of(first, topic)
            yield self.claim(topic, sides) if is_its_rule else UNREAD
        elif is_led_in and not self._names(sides[-1]):
            yield self.claim(topic, sides)
        elif self._names(first) or owners.is_check(first):
            yield self.claim(None, sides)
        elif topic in self.needed and topic is not None and owners.resembles(first, topic):
            yield self.claim(topic, sides)
        else:
            owners.note_aside()
            yield self.claim(None, sides)._replace(is_aside=True)

    def _is_rule_of(self, sum_: Expr, name: str) -> bool:
        """Return whether the expression names exactly the quantities in the formula for `name`."""
        return set(self._names(sum_)) == set(self.story.operands(name))

    def _only_open(self, text: str) -> str | None:
        """Return the quantity with no value that these words name, if there is just one."""
        names = [name for name in self._subjects.bare_names(text) if self.known_value(name) is None]
        return names[0] if len(names) == 1 else None

    def _turn_to_any(self, text: str) -> None:
        """Note that the reply is now working on the one unsolved quantity that the text names.

        If the text names several, no quantity is assumed.
        """
        if (name := self._only_open(text)) is not None:
            self._turn_to(name)
        elif any(self.known_value(name) is None for name in self._subjects.bare_names(text)):
            self.topic, self._is_led_in = None, False

    def _turn_to(self, name: str) -> None:
        """Note that the reply is now working on this quantity.

        A bare value that follows will be taken as its value.
        """
        self._pronoun = self._pronoun if name == self.topic else None
        self.topic, self._is_led_in, self._has_other_subject = name, True, False

    def _name(self, side: Expr) -> str | None:
        """Return the quantity's name if the expression is only a name, and otherwise None."""
        return side.head if isinstance(side.head, str) and not side.args else None

    def _names(self, side: Expr) -> list[str]:
        """Return the names that appear in the expression."""
        return [leaf for leaf in leaves(side) if isinstance(leaf, str)]


def _runs_on(before: Expr, following: Expr) -> bool:
    """Return whether the second calculation continues from the first's result: `10 / 2 = 5 + 7`.

    The two then belong to different quantities.
    """
    if not before.args or any(
        isinstance(each, str) for e in (before, following) for each in leaves(e)
    ):
        return False
    value = value_of_sum(before)
    return value is not None and value != value_of_sum(following) and carries_on(value, following)


def _is_a_sum(cell: str) -> bool:
    """Return whether a table cell holds exactly one calculation or equation, and nothing else."""
    chains = chains_in(cell, "")
    if len(chains) != 1 or (chains[0].before + chains[0].after).strip():
        return False
    return len(chains[0].sides) > 1 or not chains[0].sides[0].claim.is_value
