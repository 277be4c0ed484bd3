"""Finds the formulas in a plain reply, and how each is joined to the one before."""

import re
from functools import cached_property
from itertools import islice

from factor.checking.reading import wording
from factor.checking.reading.claims import Claim, Form
from factor.checking.reading.formulas import Vocabulary, name_of
from factor.checking.reading.markup import BULLET
from factor.checking.reading.mentions import Mention, find_mentions
from factor.checking.reading.narration import narrated
from factor.checking.reading.phrases import operators_named
from factor.checking.reading.stance import Stances, has_revision_cue

MAX_CLAIMS = 20_000  # in one reply; what follows them is unread
LONGEST_GAP = 160  # characters that are looked at, between two formulas

_PLAIN_SIGNS = frozenset(("\n= ", " = ", "= ", "=", "\n="))
_ENDS_LINE = re.compile(r"[\"'`.,:\x1f ]*(?:\n|$)")
_ENDS_SENTENCE = re.compile(r"[\"'`\x1f ]*(?:\.|,?$|,? (?:since|because)\b)")
# An "and" at the edge of a formula that only goes on to the next clause.
_NEW_CLAUSE = re.compile(r"[\"'`,)\x1f]* *and\b(?! +(?:the|its|that|this)\b)", re.IGNORECASE)


def find_claims(
    vocabulary: Vocabulary, text: str, names: frozenset[str], longest: int
) -> list[Claim]:
    """Return each formula in the text, in order, with how it is linked to the one before.

    A formula of over `longest` characters is left unparsed. `names` are letters to treat as
    variables, although they usually spell values, such as F.
    """
    claims: list[Claim] = []
    reader = _Linker(vocabulary, text, names, longest)
    start = 0
    for line in text.split("\n"):
        if line and not line.isspace():
            reader.read_line(line, start, claims)
        start += len(line) + 1
        if len(claims) >= MAX_CLAIMS:
            del claims[MAX_CLAIMS:]
            claims.append(Claim(claims[-1].end, len(text), None, joint="sign", stance="partial"))
            break
    return claims


