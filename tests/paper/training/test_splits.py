"""The paper's splits, and what the model is shown of them."""

from collections import Counter
from itertools import islice
from types import SimpleNamespace

import pytest

from factor.catalog.tasks import load_task
from factor.paper.training.recipe import Recipe
from factor.paper.training.splits import DataSplit


def split_of(**settings):
    recipe = Recipe(**settings).resolved()
    return DataSplit(load_task(recipe.task), recipe)


@pytest.fixture(scope="module")
def shallow():
    return split_of(paper_split=True)


def test_the_first_split_is_the_papers(shallow):
    assert {depth: len(items) for depth, items in shallow.training.items()} == {1: 64, 2: 16_420}
    assert (len(shallow.seen), shallow.left_over(2)) == (16_484, 2_012)


@pytest.mark.slow
def test_the_second_split_is_the_papers_and_holds_no_validation_problem():
    split = split_of(paper_split=True, depth=3)
    sizes = {depth: len(set(items)) for depth, items in split.training.items()}
    assert sizes == {1: 64, 2: 10_000, 3: 20_000}
    held_out = split.validation(3, 1000)
    assert len(set(held_out)) == 1000
    assert split.seen.isdisjoint(held_out)


def test_draws_are_held_out_and_balanced_and_at_depth_2_must_overlap(shallow):
    draws = [shallow.validation(2, 1000, draw) for draw in range(3)]
    for draw in draws:
        assert len(set(draw)) == 1000
        assert shallow.seen.isdisjoint(draw)
        assert set(Counter(shallow.task.evaluate(item.expr) for item in draw).values()) == {500}
    assert 1000 < len(set().union(*draws)) <= 2_012


def test_a_notation_changes_no_problem():
    infix, polish = (split_of(task=task, problems=50) for task in ("nested", "nested-polish"))
    assert infix.training == polish.training
    assert infix.validation(3, 20) == polish.validation(3, 20)


def test_only_the_default_adds_bare_negations_and_oversamples_depth_1(shallow):
    batches = pytest.importorskip("factor.paper.training.batches")

    def questions(**settings):
        examples = batches.training_examples(
            split_of(problems=2000, **settings), Recipe(**settings)
        )
        return Counter(example.question for example in examples)

    usual, papers = questions(), questions(paper_split=True)
    assert usual["~0"] == usual["~1"] == usual["(0+1)"] == 4
    assert (papers["~0"], papers["(0+1)"], max(papers.values())) == (0, 1, 1)


def test_a_stepwise_example_is_one_step_given_those_before():
    batches = pytest.importorskip("factor.paper.training.batches")
    examples = batches.training_examples(split_of(problems=64), Recipe(stepwise=True))
    assert {each[1:] for each in examples if each.question == "~(1+0)"} == {
        ((), ("~1",)),
        (("~1",), ("0",)),
    }


def test_batches_go_on_from_any_step_and_an_epoch_shows_each_example_once():
    batches = pytest.importorskip("factor.paper.training.batches")
    examples = [batches.TrainingExample("1" * length, (), ("1",)) for length in range(1, 41)]
    feed = batches.Batches(examples, None, SimpleNamespace(label2id={}), Recipe(batch_size=5))
    unbroken = list(islice(feed.starting_at(0), 20))
    assert sorted(example for batch in unbroken[:8] for example in batch) == examples
    assert list(islice(feed.starting_at(7), 13)) == unbroken[7:]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["causal", "seq2seq", "encoder"])
def test_a_pretrained_tokenizer_spells_every_sign_and_pruning_splits_alike(shallow, kind):
    networks = pytest.importorskip("factor.paper.training.networks")
    alphabet = "()*+01=~"  # T5's vocabulary has no ~
    base = {"base": networks.TOKENIZER_OF[kind]}
    whole, pruned = (
        networks.make_tokenizer(Recipe(kind=kind, tokenizer="pretrained", **more), alphabet)
        for more in (base, {})
    )
    assert len(pruned) < 200 < len(whole)
    for item in shallow.validation(3, 30):
        text = "=".join([shallow.text(item), *shallow.proof(item)])
        assert whole.tokenize(text) == pruned.tokenize(text)
        for tokenizer in (whole, pruned):
            assert tokenizer.decode(tokenizer.encode(text), skip_special_tokens=True) == text
