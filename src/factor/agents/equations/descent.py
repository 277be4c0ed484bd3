"""Solves a word problem from the goal down, by asking for each unknown quantity's equation.

Each equation comes from one sentence of the text.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf

from factor.agents.context import Context
from factor.agents.equations.directions import needs_direction, turned
from factor.agents.equations.subjects import subjects_of
from factor.checking.thinking import split_thinking
from factor.lookup.evidence.index import Inquiry
from factor.lookup.status import Reading
from factor.lookup.words import key_of, words_of
from factor.lookup.worksheet.finding import with_printed_values
from factor.lookup.worksheet.formulas import Equation, read_condition, read_formula, right_side
from factor.lookup.worksheet.solving import Unsolved, solve
from factor.lookup.worksheet.stated import numbers_in, require_a_number, require_stated
from factor.lookup.worksheet.values import BadLine, Value, shown

_TRIES = 3  # per equation
_MOST_SHOWN = 8  # sentences


@dataclass(eq=False)
class _Quantity:
    """A named quantity in the problem, and the state of the search for its equation."""

    name: str
    ctx: Context
    mentions: list[int]  # the sentences that hold its name
    proper_mentions: list[int]  # sentences with its capitalised words, if it has other words too
    equation: Equation | None = None
    first_equation: Equation | None = None  # as it was before a second call reversed its sign
    sentence: int | None = None  # the index of the sentence that the equation comes from
    not_its_own: set[int] = field(default_factory=set)
    fault: str | None = None


class Descent:
    """Finds the equation for a goal quantity, then for each quantity in it, and so on.

    It works one level at a time, so that neither the calls nor the limit on them depend on timing.
    Sentences are referred to by their index in the text.
    """

    def __init__(self, inquiry: Inquiry, *, is_logic: bool, calls: int) -> None:
        self.calls_left = calls
        self._index = inquiry.index
        self._is_logic = is_logic
        told = [sentence.text for sentence in inquiry.index.sentences]
        self._subjects = subjects_of(told, inquiry.question)
        self._quantities: dict[str, _Quantity] = {}
        self._owners: dict[int, _Quantity] = {}

    async def readings_of(self, goal: str, ctx: Context) -> list[Reading]:
        """Ask a model for the equations that define the quantity `goal`, and solve them.

        Return a list of candidate values, of which the first is the answer. If a checking call
        reversed the sign in an equation, the value from the original equations follows. Raise
        Unsolved if there is no answer.
        """
        root = self._quantity(goal, ctx, None)
        while level := [each for each in self._needed(root) if each.equation is None]:
            if any(self._reclaim_sentence(quantity) for quantity in level):
                continue
            if self.calls_left < len(level):
                raise Unsolved("the equations passed the limit on calls")
            tries = min(_TRIES, self.calls_left // len(level))
            jobs = [(each, self._free(each) or self._shared(each), tries) for each in level]
            await ctx.each(self._read, jobs)
            for quantity in level:
                self._take(quantity)
        needed = self._needed(root)
        for quantity in set(self._quantities.values()) - set(needed):
            self._drop(quantity)
        values = self._solved(needed, as_first_written=False)
        for quantity in needed:
            quantity.ctx.record(value=shown(values[key_of(quantity.name)]))
        answers = [values[key_of(goal)]]
        if any(each.first_equation for each in needed):
            with suppress(Unsolved):
                answers.append(self._solved(needed, as_first_written=True)[key_of(goal)])
        places = dict.fromkeys(each.sentence for each in needed if each.sentence is not None)
        sources = tuple(self._index.sentences[at] for at in places)
        return [Reading(shown(each), sources) for each in answers]

    def _solved(self, needed: list[_Quantity], *, as_first_written: bool) -> dict[str, Value]:
        """Solve the equations of the needed quantities, and return the values by name key.

        With `as_first_written`, use each equation as it was before a second call reversed its sign.
        """
        equations = {}
        for each in needed:
            equation = (as_first_written and each.first_equation) or each.equation
            if equation is not None and each.sentence is not None:
                sentence = self._index.sentences[each.sentence]
                equations[key_of(each.name)] = with_printed_values(equation, sentence)
        return solve(equations)

    def _quantity(self, name: str, ctx: Context, part: int | None) -> _Quantity:
        """Return the quantity with this name, creating it if new, and link it into the trace.

        `part` is its position among the operands of the equation that uses it, or None for the
        goal.
        """
        key = key_of(name)
        place = ctx.shared(self._quantities[key].name if key in self._quantities else name, part)
        if key not in self._quantities:
            proper = _proper_part(name)
            by_proper = [] if proper in ("", name) else self._mentions(proper)
            mentions = self._mentions(name, or_likeliest=not by_proper)
            self._quantities[key] = _Quantity(name, place, mentions, by_proper)
        return self._quantities[key]

    def _mentions(self, name: str, *, or_likeliest: bool = True) -> list[int]:
        """Return the indices of the sentences that mention a name, the likeliest source first.

        With `or_likeliest`, the closest matches are used if no sentence has the whole name.
        """
        key, sentences = key_of(name), self._index.sentences
        told = self._index.mentioning(name, or_likeliest=or_likeliest)
        return sorted(told, key=lambda at: (_word_position(key, sentences[at].text), at))

    def _needed(self, root: _Quantity) -> list[_Quantity]:
        """Return `root` and every quantity that it depends on so far, breadth first."""
        found, seen = [root], {root}
        for quantity in found:  # the list grows during the loop
            if quantity.equation:
                for name in quantity.equation.names:
                    if (other := self._quantities[key_of(name)]) not in seen:
                        seen.add(other)
                        found.append(other)
        return found

    def _free(self, quantity: _Quantity) -> list[int]:
        """Return the indices of the unused sentences that could define this quantity.

        A sentence is unused if no equation has been taken from it. If any of them seems to be about
        this quantity, those that seem to be about another name are left out.
        """
        key, taken = key_of(quantity.name), self._owners.keys() | quantity.not_its_own
        free = [at for at in quantity.mentions if at not in taken]
        if any(self._subjects.get(at) == key for at in free):
            return [at for at in free if self._subjects.get(at, key) == key]
        return [at for at in self._by_proper_name(quantity, free) if at not in taken] + free

    def _by_proper_name(self, quantity: _Quantity, rivals: list[int]) -> list[int]:
        """Return the indices of sentences that mention the proper noun in a quantity's name.

        For example, the sentence that gives "Keld rain" may say only "the gauge at Keld". A
        sentence is included only if the noun comes earlier in it than in every sentence of
        `rivals`.
        """
        if not quantity.proper_mentions:
            return []
        key, sentences = key_of(_proper_part(quantity.name)), self._index.sentences
        soonest = min((_word_position(key, sentences[at].text) for at in rivals), default=inf)
        return [
            at
            for at in quantity.proper_mentions
            if _word_position(key, sentences[at].text) < soonest
        ]

    def _shared(self, quantity: _Quantity) -> list[int]:
        """Return the indices of sentences that could define this quantity as well as another.

        One sentence may state two quantities. A sentence is left out if its existing equation uses
        this quantity, since that would read one relation in both directions. Raise Unsolved if no
        sentence is left.
        """
        owned = [at for at in quantity.mentions if at not in quantity.not_its_own]
        shared = [at for at in owned if quantity not in self._operands(self._owners[at])]
        if not shared:
            raise Unsolved(f"the equations leave the goal open: no sentence gives {quantity.name}")
        return shared

    def _operands(self, quantity: _Quantity) -> list[_Quantity | None]:
        """Return the quantities in a quantity's equation, with None for any not yet created."""
        names = quantity.equation.names if quantity.equation else ()
        return [self._quantities.get(key_of(name)) for name in names]

    def _reclaim_sentence(self, quantity: _Quantity) -> bool:
        """Try to release a sentence that may have been assigned to the wrong quantity.

        This is done only if `quantity` has no unused sentence left to define it. If a sentence that
        mentions it was assigned to another quantity, which has an alternative, that other
        quantity's equation is dropped, to be asked for again. Return whether a sentence was
        released.
        """
        for at in [] if self._free(quantity) else quantity.mentions:
            owner = self._owners.get(at)
            if owner is not None and at not in quantity.not_its_own and self._free(owner):
                owner.not_its_own.add(at)
                self._drop(owner)
                return True
        return False

    def _drop(self, quantity: _Quantity) -> None:
        """Discard a quantity's equation, and release the sentence that it came from."""
        if quantity.sentence is not None and self._owners.get(quantity.sentence) is quantity:
            del self._owners[quantity.sentence]
        if quantity.equation is not None:
            quantity.ctx.record(equation=None, sources=())
        quantity.equation = quantity.first_equation = quantity.sentence = None

    def _take(self, quantity: _Quantity) -> None:
        """Accept the equation that the model wrote for a quantity, and record it in the trace.

        Its source sentence is marked as used, and the names in it are added as quantities to solve.
        Raise Unsolved if the quantity has no equation that passed the checks.
        """
        if quantity.equation is None or quantity.sentence is None:
            raise Unsolved(f"no equation for {quantity.name} passed the checks: {quantity.fault}")
        self._owners.setdefault(quantity.sentence, quantity)
        source = self._index.sentences[quantity.sentence]
        remark = quantity.first_equation and f"first written as {quantity.first_equation.written}"
        quantity.ctx.record(equation=quantity.equation.text, sources=(source,), remark=remark)
        for part, name in enumerate(quantity.equation.names):
            self._quantity(name, quantity.ctx.below(), part)

    async def _read(self, job: tuple[_Quantity, list[int], int], _: Context) -> None:
        """Ask the model for a quantity's equation, and store the result on the quantity.

        `job` holds the quantity, the indices of its candidate sentences, and the tries allowed.
        If an equation fails a check, the next try shows only the likeliest sentence. If a try with
        that one sentence fails too, the next prompt also says what was wrong.
        """
        quantity, places, tries = job
        places, sentences, fault = places[:_MOST_SHOWN], self._index.sentences, None
        for tries_left in reversed(range(tries)):
            self.calls_left -= 1
            reply = await quantity.ctx.generate(
                "condition" if self._is_logic else "equation",
                role="equation",
                about=quantity.name,
                sentences=[sentences[at].text for at in places],
                fault=fault,
            )
            visible = split_thinking(reply).visible
            likeliest = max(
                places, key=lambda at: _likeness(quantity.name, visible, sentences[at].text)
            )
            try:
                read = read_condition if self._is_logic else read_formula
                equation = read(quantity.name, right_side(quantity.name, visible.replace("_", " ")))
                require_stated(equation, sentences[likeliest].text)
                if tries_left:  # the number may be a date, or the like
                    require_a_number(equation, sentences[likeliest].text)
            except BadLine as error:
                quantity.fault = str(error).rstrip(".")
                quantity.ctx.record(rejected=(quantity.fault,))
                fault = f"{quantity.name} = {visible.strip()[:200]}\nThat is wrong. {error}"
                fault, places = fault if len(places) == 1 else None, [likeliest]
            else:
                sentence = sentences[likeliest].text
                if tries_left and needs_direction(equation, sentence):
                    self.calls_left -= 1
                    if other := await turned(equation, sentence, quantity.ctx.below()):
                        quantity.first_equation, equation = equation, other
                quantity.equation, quantity.sentence = equation, likeliest
                return


