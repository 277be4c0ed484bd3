"""Gives each kind of story its reader, and takes a reply through it."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, zip_longest

from factor.checking.english.claims import UNREAD, ClaimReader, QuantityClaim
from factor.checking.english.count_claims import CountClaims
from factor.checking.english.logic_claims import LogicClaims
from factor.checking.english.signs import Signs
from factor.checking.english.statements import Statement, statements_of
from factor.checking.english.symbol_claims import SymbolClaims
from factor.checking.reading.sentences import plain_english
from factor.tasks.stories.conditions import ConditionSetting
from factor.tasks.stories.counting import CountSetting
from factor.tasks.stories.story import Story
from factor.tasks.stories.symbols import SymbolSetting

LONGEST_STEP = 2_000  # characters; a longer statement is not read
_MOST_STATEMENTS = 5_000  # and five more for each quantity to be worked out


def claim_reader(story: Story) -> ClaimReader:
    if isinstance(story.setting, CountSetting):
        signs = Signs(story.formulas, story.setting.words, set(story.below(story.goal)))
        return CountClaims(story, signs, story.setting.read_sentence)
    if isinstance(story.setting, SymbolSetting):
        return SymbolClaims(story, story.setting)
    assert isinstance(story.setting, ConditionSetting)
    return LogicClaims(story, story.setting)


def quantity_asked(story: Story, question: str) -> str | None:
    """The one quantity that a sub-question names."""
    if question in story.formulas:
        return question
    names = claim_reader(story).names_in(question)
    return names[0] if len(names) == 1 else None


def most_statements(story: Story) -> int:
    return _MOST_STATEMENTS + 5 * len(story.order)


@lru_cache(maxsize=2)  # a reply's answer and its steps are read one after the other
def statements_in(story: Story, reply: str) -> list[Statement]:
    plain = plain_english(reply, story.text).text
    return list(islice(statements_of(reply, plain), most_statements(story)))


def read_claims(
    reader: ClaimReader, statements: Sequence[Statement]
) -> Iterator[tuple[Statement, list[QuantityClaim]]]:
    last: QuantityClaim | None = None
    for statement, following in zip_longest(statements, statements[1:]):
        if statement.takes_back and last is not None and last.name is not None:
            reader.reopen(last.name)
        if len(statement.text) > LONGEST_STEP:
            claims = [UNREAD]
        else:
            claims = reader.read(statement, following.text if following else "")
        last = claims[-1] if claims else None if statement.takes_back else last
        yield statement, claims
