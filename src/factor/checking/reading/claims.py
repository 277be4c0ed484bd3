"""Finds the claims in a plain reply: its formulas, and how each is joined to the one before."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal

from factor.checking.reading import wording
from factor.checking.reading.formulas import Vocabulary, name_of
from factor.checking.reading.markup import BULLET
from factor.checking.reading.mentions import LONGEST_FORMULA, Mention, find_mentions
from factor.checking.reading.narration import narrated
from factor.checking.reading.phrases import operators_named
from factor.checking.reading.stance import TAKES_BACK, Stances, has_doubts
from factor.tasks.tree import Expr

MAX_CLAIMS = 20_000  # in one reply; what follows them is unread

# How a formula is joined to the one before it:
# - equals: it is said to be equal to it;
# - leads: it follows from it, or else begins something new, as after an arrow;
# - result: it is a value that the words give as the result of something.
Link = Literal["none", "equals", "leads", "result"]

_PLAIN_SIGNS = frozenset(("\n= ", " = ", "= ", "=", "\n="))
_ENDS_LINE = re.compile(r"[\"'`.,:\x1f ]*(?:\n|$)")
_ENDS_SENTENCE = re.compile(r"[\"'`\x1f ]*(?:\.|,?$|,? (?:since|because)\b)")
# An "and" at the edge of a formula that only goes on to the next clause.
_NEW_CLAUSE = re.compile(r"[\"'`,)\x1f]* *and\b(?! +(?:the|its|that|this)\b)", re.IGNORECASE)
_LONGEST_GAP = 160  # characters that are looked at, between two formulas


@dataclass(slots=True)
class Claim:
    start: int
    end: int
    tree: Expr | None  # None if it cannot be read
    link: Link = "none"
    begins_line: bool = False  # no other formula precedes it there
    is_alone: bool = False  # its line holds no words
    is_own: bool = False  # its line is in the task's own notation
    has_brackets: bool = False
    is_after_open_sign: bool = False  # the line before ends in `=`
    is_signed: bool = False  # joined by a sign, and not by words or layout
    is_sure: bool = True  # asserted, and surely whole. No other claim earns credit or blame
    is_firm: bool = True  # its link is surely meant as one
    ends_sentence: bool = False
    is_subject: bool = True  # it is what the words after it, such as "is", speak of
    is_remark: bool = False  # in brackets, beside the working
    is_phrase: bool = False
    is_new: bool = False  # after "let" or "where"
    restates: bool = False  # the words say that it is the whole expression
    operators: tuple[str, ...] = ()  # of a result: those that the words name
    is_identity: bool = False  # it is a side of an equation that is said to hold for every x
    is_withdrawn: bool = False  # the words after it take it back
    doubts: bool = False  # the words before it cast doubt on the steps before it


def find_claims(
    vocabulary: Vocabulary,
    text: str,
    names: frozenset[str],
    *,
    end: int | None = None,
    longest: int = LONGEST_FORMULA,
) -> list[Claim]:
    """Those before `end`. The last claim is empty, and carries what the closing words say."""
    claims: list[Claim] = []
    reader = _Reader(vocabulary, text, names, longest)
    start = 0
    for line in text[:end].split("\n"):
        if line and not line.isspace():
            reader.read_line(line, start, claims)
        start += len(line) + 1
        if len(claims) >= MAX_CLAIMS:
            del claims[MAX_CLAIMS:]
            claims.append(Claim(claims[-1].end, len(text), None, is_signed=True, is_sure=False))
            break
    _hear(claims, text[reader.end : reader.end + _LONGEST_GAP])
    _keep_bystanders(claims)
    return [*claims, Claim(len(text), len(text), None, is_own=True)]


def _hear(claims: list[Claim], following: str) -> None:
    """If the words that follow take the last claim back, they take its left side with it."""
    if claims and len(following) > 3 and TAKES_BACK.search(following, 0, _LONGEST_GAP):
        claims[-1].is_withdrawn = True
        if len(claims) > 1 and claims[-1].link != "none" and claims[-2].link == "none":
            claims[-2].is_withdrawn = True


def _keep_bystanders(claims: list[Claim]) -> None:
    """If the reply goes on to redo an earlier sum, that is the one which it regrets."""
    if not any(claim.is_withdrawn for claim in claims):
        return
    earlier: set[Expr] = set()
    for left, right, following in zip(claims, claims[1:], claims[2:], strict=False):
        is_other = following.tree != left.tree and following.tree in earlier
        if left.is_withdrawn and right.is_withdrawn and is_other:
            left.is_withdrawn = right.is_withdrawn = False
        if left.tree is not None and left.tree.args and right.link == "equals":
            earlier.add(left.tree)


class _Reader:
    def __init__(
        self, vocabulary: Vocabulary, text: str, names: frozenset[str], longest: int
    ) -> None:
        self._longest = longest
        self._vocabulary = vocabulary
        self._text = text
        self._names = names
        self.end = 0  # of the last formula
        self._last: Claim | None = None
        self._introduces = False  # in this sentence
        self._open_remarks = 0

    @cached_property
    def _stances(self) -> Stances:  # a plain chain of steps never needs them
        return Stances(self._text)

    def read_line(self, line: str, start: int, claims: list[Claim]) -> None:
        text, end = self._text, start + len(line)
        mentions = self._formal(line, start)
        is_own = is_alone = mentions is not None
        if mentions is None:
            found = find_mentions(
                self._vocabulary, text, start, end, self._names, longest=self._longest
            )
            mentions = narrated(self._vocabulary, text, start, list(islice(found, MAX_CLAIMS)))
            edges = [start, *(at for each in mentions for at in (each.start, each.end)), end]
            gaps = (text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
            is_alone = not any(map(wording.HAS_WORDS.search, gaps))
        self._open_remarks = 0
        for index, mention in enumerate(mentions):
            claim = Claim(
                mention.start, mention.end, mention.tree, "none", not index, is_alone, is_own
            )
            claim.has_brackets = text.find("(", claim.start, claim.end) >= 0
            gap = text[self.end : mention.start]
            if is_own and gap in _PLAIN_SIGNS:  # the usual case, and so kept quick
                claim.link, claim.is_signed = "equals" if index else "leads", True
            elif gap or self.end or not is_own:
                _hear(claims, gap)
                self._read_gap(claim, mention, gap)
                following = text[mention.end : min(end, mention.end + 24)]
                goes_on = following and wording.GOES_ON.match(wording.bare(following))
                is_cut = mention.is_cut_after and not _NEW_CLAUSE.match(following)
                claim.is_sure &= not (goes_on or is_cut)
                claim.ends_sentence = bool(_ENDS_SENTENCE.match(following))
            self.end, self._last = mention.end, claim
            claims.append(claim)

    def _formal(self, line: str, start: int) -> list[Mention] | None:
        """The sides of a line that is written in the task's own notation, and holds no more."""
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
        last, tree = self._last, claim.tree
        if last is not None and len(gap) > 3:
            claim.doubts = has_doubts(gap)
        gap = gap[-_LONGEST_GAP:]
        *earlier, lead = wording.SENTENCE_END.split(gap)
        if earlier:
            self._introduces = False
        words, lead = wording.bare(gap), wording.bare(lead)
        self._introduces |= bool(wording.INTRODUCES.search(lead))
        on_line = gap.rpartition("\n")[2]
        self._open_remarks = max(0, self._open_remarks + on_line.count("(") - on_line.count(")"))
        claim.is_remark = self._open_remarks > 0 and not claim.begins_line
        claim.is_new, claim.is_phrase = self._introduces, mention.is_phrase
        is_value = tree is not None and not tree.args
        is_cut = mention.is_cut_before and not _NEW_CLAUSE.match(self._text, self.end)
        is_asserted = claim.is_own or self._stances.at(claim.start) == "asserted"
        claim.is_sure = is_asserted and not (is_cut or self._is_dash(claim, lead))

        if last is not None and self._join(claim, last, gap, words, is_value=is_value):
            return
        if claim.begins_line and (wording.SIGN.fullmatch(lead) or wording.ARROW.fullmatch(lead)):
            claim.link, claim.is_signed = "leads", True
            return
        ending = lead or words
        # "The sum of 5 and 0 mod 10": what follows "and" is only the end of something longer.
        if last is not None and last.link == "none" and last.tree and not last.tree.args:
            claim.is_sure &= words not in self._vocabulary.list_joints
        claim.restates = bool(
            wording.RESTATES.search(ending) and not wording.OF_A_PART.search(ending)
        )
        claim.is_sure &= not wording.TAKES_OPERAND.search(lead)
        begins_clause = claim.is_phrase or wording.BEGINS_CLAUSE.search(lead)
        claim.is_subject = bool(begins_clause) and not wording.ACTS_ON.search(lead)
        if is_value and wording.GIVES_RESULT.search(ending):
            claim.restates = False
            if not wording.OF_THE_ANSWER.search(ending):
                claim.link = "result"
                follows_sum = last is not None and last.tree is not None and last.tree.size > 0
                claim.is_firm = follows_sum and bool(wording.GIVES_ITS_RESULT.fullmatch(words))
                if named := wording.GIVES_AN_OPERATION.search(lead):
                    claim.operators = tuple(operators_named(self._vocabulary, named[1]))
        elif tree is not None and tree.size == 1 and wording.LISTS_OPERANDS.search(lead):
            # "on False and True" lists operands: its "and" is English, unless it is in quotes.
            is_quoted = gap.rstrip(" (")[-1:] in ("'", '"', "`")
            is_english = " and " in self._text[claim.start : claim.end] and not claim.is_phrase
            claim.is_sure &= is_quoted or not is_english

    def _join(self, claim: Claim, last: Claim, gap: str, words: str, *, is_value: bool) -> bool:
        """Link a claim to the last, if nothing but a sign or its like stands between them."""
        is_below = "\n" in gap
        is_after_value = last.tree is not None and not last.tree.args and not name_of(last.tree)
        if wording.SIGN.fullmatch(words) or wording.ARROW.fullmatch(words):
            is_firm = words[-1] in "=≡" and not is_below
            claim.is_after_open_sign = "\n" in gap.partition(words[0])[2]
            claim.link, claim.is_signed = "equals" if is_firm else "leads", True
        elif is_after_value or (is_below and name_of(claim.tree)):  # a name may be defined there
            return False
        elif is_below and words in ("", ",") and last.is_alone and claim.is_alone:
            claim.link = "leads"
            claim.is_firm = is_value and last.link != "equals" and not words and BULLET not in gap
        elif words == ":" and is_value and not is_below and _ENDS_LINE.match(self._text, claim.end):
            claim.link = "equals"
            is_choice = self._text[last.start : last.end].lower() in ("true or false", "0 or 1")
            claim.is_firm = last.is_subject and last.link != "equals" and not is_choice
        elif last.is_phrase and is_value and wording.GIVES_ITS_RESULT.fullmatch(words):
            claim.link = "equals"
        elif is_value and not is_below and wording.COMMENT.fullmatch(words):
            claim.link, claim.is_firm = "equals", bool(_ENDS_LINE.match(self._text, claim.end))
        elif says := wording.SAYS.fullmatch(words):
            is_firm = last.is_subject or bool(says["pronoun"] and says["pronoun"][0] != ".")
            is_firm = is_firm or last.link in ("equals", "leads")
            if says["pronoun"] and says["pronoun"][0] == ".":
                is_firm = bool(says["equals"] or "simplif" in words)
            claim.link = "equals" if is_value or says["equals"] else "leads"
            claim.is_firm = is_firm and (is_value or bool(says["equals"] or says["leads"]))
        else:
            return False
        return True

    def _is_dash(self, claim: Claim, lead: str) -> bool:
        """In "the result - 5 + 2", the minus may be no sign."""
        is_spaced = self._text[claim.start : claim.start + 2] in ("- ", "+ ")
        return is_spaced and lead[-1:].isalpha() and not wording.GIVES_RESULT.search(lead)
