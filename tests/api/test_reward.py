"""The reward: a proof in the task's own format earns 1, and nothing else does."""

import io
import math
import pickle
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from writing import ready_places, replaced

import factor
from factor.catalog.tasks import load_task, task_names
from factor.tasks.proof import reduce_once

PROBLEM = "(2 + 3) * (4 - 1) - 6"
PROOF = "5 * (4 - 1) - 6\n= 5 * 3 - 6\n= 15 - 6\n= 9"
GENERATED = [name for name in task_names() if name != "questions"]
OWN_FAMILY = """
import math
from factor import Expr, Infix, Item, Operator, Task

class Divisors(Task):
    notation = Infix([Operator(name, name, call=True) for name in ("gcd", "lcm")], integers=True)

    def apply(self, operator, values):
        return getattr(math, operator)(*values)

    def draw(self, rng, depth):
        def tree(depth):
            if not depth:
                return Expr(rng.randint(2, 30))
            return Expr(rng.choice(["gcd", "lcm"]), (tree(depth - 1), tree(depth - 1)))

        return Item(tree(depth))
"""


def paid(*completions, task="nested-arithmetic", problem=PROBLEM, **weights):
    columns = {"expression": [problem] * len(completions), "trainer_state": object()}
    return factor.reward(task, **weights)(prompts=None, completions=list(completions), **columns)


def earned(row, *replies, **weights):
    columns = {key: [value] * len(replies) for key, value in row.items()}
    return factor.reward(row["task"], **weights)(list(replies), **columns)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (PROOF, 1),
        ("(2+3)*(4-1)-6\r\n=(2+3)*3-6\r\n\r\n= 5*3-6\r\n  15 - 6\r\n=9\r\n", 1),
        (f"{PROOF}\nThe answer is 9.", 1),
        (f"{PROOF}\n\\boxed{{9}}", 1),
        (f"<think>It is 8.</think>\n{PROOF}", 1),
        (f"{PROOF}\nThe answer is 8.", 0.8),
        (f"{PROOF}\nOr so they say.", 0.8),
        ("5 * (4 - 1) - 6\n= 5 * 3 - 6", 0.8 * 2 / 4),
        ("5 * (4 - 1) - 6\n= 5 * 3 - 6\n= 9", 0.8 * 2.5 / 4),
        ("5 * (4 - 1) - 6\n= 5 * 2 - 6\n= 5 * 3 - 6\n= 15 - 6", 0.8 * 1 / 4),
        ("5 * 3 - 6\n= 15 - 6\n= 9", 0.8 * 0.5 / 4),
        ("2 + 3 = 5, 4 - 1 = 3, 5 * 3 = 15, 15 - 6 = 9.", 0),
        ("The answer is 9.", 0.8 * 0.5 / 4),
        ("The answer is 8.", 0),
        ("The answer is 9.\nThe answer is 8.", 0),
        ("The answer is 8 or 9.", 0),
        (f"<think>{PROOF}</think>", 0),
        (f"<think>{PROOF}", 0),
        ("", 0),
    ],
)
def test_what_a_reply_earns(reply, expected):
    as_chat = [
        {"role": "tool", "content": "9"},
        {"role": "assistant", "content": [{"text": reply}]},
    ]
    assert paid(reply, as_chat) == pytest.approx([expected] * 2) and not Path("runs").exists()


def random_proof(task, row, rng):
    """Return the steps of a proof, with one of the ready operations drawn for each."""
    if "text" in row:
        story, done = task.read_story(row["text"]), []
        lines = dict(zip(story.order, row["proof"], strict=False))
        while ready := [n for n in lines if n not in done and set(story.parts(n)) <= set(done)]:
            done.append(rng.choice(ready))
        return [lines[name] for name in done]
    task = task.scoped(tuple(row.get("definitions", ())))
    expr, lines = task.parse(row["expression"]), []
    while expr.args:
        path, part = rng.choice(list(ready_places(expr)))
        expr = replaced(expr, path, reduce_once(task, part))
        lines.append(task.show(expr))
    return lines


