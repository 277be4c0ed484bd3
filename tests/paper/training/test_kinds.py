"""Each kind of model really trains, and is then run like any other."""

import json
from pathlib import Path

import pytest

import factor
from factor import FactorError

pytestmark = pytest.mark.slow

pytest.importorskip("lightning")

TINY = {"layers": 1, "width": 64, "dtype": "float32", "device": "cpu"}
# So few problems that a few seconds are enough to learn them by heart.
BY_HEART = {"problems": 2, "paper_split": True, "batch_size": 4, "steps": 150, "n": 0, **TINY}
BRIEF = {"problems": 20, "batch_size": 4, "steps": 12, "n": 0, **TINY}


def flags(settings):
    for name, value in settings.items():
        yield from [f"--{name.replace('_', '-')}", *[value] * (value is not True)]


def training_problems(recipe):
    from factor.catalog.tasks import load_task
    from factor.paper.training.splits import DataSplit

    split = DataSplit(load_task(recipe.task), recipe)
    return [split.text(item) for items in split.training.values() for item in items]


@pytest.mark.parametrize(
    ("settings", "agent"),
    [
        ({"kind": "causal"}, "multistep"),
        # After 250 steps T5's loss can still be 0.05, where a processor's rounding decides a token.
        ({"kind": "seq2seq", "task": "nested-polish", "layers": 2, "steps": 450}, "multistep"),
        ({"kind": "encoder"}, "direct"),
        ({"kind": "causal", "stepwise": True}, "stepwise"),
    ],
)
def test_the_loss_falls_and_factor_run_asks_as_the_model_was_taught(cli, settings, agent):
    done = factor.train("model", learning_rate=0.003, **BY_HEART | settings)
    assert done.losses[-1][1] < done.losses[0][1] / 10

    problems = training_problems(done.recipe)
    Path("seen.txt").write_text("\n".join(problems))
    run = ("run", done.recipe.task, "--model", "hf/model", "--agent", agent, "--json")
    [total] = cli(*run, "--input", "seen.txt").json["totals"]
    assert total["n"] == total["correct"] == 2 * done.recipe.problems
    assert total["exact_match"] == (None if agent == "direct" else 1)
    assert cli(*run, "--input", "seen.txt").json["totals"][0]["calls_sent"] == 0


def test_the_command_ends_with_held_out_depths_beside_the_paper(cli):
    ran = cli("train", "-o", "a b", *flags(BRIEF | {"n": 4}))
    assert ran.code == 0
    rows = [line.split() for line in ran.out.splitlines() if line.strip()[:2] in ("2 ", "3 ", "4 ")]
    assert [(row[0], row[2], row[4]) for row in rows] == [
        ("2", "0.999", "0.941"),
        ("3", "0.608", "0.002"),
        ("4", "0.606", "0.000"),
    ]
    assert max(map(len, ran.out.splitlines())) <= 80
    assert "factor run nested --model 'hf/a b'" in ran.err

    again = cli("train", "-o", "a b", *flags(BRIEF | {"n": 4}), "--json")
    assert "Training" not in again.err
    assert [(r["n"], r["calls_sent"]) for r in again.json["validation"]["rows"]] == [(4, 0)] * 3


def test_the_folder_is_an_ordinary_model_that_can_be_fine_tuned():
    import transformers

    first = factor.train("first", kind="seq2seq", **BRIEF)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained("first")
    tokenizer = transformers.AutoTokenizer.from_pretrained("first")
    assert model.num_parameters() == first.parameters
    assert tokenizer.tokenize("~(0+1)") == list("~(0+1)")
    second = factor.train("second", base="first", problems=20, steps=3, n=0)
    assert second.recipe.kind == "seq2seq"
    assert second.losses[0][1] < first.losses[0][1]


def test_an_interrupted_training_ends_with_the_weights_of_an_unbroken_one(monkeypatch, capsys):
    from factor.paper.training import callbacks, learner

    def weights(folder):
        return Path(folder, "model.safetensors").read_bytes()

    unbroken = factor.train("unbroken", **BRIEF)
    usual = learner.Learner.training_step

    def interrupting(self, batch):
        if self.global_step == 7:
            raise KeyboardInterrupt
        return usual(self, batch)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(callbacks, "LEAST_SECONDS_BETWEEN_CHECKPOINTS", 0)
        patched.setattr(learner.Learner, "training_step", interrupting)
        factor.train("broken", **BRIEF)
    with pytest.raises(FactorError, match="training is not finished"):
        factor.run(model="hf/broken", n=1)

    resumed = factor.train("broken", **BRIEF, progress=True)
    assert "from step 7" in capsys.readouterr().err
    assert resumed.losses == unbroken.losses
    assert weights("broken") == weights("unbroken")
    assert not Path("broken/checkpoint.ckpt").exists()
    factor.train("other", **BRIEF, seed=1)
    assert weights("other") != weights("unbroken")


def test_a_folder_with_anything_else_in_it_is_left_alone():
    factor.train("model", **BRIEF)
    before = Path("model/training.json").read_text()
    with pytest.raises(FactorError, match="--steps 12, not 13"):
        factor.train("model", **BRIEF | {"steps": 13})
    assert Path("model/training.json").read_text() == before
    assert json.loads(before)["finished"]
    with pytest.raises(FactorError, match="already holds other files"):
        factor.train(".", **BRIEF)

    with pytest.raises(FactorError, match="trained on nested, and has no token"):
        factor.run("nested-words", model="hf/model", agent="direct", n=1)
    with pytest.raises(FactorError, match="never taught to split"):
        factor.run(model="hf/model", agent="factored", n=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--steps 0", "--steps must be a whole number from 1"),
        ("--steps 5 --epochs 1", "not both"),
        ("--depth 5", "must be 2 or 3"),
        ("--width 30", "multiple of --heads"),
        ("--kind encoder --stepwise", "writes no steps"),
        ("--random-weights", "Without --base"),
        ("--learning-rate nan", "must be above 0"),
        ("--task nestd", "Did you mean 'nested'"),
        ("--n -1", "--n must be 0 or more"),
        ("--base ./nowhere", "There is no folder"),
        ("--problems 5 --max-length 2", "is that short"),
        ("--problems 5 --devices 0", "--devices must be"),
        ("--problems 5 --dtype fp8", "Unknown precision"),
        ("--problems 5 --width 400000", "the limit is"),
        ("--problems 5 --db .", "Cannot use the store"),
    ],
)
def test_a_bad_flag_is_named_before_anything_is_written(cli, arguments, message):
    ran = cli("train", "-o", "model", *arguments.split())
    assert (ran.code, Path("model").exists()) == (2, False)
    assert message in ran.words


def test_without_the_extra_the_error_says_how_to_get_it(cli, monkeypatch):
    monkeypatch.setattr("factor.paper.training.fit.find_spec", lambda name: None)
    ran = cli("train", "-o", "model", "--problems", 5)
    assert ran.code == 2
    assert 'pip install ".[train]"' in ran.words
