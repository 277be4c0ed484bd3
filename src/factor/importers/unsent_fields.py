"""This module stops a run whose questions would be sent without their choices or context."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from factor.checking.answers.matching import match_reply
from factor.checking.answers.question_text import listed_options
from factor.errors import FactorError, excerpt
from factor.importers.fields import NONE, plain
from factor.importers.question_rows import QuestionLayout, options_in, question_in, reference_in
from factor.importers.rows import FileRow
from factor.importers.shapes import LETTER, NAMES, context_of, labels_of, parse_serialised_cell

_SAMPLE = 200  # rows in which choices are looked for
_TRIED_AS_REPLIES = 20  # rows
_LIKE_CONTEXT = re.compile("context|passage|paragraph|document|article|excerpt|table")
_LIKE_CHOICES = re.compile("choice|option|alternative|candidate")
_NAMES_OF_CONTEXT = {*NAMES["context"], *NAMES["instruction"]}


def require_context(
    source: str, rows: Sequence[FileRow], layout: QuestionLayout, unused: list[str]
) -> None:
    """Raise an error if any `unused` field may be context that the model needs to see.

    The message names each such field, and the flags that send it or ignore it.
    """
    unsent = {
        key: found
        for key in unused
        if (found := list(islice(_unsent(rows, layout, key), _TRIED_AS_REPLIES)))
    }
    if not unsent:
        return
    telling = [key for key, found in unsent.items() if _gives_the_answer(key, found, layout)]
    offered = [key for key in unsent if key not in telling]
    shown = ", ".join(f"{key!r} ({excerpt(found[0][1], 40)!r})" for key, found in unsent.items())
    sentences = [f"{source}: the model would not see {shown}, which may be part of the question."]
    if offered:
        sent = ",".join([*layout.context, *offered])
        sentences.append(
            f"Send {'them' if offered[1:] else 'it'} with --context-field {sent}, or name what to "
            "leave out with --ignore-field."
        )
    if telling:
        sentences.append(
            f"The answer seems to stand in {_some(telling)}: leave a solution out with "
            f"--ignore-field {','.join(telling)}. Only a passage that the model is meant to read "
            "belongs in --context-field."
        )
    raise FactorError(" ".join(sentences))


def _unsent(
    rows: Sequence[FileRow], layout: QuestionLayout, key: str
) -> Iterator[tuple[FileRow, str]]:
    """Yield (row, text) wherever the field `key` looks like context and has words not in the
    prompt.
    """
    name = plain(key.rpartition(".")[2])
    is_named_so = name in NAMES["possible_context"] or _is_named_as_context(key)
    for row in rows:
        text = " ".join(context_of(row.values.get(key)).split())
        words = len(text.split())
        is_prose = words >= 12 or (words >= 4 and re.search(r"[.?!]| \| ", text))
        # Such as TAT-QA's `rel_paragraphs`, which only numbers those that matter.
        is_index = name not in _NAMES_OF_CONTEXT and re.fullmatch(r"[\d ]+", text)
        if is_prose or (is_named_so and words > 1 and not is_index):
            sent = (context_of(row.values.get(k)) for k in layout.sent_keys())
            if _words(text) - _words(" ".join(sent)):
                yield row, text


def _is_named_as_context(key: str) -> bool:
    """Return whether a field's name suggests a passage, a table or an instruction."""
    name = plain(key.rpartition(".")[2])
    return name in _NAMES_OF_CONTEXT or _LIKE_CONTEXT.search(name) is not None


def _gives_the_answer(key: str, found: list[tuple[FileRow, str]], layout: QuestionLayout) -> bool:
    """Return whether the field `key` seems to contain the correct answer, as a solution would.

    It does if its text, graded like a model's reply, is right in at least half of the rows in
    `found`. A field with a name such as `context` or `passage` always gives False.
    """
    if _is_named_as_context(key):
        return False
    right = 0
    for row, _ in found:
        with suppress(FactorError):
            reference, text = reference_in(row, layout), context_of(row.values.get(key))
            if reference.answer is not None:
                right += match_reply(question_in(row, layout), text, reference).is_right
    return 2 * right >= len(found)


def _words(text: str) -> set[str]:
    """Return the set of a text's words, in lower case."""
    return set(re.findall(r"\w+", text.casefold()))


def _some(keys: Sequence[str]) -> str:
    """Return "the field 'a'" or "the fields 'a', 'b'", for an error message."""
    return f"the field{'s' * (len(keys) > 1)} {', '.join(map(repr, keys))}"


def require_choices(
    source: str,
    rows: Sequence[FileRow],
    layout: QuestionLayout,
    unused: list[str],
    *,
    is_sent: bool,
) -> None:
    """Raise an error if a file seems to be multiple-choice, but its options were not found.

    The signs are labels that are letters, or an `unused` field that looks like options. `is_sent`
    is false if no model will see the questions. Labels that are letters are then allowed.
    """
    rows = rows[:_SAMPLE]
    bare = [row for row in rows if not options_in(row, layout, quietly=True)]
    bare = [row for row in bare if not listed_options(question_in(row, layout))[0]]
    labels = [label for row in bare for label in labels_of(row.values.get(layout.label or ""))[:1]]
    filled = [
        key for key in unused if any(row.values.get(key) not in (None, "", []) for row in bare)
    ]
    likely = [key for key in filled if _LIKE_CHOICES.search(plain(key))]
    are_letters = 2 * sum(bool(LETTER.fullmatch(each)) for each in labels) > len(rows)
    if labels and all(re.fullmatch(r"\d", each) for each in labels):
        likely += [
            key
            for key in filled
            if isinstance(parse_serialised_cell(bare[0].values.get(key)), list)
        ]
    if are_letters and is_sent:
        likely = likely or filled
    if likely:
        raise FactorError(
            f"{source}: {_some(likely)} may hold the choices, which the model would not see. Name "
            f"them with --choices-field, or give --choices-field {NONE}."
        )
    if are_letters and is_sent and len(labels) > 1:
        raise FactorError(
            f"{source}: the labels in {layout.label!r} are letters, but no choices were found. Add "
            f"them, or name their field with --choices-field. If the letters are the answers "
            f"themselves, give --choices-field {NONE}."
        )
