"""`equations`, `ask` over documents, and what is sent back to a model."""

import asyncio
import re
from pathlib import Path
from unicodedata import normalize

import pytest
from scripted_server import ScriptedServer

import factor

CHAIN = (
    "Ada has 7 pens. Bo has twice as many as Ada. Cy has 4 more than Bo. Di has 3 fewer than Cy. "
    "Ed has as many as Di and Ada together. How many pens does Ed have?"
)
RIGHT = {"Ada": "7", "Bo": "Ada * 2", "Cy": "Bo + 4", "Di": "Cy - 3", "Ed": "Di + Ada"}


def reader(equations, *, goal="number: Ed", prose="The answer is 22.", system="no", seen=None):
    """A model that gives each name its formula; or the next of a list of them."""

    def script(request):
        if seen is not None:
            seen.append(request)
        if request.role not in ("equation", "condition"):
            return {"goal": goal, "system": system}.get(request.role, prose)
        formula = equations[request.question.rpartition("\n")[2].removesuffix(" =")]
        return formula.pop(0) if isinstance(formula, list) else formula

    return script


@pytest.mark.slow
@pytest.mark.parametrize(
    "task", ["story-arithmetic", "story-logic", "story-variables", "variables"]
)
def test_each_equation_is_judged_and_a_failure_is_blamed_on_one(task):
    models = ["sim/oracle", "sim/noisy:0.08"]
    result = factor.run(task, agent="equations", model=models, depth=4, n=12)
    oracle, noisy = result.totals
    assert (oracle.accuracy, oracle.valid_proofs) == (1, 1) and 0 < noisy.accuracy < 1
    assert "assisted" not in oracle.flags
    for attempt in result.attempts():
        if attempt.outcome == "wrong":
            assert attempt.nodes[attempt.blamed].verdict == "local"
    assert not factor.replay(result.run).changed


def test_calls_and_tokens_do_not_grow_with_the_text():
    short, long = (
        factor.run(
            "story-variables", agent="equations", model="sim/oracle", depth=6, n=3, distractors=d
        ).totals[0]
        for d in (0, 3000)
    )
    assert (long.accuracy, long.calls) == (
        1,
        short.calls,
    ) and long.tokens_in < 1.5 * short.tokens_in


@pytest.mark.parametrize(
    ("prose", "status"), [("So Ed has $22.", "checked"), ("The answer is 9.", "disputed")]
)
def test_the_answer_is_computed_and_checked_by_a_second_reading(model_that, prose, status):
    asked = factor.ask(CHAIN, model=model_that(reader(RIGHT, prose=prose)))
    assert (asked.answer, asked.status, asked.to_dict()["status"]) == ("22", status, status)
    goal = asked.tree["parts"][0]
    assert (goal["equation"], goal["answer"]) == ("Ed = Di + Ada", "22")
    assert goal["sources"][0]["text"] == "Ed has as many as Di and Ada together."
    assert "Cy = Bo + 4 → 18" in str(asked)


def test_an_equation_that_fails_a_check_is_asked_for_again_with_the_reason(model_that):
    seen = []
    script = reader(RIGHT | {"Cy": ["Bo + 5", "__import__('os').mkdir('x')", "Bo + 4"]}, seen=seen)
    assert factor.ask(CHAIN, model=model_that(script)).answer == "22"
    assert any("The number 5 is not in the text" in request.question for request in seen)
    assert not Path("x").exists()


def test_a_goal_that_most_sentences_speak_of_is_asked_for_again(model_that):
    def script(request):
        goal = "Ed" if 'Do not write "pens"' in request.question else "pens"
        return reader(RIGHT, goal=f"number: {goal}")(request)

    text = "Fay has 2 pens. " + re.sub(r"(many|more|fewer) (as|than)", r"\1 pens \2", CHAIN)
    assert factor.ask(text, model=model_that(script)).status == "checked"


def test_a_sentence_that_only_uses_a_quantity_is_given_back(model_that):
    text = f"the fay has 2 more than Cy. {CHAIN}"
    asked = factor.ask(text, model=model_that(reader(RIGHT | {"Cy": ["fay - 2", "Bo + 4"]})))
    assert asked.answer == "22" and "fay" not in str(asked).partition("└")[2]


@pytest.mark.parametrize(
    ("system", "answer", "reason"),
    [
        ("a = 30 - b\nb = a / 2\nanswer = a", "20", None),
        ("a = b + 2\nb = a + 2\nanswer = a", None, "contradict each other"),
        ("a = b + 2\nb = a - 2\nanswer = a", None, "run in a circle"),
        ("answer = a + 2", None, "the line for a fails"),
        ("a = 2 - 2\nanswer = 30 / a", None, "divides by zero"),
    ],
)
def test_simultaneous_equations_are_solved_and_bad_ones_end_with_their_reason(
    model_that, system, answer, reason
):
    model = model_that(reader({}, system=system, prose=""))
    asked = factor.ask(
        "Two heaps hold 30 stones, and one has 2 times the other. How many?", model=model
    )
    assert asked.answer == answer and asked.attempt.usage.calls <= 4
    assert reason is None or (reason in asked.attempt.reason and asked.status == "failed")


