"""What qualifies a result. The terminal, `compare`, `frontier` and the report all say these."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from factor.records import (
    ASSISTED,
    INCOMPLETE,
    LABELS_DISAGREE,
    LOOP_STOPPED,
    NO_THINKING,
    ORACLE,
    OUTCOMES,
    OVER_BUDGET,
    PARSER,
    REASONING_UNCHECKED,
    RIGHT_IF_ROUNDED,
    SIMULATED,
    THINKING_SUMMARISED,
    THINKING_USED,
    WORKING_HIDDEN,
)
from factor.results.systems import System
from factor.text import counted, listed


class Finding(NamedTuple):
    text: str
    is_caveat: bool = False
    repeats_table: bool = False  # a run's table shows it, so it is not said again under that
    is_detail: bool = False  # it changes nothing in how that table is read


_FLAG_MEANINGS = {
    SIMULATED: "the model is simulated, so this is no evidence about a real one.",
    INCOMPLETE: "some attempts are missing.",
    ASSISTED: "the checker or the oracle helped, so this is not the model's own score.",
    WORKING_HIDDEN: "the provider keeps the model's thinking back. That working was hidden, so it "
    "could not be checked.",
    REASONING_UNCHECKED: "only the arithmetic was checked. The reasoning itself was not, so there "
    "are no valid proofs.",
    THINKING_SUMMARISED: "the provider shows only a summary of the thinking, so that is what was "
    "checked.",
    OVER_BUDGET: "the server let the model think well past its budget.",
    LOOP_STOPPED: "a reply that wrote the same lines three times running was stopped, and counts "
    "as truncated.",
    LABELS_DISAGREE: "most of the file's labels do not fit this task, so the file may ask "
    "something else, and then these scores mean nothing.",
}
GRAVE_FLAGS = (LABELS_DISAGREE, SIMULATED, INCOMPLETE, ASSISTED)
_FLAGS_IN_TABLE = (SIMULATED, INCOMPLETE)
MOST_DESCRIBED = 6  # systems; the tables have the rest
_MOST_NAMED = 2


def caveats(systems: Sequence[System]) -> list[Finding]:
    return [*system_caveats(systems), *_different_problems(systems), *_different_places(systems)]


def system_caveats(systems: Sequence[System]) -> Iterator[Finding]:
    """Those that hold for a system whatever it is compared with."""
    yield from flag_caveats(systems, _FLAG_MEANINGS)
    for describe in (
        _structure,
        _departures,
        _strictness,
        _unlabelled,
        _rounding,
        _all_reasoned,
        _no_thinking,
        _unknown_p,
    ):
        yield from (Finding(text, True) for text in said_once(systems, describe))
    yield from (Finding(text, True) for text in _few_questions(systems))
    yield from (Finding(text, True, True) for text in said_once(systems, _unanswered))


def flag_caveats(systems: Sequence[System], flags: Iterable[str]) -> Iterator[Finding]:
    for flag in flags:
        if flagged := [each for each in systems if flag in each.total.flags]:
            text = _about(flagged, systems, _FLAG_MEANINGS[flag])
            yield Finding(text, True, flag in _FLAGS_IN_TABLE)


def said_once(systems: Sequence[System], describe: Callable[[System], str | None]) -> list[str]:
    """Each different sentence, after the names of all that it is true of."""
    subjects = defaultdict(list)
    for each in systems:
        if sentence := describe(each):
            subjects[sentence].append(each)
    return [_about(some, systems, sentence) for sentence, some in subjects.items()]


def share_problems(systems: Sequence[System]) -> bool:
    return len({frozenset(score.problem for score in each.scores) for each in systems}) <= 1


def _about(some: Sequence[System], systems: Sequence[System], sentence: str) -> str:
    if len(some) == len(systems):
        return sentence[0].upper() + sentence[1:]
    return f"{names_of(some, systems)}: {sentence}"


def names_of(some: Sequence[System], systems: Sequence[System]) -> str:
    """In a large run, an agent's name alone stands for all of its sweep, and on every model."""
    whole = {each.agent.plain_name for each in some}
    whole -= {each.agent.plain_name for each in {*systems} - {*some}}
    if len(some) <= _MOST_NAMED or len(systems) <= MOST_DESCRIBED:
        whole = set()
    names = list(
        dict.fromkeys(e.agent.plain_name if e.agent.plain_name in whole else e.name for e in some)
    )
    if len(names) > 2 * MOST_DESCRIBED:
        return f"{len(some):,} of the {len(systems):,} models and agents"
    return listed(names)


