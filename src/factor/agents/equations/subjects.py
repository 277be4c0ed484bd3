"""Guesses which name each sentence is about, using only which sentences contain which names.

If only one sentence contains a name, that sentence must be about it. Such sentences are set aside,
and the rule is applied again to the rest. In this way even a name that thousands of sentences use
is matched to the one sentence that defines it.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from factor.lookup.words import key_of

_CAPITALISED = re.compile(r"\b([A-Z][^\W\d_]+(?:[ -][A-Z][^\W\d_]+)*)(?=(\W\w*)?)")
_ARTICLE = re.compile(r"^(?:The|An|In|At|On|If|For) ")


def subjects_of(sentences: Sequence[str], question: str) -> dict[int, str]:
    """Guess which name each sentence is about, and return {sentence index: normalised name}.

    Many sentences may have no entry. `question` only helps to tell names from other words.
    """
    found = [list(_CAPITALISED.finditer(sentence)) for sentence in (*sentences, question)]
    within = [name for names in found for name in names if name.start()]
    known = {name[1] for name in within}
    # Any word is capitalised at the start of a sentence. There, a word also counts as a name if
    # the text after it is the same as the text after a known name.
    follow = {name[2] for names in found for name in names if name[1] in known}
    names_in = [
        {
            key_of(_ARTICLE.sub("", n[1]))
            for n in names
            if n[1] in known or n[2] in follow or " " in n[1]
        }
        for names in found[:-1]
    ]
    places: defaultdict[str, set[int]] = defaultdict(set)
    for at, names in enumerate(names_in):
        for name in names:
            places[name].add(at)
    subjects: dict[int, str] = {}
    lone = sorted(name for name, own in places.items() if len(own) == 1)
    for name in lone:  # the list grows during the loop
        if len(places[name]) == 1:
            at = places[name].pop()
            subjects[at] = name
            for other in sorted(names_in[at] - {name}):
                places[other].discard(at)
                if len(places[other]) == 1:
                    lone.append(other)
    return subjects