def proofs(name):
    """Yield rows with a proof of each. The deepest are too large to try every operation in."""
    Path("mine.py").write_text(OWN_FAMILY)
    task, rng = load_task(name), Random(0)
    depths = "1-3" if name == "branched" else [1, 2, 3, 5]
    rows = list(factor.generate(name, depth=depths, n=8))
    if name in ("nested-arithmetic", "nested-chain", "variables"):
        rows += factor.generate(name, depth=40, n=2)
    for row in rows:
        yield row, random_proof(task, row, rng), rng


EVERY_TASK = pytest.mark.parametrize("task", [*GENERATED, "mine.py:Divisors"])


@EVERY_TASK
def test_a_proof_in_any_legal_order_earns_one_and_is_a_valid_proof(task):
    for row, lines, _ in proofs(task):
        joint = "\n" if "text" in row else "\n= "
        told = [*row.get("definitions", ()), row.get("text") or row["expression"]]
        closed = f"{joint.join(lines)}\nThe answer is {row['answer']}."
        assert earned(row, joint.join(lines), "\n".join([*told, *lines]), closed) == [1, 1, 1]
        assert factor.judge(row, closed, task).valid_proof, closed


@EVERY_TASK
def test_a_reply_earns_only_for_the_lines_before_its_first_illegal_one(task):
    for row, lines, rng in proofs(task):
        at = rng.randrange(len(lines))
        # Prose, a changed line, a line that was done before, and one that is not yet ready.
        illegal = ["Let me see.", f"{lines[at]}1", *lines[:at][-1:], *lines[at + 1 :][-1:]]
        for line in illegal:
            reply = "\n".join([*lines[:at], line, *lines[at:]])
            assert earned(row, reply, answer=0) == [pytest.approx(0.8 * at / len(lines))], reply


@EVERY_TASK
@pytest.mark.parametrize("weights", [{}, {"progress": 1, "answer": 3}])
def test_a_proof_earns_most_and_a_right_answer_never_lowers_a_reward(task, weights):
    for row, lines, rng in proofs(task):
        some = [*lines[: rng.randint(0, len(lines))], "Hmm.", *rng.sample(lines, len(lines))]
        endings = ("", "The answer is unknown.", f"The answer is {row['answer']}.")
        none, wrong, right = earned(row, *("\n".join([*some, e]) for e in endings), **weights)
        assert wrong <= none <= right < 1


def test_listing_every_value_earns_nothing():
    numbers = range(-50, 171)
    for row in factor.generate("nested-arithmetic", depth=2, n=50):
        assert earned(row, "\n".join(f"{k}+{k}-{k}={k}" for k in numbers)) == [0]
    listed = "\n".join(f"[MAX 4 3 ] = {k} + 0" for k in range(10))
    assert paid(listed, task="listops", problem="[MIN 7 [MAX 4 3 ] ]") == [0]
    story = "Jade has 5 pens. Faye has 4 more pens than Jade. How many pens does Faye have?"
    row = {"task": "story-arithmetic", "text": story.replace("pens", "marbles")}
    assert earned(row, "\n".join(f"If Jade has {k}, then Faye has {k + 4}" for k in numbers)) == [0]


def test_the_weights_are_arguments_and_it_can_be_sent_to_another_process():
    assert paid("9", "5 * (4 - 1) - 6", progress=0.4, answer=2) == [0.2, 0.1]
    assert pickle.loads(pickle.dumps(factor.reward("nested-xor"))).__name__ == "factor_nested_xor"


def rows_with_replies():
    """Return rows of several tasks, with a right reply that goes on past its stop string."""
    options = {"depth": "1-3", "n": 2, "k": 1}
    for task in ("nested", "branched", "listops", "variables", "story-arithmetic", "story-logic"):
        prompts = factor.generate(task, format="prompts", **options)
        for row, sft in zip(prompts, factor.generate(task, format="sft", **options), strict=True):
            yield row | {"reply": f"{sft['completion'][0]['content']}{row['stop'][0]}1 + 1 = 3"}


