"""Guesses which name each sentence is about, from where names occur and from nothing else.

A name that thousands of sentences use is still settled by one. If only one sentence holds a name,
that sentence must be about it. Set those aside, and the same is true of what is left.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from factor.lookup.words import key_of

_CAPITALISED = re.compile(r"\b([A-Z][^\W\d_]+(?:[ -][A-Z][^\W\d_]+)*)(?=(\W\w*)?)")
_ARTICLE = re.compile(r"^(?:The|An|In|At|On|If|For) ")


def subjects_of(sentences: Sequence[str], question: str) -> dict[int, str]:
    """The key of a name, by the place of its sentence. Many sentences may have none."""
    found = [list(_CAPITALISED.finditer(sentence)) for sentence in (*sentences, question)]
    within = [name for names in found for name in names if name.start()]
    known = {name[1] for name in within}
    # Any word has a capital at the start of a sentence. It is a name if it goes on as one does.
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
    for name in lone:  # it grows as it goes
        if len(places[name]) == 1:
            at = places[name].pop()
            subjects[at] = name
            for other in sorted(names_in[at] - {name}):
                places[other].discard(at)
                lone += [other] if len(places[other]) == 1 else []
    return subjects
