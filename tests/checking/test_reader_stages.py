"""Each stage of the reader by itself, from text to claims, so that a failure names its cause."""

import pytest

from factor.checking.english.subjects import Subjects
from factor.checking.reading.amounts import with_bare_numbers
from factor.checking.reading.comparisons import with_comparisons_as_sums
from factor.checking.reading.equations import equations_in
from factor.checking.reading.formulas import vocabulary_of
from factor.checking.reading.reader import read_claims
from factor.checking.reading.retractions import AssertedLine, Assertion, settle
from factor.tasks.families.arithmetic import ArithmeticTask

NOTATION = ArithmeticTask.notation


def read(text):
    return read_claims(vocabulary_of(NOTATION), text)


@pytest.mark.parametrize(
    ("stage", "text", "wanted"),
    [
        (with_bare_numbers, "£5 + €7 = 12 euros", "5 + 7 = 12 euros"),
        (with_bare_numbers, "60 miles/hour * 2 hours = 120/day", "60 * 2 = 120"),
        (with_bare_numbers, "five plus seven is twelve.", "5 plus 7 is 12 ."),
        (with_bare_numbers, "one of the 3 boxes", "one of the 3 boxes"),
        (with_bare_numbers, "6 * 3 = <<6*3=18>>18", "6 * 3 = 18"),
        (with_bare_numbers, "It holds <<6*3=18>>18.", "It holds 6*3= 18."),
        (with_bare_numbers, "4 (from above) + 5 = 9", "4 + 5 = 9"),
        (with_comparisons_as_sums, "4 fewer eggs than 2 * 7", "(2 * 7-4 )"),
        (with_comparisons_as_sums, "4 more than twice 7", "((7*2 )+4 )"),
        (with_comparisons_as_sums, "a third of 12", "(12/3 )"),
        (with_comparisons_as_sums, "20% of 50", "20% * 50"),
        (with_comparisons_as_sums, "half of 10 - 4", "half of 10 - 4"),
    ],
)
def test_words_become_sums_and_no_character_moves(stage, text, wanted):
    assert len(stage(text)) == len(text)
    assert " ".join(stage(text).split()) == wanted


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("2 + 3 = 5, and 5 * 4 is 20.", ["2 + 3 = 5", "5 * 4 = 20"]),
        ("2 + 3\n= 5", ["2 + 3 = 5"]),
        ("Divide 10 by 2 to get 5. Add 7 to get 12.", ["10 / 2 = 5", "5 + 7 = 12"]),
        ("Take 2 + 3. The result is 5.", ["2 + 3", "5"]),
        ("Compute 2 + 3. The result is 5.", ["2 + 3 = 5"]),
        ("1 1/2 + .5 + 20% = 2.2", ["1 + 1 / 2 + 0.5 + 20 / 100 = 2.2"]),
    ],
)
def test_claims_are_joined_into_equations(text, wanted):
    found = equations_in(*read(text))
    assert [" = ".join(NOTATION.show(side.tree) for side in each) for each in found] == wanted


@pytest.mark.parametrize(
    ("text", "stance"),
    [
        ("So 2 + 3 = 6.", "asserted"),
        ("Maybe 2 + 3 = 6.", "supposed"),
        ("Is 2 + 3 = 6?", "asked"),
        ("It is not true that 2 + 3 = 6.", "denied"),
        ("If it rains, then 2 + 3 = 6.", "conditional"),
        ("2 + 3 is 6 below 11.", "partial"),
        ("2 hours + 3 minutes = 6 minutes", "partial"),
        ("2 + 3 = 6. Oops.", "withdrawn"),
        ("2 + 3 = 6. Actually, it is 5.", "withdrawn"),
    ],
)
def test_a_claim_has_the_stance_that_its_words_give_it(text, stance):
    assert next(e.stance for e in read(text).claims if e.is_value and e.tree.head == 6) == stance


def test_a_claim_has_the_form_in_which_it_is_written():
    claims = read("2 + 3\n[2 + 3]\nSo 2 + 3.\nTwice 7.").claims
    assert [each.form for each in claims] == ["notation", "symbols", "prose", "phrase"]


@pytest.mark.parametrize(
    ("third", "wanted"),
    [
        (AssertedLine([Assertion("a", 3)]), [set(), set()]),
        (AssertedLine([Assertion("a", 3)], signals_revision=True), [{0}, set()]),
        (AssertedLine([Assertion("c", 3)], signals_revision=True, takes_back=True), [set(), {0}]),
        (AssertedLine([Assertion("a", 3)], signals_revision=True, takes_back=True), [{0}, set()]),
    ],
)
def test_regret_takes_back_the_last_claim_unless_an_earlier_one_is_redone(third, wanted):
    lines = [AssertedLine([Assertion("a", 1)]), AssertedLine([Assertion("b", 2)]), third]
    settle(lines)
    assert [line.retracted for line in lines[:2]] == wanted


def test_names_and_pronouns_become_keys():
    subjects = Subjects(["Faye", "Jade"], {"has": "found", "things": "shells"})
    resolved = subjects.resolved("Faye's total must be 4 more shells than Jade's 14")
    assert resolved == "ǂa is 4 more than ǂva" and subjects.named("ǂva") == ("Jade", 14)
    assert subjects.resolved("So she found nine.") == "so ǂpshe is 9."
