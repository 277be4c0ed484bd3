"""A fourth kind of problem, whole in this file: a coin that is flipped or left as it lies."""

import re

import pytest

import factor
from factor import Expr, Infix, Item, Operator
from factor.kinds import Kind, register_kind
from factor.kinds.interfaces.checker import CheckedReply, Checker
from factor.kinds.interfaces.solver import Solver
from factor.records import Step, Working, first_error

SIDES = ("tails", "heads")


class CoinTask(factor.Task):
    kind = "coin"
    notation = Infix(
        [Operator(name, name, 1, call=True) for name in ("flip", "leave")], integers=True
    )
    values = (0, 1)

    def apply(self, operator, values):
        return 1 - values[0] if operator == "flip" else values[0]

    def draw(self, rng, depth):
        expr = Expr(rng.choice(self.values))
        for _ in range(depth):
            expr = Expr(rng.choice(["flip", "leave"]), (expr,))
        return Item(expr)

    def text_of(self, expr):
        start, *moves = reversed(re.findall(r"\w+", self.show(expr)))
        told = " ".join(f"We {move} it." for move in moves)
        return f"A coin shows {SIDES[int(start)]}. {told} How many heads does it show?"


def sides_after_each_move(task, text):
    side = SIDES.index(re.search("heads|tails", text)[0])
    return [side := task.apply(move, [side]) for move in re.findall("flip|leave", text)]


class CoinSolver(Solver):
    def ideal(self, form, question, steps=(), writer=None):
        sides = sides_after_each_move(writer or self.task, question)
        lines = [*(SIDES[side] for side in sides), f"The answer is {sides[-1]}."]
        return str(sides[-1]) if form == "answer" else "\n".join(lines)


class CoinChecker(Checker):
    def check_text(self, question, text, offset, given, is_cut):
        true, said = sides_after_each_move(self.task, question), re.findall("heads|tails", text)
        steps = tuple(
            Step(word, "valid" if word == SIDES[side] else "miscalculated")
            for word, side in zip(said, true, strict=False)
        )
        is_proof = first_error(steps) is None and len(said) == len(true)
        working = Working(steps, first_error(steps), is_proof)
        return CheckedReply(self._reader.answer_in(question, text), working)


class Coins(Kind):
    solver_class = CoinSolver
    checker_class = CoinChecker


@pytest.fixture(autouse=True)
def coins():
    register_kind("coin", Coins)
    factor.register_task("coins", CoinTask)


def test_it_runs_with_its_default_agents_and_replays():
    result = factor.run("coins", depth=5, k=2, n=8, model="sim/oracle")
    scores = {row.agent: (row.accuracy, row.valid_proofs) for row in result.rows}
    assert scores == {"direct": (1, None), "direct-padded": (1, None), "multistep": (1, 1)}
    replayed = factor.replay("latest")
    assert replayed.complete and replayed.changed == []


def test_its_checker_finds_the_slips_of_a_model():
    result = factor.run("coins", depth=6, k=2, n=30, agent="multistep", model="sim/noisy:0.2")
    assert 0 < result.rows[0].valid_proofs < result.rows[0].accuracy < 1


def test_a_reply_is_judged_and_rows_are_generated():
    judged = factor.judge("leave(flip(1))", "tails\nheads\nThe answer is 1.", "coins")
    assert not judged.correct and judged.first_error == 1
    (row,) = factor.generate("coins", depth=3, n=1)
    assert row["text"].startswith("A coin") and len(row["proof"]) == 4


def test_what_it_does_not_provide_is_refused_by_name():
    with pytest.raises(factor.FactorError, match="recursive needs a problem's tree"):
        factor.run("coins", depth=5, agent="recursive", model="sim/oracle")
    factor.run("coins", depth=5, k=2, n=2, agent="multistep", model="sim/oracle")
    with pytest.raises(factor.FactorError, match="tampered working"):
        factor.probe("latest")