def test_a_goal_that_no_sentence_settles_is_open_and_calls_are_bounded(model_that):
    model = model_that(reader(RIGHT | {"Ed": "Di + 1"}, prose=""))
    text = CHAIN.replace("Ada has 7", "I have 7").replace(
        "as many as Di and Ada together", "1 more than Di"
    )
    assert "no sentence gives Ada" in factor.ask(text, model=model).attempt.reason
    model = model_that(reader(RIGHT, prose=""), "other")
    bounded = factor.ask(CHAIN, model=model, agent="equations:max_calls=8").attempt
    assert "limit on calls" in bounded.reason and bounded.usage.calls <= 8


def test_the_descent_answers_from_a_long_text_and_no_call_sees_the_rest(model_that):
    filler = "".join(f"Shelf {n} was dusted.\n" for n in range(2000))
    Path("docs").mkdir()
    Path("docs/a.txt").write_bytes(
        f"{filler}Ada has 7 pens. Bo has twice\nas many as Ada.".replace("\n", "\r\n").encode(
            "utf-16"
        )
    )
    Path("b.md").write_text("# Pens\n\nCy has 4 more than Bo.\n")
    seen = []
    model = model_that(reader(RIGHT, goal="number: Cy", seen=seen))
    question = 'How many pens has Cy, "NEAR(a* OR'
    agent = "equations:evidence_tokens=500"
    asked = asyncio.run(factor.aask(question, document=["docs", "b.md"], model=model, agent=agent))
    assert (asked.answer, asked.status, asked.tree["question"]) == ("18", "unchecked", question)
    assert "% of the text was read" in asked.attempt.reason
    cited = [(source.place, source.text) for source in asked.sources[:2]]
    assert cited == [
        ("b.md:3", "Cy has 4 more than Bo."),
        ("docs/a.txt:2001", "Bo has twice as many as Ada."),
    ]
    assert max(len(request.question) for request in seen) < 2000


def test_a_false_sum_fails_the_command_unless_a_retry_mends_it(cli):
    def script(call):
        return f"347 * 49 = {17003 if '347 * 49 is 17003' in call.prompt else 17103}."

    with ScriptedServer(script) as server:
        ask = ("ask", "What is 347 * 49?", "--model", f"openai/m@{server.url}", "--json", "--agent")
        failed, mended = cli(*ask, "multistep"), cli(*ask, "multistep:retries=1")
    assert (failed.code, failed.json["status"], failed.json["answer"]) == (1, "failed", "17103")
    assert (mended.code, mended.json["status"], mended.json["answer"]) == (0, "unchecked", "17003")


@pytest.mark.parametrize(
    "agent",
    ["multistep:retries=1", "factored:retries=1", "least-to-most:retries=1", "self-critique"],
)
def test_the_checker_mends_a_sum_for_every_agent_and_that_is_not_assisted(model_that, agent):
    def script(request):
        if request.role in ("subquestions", "plan", "critique"):
            return "No mistakes." if request.role == "critique" else "None."
        return f"6 * 7 = {42 if '6 * 7 is 42' in request.question else 43}."

    asked = factor.ask("How many are 6 boxes of 7?", agent=agent, model=model_that(script))
    assert asked.answer == "42" and "assisted" not in asked.attempt.flags


def test_a_check_of_the_users_own_is_sent_back_and_fails_the_answer_if_it_is_not_met(model_that):
    def is_even(answer):
        return "It must be even." if int(answer) % 2 else None

    heeds = model_that(lambda request: "8" if "must be even" in request.question else "7")
    mended = factor.ask("Pick one.", agent="direct", model=heeds, check=is_even)
    assert (mended.answer, mended.status, mended.attempt.usage.calls) == ("8", "unchecked", 2)
    assert not factor.replay(mended.run).missing
    stubborn = factor.ask(
        "Pick one.", agent="direct", model=model_that(lambda _: "7", "b"), check=is_even
    )
    assert (stubborn.status, stubborn.attempt.usage.calls) == ("failed", 3)
    with pytest.raises(factor.FactorError, match="must return None or a message"):
        factor.ask("Pick one.", agent="direct", model=heeds, check=lambda answer: False)


