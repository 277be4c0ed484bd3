"""Reads the claims in a reply to an arithmetic story: `Faye has 14 + 3 = 17 marbles`."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from factor.checking.english.claims import UNASSERTED, UNREAD, ClaimReader, QuantityClaim
from factor.checking.english.nameless import Owners
from factor.checking.english.signs import DIGITS, NAME, Signs
from factor.checking.english.statements import Statement
from factor.checking.reading.stance import Stances
from factor.errors import FactorError
from factor.tasks.families.arithmetic import ArithmeticTask
from factor.tasks.graph import leaves, with_values
from factor.tasks.stories.story import Story
from factor.tasks.tree import Expr

_NEAR = 60  # characters beside a chain that bear on it
# These are all matched against what `Signs` writes.
_TERM = rf"(?:(?:[(-] )*+(?:{NAME}|{DIGITS})(?: \))*+)"
_SIDE = rf"{_TERM}(?: [-+*/] {_TERM})*+"
_LINK = "[=~≃]"
_CHAIN = re.compile(
    rf"(?<!\S)(?:(?P<pronoun>s?he|who|they|it|this|that)(?= =)|^(?={_LINK} )|{_SIDE})"
    rf"(?: ?{_LINK} {_SIDE})*+"
)
_LINKED = re.compile(rf" ?({_LINK}) ")
_WITH_VALUE = re.compile(rf"@(\w+)§({DIGITS})")
_CARRIED = re.compile(rf"(?:^|(?<=[,;~→:] ))(?:then )?([-+*/] {DIGITS}) {_LINK} (?=\d)")
_CUTS_BEFORE = re.compile(
    r"(?:\b(?:than|as|from|to|by|with|times|less|between|not|\w+n't|\w)|[-+*/^]|\d|@\w+ and) $"
)
_LEADS_IN = re.compile(r"(?:back|on|next|turn\w*|mov\w+|start\w*|begin\w*|as) (?:to|with|for) $")
_CUTS_AFTER = re.compile(
    r" (?:(?:more|fewer|less|times|than|as|extra|additional|each|from|\w)\b|[-+*/^%]|\w+:\d|\d"
    r"|(?:(?!and|so|then)[a-z]\S* ){1,2}[+*/] [\d@]|\( [^()]* \) [-+*/]"
    r"|(?:and|or|to) (?:\d\S*+(?! [-+*/])|@\w++(?! [=~])))"
)
_DASHED = re.compile(rf"@(\w+) - (?={DIGITS}(?: [-+*/] [^@]*| \.)?$)")  # "Jade – 4"
_OWNER = re.compile(r" (?:for|\(|→) @(\w+)(?: \))?(?! [-+*/=~])")
_CONCLUDES = re.compile(r"(?:^|\b(?:so|then|means|meaning|now|finally)(?: ,)? )$")


class _Link(NamedTuple):
    sign: str  # what joins it to the side before: "=", "~" or "≃"
    side: Expr


class CountClaims(ClaimReader):
    def __init__(
        self, story: Story, signs: Signs, read_sentence: Callable[[str], tuple[str, Expr] | None]
    ) -> None:
        super().__init__(story)
        self._read_sentence = read_sentence
        self._signs = signs
        self._owners = Owners(self)
        self._is_led_in = False  # the last words lead straight on to the topic's value
        self._last = UNREAD  # what a line that begins with a sign goes on from
        self._pronoun: str | None = None  # the one that the topic goes by
        self._has_other_subject = False  # since the topic was last named
        self._columns: list[str] = []  # the last row of a table, if each of its cells is a name

    def names_in(self, text: str) -> list[str]:
        return self._signs.names_in(text)

    def claim(self, name: str | None, sides: Iterable[Expr]) -> QuantityClaim:
        claim = self._last = super().claim(name, sides)
        self._has_other_subject |= name not in (None, self.topic)
        if name is not None and claim.value is not None:
            self._owners.note(name, claim.value)
        elif name is not None and self.at_hand(name) is None:
            self._turn_to(name)
        return claim

    def reopen(self, name: str) -> None:
        super().reopen(name)
        self._is_led_in = True

    def read(self, statement: Statement, following: str) -> list[QuantityClaim]:
        text = statement.text
        if statement.cells:
            claims = self._row([self._signs.rewrite(cell) for cell in statement.cells])
        else:
            claims = self._as_told(text) or list(self._in_own_words(text))
        is_open = bool(claims) and bool(claims[-1].sides) and claims[-1].value is None
        leads_on = is_open or text.endswith((":", "=")) or statement.is_heading
        self._is_led_in &= leads_on or statement.takes_back or (not claims and text[-1:] != ".")
        return claims if claims or text[-1:] == "?" or not re.search(r"\d", text) else [UNREAD]

    def _as_told(self, text: str) -> list[QuantityClaim]:
        """A sentence in one of the story's own wordings."""
        name, formula = self._read_sentence(text) or ("", Expr(""))
        used = [name, *leaves(formula)]
        if any(isinstance(leaf, str) and leaf not in self.story.formulas for leaf in used):
            return []
        return [self.claim(name, [formula])]

    def _row(self, cells: list[str]) -> list[QuantityClaim]:
        """The first cell that is a name, and the rules, sums and last number to the right of it."""
        columns, self._columns = self._columns, []
        if len(cells) > 2 and all(re.fullmatch(r"@\w+", cell) for cell in cells):
            self._columns = cells
        elif len(columns) == len(cells):
            return list(self._asserted(" ; ".join(map("{} = {}".format, columns, cells))))
        at = next((at for at, cell in enumerate(cells) if re.fullmatch(r"@\w+", cell)), None)
        if at is None:
            return [claim for cell in cells for claim in self._asserted(cell)]
        chains = [cell.removeprefix("= ") for cell in cells[at + 1 :]]
        chains = [cell for cell in chains if _CHAIN.fullmatch(cell) and cell[:1] not in "-~"]
        sums = [cell for cell in chains if re.search(" [-+*/=] ", cell)]
        numbers = [cell for cell in chains if re.fullmatch(DIGITS, cell)]
        sums = [cell.removeprefix(f"{cells[at]} = ") for cell in sums]
        return list(self._asserted(" = ".join([cells[at], *sums, *numbers[-1:]])))

    def _in_own_words(self, sentence: str) -> Iterator[QuantityClaim]:
        for start, end, stance in Stances(sentence).stretches():
            words = sentence[start:end]
            text = self._signs.rewrite(words)
            if stance == "asserted":
                yield from self._asserted(text)
                continue
            self._turn_to_any(text)
            if stance != "asked" and re.search(r"\d", words):
                yield UNASSERTED

    def _asserted(self, text: str) -> Iterator[QuantityClaim]:
        text, end = self._with_last_result(text), 0
        if (label := _DASHED.match(text)) and self.at_hand(self._signs.names[label[1]]) is None:
            text = f"@{label[1]} ~ {text[label.end() :]}"
        chains = list(_CHAIN.finditer(text))
        last_sign = max((chain.start() for chain in chains if "=" in chain[0]), default=0)
        for chain in chains:
            before, after = text[max(0, chain.start() - _NEAR) : chain.start()], text[chain.end() :]
            is_owned = before.endswith(("~ ", "= ")) and after.startswith(" for @")
            is_linked = is_owned or _LINKED.search(chain[0]) is not None
            self._turn_to_any(text[end : chain.start() if is_linked else chain.end()])
            end = chain.end()
            if not is_linked and not self._is_all_there_is(chain):
                yield from self._values_beside_names(chain[0])
            elif _CUTS_AFTER.match(after) or self._is_cut_before(chain, before):
                self._turn_to_any(chain[0].partition(" ")[0])
                yield UNREAD
            else:
                yield from self._chain(chain, before, after, is_last=end > last_sign)
        self._turn_to_any(text[end:])

    def _with_last_result(self, text: str) -> str:
        """`+ 4 = 18` goes on from the last value. After a name, that value is enough."""
        last = self._last.value

        def whole(found: re.Match[str]) -> str:
            is_first = not text[: found.start()].strip() and last is not None
            return f"{last} {found[1]} = " if is_first else ""

        return _CARRIED.sub(whole, text).replace(" : ", " ~ ") if _CARRIED.search(text) else text

    def _is_all_there_is(self, chain: re.Match[str]) -> bool:
        """A number or a sum that stands alone, after words that lead on to it."""
        if not self._is_led_in or len(chain.string) - chain.end() > _NEAR:
            return False
        rest = chain.string[: chain.start()] + chain.string[chain.end() :]
        is_alone = bool(re.fullmatch(r"(?:(?:wait|no|sorry|i mean|oops) ?,? ?)*[ .]*", rest))
        is_alone |= chain.string.endswith("~ ", 0, chain.start()) and rest.rstrip(" .")[-1] == "~"
        return is_alone and "@" not in chain[0] and bool(chain[0])

    def _is_cut_before(self, chain: re.Match[str], before: str) -> bool:
        """After "from Ursula:", the sum is whole, though it is not Ursula's."""
        is_label = re.match(r"@\w+ ~ [\d(]\S* [-+*/\d(]", chain[0])
        if re.search(r"\d and $", before):  # "the sum of 5 and 3 is 8"
            return chain[0][:1].isdigit() and not re.search(r"[=~≃] \S+ and $", before)
        return bool(_CUTS_BEFORE.search(before)) and not (is_label or _LEADS_IN.search(before))

    def _values_beside_names(self, text: str) -> Iterator[QuantityClaim]:
        for key, number in _WITH_VALUE.findall(text):
            if value := self._parse(number):
                yield self.claim(self._signs.names[key], [value])

    def _chain(
        self, chain: re.Match[str], before: str, after: str, *, is_last: bool
    ) -> Iterator[QuantityClaim]:
        text = chain[0]
        if (first := _WITH_VALUE.match(text)) and self.at_hand(self._signs.names[first[1]]) is None:
            text = f"@{first[1]} ~ {first[2]}{text[first.end() :]}"  # "Faye's 14 + 4 = 18"
        head, *rest = _LINKED.split(text)
        if head and not chain["pronoun"]:
            rest = ["=", head, *rest]
        sides = [self._parse(side) for side in rest[1::2]]
        links = [_Link(sign, side) for sign, side in zip(rest[::2], sides, strict=True) if side]
        if len(links) < len(sides):
            yield UNREAD
            return
        last = self._last
        yield from self._values_beside_names(text)
        subject = None
        if chain["pronoun"]:
            subject = self._meant(chain["pronoun"], before, links[0].side)
        elif not head and last.sides and last.value is None:  # the line before goes on
            subject, links = last.name, [_Link("=", last.sides[-1]), *links]
        elif self._name(links[0].side) and len(links) > 1:
            subject, links = self._name(links[0].side), links[1:]
            if _CUTS_BEFORE.search(before) and not _LEADS_IN.search(before):
                subject = None
        elif owner := _OWNER.match(after):
            subject, links = self._signs.names[owner[1]], [_Link("~", links[0].side), *links[1:]]
        yield from self._equations(subject, links, is_last=is_last)

    def _meant(self, pronoun: str, before: str, side: Expr) -> str | None:
        """Who "she" is. A sum needs nobody, since its operands tell."""
        named = [self._signs.names[key] for key in re.findall(r"@(\w+)", before)]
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
        """Part a chain wherever it turns to another subject, or to a sum that may be another's."""
        own: list[_Link] = []
        for at, link in enumerate(links):
            last, name = own[-1].side if own else None, self._name(link.side)
            if name is not None and at + 1 < len(links) and (link.sign == "=" or own):
                if link.sign == "=" and not own and subject not in (None, name):
                    own = [link]  # `Tom = Ben = 5`
                yield from self._equation(subject, own, is_last=False)
                subject, own = name, []
            elif (
                last is not None and link.sign != "=" and (link.side.args or not last.args or name)
            ):
                yield from self._equation(subject, own, is_last=False)
                subject, own = None, [link]
                if not link.side.args and len(links) == at + 1:
                    return
            elif last is not None and link.sign == "≃" and self._names(last):
                yield from self._equation(subject, own, is_last=False)
                subject, own = self._either(subject, last, link.side), [link]
                if subject is None:
                    yield UNREAD
                    return
            elif name != subject or name is None:
                own.append(link)
        yield from self._equation(subject, own, is_last=is_last)

    def _either(self, subject: str | None, rule: Expr, value: Expr) -> str | None:
        """ "4 more than Jade, which is 14" may give the number of either."""
        at_hand = {self.at_hand(name): name for name in self._names(rule)}
        return None if None in at_hand else at_hand.get(value.head, subject)

    def _equation(
        self, subject: str | None, links: list[_Link], *, is_last: bool
    ) -> Iterator[QuantityClaim]:
        if not links:
            return
        sides = [link.side for link in links]
        first, is_firm = sides[0], links[0].sign == "="
        is_sum = bool(first.args) and not self._names(first)
        if subject is not None and self._name(first) and not is_firm:
            return  # "Ian → Ivan"
        if subject is not None and (is_firm or not is_sum):
            yield self.claim(subject, sides)
            return
        if subject is not None and self.at_hand(subject) is None:
            self._turn_to(subject)
        yield from self._nameless(sides, is_last=is_last)

    def _nameless(self, sides: list[Expr], *, is_last: bool) -> Iterator[QuantityClaim]:
        first, owners = sides[0], self._owners
        topic = self.topic if self.topic is not None and self.at_hand(self.topic) is None else None
        is_led_in = topic is not None and self._is_led_in and is_last
        if not first.args:
            is_topics = is_led_in and len(sides) == 1 and not self._names(first)
            yield self.claim(topic, sides) if is_topics else UNREAD
        elif len(sides) == 1:
            self._last = QuantityClaim(None, (first,))  # its value may be on the next line
        elif name := owners.owner(first, topic):
            yield self.claim(name, sides)
        elif any(self.at_hand(name) is None for side in sides for name in self._names(side)):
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
        return set(self._names(sum_)) == set(self.story.operands(name))

    def _turn_to_any(self, text: str) -> None:
        """To the one quantity with no value that these words name. With several, to none."""
        names = {self._signs.names[key] for key in re.findall(r"@(\w+)\b(?!§)", text)}
        open_names = [name for name in names if self.at_hand(name) is None]
        if len(open_names) == 1:
            self._turn_to(open_names[0])
        elif open_names:
            self.topic, self._is_led_in = None, False

    def _turn_to(self, name: str) -> None:
        self._pronoun = self._pronoun if name == self.topic else None
        self.topic, self._is_led_in, self._has_other_subject = name, True, False

    def _name(self, side: Expr) -> str | None:
        return side.head if isinstance(side.head, str) and not side.args else None

    def _names(self, side: Expr) -> list[str]:
        return [leaf for leaf in leaves(side) if isinstance(leaf, str)]

    def _parse(self, side: str) -> Expr | None:
        side = _WITH_VALUE.sub(r"\2", side)
        unclosed = side.count("(") - side.count(")")
        side = side[2 * unclosed :] if unclosed > 0 else side[: len(side) + 2 * unclosed]
        try:
            written = ArithmeticTask.notation.with_names.parse(side.replace("@", ""))
        except FactorError:
            return None
        return with_values(written, self._signs.names)
