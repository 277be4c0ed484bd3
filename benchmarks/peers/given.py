"""The requests that factor sent. Their file is each script's last argument."""

import json
import sys
from pathlib import Path

BODIES = json.loads(Path(sys.argv[-1]).read_text())
CONCURRENCY = 64


def chat_parts():
    """The instruction, the examples and the questions."""
    instruction, *turns, _ = [message["content"] for message in BODIES[0]["messages"]]
    examples = [{"question": q, "answer": a} for q, a in zip(turns[::2], turns[1::2], strict=True)]
    questions = [{"question": body["messages"][-1]["content"], "answer": "1"} for body in BODIES]
    return instruction, examples, questions
