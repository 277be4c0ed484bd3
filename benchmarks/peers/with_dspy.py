"""DSPy, with its cache and history off."""

import sys

import dspy
from given import CONCURRENCY, chat_parts

instruction, examples, questions = chat_parts()
model = dspy.LM("openai/instant", "chat", 0, cache=False, api_base=sys.argv[1], api_key="none")
dspy.configure(lm=model, disable_history=True)
program = dspy.Predict(dspy.Signature("question -> answer", instruction))
program.demos = [dspy.Example(**each) for each in examples]
evaluate = dspy.Evaluate(
    devset=[dspy.Example(**each).with_inputs("question") for each in questions],
    metric=lambda example, predicted: example.answer == predicted.answer,
    num_threads=CONCURRENCY,
)
assert evaluate(program).score == 100
