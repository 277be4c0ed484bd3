"""lm-eval. With TRIMMED set, it is spared the indexing of its own tasks and the bootstrap."""

import os
import sys

import datasets
import lm_eval
from given import CONCURRENCY, chat_parts
from lm_eval.tasks import TaskManager

instruction, examples, questions = chat_parts()
task = {
    "task": "nested",
    "custom_dataset": lambda **_: {"test": datasets.Dataset.from_list(questions)},
    "test_split": "test",
    "output_type": "generate_until",
    "doc_to_text": "question",
    "doc_to_target": "answer",
    "num_fewshot": len(examples),
    "fewshot_config": {"sampler": "first_n", "samples": examples},
    "generation_kwargs": {"until": ["\n"], "max_gen_toks": 16},
    "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
}
trimmed = {}
if os.environ.get("TRIMMED"):
    trimmed = {"task_manager": TaskManager(include_defaults=False), "bootstrap_iters": 0}
results = lm_eval.simple_evaluate(
    model="local-chat-completions",
    model_args={
        "model": "instant",
        "base_url": f"{sys.argv[1]}/chat/completions",
        "num_concurrent": CONCURRENCY,
    },
    tasks=[task],
    system_instruction=instruction,
    apply_chat_template=True,
    fewshot_as_multiturn=True,
    **trimmed,
)
assert results["results"]["nested"]["exact_match,none"] == 1
