"""The guide's recipes for training, in the real libraries. Opt in with FACTOR_TEST_TRAINERS=1.

Each needs its library installed. Add -s to see the rewards before and after GRPO.
"""

import json
import os
import re
from pathlib import Path
from statistics import fmean

import pytest

import factor

pytestmark = pytest.mark.skipif(
    not os.environ.get("FACTOR_TEST_TRAINERS"), reason="set FACTOR_TEST_TRAINERS=1 to run trainers"
)
DOCS = Path(__file__).parents[2] / "docs"
PAGE = "".join(
    (DOCS / name).read_text("utf-8")
    for name in ("guide/train-on-the-reward.md", "reference/reward.md")
)
TASK, PROBLEM = "nested-arithmetic", "(2 + 3) * 4"
RIGHT, WRONG = "= 5 * 4\n= 20", "= 6 * 4\n= 24"


def recipe(word):
    (block,) = (e for e in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL) if word in e)
    return f"import factor\n{block}"


def names_of(word):
    exec(recipe(word), names := {})
    return names


def on_the_test_split(model):
    """Return a greedy run at the depth of training and one deeper, and print its rewards."""
    model = factor.Model(f"hf/{model}", dtype="float32")
    result = factor.run(TASK, model=model, agent="multistep", depth="2-3", n=100, k=2, split="test")
    for row in result.rows:
        attempts = [each for each in result.attempts() if each.problem.depth == row.depth]
        replies = [each.nodes[0].reply for each in attempts]
        rewards = factor.reward(TASK)(
            replies, expression=[each.problem.expression for each in attempts]
        )
        print(
            f"{model.spec}, depth {row.depth}: accuracy {row.accuracy}, reward "
            f"{fmean(rewards):.3f}, valid proofs {row.valid_proofs}"
        )
    return result


def test_trl_trains_on_the_reward():
    pytest.importorskip("trl")
    before = on_the_test_split("HuggingFaceTB/SmolLM2-135M-Instruct")
    trainer = names_of("GRPOTrainer")["trainer"]
    trainer.save_model("tuned")
    print(factor.compare([before, on_the_test_split("./tuned")], metric="valid_proofs"))
    logs = [each for each in trainer.state.log_history if "reward" in each]
    assert all(0 < each["rewards/factor_nested_arithmetic/mean"] < 1 for each in logs)
    assert any(each["grad_norm"] > 0 for each in logs)


def test_verl_loads_and_calls_the_function():
    loading = pytest.importorskip("verl.trainer.ppo.reward")
    from omegaconf import OmegaConf

    Path("mine.py").write_text(recipe("compute_score"))
    named = {"custom_reward_function": {"path": "mine.py", "name": "compute_score"}}
    score = loading.get_custom_reward_fn(OmegaConf.create({"reward": named}))
    given = {"data_source": TASK, "ground_truth": "20", "extra_info": {"expression": PROBLEM}}
    assert [score(solution_str=each, **given) for each in (RIGHT, WRONG)] == [1, 0]


def test_gepa_reflects_on_the_feedback():
    gepa, reflections = pytest.importorskip("gepa"), []

    def reflect(prompt):
        reflections.append(json.dumps(prompt))
        return "```\nTake care.\n```"

    found = gepa.optimize(
        seed_candidate={"system_prompt": "Work it out."},
        trainset=[{"input": PROBLEM}] * 3,
        task_lm=lambda messages: RIGHT if "care" in messages[0]["content"] else WRONG,
        evaluator=names_of("EvaluationResult")["evaluator"],
        reflection_lm=reflect,
        max_metric_calls=12,
    )
    assert found.best_candidate == {"system_prompt": "Take care."}
    assert "2 + 3 is 5, not 6" in reflections[0]


def test_inspect_scores_with_the_judge():
    inspect = pytest.importorskip("inspect_ai")
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    outputs = [ModelOutput.from_content("mockllm", each) for each in (RIGHT, WRONG)]
    for each in outputs:
        each.usage = ModelUsage()  # or it would download a tokenizer to count with
    task = inspect.Task(
        [Sample(PROBLEM), Sample(PROBLEM)], scorer=names_of("@scorer")["valid_proof"]()
    )
    model = get_model("mockllm/model", custom_outputs=outputs)
    (log,) = inspect.eval(task, model=model, display="none")
    assert log.results.scores[0].metrics["accuracy"].value == 0.5
