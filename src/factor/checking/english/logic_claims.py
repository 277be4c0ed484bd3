"""Reads the claims in a reply to a logic story: `the valve is open, so the pump is running`."""

import re
from collections.abc import Iterator
from itertools import chain

from factor.checking.english.claims import UNASSERTED, UNREAD, ClaimReader, QuantityClaim
from factor.checking.english.logic_equations import (
    EQUATION,
    equations,
    negated,
    parse,
    truth,
    with_comment_as_value,
)
from factor.checking.english.logic_signs import LogicSigns, Token
from factor.checking.english.statements import Statement
from factor.checking.reading.stance import Stances
from factor.tasks.stories.conditions import ConditionSetting
from factor.tasks.stories.story import Story
from factor.tasks.tree import Expr, postorder

_LISTS_RULES = re.compile(
    r"\W*(?:[\w']+ ){0,3}(?:rules?|conditions|dependencies)\b[\w ]{0,20}\W*", re.I
)
_IS_A_RULE = re.compile(
    r"\W*(?:(?:\w+ )?condition|requirement|rule|goal|question|target)\b[^,]{0,20}:", re.I
)
_IS_DENIED = re.compile(
    r"\W*(?:but )?(?:(?:this|that|it|which)(?: \w+)?(?:'s| is| does)(?: false|n't| not)"
    r"(?: true| met| satisfied| the case| hold|\b(?! \w))|(?:false|not true|not met)\W*$)",
    re.IGNORECASE,
)
# These are matched against a shape. See `Token` for the letters.
_JUDGED = r"q?(?:K|\(i?[VK](?![&|])|,?[i=:>-]!?V(?![&|=w])|\)?i!?V)"
_CONDITION = rf"[!(]*+q?[NL](?:{_JUDGED}\)?)?q?\)*+"
_RUN = re.compile(rf"{_CONDITION}(?:(?:,?[&|]|n){_CONDITION})*+")
_ITEM = re.compile(rf"(?P<nots>[!n]*+)q?(?P<thing>[NL])(?P<judged>{_JUDGED})?")
_UNNAMED = re.compile(r"(?:(?P<it>p)|(?<![^z>=:,]))i*+(?P<not>!?)i?(?P<state>S)(?![NLw])")
_CONCLUDED = re.compile(r"(?:(?:(?<!L)|(?<=[&|]L))[>=]|z),?p?i?(V),?$")
_IF = ("if", "when", "whenever")
_IMPLIED = re.compile(r"[,:z]*(?P<result>L)f(?P<conditions>L[&|]L)(?:\(\|\))?,?")
_IMPLIES = re.compile(r"[,:z]*f(?P<conditions>L[&|]L)(?:\(\|\))?,(?P<result>L),?")
_ENGLISH_AND = re.compile(r"(?<=[=:]V)&(?=[NL][=:])")


