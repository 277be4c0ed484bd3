"""Extracts the answer that a reply gives to a story, without using any true value."""

import re
from dataclasses import replace

from factor.checking.answers.choices import YesOrNo
from factor.checking.answers.extraction import find_answer
from factor.checking.answers.forms import Answer, Numbers
from factor.checking.answers.question_text import asking
from factor.checking.english.readers import claim_reader, read_claims, statements_in
from factor.checking.reading.sentences import plain_english
from factor.tasks.stories.story import Story
from factor.tasks.task import Task
from factor.tasks.tree import Value

_HAS_A_SUBJECT = re.compile(r"(?!S?[Hh]e |They |We |It |Th)[A-Z][a-z]+ (?:has|owns|[a-z]+ed) ")


def story_answer(
    task: Task, story: Story, reply: str, asked: str | None = None
) -> Answer[Value] | None:
    """Return the answer that a visible reply states, or else its last value for the quantity asked.

    `asked` defaults to the word problem's goal. Return None if the reply gives no answer about that
    quantity.
    """
    story = story if asked in (None, story.goal) else replace(story, goal=asked)
    statements, reader = statements_in(story, reply), claim_reader(story)
    if not statements:
        return None
    last = statements[-1]
    found = _value_read(task, story, reply) or Answer(None, last.start, last.end, is_stated=False)
    own = next((each.shown for each in statements if each.start <= found.start < each.end), "")
    names = reader.names_in(own)
    is_named = bool(names or _HAS_A_SUBJECT.match(own))
    is_outright = found.is_marked or len(statements) == 1
    is_about_another = is_named and story.goal not in names and not (task.values and is_outright)
    found = found._replace(is_stated=is_outright)
    is_hedged = found.value is None and found.is_marked and len(names) < 2
    if is_hedged or (found.value is not None and is_outright and (not is_named or task.values)):
        return found
    for _ in read_claims(reader, statements):
        pass
    if (value := reader.said.get(story.goal)) is not None:
        is_there = is_outright or found.value == value
        start, end = (found.start, found.end) if is_there else (last.start, last.end)
        return found._replace(value=value, start=start, end=end)
    is_rule = len(names) > 1 and "=" not in own
    return None if is_about_another or is_rule else found


def _value_read(task: Task, story: Story, reply: str) -> Answer[Value] | None:
    """Return the reply's final number or yes/no answer, whichever quantity it is about; or None."""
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
