"""Chooses the parser for each kind of story, and runs a reply through it."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice, zip_longest

from factor.checking.english.claims import UNREAD, ClaimReader, QuantityClaim
from factor.checking.english.count_claims import CountClaims, Told
from factor.checking.english.logic_claims import LogicClaims
from factor.checking.english.statements import Statement, statements_of
from factor.checking.english.subjects import Subjects
from factor.checking.reading.sentences import plain_english
from factor.errors import FactorError
from factor.tasks.stories.conditions import ConditionSetting
from factor.tasks.stories.counting import CountSetting
from factor.tasks.stories.story import Story
from factor.tasks.stories.symbols import SymbolSetting

LONGEST_STEP = 2_000  # characters; a longer statement is not read
_MOST_STATEMENTS = 5_000  # and five more for each quantity to be worked out


def claim_reader(story: Story) -> ClaimReader:
    """Return a new parser that finds the values and equations in replies to this word problem.

    The parser suits the problem's type: counting, symbolic equations or logic.
    """
    if isinstance(story.setting, CountSetting):
        subjects = Subjects(story.formulas, story.setting.words, set(story.below(story.goal)))
        return CountClaims(story, subjects, partial(_in_its_words, story.setting))
    if isinstance(story.setting, SymbolSetting):
        subjects = Subjects(story.formulas, {}, are_symbols=True)
        return CountClaims(story, subjects, partial(_in_its_notation, story.setting))
    assert isinstance(story.setting, ConditionSetting)
    return LogicClaims(story, story.setting)


def _in_its_words(setting: CountSetting, text: str) -> Told | None:
    """Parse a sentence that follows one of the word problem's sentence templates.

    Return the quantity that it is about with its formula, or None if no template matches.
    """
    found = setting.read_sentence(text)
    return found and Told(found[0], (found[1],))


def _in_its_notation(setting: SymbolSetting, text: str) -> Told | None:
    """Parse a line that is only a name and what it equals, `b = a + 4 = 7`, or else return None."""
    name, *written = (side.strip() for side in text.rstrip(".,;").split("="))
    try:
        return (
            Told(name, tuple(map(setting.notation.with_names.parse, written))) if written else None
        )
    except FactorError:
        return None


def quantity_asked(story: Story, question: str) -> str | None:
    """Return the quantity that a subquestion names, or None unless it names exactly one."""
    if question in story.formulas:
        return question
    names = claim_reader(story).names_in(question)
    return names[0] if len(names) == 1 else None


def most_statements(story: Story) -> int:
    """Return the limit on how many statements of a reply are read, which grows with the problem."""
    return _MOST_STATEMENTS + 5 * len(story.order)


@lru_cache(maxsize=2)  # a reply's answer and its steps are read one after the other
def statements_in(story: Story, reply: str) -> list[Statement]:
    """Return the reply's sentences and table rows, up to the limit for this word problem."""
    plain = plain_english(reply, story.text).text
    return list(islice(statements_of(reply, plain), most_statements(story)))


def read_claims(
    reader: ClaimReader, statements: Sequence[Statement]
) -> Iterator[tuple[Statement, list[QuantityClaim]]]:
    """Yield each sentence or table row with the values and equations that `reader` finds in it.

    A retraction makes the reader forget the last value. A very long statement is left unread.
    """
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
