"""A field that is added to a request cannot be left out of its key."""

from dataclasses import dataclass, fields, replace

from factor.records import Model, PlannedModel, Preamble, Request, Sampling
from factor.runner.callers.base import Caller


class Keys(Caller):
    call = count_tokens = context = None


def key(request):
    return Keys(PlannedModel("m", Model("m"))).key(request, 0, None)


@dataclass(frozen=True)
class LaterSampling(Sampling):
    logprobs: int = 0


PLAIN = Request("answer", Preamble(""), "1+1")


def test_a_new_field_changes_a_key_only_once_it_is_set():
    assert key(replace(PLAIN, sampling=LaterSampling())) == key(PLAIN)
    assert key(replace(PLAIN, sampling=LaterSampling(logprobs=5))) != key(PLAIN)


def test_every_field_counts():
    asked = [each for each in fields(Request) if each.name != "is_brief"]
    others = {"preamble": Preamble("Add."), "sampling": Sampling(0.5)}
    changed = [replace(PLAIN, **{f.name: others.get(f.name, "7")}) for f in asked]
    changed += [replace(PLAIN, sampling=Sampling(**{f.name: 7})) for f in fields(Sampling)]
    assert len({*map(key, changed), key(PLAIN)}) == len(changed) + 1


def test_a_brief_call_keeps_the_key_that_it_had_with_thinking_left_on():
    without_thinking = replace(PLAIN, sampling=Sampling(thinking=False))
    assert key(replace(without_thinking, is_brief=True)) == key(PLAIN) != key(without_thinking)
