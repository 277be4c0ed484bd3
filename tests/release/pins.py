"""The cache keys and verdicts of each built-in strategy, on a formula, a story and a question.

`pinned.json` is what this printed at the last release, when run in an empty folder, but for the
agents whose prompts `CHANGELOG.md` says have changed. A changed key makes users pay again for a
stored reply, and a changed verdict changes a published number.
"""

import contextlib
import json
import sqlite3

import factor

ANY_TASK = ("direct", "direct-padded", "multistep", "multistep-votes")
ANY_TASK += ("factored", "least-to-most", "self-critique")
WITH_A_TREE = (*ANY_TASK, "stepwise", "stepwise-retries", "recursive", "recursive-retries")
AGENTS = {
    "nested": WITH_A_TREE,
    "nested-arithmetic": WITH_A_TREE,
    "story-arithmetic": WITH_A_TREE,
    "story-logic": WITH_A_TREE,
    "questions": ANY_TASK,
}
QUESTIONS = [
    {"question": "A van has 2 crates of 6 jars and 3 more. How many jars is that?", "answer": "15"},
    {"question": "A van has 2 crates of 6 jars and 4 more. How many jars is that?", "answer": "16"},
]


class Scripted(factor.Backend):
    """It answers both questions as if they were the first, and slips on the second."""

    async def complete(self, request, key):
        asked = request.question.rpartition("Question: ")[2]
        extra = 4 if "4 more" in request.question else 3
        if request.role == "plan" or (request.role == "subquestions" and "is that" in asked):
            return factor.Reply("1. How many jars are in the crates?")
        if request.role == "subanswer" and "is that" not in asked:
            return factor.Reply("They hold 2 * 6 = 12 jars. The answer is 12.")
        replies = {"subquestions": "None.", "answer": "15", "critique": "The last step is wrong."}
        working = f"That is 12 + {extra} = 15 jars.\nThe answer is 15."
        return factor.Reply(replies.get(request.role, working))


def pinned(task, agent):
    path = f"{task}-{agent}.db"
    if task == "questions":
        factor.register_model("scripted", Scripted)
        options = {"input": QUESTIONS, "model": "scripted/model"}
    else:
        options = {"depth": 2, "n": 3, "model": "sim/noisy:0.25"}
    result = factor.run(task, agent=agent, k=2, db=path, **options)
    with contextlib.closing(sqlite3.connect(path)) as store:
        keys = sorted(key for (key,) in store.execute("SELECT key FROM calls"))
    return {"keys": " ".join(key[:8] for key in keys), "verdicts": [*map(_of, result.attempts())]}


def _of(attempt):
    working = attempt.working
    steps = " ".join(step.verdict for step in working.steps) if working else None
    calls = " ".join(str(node.verdict) for node in attempt.nodes)
    return (
        f"{attempt.problem.id} {attempt.outcome} {attempt.predicted}; steps {steps}; "
        f"proof {working and working.valid_proof}; calls {calls}; blame {attempt.blame}"
    )


if __name__ == "__main__":
    cases = [(task, agent) for task, agents in AGENTS.items() for agent in agents]
    print(json.dumps({" ".join(each): pinned(*each) for each in cases}, indent=1))