class _Linker:
    """Turns lines into claims, using the text between formulas to decide how they are linked."""

    def __init__(
        self, vocabulary: Vocabulary, text: str, names: frozenset[str], longest: int
    ) -> None:
        self._longest = longest
        self._vocabulary = vocabulary
        self._text = text
        self._names = names
        self.end = 0  # the offset at which the previous formula ends
        self._last: Claim | None = None
        self._introduces = False  # this sentence has had a word such as "let" or "where"
        self._open_remarks = 0

    @cached_property
    def _stances(self) -> Stances:  # a plain chain of steps never needs them
        """Return the lookup of which spans of the text are asserted, supposed, asked or denied."""
        return Stances(self._text)

    def read_line(self, line: str, start: int, claims: list[Claim]) -> None:
        """Parse the formulas in the line that begins at `start`, and append them to `claims`."""
        text, end = self._text, start + len(line)
        form: Form = "notation"
        if (mentions := self._formal(line, start)) is None:
            found = find_mentions(
                self._vocabulary, text, start, end, self._names, longest=self._longest
            )
            mentions = narrated(self._vocabulary, text, start, list(islice(found, MAX_CLAIMS)))
            edges = [start, *(at for each in mentions for at in (each.start, each.end)), end]
            gaps = (text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
            form = "prose" if any(map(wording.HAS_WORDS.search, gaps)) else "symbols"
        self._open_remarks = 0
        for index, mention in enumerate(mentions):
            claim = Claim(
                mention.start,
                mention.end,
                mention.tree,
                "none",
                "later" if index else "first",
                "phrase" if mention.is_phrase else form,
            )
            claim.has_brackets = text.find("(", claim.start, claim.end) >= 0
            gap = text[self.end : mention.start]
            if form == "notation" and gap in _PLAIN_SIGNS:  # the usual case, and so kept quick
                claim.link, claim.joint = "equals" if index else "leads", "sign"
            elif gap or self.end or form != "notation":
                self._read_gap(claim, mention, gap)
                following = text[mention.end : min(end, mention.end + 24)]
                goes_on = following and wording.GOES_ON.match(wording.bare(following))
                if goes_on or (mention.is_cut_after and not _NEW_CLAUSE.match(following)):
                    claim.mark_partial()
                claim.ends_sentence = bool(_ENDS_SENTENCE.match(following))
            self.end, self._last = mention.end, claim
            claims.append(claim)

    def _formal(self, line: str, start: int) -> list[Mention] | None:
        """Return the formulas between the `=` signs of a line written in the task's own notation.

        Return None if the line contains anything else.
        """
        if self._vocabulary.foreign.search(line):
            return None
        mentions = []
        for piece in line.split("=", MAX_CLAIMS):
            if written := piece.strip():
                tree = self._vocabulary.read_own(written) if len(written) <= self._longest else None
                if tree is None:
                    return None
                at = start + piece.index(written[0])
                mentions.append(Mention(at, at + len(written), tree))
            start += len(piece) + 1
        return mentions

    def _read_gap(self, claim: Claim, mention: Mention, gap: str) -> None:
        """Annotate a formula (`claim`) from `gap`, the text between it and the previous formula.

        This sets how the two are linked, whether the formula is stated as a fact, and its function
        in the sentence, such as subject or definition.
        """
        last = self._last
        if last is not None and len(gap) > 3:
            claim.signals_revision = has_revision_cue(gap)
        gap = gap[-LONGEST_GAP:]
        *earlier, lead = wording.SENTENCE_END.split(gap)
        if earlier:
            self._introduces = False
        words, lead = wording.bare(gap), wording.bare(lead)
        self._introduces |= bool(wording.INTRODUCES.search(lead))
        on_line = gap.rpartition("\n")[2]
        self._open_remarks = max(0, self._open_remarks + on_line.count("(") - on_line.count(")"))
        if self._open_remarks and claim.position == "later":
            claim.position = "remark"
        if claim.form != "notation":
            claim.stance = self._stances.at(claim.start)
        is_cut = mention.is_cut_before and not _NEW_CLAUSE.match(self._text, self.end)
        if is_cut or self._is_dash(claim, lead):
            claim.mark_partial()

        if last is None or not self._join(claim, last, gap, words):
            is_sign = wording.SIGN.fullmatch(lead) or wording.ARROW.fullmatch(lead)
            if claim.position == "first" and is_sign:
                claim.link, claim.joint = "leads", "sign"
            else:
                self._read_lead(claim, gap, words, lead)
        if self._introduces and claim.role != "restatement" and name_of(claim.tree):
            claim.role = "definition"

    def _read_lead(self, claim: Claim, gap: str, words: str, lead: str) -> None:
        """Annotate a formula (`claim`) from the words before it, when no `=` or arrow precedes it.

        The words show whether it is a result, the object of a verb, or a restatement of the
        problem. `gap` is the text since the previous formula, `words` is that text without quotes
        and extra spaces, and `lead` is the portion in the formula's own sentence.
        """
        last, tree, ending = self._last, claim.tree, lead or words
        # "The sum of 5 and 0 mod 10": what follows "and" is only the end of something longer.
        follows_value = last is not None and last.link == "none" and last.is_value
        if wording.TAKES_OPERAND.search(lead) or (
            follows_value and words in self._vocabulary.list_joints
        ):
            claim.mark_partial()
        begins_clause = claim.form == "phrase" or wording.BEGINS_CLAUSE.search(lead)
        if not begins_clause or wording.ACTS_ON.search(lead):
            claim.role = "object"
        if claim.is_value and wording.GIVES_RESULT.search(ending):
            if not wording.OF_THE_ANSWER.search(ending):
                follows_sum = last is not None and last.tree is not None and last.tree.size > 0
                has_certain_link = follows_sum and wording.GIVES_ITS_RESULT.fullmatch(words)
                claim.link, claim.joint = "result", "words" if has_certain_link else "guess"
                if named := wording.GIVES_AN_OPERATION.search(lead):
                    claim.operators = tuple(operators_named(self._vocabulary, named[1]))
            return
        if wording.RESTATES.search(ending) and not wording.OF_A_PART.search(ending):
            claim.role = "restatement"
        if tree is not None and tree.size == 1 and wording.LISTS_OPERANDS.search(lead):
            # "on False and True" lists operands: its "and" is English, unless it is in quotes.
            is_quoted = gap.rstrip(" (")[-1:] in ("'", '"', "`")
            is_english = " and " in self._text[claim.start : claim.end] and claim.form != "phrase"
            if is_english and not is_quoted:
                claim.mark_partial()

    def _join(self, claim: Claim, last: Claim, gap: str, words: str) -> bool:
        """Link a formula to the previous one if only `=`, an arrow, "is" or similar is between.

        Return whether a link was made. `gap` is the text between the two formulas, and `words` is
        that text without quotes and extra spaces.
        """
        is_below, is_value = "\n" in gap, claim.is_value
        is_last_a_subject, has_certain_link = last.role != "object", True
        if wording.SIGN.fullmatch(words) or wording.ARROW.fullmatch(words):
            claim.link = "equals" if words[-1] in "=≡" and not is_below else "leads"
            claim.joint = "open sign" if "\n" in gap.partition(words[0])[2] else "sign"
            return True
        if words == "≈":
            claim.link, claim.joint = "equals", "rough"
            return True
        is_after_value = last.is_value and not name_of(last.tree)
        if is_after_value or (is_below and name_of(claim.tree)):  # a name may be defined there
            return False
        if is_below and words in ("", ",") and last.is_alone and claim.is_alone:
            claim.link = "leads"
            has_certain_link = (
                is_value and last.link != "equals" and not words and BULLET not in gap
            )
        elif words == ":" and is_value and not is_below and _ENDS_LINE.match(self._text, claim.end):
            claim.link = "equals"
            is_choice = self._text[last.start : last.end].lower() in ("true or false", "0 or 1")
            has_certain_link = is_last_a_subject and last.link != "equals" and not is_choice
        elif last.form == "phrase" and is_value and wording.GIVES_ITS_RESULT.fullmatch(words):
            claim.link = "equals"
        elif is_value and not is_below and wording.COMMENT.fullmatch(words):
            claim.link, has_certain_link = "equals", bool(_ENDS_LINE.match(self._text, claim.end))
        elif says := wording.SAYS.fullmatch(words):
            has_certain_link = is_last_a_subject or bool(
                says["pronoun"] and says["pronoun"][0] != "."
            )
            has_certain_link = has_certain_link or last.link in ("equals", "leads")
            if says["pronoun"] and says["pronoun"][0] == ".":
                has_certain_link = bool(says["equals"] or "simplif" in words)
            claim.link = "equals" if is_value or says["equals"] else "leads"
            has_certain_link = has_certain_link and (
                is_value or bool(says["equals"] or says["leads"])
            )
        else:
            return False
        claim.joint = "words" if has_certain_link else "guess"
        return True

    def _is_dash(self, claim: Claim, lead: str) -> bool:
        """Return whether a formula's leading `-` or `+` may belong to the words before it (`lead`).

        In "the result - 5 + 2", the minus may not be the sign of 5.
        """
        is_spaced = self._text[claim.start : claim.start + 2] in ("- ", "+ ")
        return is_spaced and lead[-1:].isalpha() and not wording.GIVES_RESULT.search(lead)
