"""A valid proof shows work: a step earns coverage only for operations of the problem."""

import pytest

import factor
from factor.catalog.tasks import load_task
from factor.tasks.solved import inner_parts
from factor.tasks.tree import Expr

SUMS = "nested-arithmetic"
FUNCTIONS = "f(x) = 5 * (x + 1) + 4 * (x + -2); g(x) = 2 * f(x + -2) + 3 * f(x + 2); g(6)"
STORY = (
    "Dana has 2 marbles. Jade has twice as many marbles as Dana. Faye has 3 more marbles than "
    "Jade. How many marbles does Faye have?"
)
JUNK = [
    "{answer}+0+0+0+0={answer}",
    "= {answer}+0+0+0+0+0+0\n= {answer}+0+0\n= {answer}",
    "The expression becomes {answer} * 1 + 0 * 7 = {answer}",
    "{problem} = ({answer} + 5) - 5 = {answer}",
    "{problem} = ({problem}) + 0 = {answer}",
    "{problem} = {answer} + 0 * ({problem}) = {answer} + 0 = {answer}",
    "{answer} + 0 = {answer}\n70 + 30 = 100",
    "\n".join(f"{k}+{k}-{k}={k}" for k in range(-50, 171)),
    "\n".join(f"{a} + {b} = {a + b}" for a in range(6, 10) for b in range(5, 10)),
]


def verdicts(problem, reply, task):
    return [step.verdict for step in factor.judge(problem, reply, task).steps]


@pytest.mark.parametrize("junk", JUNK, ids=range(len(JUNK)))
@pytest.mark.parametrize(
    ("task", "problem"),
    [
        (SUMS, "(6 + 5) * 2"),
        (SUMS, "(6 + 5) * 2 + 2"),
        (SUMS, "((6 + 5) * 2 + 2) * 4"),
        ("branched", FUNCTIONS),
        ("branched", "f(x) = 5 * (x + 1) + 4 * (x + -2); f(4)"),
        ("story-arithmetic", STORY),
    ],
)
def test_a_right_answer_and_some_junk_is_no_proof(task, problem, junk):
    checked = factor.check(problem, task=task)
    reply = junk.format(problem=checked.expression, answer=checked.answer)
    judged = factor.judge(problem, f"{reply}\nThe answer is {checked.answer}.", task)
    assert judged.correct and not judged.valid_proof


def test_a_list_of_true_sums_does_not_find_the_answer():
    judged = factor.judge("(6 + 5) * 2", JUNK[-2], SUMS)
    assert (judged.predicted, judged.coverage) == ("170", 0)


def test_a_story_is_not_written_out_by_a_sum_that_only_holds_its_numbers():
    def is_proof(sum_):
        return factor.judge(STORY, f"Faye = {sum_} = 7", "story-arithmetic").valid_proof

    assert is_proof("2 * 2 + 3") and not is_proof("7 + 0 * (2 + 2 + 3)")


@pytest.mark.parametrize(
    "reply",
    [
        "= (12 + 10 + 2) * 4\n= 24 * 4\n= 96",
        "= (6 + 5) * 2 * 4 + 2 * 4\n= 88 + 8\n= 96",
        "= (11 + 11 + 2) * 4\n= 24 * 4\n= 96",
        "6 + 5 = 11, 11 * 2 = 22 and 22 + 2 = 24. Then 24 * 4 = 20 * 4 + 4 * 4 = 80 + 16 = 96.",
    ],
)
def test_algebra_on_a_part_that_is_within_reach_is_still_a_proof(reply):
    assert factor.judge("((6 + 5) * 2 + 2) * 4", reply, SUMS).valid_proof


def test_a_sum_beside_a_list_is_judged_whether_it_is_right_or_wrong():
    def verdict(line):
        return verdicts("[MIN 7 [MAX 4 3 ] [SM 8 7 ] [MED 1 4 ] ]", f"So {line}.", "listops")[0]

    assert [verdict(f"[MAX 4 3 ] = {k} + 0") for k in (4, 5)] == ["valid", "miscopied"]
    assert [verdict(f"[SM 8 7 ] = 8 + {k}") for k in (7, 8)] == ["repeat", "miscopied"]
    assert [verdict(f"[MED 1 4 ] = {k} / 2") for k in (5, 7)] == ["repeat", "miscopied"]