class LogicClaims(ClaimReader):
    """Parses a reply to a logic story into claims about which things are in which state.

    It matches patterns against a sentence's *shape*: a string with one letter for each token's
    kind.
    """

    def __init__(self, story: Story, setting: ConditionSetting) -> None:
        super().__init__(story)
        self._setting = setting
        self._signs = LogicSigns(story, setting, self.needed)
        self._named: str | None = None  # the thing that was mentioned most recently
        self._asked: str | None = None  # the thing that the previous statement asked about
        self._lists_rules = False  # as after "The pump runs if:"
        self._quotes_with_arrows = False

    def names_in(self, text: str) -> list[str]:
        """Return the names of the logic puzzle's true/false variables that the text mentions."""
        return self._signs.names_in(text)

    def read(self, statement: Statement, following: str) -> list[QuantityClaim]:
        """Return the truth values and logical formulas that one sentence or table row asserts.

        `following` is the next sentence, which may deny this one.
        """
        text, asked = with_comment_as_value(statement.text), self._asked
        self._asked = None
        is_rule = (self._lists_rules and statement.is_item) or bool(_IS_A_RULE.match(text))
        if not (self._lists_rules and statement.is_item) or text.endswith(":"):
            ends_open = text.endswith(":") and Stances(text, has_rules=True).at(len(text) - 2)
            is_announced = (text.endswith(":") or statement.is_heading) and _LISTS_RULES.fullmatch(
                text
            )
            self._lists_rules = bool(is_announced) or ends_open == "supposed"
        if statement.cells:
            return self._row(statement.cells)
        claims = self._as_told(statement.shown)
        if asked and (word := re.match(r"\W*(yes|no|true|false)\b(?! \w)", text, re.IGNORECASE)):
            claims.append(self.claim(asked, [truth(word[1].lower() in ("yes", "true"))]))
        elif claims:
            return claims
        is_quoted = is_rule or bool(_IS_DENIED.match(following))
        for start, end, stance in Stances(text, has_rules=True).stretches():
            tokens = self._signs.tokens(text[start:end])
            things = [token for token in tokens if token.kind in "NL"]
            if stance == "asserted":
                claims += self._asserted(tokens, is_quoted, statement.is_heading, asked)
            elif things:
                is_about_first = stance == "asked" or not re.match(r"\W*if\b", text[start:], re.I)
                if is_about_first and self.known_value(things[0].text) is None:
                    self.topic = things[0].text
                is_plain = len(things) == 1 and things[0].kind == "L" and things[0].holds
                self._asked = things[0].text if stance == "asked" and is_plain else None
                if stance != "asked":
                    claims.append(self._restated(tokens) or UNASSERTED)
            self._named = things[-1].text if things else self._named
        return claims

    def _as_told(self, text: str) -> list[QuantityClaim]:
        """Parse a reply's line that states a rule in the logic puzzle's own sentence template.

        Return a list with that one rule, or an empty list if the line is not such a rule.
        """
        name, formula = self._setting.read_sentence(text) or ("", Expr(""))
        leaves = [name, *(each.head for each in postorder(formula) if not each.args)]
        if not formula.args or any(each not in self.story.formulas for each in leaves):
            return []
        self.topic = self._named = name
        return [self.claim(name, [formula])]

    def _restated(self, tokens: list[Token]) -> QuantityClaim | None:
        """Parse a reply's paraphrase of a puzzle rule, "C if A and B", or else return None.

        A and B must be the variables in the puzzle's rule for C. The result asserts that they are
        sufficient for C, which may be wrong.
        """
        shape = "".join("f" if token.text in _IF else token.kind for token in tokens)
        found = _IMPLIES.fullmatch(shape) or _IMPLIED.fullmatch(shape)
        if found is None:
            return None
        result, conditions = tokens[found.start("result")], tokens[slice(*found.span("conditions"))]
        formula, name, enough = self.story.formulas[result.text], result.text, parse(conditions)
        if enough is None or {conditions[0].text, conditions[2].text} != {
            *self.story.operands(name)
        }:
            return None
        rule = ("or", (formula, enough)) if result.holds else ("and", (formula, negated(enough)))
        return self.claim(name, [Expr(*rule)])

    def _row(self, cells: tuple[str, ...]) -> list[QuantityClaim]:
        """Return the truth values that a table row in a reply to a logic puzzle asserts.

        The row is about the first cell that names a variable. Its value is in the last cell to the
        right that ends in a truth value or a state, such as "open".
        """
        rows = [self._signs.tokens(cell) for cell in cells]
        shapes = [_shape(tokens) for tokens in rows]
        subjects = (at for at, shape in enumerate(shapes) if re.fullmatch(r"i?[NL]L?,?", shape))
        if (at := next(subjects, None)) is None:
            return [claim for tokens in rows for claim in self._asserted(tokens, True, False)]
        subject = next(token for token in rows[at] if token.kind in "NL")
        for pattern in (r"K?(!?)(?P<value>[VSK])K?(?:\(.*)?", r".*[=>z](!?)(?P<value>[VSL])K?"):
            for tokens, shape in reversed(list(zip(rows, shapes, strict=True))[at + 1 :]):
                if found := re.fullmatch(pattern, shape):
                    value = tokens[found.start("value")]
                    if value.kind == "L" and value.text != subject.text:
                        continue
                    holds = value.holds != bool(found[1])
                    holds = holds if value.kind in "SL" else holds == subject.holds
                    return [self.claim(subject.text, [truth(holds)])]
        is_stated = subject.verb and not self._is_rule(subject.text, *rows[at + 1 :])
        return [self.claim(subject.text, [truth(subject.holds)]) if is_stated else UNREAD]

    def _asserted(
        self, tokens: list[Token], is_quoted: bool, is_heading: bool, asked: str | None = None
    ) -> Iterator[QuantityClaim]:
        """Yield the truth values and equations in words that a reply states as fact.

        This also updates which variable the reply is working on. If `is_quoted`, the words may only
        quote a rule of the puzzle, so only what is marked true or false counts. `asked` is the
        variable that the previous sentence asked about.
        """
        shape = _ENGLISH_AND.sub(",", _shape(tokens))
        heading = self._heading(tokens, shape, is_heading)
        answered = _CONCLUDED.search(shape) if heading is None else None
        if heading is not None:
            self.topic = heading
        claims: list[tuple[int, str | None, list[Expr]]] = []
        for found in EQUATION.finditer(shape):
            if re.fullmatch(r"[NL]=V", found[0]):
                continue
            for equation in equations(tokens[slice(*found.span())]):
                name, sides = equation or (None, [])
                claims.append((found.start(), name, sides))
            shape = _blanked(shape, *found.span())
        if heading is not None and not re.match(rf".*?[NL]{_JUDGED}", shape[: shape.find(":") + 4]):
            at = re.search("[NL]", shape)
            shape = (
                shape
                if at is None or tokens[at.start()].text != heading
                else _blanked(shape, *at.span())
            )
        values = self._states(tokens, shape, heading, is_quoted)
        if asked and answered:  # "Is it lit? The fuse has blown, so no."
            values = chain(values, [(answered.start(), asked, tokens[answered.start(1)].holds)])
        claims += [(at, name, [truth(holds)]) for at, name, holds in values]
        for _, name, sides in sorted(claims, key=lambda claim: claim[0]):
            yield self.claim(name, sides) if sides else UNREAD
        names = {token.text for token in tokens if token.kind in "NL"}
        if len(open_names := [name for name in names if self.known_value(name) is None]) == 1:
            self.topic = self.topic if heading else open_names[0]
        if not claims and re.search("L|Ni", shape):
            yield UNASSERTED if "L" in shape else UNREAD

    def _heading(self, tokens: list[Token], shape: str, is_heading: bool) -> str | None:
        """Return the puzzle variable that a heading such as "Siren: …" names, or else None.

        "Step 2: Kiln hot" is a heading too. A heading does not assert that its variable is true.
        """
        found = re.match(r"[^NL]*([NL])q?(?:\([^)]*\))?(:|,?$)?", shape)
        if found is None or found[2] is None or (found[2] != ":" and not is_heading):
            return None
        thing = tokens[found.start(1)]
        is_given = any(token.text == "given" for token in tokens[found.end() :])
        is_stated = thing.kind == "L" and (thing.verb or is_given)
        return (
            None
            if is_stated and not self._is_rule(thing.text, tokens[found.end() :])
            else thing.text
        )

    def _states(
        self, tokens: list[Token], shape: str, heading: str | None, is_quoted: bool
    ) -> Iterator[tuple[int, str, bool]]:
        """Yield (token index, name, truth value) for each fact stated, such as "the gate is open".

        `shape` has one letter for each token's kind, and `heading` is the variable that the line is
        about. If `is_quoted`, the words may only quote a rule, so only what is marked true or false
        counts.
        """
        end = 0
        for run in _RUN.finditer(shape):
            if run.start() < end:
                continue
            own, before, after = (
                tokens[slice(*run.span())],
                shape[: run.start()],
                shape[run.end() :],
            )
            is_open = "|" in run[0] or "!(" in run[0] or before.endswith(("|", "x", "wq", "w!"))
            is_open |= bool(re.search(r"&.*[i=>:]!?V$", run[0])) or after.startswith(("|", "="))
            is_beside = before.endswith(":") or run[0].startswith("(")
            if heading is not None and is_beside and self._is_rule(heading, own):
                is_open |= not re.match(",?z", after)
            elif after.startswith(">L") and self._quotes(own, tokens[run.end() + 1]):
                is_open, end = True, run.end() + 2
            yield from self._run(tokens, run, heading, is_open=is_open or is_quoted)
        if not is_quoted:
            for found in _UNNAMED.finditer(shape):
                state = tokens[found.start("state")]
                things = (
                    token.text for token in tokens[: found.start()][::-1] if token.kind in "NL"
                )
                named = next(things, self._named)
                is_concluded = bool(re.search("[z>=],?$", shape[: found.start()]))
                if name := self._whose(state.text, named, heading, is_concluded=is_concluded):
                    yield found.start(), name, state.holds != bool(found["not"])
        concluded = None if heading is None or is_quoted else _CONCLUDED.search(shape)
        if concluded and heading is not None:
            yield concluded.start(), heading, tokens[concluded.start(1)].holds

    def _run(
        self, tokens: list[Token], run: re.Match[str], heading: str | None, *, is_open: bool
    ) -> Iterator[tuple[int, str, bool]]:
        """Yield (token index, name, truth value) for conditions that are joined by "and" or "or".

        If `is_open`, a condition is not asserted just by being mentioned: it must be marked true or
        false.
        """
        shape = run.string
        start = run.start() - shape.startswith("n", max(0, run.start() - 1))
        items = list(_ITEM.finditer(shape, max(0, start), run.end()))
        last = tokens[items[-1].start("thing")]
        is_of_several = len(items) > 1 and not any(item["judged"] for item in items[:-1])
        for item in items:
            thing, judged = tokens[item.start("thing")], item["judged"] or ""
            holds = thing.holds != (len(item["nots"]) % 2 == 1)
            if judged:
                value = tokens[item.end() - 1].holds != ("!" in judged)
                # "Not running (false)" may be said of the words, or of the thing itself.
                is_unclear = not holds and not value and "i" not in judged
                is_unclear |= judged[-2:] == ">V" and heading not in (None, thing.text)
                if not is_unclear and not (is_of_several and re.search("[i=>:]", judged)):
                    yield item.start(), thing.text, holds == value
            elif not is_open and thing.kind == "L":
                yield item.start(), thing.text, holds
            elif not is_open and (last.verb == "are" or "n" in item["nots"]) and last.kind == "L":
                yield item.start(), thing.text, last.holds != bool(item["nots"])

    def _whose(
        self, state: str, named: str | None, heading: str | None, *, is_concluded: bool
    ) -> str | None:
        """Return the puzzle variable that "it" means in a phrase like "so it is lit", or None.

        It is the variable that the reply is working on, or the last one `named`, whichever can be
        in that state. `is_concluded` says that "so" or an arrow comes before, which favours the
        former.
        """
        topic = heading or (self.topic if self.topic not in self.said else None)
        names = {name for name in (topic, named) if self._signs.can_be(name, state)}
        if topic in names and (is_concluded or len(names) == 1):
            return topic
        return named if names == {named} and (topic is None or not is_concluded) else None

    def _quotes(self, conditions: list[Token], result: Token) -> bool:
        """Return whether `A and B → C` only quotes C's rule, and does not conclude that C holds.

        It is a quote if the reply has not established A and B, or has already quoted rules with
        arrows.
        """
        if any(token.kind in "VK" for token in conditions) or not self._is_rule(
            result.text, conditions
        ):
            return False
        things = (token for token in conditions if token.kind in "NL")
        is_shown = all(self.known_value(thing.text) == truth(thing.holds).head for thing in things)
        self._quotes_with_arrows |= not is_shown or any(t.kind == "|" for t in conditions)
        return self._quotes_with_arrows

    def _is_rule(self, name: str, *pieces: list[Token]) -> bool:
        """Return whether one of the token lists is exactly the conditions in `name`'s rule."""
        formula = self.story.formulas[name]
        formula = formula.args[0] if formula.head == "not" else formula
        wanted = {
            (arg.args[0].head, False) if arg.args else (arg.head, True) for arg in formula.args
        }
        sign = "&" if formula.head == "and" else "|"
        return any(
            {(t.text, t.holds) for t in tokens if t.kind in "NL"} == wanted
            and sign in _shape(tokens)
            for tokens in pieces
        )


def _shape(tokens: list[Token]) -> str:
    """Return a string with one character for each token's kind, for regexes to match."""
    return "".join(token.kind for token in tokens)


def _blanked(shape: str, start: int, end: int) -> str:
    """Return the string of token kinds with a span replaced by `w`, the kind of an ignored word."""
    return shape[:start] + "w" * (end - start) + shape[end:]
