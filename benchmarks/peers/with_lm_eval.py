"""lm-eval, spared the indexing of its own tasks and the bootstrap."""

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
results = lm_eval.simple_evaluate(
    model="local-chat-completions",
    model_args={
        "model": "instant",
        "base_url": f"{sys.argv[1]}/chat/completions",
        "num_concurrent": CONCURRENCY,
    },
    tasks=[task],
    task_manager=TaskManager(include_defaults=False),
    system_instruction=instruction,
    apply_chat_template=True,
    fewshot_as_multiturn=True,
    bootstrap_iters=0,
)
assert results["results"]["nested"]["exact_match,none"] == 1