def _proper_part(name: str) -> str:
    """Return only the capitalised words of a name."""
    return " ".join(word for word in name.split() if word[0].isupper())


def _word_position(key: str, sentence: str) -> int:
    """Return how many words come before a name in its clause of a sentence.

    `key` is the normalised name, and only its first word is looked for. Clauses are separated by
    commas, and the smallest count is returned, or 99 if the word is absent. A sentence is more
    likely to be about a name that comes early in one of its clauses.
    """
    clauses = [words_of(clause) for clause in sentence.split(",")]
    first = key.partition(" ")[0]
    return min((words.index(first) for words in clauses if first in words), default=99)


def _likeness(name: str, reply: str, sentence: str) -> tuple[int, int]:
    """Return a sort key for how well a sentence matches the formula in a reply; higher is better.

    The first item counts the formula's words and numbers that the sentence contains. The second is
    minus the number of other names and numbers in the sentence, apart from `name`.
    """
    written = words_of(re.split("[=\n]", reply.strip())[0])
    present = {*words_of(sentence), *map(str, numbers_in(sentence))}
    telling = words_of(" ".join(re.findall(r"(?<= )[A-Z]\w*|\d+", sentence)))
    others = set(telling) - {*written, *words_of(name)}
    return sum(word in present for word in written), -len(others)