def _structure(system: System) -> str | None:
    splitter = system.total.structure
    if splitter in (None, "model"):
        return None
    who = f"the {splitter}" if splitter in (PARSER, ORACLE) else f"a second model, {splitter},"
    return f"{who} supplied the structure by splitting each problem. The model only did the pieces."


def _departures(system: System) -> str | None:
    changes = "; ".join(system.agent.departures)
    return f"the settings differ from the published ones: {changes}." if changes else None


def _strictness(system: System) -> str | None:
    if not system.run.plan.task_settings.get("strict"):
        return None
    return (
        "on a strict task the outer operators say nothing about the answer, but counting the "
        "negations above the deepest value gives it away."
    )


def _unlabelled(system: System) -> str | None:
    count = system.total.outcomes["unscored"]
    return f"with no label, {counted(count, 'answer')} could not be scored." if count else None


def _rounding(system: System) -> str | None:
    if not (count := sum(RIGHT_IF_ROUNDED in score.flags for score in system.scores)):
        return None
    wrong = counted(system.total.outcomes["wrong"], "wrong answer")
    return f"if the labels were rounded, use --match rounded. It would credit {count:,} of {wrong}."


def _all_reasoned(system: System) -> str | None:
    if system.total.n or not system.total.outcomes["reasoned"]:
        return None
    how = (
        "Switch its thinking off, as with --reasoning-effort none, or use a model that can."
        if THINKING_USED in system.total.flags
        else "Give it more examples with --k, or use --format completion."
    )
    return (
        f"every attempt reasoned before it answered, so there is no score. {how} To score it with "
        f"its reasoning, use --agent {system.agent.plain_name.partition(':')[0]}:thinking=true."
    )


def _no_thinking(system: System) -> str | None:
    if NO_THINKING not in system.total.flags:
        return None
    count = sum(NO_THINKING in score.flags for score in system.scores)
    return (
        f"thinking was asked for, but there was none in {count:,} of {system.total.made:,} "
        "attempts. Under hf/, --thinking-budget opens the thought for the model."
    )


def _unknown_p(system: System) -> str | None:
    row = system.total
    labelled = row.made - row.outcomes["unscored"]
    if not system.agent.logprobs or row.n_with_p_correct == labelled:
        return None
    return (
        f"p_correct is known for only {row.n_with_p_correct:,} of {labelled:,} attempts. In the "
        "others, the server did not list an answer that could matter, or the model was about to "
        "write something other than an answer."
    )


def _different_places(systems: Sequence[System]) -> Iterator[Finding]:
    places = {place for e in systems for place in (e.total.filler_in or "").split(" and ") if place}
    if len(places) > 1:
        text = (
            "Some filler stands in the user's turn and some in the reply. Those are different "
            "experiments: set filler_in=user to compare like with like."
        )
        yield Finding(text, True)


def _few_questions(systems: Sequence[System]) -> Iterator[str]:
    """Equal questions share a reply, so many calls can be little evidence."""
    counts = {
        each: distinct
        for each in systems
        if (distinct := each.total.distinct_replies) and 2 * distinct <= each.total.calls
    }
    if len(set(counts.values())) == 1:
        count = next(iter(counts.values()))
        asked = counted(count, "different question")
        sentence = f"the calls held only {asked}, so this result depends heavily on the prompt."
        yield _about(list(counts), systems, sentence)
    elif len(counts) > MOST_DESCRIBED:
        span = f"{min(counts.values()):,} to {max(counts.values()):,} different questions"
        sentence = f"the calls held only {span}, so these results depend heavily on the prompt."
        yield _about(list(counts), systems, sentence)
    elif counts:
        asked = listed(f"{count:,} for {each.name}" for each, count in counts.items())
        yield (
            "Most calls repeated an earlier question, so these results depend heavily on the "
            f"prompt. The number of different questions was {asked}."
        )


def _unanswered(system: System) -> str | None:
    """Said from one attempt in twenty."""
    row = system.total
    lost = Counter(
        "were stopped for looping"
        if each.outcome == "truncated" and LOOP_STOPPED in each.flags
        else why
        for each in system.scores
        if (why := OUTCOMES[each.outcome].why_no_answer)
    )
    if not lost or 20 * lost.total() < row.n:
        return None
    return f"of {row.n:,} attempts, {listed(f'{n:,} {why}' for why, n in lost.most_common())}."


def _different_problems(systems: Sequence[System]) -> Iterator[Finding]:
    if not share_problems(systems):
        text = (
            "Not all were asked the same problems, so their totals cannot be compared directly. "
            "The paired tests use only the problems that a pair shares."
        )
        yield Finding(text, True)