@pytest.mark.slow
def test_a_batch_may_mix_tasks_and_may_have_been_through_parquet_and_pandas():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(rows_with_replies()).sample(frac=1, random_state=0)
    for table in (frame, pandas.read_parquet(io.BytesIO(frame.to_parquet()))):
        for columns in (dict(table.items()), table.to_dict("list")):
            assert factor.reward()(columns["reply"], **columns) == [1] * 36
        for row in table.to_dict("records"):
            assert factor.judge(row, row["answer"], row["task"]).correct


def test_a_row_cannot_choose_code_to_run():
    Path("theirs.py").write_text("open('ran', 'w')")
    Path("theirs.toml").write_text('family = "theirs.py:Theirs"')
    for name in ("theirs.py:Theirs", "theirs.toml"):
        with pytest.raises(factor.FactorError, match="never run on a data set's word"):
            factor.reward()(["1"], expression=["1+0"], task=[name])
    assert not Path("ran").exists()


@pytest.mark.slow
@given(
    st.one_of(
        st.text(),
        st.text('01()+*~= \n[]"/^9'),
        st.binary(),
        st.none(),
        st.just(math.nan),
        st.recursive(
            st.none() | st.integers() | st.text(),
            lambda inner: (
                st.lists(inner)
                | st.dictionaries(st.sampled_from(["role", "content", "text", "thinking"]), inner)
            ),
        ),
    )
)
def test_no_completion_makes_it_raise(completion):
    for task, problem in (("nested", "~(1+0)*1"), ("nested-arithmetic", PROBLEM)):
        assert 0 <= paid(completion, task=task, problem=problem)[0] <= 1


def test_a_huge_completion_earns_nothing_and_bad_set_up_is_named():
    assert paid("9\n" * 600_000, "\ud800", "1/0 = 9", "(" * 50_000) == [0, 0, 0, 0]
    for call, words in (
        (lambda: factor.reward("questions"), "cannot be checked"),
        (lambda: factor.reward(progress=2), "from 0 to 1"),
        (lambda: factor.reward()(completions=["1"]), "needs the column `expression`"),
        (lambda: factor.reward()(completions=["1"], expression="1+0"), "must be a list"),
        (lambda: factor.reward()(["1"], expression=["1+0"], task=["math"]), "`task` names 'math'"),
    ):
        with pytest.raises(factor.FactorError, match=words):
            call()


def with_prompt(completions, prompt=None, **options):
    count = len(completions)
    columns = {"expression": [PROBLEM] * count, "prompts": prompt and [prompt] * count}
    return factor.reward("nested-arithmetic", **options)(completions, **columns)


def test_a_proof_that_stands_only_in_the_thinking_earns_nothing():
    replies = [PROOF, f"{PROOF}\n</think>\n\n9", f"Hm.\n</think>\n\n{PROOF}"]
    assert with_prompt(replies, f"{PROBLEM}<|assistant|><think>\n") == [0, 0.1, 1]
    assert with_prompt(replies, opened=True) == [0, 0.1, 1]
    # Messages do not show the template, but the other replies do.
    assert with_prompt(replies, [{"role": "user", "content": PROBLEM}]) == [0, 0.1, 1]
    assert with_prompt([PROOF, "</think>"]) == [1, 0]


def test_no_completion_changes_anothers_reward_where_the_prompt_shows_the_thinking():
    replies = [PROOF, "</think>", "Hm.</think>9", f"Hm.</think>{PROOF}", "Hm.</think>8"]
    for prompt, first in ((f"{PROBLEM}\n= ", 1), (f"{PROBLEM}\n<think>", 0)):
        alone = [with_prompt([reply], prompt)[0] for reply in replies]
        assert with_prompt(replies, prompt) == alone == [first, 0, 0.1, 1, 0]


def test_a_message_whose_thinking_was_parsed_counts_as_closed():
    def message(thinking, content):
        return [{"role": "assistant", "reasoning_content": thinking, "content": content}]

    messages = [message("Hm.", PROOF), message("", PROOF), message(PROOF, "")]
    assert with_prompt(messages, opened=True) == with_prompt(messages, "<think>") == [1, 1, 0]