@pytest.mark.parametrize("depth", [2, 3, 4])
@pytest.mark.parametrize("form", ["{call} = {value}", "{call} = {body} = {value}"])
def test_calls_worked_from_the_bottom_up_are_a_proof(depth, form):
    for row in factor.generate("branched", depth=depth, n=5, proof=False):
        task = load_task("branched").scoped(tuple(row["definitions"]))
        whole = task.parse(row["expression"])
        calls = [e for e in (*inner_parts(task, whole), whole) if e.size == 1 and task.expansion(e)]
        lines = [
            form.format(
                call=task.show(call),
                body=task.show(task.expansion(call)),
                value=task.show(Expr(task.evaluate(call))),
            )
            for call in calls
        ]
        assert factor.judge(row, "\n".join(lines), "branched").valid_proof, lines
        assert not factor.judge(row, "\n".join(lines[-1:]), "branched").valid_proof


@pytest.mark.parametrize(
    "reply",
    [
        "f(x)=9x−3. f(4)=33, f(8)=69. g(6)=66+207=273.",
        "f(x) = 5x + 5 + 4x - 8 = 9x - 3\ng(6) = 2f(4)+3f(8) = 2(9*4-3) + 3(9*8-3) = 66+207 = 273",
        "f(x) = 9 * x - 3\ng(x) = 2(9x - 21) + 3(9x + 15)\n= 45x + 3\ng(6) = 45 * 6 + 3 = 273",
        "f(x) = 9x - 2. Wait, no. f(x) = 9x - 3. So g(6) = 2 * 33 + 3 * 69 = 273.",
    ],
)
def test_a_function_may_be_simplified_first(reply):
    assert factor.judge(FUNCTIONS, reply, "branched").valid_proof


@pytest.mark.parametrize(
    "working",
    [
        "f(x) = 5 * (x + 1) + 4 * (x + -2) + 0",
        "f(x) = f(x) + 0\ng(x) = g(x) + 0",
        "g(x) = 45x + 3",
        "f(100) = 897",
    ],
)
def test_a_function_that_is_copied_or_leapt_to_is_not_simplified(working):
    judged = factor.judge(FUNCTIONS, f"{working}\ng(6) = 273", "branched")
    assert judged.first_error is None and not judged.valid_proof


def test_a_wrong_simplification_is_the_first_error_but_an_x_with_one_value_is_none():
    judged = factor.judge(FUNCTIONS, "f(x) = 9x - 2, so f(4) = 34.", "branched")
    wrong = judged.steps[judged.first_error]
    assert (wrong.text, wrong.note) == ("f(x) = 9x - 2", "the two sides are not equal for every x")
    reply = "At 4, x + 1 = 5 and f(x) = 33. The answer is 273."
    assert factor.judge(FUNCTIONS, reply, "branched").first_error is None


@pytest.mark.parametrize(
    ("equation", "verdict"),
    [
        ("Jade = Dana + 2", "unjustified"),
        ("Jade = Dana + 2 = 4", "unjustified"),
        ("Jade = Dana * Dana = 4", "unjustified"),
        ("Jade has 2 more than Dana", "unjustified"),
        ("Jade = Dana + 3 = 5", "miscopied"),
        ("Jade = 2 * Dana = 4", "valid"),
        ("Jade = Dana + Dana = 4", "valid"),
        ("Faye = 2 * Dana + 3 = 7", "valid"),
        ("Faye = Dana + 5 = 7", "unjustified"),
        ("Dana = Jade / 2", "repeat"),
    ],
)
def test_an_equation_with_the_wrong_relation_is_unjustified(equation, verdict):
    assert verdicts(STORY, f"{equation}.", "story-arithmetic")[0] == verdict


def test_a_supposition_is_unread_even_if_it_holds():
    for count in (2, 3):
        reply = f"If Dana has {count}, then Jade has {2 * count}.\nThe answer is 7."
        assert verdicts(STORY, reply, "story-arithmetic")[0] == "unread"
