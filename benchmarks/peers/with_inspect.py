"""Inspect AI, with its display and its live log off."""

import sys

import inspect_ai
from given import BODIES, CONCURRENCY
from inspect_ai.dataset import Sample
from inspect_ai.scorer import match
from inspect_ai.solver import generate

samples = [Sample(input=body["messages"], target="1") for body in BODIES]
(log,) = inspect_ai.eval(
    inspect_ai.Task(dataset=samples, solver=generate(), scorer=match()),
    model="openai-api/local/instant",
    model_base_url=sys.argv[1],
    model_args={"api_key": "none"},
    max_connections=CONCURRENCY,
    temperature=0,
    display="none",
    log_realtime=False,
)
assert log.results.scores[0].metrics["accuracy"].value == 1