def test_a_sub_question_waits_for_the_one_that_it_names_and_gets_its_own_passages(model_that):
    facts = ["Ruy Vane wrote Dusk.", *["Rain fell. " * 30] * 20, "Ruy Vane was born in Porto."]
    seen = {}

    def script(request):
        question = re.findall(r"Question: (.*)", request.question)[-1]
        if request.role == "hops":
            return "1. Who wrote Dusk?\n2. Where was #1 born?" if "author" in question else "None."
        seen[question] = request.question
        return f"The answer is {'Ruy Vane' if question.startswith('Who') else 'Porto'}."

    row = {"question": "Where was the author of Dusk born?", "context": facts, "answer": "Porto"}
    result = factor.run(
        "questions", input=[row], agent="factored:evidence_tokens=200", model=model_that(script)
    )
    assert result.totals[0].accuracy == 1
    assert "born in Porto" not in seen["Who wrote Dusk?"]
    assert "born in Porto" in seen["Where was Ruy Vane born?"]


def test_a_run_of_an_earlier_strategy_is_judged_and_not_driven(cli):
    done = cli("replay", "baker")
    assert done.code == 0 and "judged again, but it was not driven" in done.words


def test_it_is_refused_on_a_formula():
    with pytest.raises(factor.FactorError, match="reads sentences"):
        factor.run("nested", agent="equations", model="sim/oracle")


@pytest.mark.parametrize(
    ("sentence", "way", "answers", "asked"),
    [
        ("Cy is ahead of Bo by 4.", "more", ["22"], 1),
        ("Cy is behind Bo by 4.", "less", ["14", "22"], 1),
        ("Cy is ahead of Bo by 4.", "less", ["14", "22"], 1),
        ("Cy is ahead of Bo by 4.", "I cannot say.", ["22"], 1),
        ("Cy has 4 more than Bo.", "less", ["22"], 0),
    ],
)
def test_a_second_opinion_on_the_way_of_a_difference_is_a_dispute(
    model_that, sentence, way, answers, asked
):
    usual = reader(RIGHT, prose="")
    model = model_that(lambda request: way if request.role == "direction" else usual(request))
    result = factor.ask(CHAIN.replace("Cy has 4 more than Bo.", sentence), model=model)
    assert [each.answer for each in result.candidates] == answers
    assert (result.status == "disputed") == (len(answers) > 1)
    assert sum(request.role == "direction" for request in model_that.requests) == asked


def test_another_reading_can_outvote_a_second_opinion(model_that):
    usual = reader(RIGHT)
    model = model_that(lambda request: "less" if request.role == "direction" else usual(request))
    text = CHAIN.replace("Cy has 4 more than Bo.", "Cy is ahead of Bo by 4.")
    asked = factor.ask(text, model=model)
    assert (asked.answer, asked.status) == ("22", "disputed")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: normalize("NFD", text),
        lambda text: text.replace("Bo has", "\x1b[1mBo has"),
        lambda text: text.replace("7 pens", "7\0 pens"),
    ],
)
def test_a_document_is_read_as_it_looks(model_that, tmp_path, saved):
    text, _, question = CHAIN.replace("Ada", "Zoë").rpartition(". ")
    (tmp_path / "pens.txt").write_text(saved(f"{text}." + " It rained." * 20), encoding="utf-8")
    equations = {name.replace("Ada", "Zoë"): RIGHT[name].replace("Ada", "Zoë") for name in RIGHT}
    asked = factor.ask(
        question, document=tmp_path / "pens.txt", model=model_that(reader(equations))
    )
    assert asked.answer == "22"
    assert any(text in request.question for request in model_that.requests)


def test_a_small_difference_keeps_its_value_when_it_is_turned(model_that):
    usual = reader(RIGHT | {"Cy": "Bo + 0.00005"}, prose="")
    model = model_that(lambda request: "less" if request.role == "direction" else usual(request))
    text = CHAIN.replace("Cy has 4 more than Bo.", "Cy is behind Bo by 0.00005.")
    assert factor.ask(text, model=model).answer == "17.99995"


def test_a_name_is_found_in_a_sentence_that_has_only_its_proper_part(model_that):
    text = (
        "The gauge at Keld read 7 mm. Arden got twice the rain of Keld. Irton was wetter than "
        "Arden by 4 mm. Calder saw 3 mm less rain than Irton. Linton got as much as Calder and "
        "Keld together. How much rain fell at Linton?"
    )
    equations = {
        "Keld rain": "7",
        "Arden rain": "Keld rain * 2",
        "Irton rain": "Arden rain + 4",
        "Calder rain": "Irton rain - 3",
        "Linton rain": "Calder rain + Keld rain",
    }
    asked = factor.ask(text, model=model_that(reader(equations, goal="number: Linton rain")))
    assert (asked.answer, asked.status) == ("22", "checked")
