"""Checks replies to a story, a sentence at a time, grounding each claim by name."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from factor.checking.answers.asking import asking
from factor.checking.answers.choices import YesOrNo
from factor.checking.answers.forms import Answer, Numbers
from factor.checking.answers.reading import find_answer
from factor.checking.english.claims import UNREAD, ClaimReader, QuantityClaim
from factor.checking.english.count_claims import CountClaims
from factor.checking.english.ledger import Ledger, Ruling
from factor.checking.english.logic_claims import LogicClaims
from factor.checking.english.signs import Signs
from factor.checking.english.symbol_claims import SymbolClaims
from factor.checking.reading import wording
from factor.checking.reading.sentences import Sentence, plain_english, sentences_of
from factor.errors import excerpt
from factor.records import ERRORS, Step, Working, first_error
from factor.tasks.stories.conditions import ConditionSetting
from factor.tasks.stories.counting import CountSetting
from factor.tasks.stories.story import Story
from factor.tasks.stories.symbols import SymbolSetting
from factor.tasks.task import Task
from factor.tasks.tree import Expr, Value

_MOST_SENTENCES = 5_000  # and five more for each quantity to be worked out
_LONGEST_STEP = 2_000  # characters; a longer sentence is not read
_HAS_A_SUBJECT = re.compile(r"(?!S?[Hh]e |They |We |It |Th)[A-Z][a-z]+ (?:has|owns|[a-z]+ed) ")
_STRONGEST_FIRST = (*ERRORS, "unjustified", "unread", "valid", "repeat")


def claim_reader(story: Story) -> ClaimReader:
    if isinstance(story.setting, CountSetting):
        signs = Signs(story.formulas, story.setting.words)
        return CountClaims(story, signs, story.setting.read_sentence)
    if isinstance(story.setting, SymbolSetting):
        return SymbolClaims(story, story.setting)
    assert isinstance(story.setting, ConditionSetting)
    return LogicClaims(story, story.setting)


def _most_sentences(story: Story) -> int:
    return _MOST_SENTENCES + 5 * len(story.order)


def _claims(reader: ClaimReader, sentence: Sentence) -> list[QuantityClaim]:
    return [UNREAD] if len(sentence.text) > _LONGEST_STEP else reader.read(sentence)


def quantity_asked(story: Story, question: str) -> str | None:
    """The one quantity that a sub-question names."""
    names = claim_reader(story).names_in(question)
    return names[0] if len(names) == 1 else None


def story_answer(task: Task, story: Story, reply: str) -> Answer[Value] | None:
    """What a visible reply calls its answer, or else last says of the quantity that was asked.

    No true value has a part in this, so a right answer is no easier to read than a wrong one.
    """
    plain, reader = plain_english(reply, story.text), claim_reader(story)
    sentences = list(islice(sentences_of(plain.text), _most_sentences(story)))
    if not sentences:
        return None
    found = _value_read(task, story, reply) or Answer(None, *sentences[-1][1:3], is_stated=False)
    own = next((each.text for each in sentences if each.start <= found.start < each.end), "")
    names = reader.names_in(own)
    is_named = bool(names or _HAS_A_SUBJECT.match(own))
    is_outright = found.is_marked or len(sentences) == 1
    is_about_another = is_named and story.goal not in names and not (task.values and is_outright)
    found = found._replace(is_stated=is_outright)
    is_hedged = found.value is None and found.is_marked and len(names) < 2
    if is_hedged or (found.value is not None and is_outright and (not is_named or task.values)):
        return found
    said = [
        claim.sides[-1].head
        for sentence in sentences
        for claim in _claims(reader, sentence)
        if claim.name == story.goal and claim.is_sure and claim.sides and not claim.sides[-1].args
    ]
    if said := [each for each in said if each not in story.formulas]:
        start, end = (found.start, found.end) if is_outright else sentences[-1][1:3]
        return found._replace(value=said[-1], start=start, end=end)
    is_rule = len(names) > 1 and "=" not in own
    return None if is_about_another or is_rule else found


def _value_read(task: Task, story: Story, reply: str) -> Answer[Value] | None:
    plain = plain_english(reply, story.text)
    if task.values:
        word = find_answer(YesOrNo(), plain)
        leaf = task.try_parse((word.value or "") if word else reply.strip(" \n.")[:20])
        value = leaf.head if leaf and not leaf.args else None
        if word is None:
            return None if value is None else Answer(value, 0, len(reply))
        return Answer(value, *word[1:])
    if (number := find_answer(Numbers(asking(story.text), reply), plain)) is None:
        return None
    is_count = number.value is not None and number.value.unit != "%"
    return Answer(number.value.value if number.value and is_count else None, *number[1:])


class StoryCheck:
    """One attempt's working, which may be spread over several replies."""

    def __init__(self, task: Task, story: Story) -> None:
        self.ledger = Ledger(task, story)
        self._task = task
        self._steps: list[Step] = []
        self._names: list[list[str]] = []  # for each step, the quantities that it gives a value
        self._errors: dict[str, int] = {}  # the step in which each went wrong
        self._doubted = -1  # how many steps there were when the reply last doubted itself
        self._is_unfinished = False

    def __len__(self) -> int:
        return len(self._steps)

    def read(self, reply: str, *, asked: str | None = None, offset: int | None = 0) -> Value | None:
        """Take in a visible reply. If it answers for `asked`, judge and return that answer.

        Spans count from `offset`. With None there are none, as for working that was handed over.
        """
        story = self.ledger.story
        found = story_answer(self._task, replace(story, goal=asked), reply) if asked else None
        answer = None if found is None else found.value
        reader, is_concluded = claim_reader(story), False
        for count, sentence in enumerate(sentences_of(plain_english(reply, story.text).text)):
            if count == _most_sentences(story):
                self._is_unfinished = True
                break
            claims = _claims(reader, sentence)
            if found and answer is not None and sentence.end > found.start and not is_concluded:
                is_concluded = True
                claims = [each for each in claims if each.name is not None or each.sides]
                self._judge(
                    sentence, claims, offset, QuantityClaim(asked, (Expr(answer),), found.is_stated)
                )
            else:
                self._judge(sentence, claims, offset)
        return answer

    def steps(self) -> list[Step]:
        """A step is a leap if the working never comes to what it rests on."""
        ledger, needed = self.ledger, set(self.ledger.story.order)
        leaps = {name for name in needed & ledger.given.keys() if ledger.is_leap(str(name))}
        return [
            replace(step, leap=step.verdict == "valid" and not leaps.isdisjoint(names))
            for step, names in zip(self._steps, self._names, strict=True)
        ]

    def names_of(self, index: int) -> list[str]:
        return self._names[index]

    def working(self, answer: Value | None) -> Working:
        steps, ledger = self.steps(), self.ledger
        error, coverage = first_error(steps), ledger.coverage()
        is_right = answer == ledger.true[ledger.story.goal]
        return Working(
            tuple(steps),
            error,
            is_right and coverage == 1 and error is None and not self._is_unfinished,
            equalities=len(steps),
            equalities_read=sum(each.verdict != "unread" for each in steps),
            coverage=coverage,
        )

    def _judge(
        self,
        sentence: Sentence,
        claims: list[QuantityClaim],
        offset: int | None,
        answer: QuantityClaim | None = None,
    ) -> None:
        if wording.DOUBTS.search(sentence.text):
            self._doubted = len(self._steps)
        rulings = [self.ledger.judge(each) for each in self._reasons_first(claims)]
        if answer is not None and self.ledger.given.get(answer.name or "") != answer.sides[0].head:
            rulings = [each for each in rulings if each.verdict != "unread"]
            rulings.append(self.ledger.judge(answer))
        if not rulings:
            return
        for each in rulings:
            self._note(each)
        worst = min(rulings, key=lambda each: _STRONGEST_FIRST.index(each.verdict))
        done = {each.name for each in rulings if each.verdict == "valid"}
        span = None if offset is None else (sentence.start + offset, sentence.end + offset)
        text, operations = (
            excerpt(sentence.text, _LONGEST_STEP),
            len(done) * (worst.verdict == "valid"),
        )
        self._steps.append(Step(text, worst.verdict, operations, worst.expected, worst.note, span))
        self._names.append(
            [each.name for each in rulings if each.name and each.verdict != "repeat"]
        )

    def _note(self, ruling: Ruling) -> None:
        """An error is retracted if the reply doubts itself, and then puts that quantity right."""
        if ruling.name is None:
            return
        if ruling.verdict in ERRORS:
            self._errors.setdefault(ruling.name, len(self._steps))
            return
        is_right = self.ledger.given[ruling.name] == self.ledger.true[ruling.name]
        if is_right and (at := self._errors.get(ruling.name, self._doubted)) < self._doubted:
            self._steps[at] = replace(self._steps[at], verdict="retracted", expected=None)
            del self._errors[ruling.name]

    def _reasons_first(self, claims: list[QuantityClaim]) -> list[QuantityClaim]:
        """In "A, because B" and "Faye has 4 more than Jade, who has 14", the second comes first."""
        if len(claims) < 2:
            return claims
        story = self.ledger.story
        names = [each.name for each in claims if each.name]
        needed = (
            other for name in names for other in story.unworked(name, self.ledger.given).formulas
        )
        order = {name: at for at, name in enumerate(dict.fromkeys(needed))}
        return sorted(claims, key=lambda each: order.get(each.name or "", -1))


def check_story(
    task: Task,
    story: Story,
    reply: str,
    *,
    offset: int = 0,
    given: Sequence[str] = (),
    is_cut: bool = False,
) -> tuple[Value | None, Working]:
    """`given` are steps that the prompt had begun with. A reply that `is_cut` has no answer."""
    check = StoryCheck(task, story)
    check.read("\n".join(given), offset=None)
    answer = check.read(reply, asked=None if is_cut else story.goal, offset=offset)
    return answer, check.working(answer)


def values_given(task: Task, story: Story, steps: Sequence[str]) -> dict[Value, Value]:
    """The value that this working leaves each quantity with, right or wrong."""
    if not steps:
        return {}
    check = StoryCheck(task, story)
    check.read("\n".join(steps))
    return check.ledger.given
