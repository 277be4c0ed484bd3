"""Writes the warnings that qualify a result, for the terminal, `compare` and the report."""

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
    """One statement about the results, with flags that decide where it is shown."""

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
    LOOP_STOPPED: "any reply that wrote the same lines three times in a row was stopped early, "
    "and counts as truncated.",
    LABELS_DISAGREE: "most of the file's labels do not fit this task, so the file may ask "
    "something else, and then these scores mean nothing.",
}
GRAVE_FLAGS = (LABELS_DISAGREE, SIMULATED, INCOMPLETE, ASSISTED)
_FLAGS_IN_TABLE = (SIMULATED, INCOMPLETE)
MOST_DESCRIBED = 6  # systems; the tables have the rest
_MOST_NAMED = 2


def caveats(systems: Sequence[System]) -> list[Finding]:
    """Return every warning about the systems' results, and about comparing them with each other."""
    return [*system_caveats(systems), *_different_problems(systems), *_different_places(systems)]


def system_caveats(systems: Sequence[System]) -> Iterator[Finding]:
    """Yield the warnings that hold for each system alone, whatever it is compared with."""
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
    """Yield a warning that explains each of `flags`, if any system's results carry it."""
    for flag in flags:
        if flagged := [each for each in systems if flag in each.total.flags]:
            text = _about(flagged, systems, _FLAG_MEANINGS[flag])
            yield Finding(text, True, flag in _FLAGS_IN_TABLE)


def said_once(systems: Sequence[System], describe: Callable[[System], str | None]) -> list[str]:
    """Return each distinct sentence that `describe` gives, led by the systems it applies to."""
    subjects = defaultdict(list)
    for each in systems:
        if sentence := describe(each):
            subjects[sentence].append(each)
    return [_about(some, systems, sentence) for sentence, some in subjects.items()]


def share_problems(systems: Sequence[System]) -> bool:
    """Return whether all the systems were scored on the same problems."""
    return len({frozenset(score.problem for score in each.scores) for each in systems}) <= 1


def _about(some: Sequence[System], systems: Sequence[System], sentence: str) -> str:
    """Return the sentence led by the names of `some`, or alone if those are all `systems`."""
    if len(some) == len(systems):
        return sentence[0].upper() + sentence[1:]
    return f"{names_of(some, systems)}: {sentence}"


def names_of(some: Sequence[System], systems: Sequence[System]) -> str:
    """Return the names of `some` of the `systems`, as a list in English.

    In a large run, an agent's name stands for all its swept settings on all models. If the list
    would still be too long, return a count instead.
    """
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
    """Return a warning if something other than the tested model split the problems."""
    splitter = system.total.structure
    if splitter in (None, "model"):
        return None
    programs = {PARSER: "a parser", ORACLE: "an exact solver (the oracle)"}
    who = programs.get(str(splitter), f"a second model, {splitter},")
    return (
        f"{who} split each problem into pieces, and the model only answered the pieces. So this "
        "does not show that the model can split a problem itself."
    )


def _departures(system: System) -> str | None:
    """Return a warning if the agent's settings differ from those of the published method."""
    changes = "; ".join(system.agent.departures)
    return f"the settings differ from the published ones: {changes}." if changes else None


def _strictness(system: System) -> str | None:
    """Return a warning about the shortcut that a strict task allows, if the task is strict."""
    if not system.run.plan.task_settings.get("strict"):
        return None
    return (
        "on a strict task the outer operators say nothing about the answer, but counting the "
        "negations above the deepest value gives it away."
    )


def _unlabelled(system: System) -> str | None:
    """Return a warning that counts the answers with no label to be scored against, if any."""
    count = system.total.outcomes["unscored"]
    return f"with no label, {counted(count, 'answer')} could not be scored." if count else None


def _rounding(system: System) -> str | None:
    """Return a warning if some wrong answers would be right under `--match rounded`."""
    if not (count := sum(RIGHT_IF_ROUNDED in score.flags for score in system.scores)):
        return None
    wrong = counted(system.total.outcomes["wrong"], "wrong answer")
    return f"if the labels were rounded, use --match rounded. It would credit {count:,} of {wrong}."


def _all_reasoned(system: System) -> str | None:
    """Return advice if there is no score because every reply reasoned when asked not to."""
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
    """Return a warning if thinking was requested and some replies had none."""
    if NO_THINKING not in system.total.flags:
        return None
    count = sum(NO_THINKING in score.flags for score in system.scores)
    return (
        f"thinking was asked for, but there was none in {count:,} of {system.total.made:,} "
        "attempts. Under hf/, --thinking-budget opens the thought for the model."
    )


def _unknown_p(system: System) -> str | None:
    """Return a warning if `p_correct` was requested and is missing for some attempts."""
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
    """Yield a warning if filler was in the user's message for some, and the reply for others."""
    places = {place for e in systems for place in (e.total.filler_in or "").split(" and ") if place}
    if len(places) > 1:
        text = (
            "Some filler stands in the user's turn and some in the reply. Those are different "
            "experiments: set filler_in=user to compare like with like."
        )
        yield Finding(text, True)


def _few_questions(systems: Sequence[System]) -> Iterator[str]:
    """Yield a warning if at least half of a system's calls repeated an earlier question.

    Equal questions share one cached reply, so many calls can be little evidence.
    """
    counts = {
        each: distinct
        for each in systems
        if (distinct := each.total.distinct_replies) and 2 * distinct <= each.total.calls
    }
    consequence = "The score rests on those few replies, so it depends heavily on the prompt."
    if len(set(counts.values())) == 1:
        asked = counted(next(iter(counts.values())), "different question")
    elif len(counts) > MOST_DESCRIBED:
        asked = f"{min(counts.values()):,} to {max(counts.values()):,} different questions"
    else:
        if counts:
            asked = listed(f"{count:,} for {each.name}" for each, count in counts.items())
            yield (
                "Most calls repeated an earlier question. The number of different questions was "
                f"{asked}. {consequence}"
            )
        return
    sentence = f"most calls were repeats, and the model saw only {asked}. {consequence}"
    yield _about(list(counts), systems, sentence)


def _unanswered(system: System) -> str | None:
    """Return a count of the attempts with no answer, by cause, if they are at least 5% of all."""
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
    """Yield a warning if the systems were not all asked the same problems."""
    if not share_problems(systems):
        text = (
            "Not all were asked the same problems, so their totals cannot be compared directly. "
            "The paired tests use only the problems that a pair shares."
        )
        yield Finding(text, True)
