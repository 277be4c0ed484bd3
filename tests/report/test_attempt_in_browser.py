"""One open attempt in a browser: its problem, its steps, its tree and its corrections."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

import factor
from factor.models.layout import completion_prompt
from factor.report.document import trees

pytestmark = pytest.mark.slow


def test_thinking_is_folded_and_has_verdicts_of_its_own(opened):
    reply = "<think>2 + 3 = 6, so <b>24</b>.</think>2 + 3 = 5 and 5 * 4 = 20"
    Path("replies.jsonl").write_text(json.dumps({"question": "(2 + 3) * 4", "reply": reply}))
    page = opened(factor.score("replies.jsonl"))
    page.click(".attempt > summary")
    expect(page.locator(".thinking .step.first")).to_be_hidden()
    page.click(".thinking > summary")
    expect(page.locator(".thinking .step.first")).to_contain_text("2 + 3 is 5, not 6")
    expect(page.locator(".thinking pre")).to_have_text("2 + 3 = 6, so <b>24</b>.")


def test_every_call_opens_to_what_was_sent_with_verdicts_in_the_reply(opened, model_that):
    reply = "🤔 So 1+1 = 0, and <i>then</i> 0*1 = 0.\nThe answer is 0."
    said = {"work": factor.Reply(reply, thinking="Hm, <b>")}
    model = model_that(lambda request: said.get(request.role))
    result = factor.run(input=["(1+1)*1"], model=model, agent=["multistep", "recursive"], k=2)
    sent = [completion_prompt(each) for each in model_that.requests]
    page = opened(result)
    for each in page.locator(".attempt > summary").all():
        each.click()
    expect(page.locator(".body")).to_have_count(2)
    for _ in range(10):
        if (folded := page.locator("details:is(.call, .sent):not([open]) > summary")).count():
            folded.first.click()
        page.wait_for_timeout(30)
    expect(page.locator(".prompt")).to_have_count(3)
    assert sorted(page.locator(".prompt").all_text_contents()) == sorted(sent)
    first = page.locator(".exchange").first
    assert first.locator("pre").all_text_contents()[1:] == ["Hm, <b>", reply]
    assert first.locator(".span.bad").all_text_contents() == ["1+1 = 0"]
    assert first.locator(".span.good").all_text_contents() == ["0*1 = 0"]


def test_only_the_wrong_number_is_marked_and_what_follows_is_explained(opened, model_that):
    story = "a = 4; b = a + 3; c = b * 2; d = c + 1; d"
    said = "We find that b comes to 8.\nc = 8 * 2 = 17\nd = 17 + 1 = 18\nThe answer is 18."
    page = opened(
        factor.solve(story, "variables", agent="multistep", model=model_that(lambda _: said))
    )
    page.click(".attempt > summary")
    expect(page.locator(".step.first code:not(.expected) mark")).to_have_text(["8"])
    expect(page.get_by_text("a correction carries on from the slip")).to_be_visible()


def test_a_wrong_split_is_marked_where_it_differs_and_inherited_is_explained(opened, model_that):
    model = model_that(
        lambda request: (
            "{(1*1)}*{(1+0)}" if request.role == "split" and "0*1" in request.expression else None
        )
    )
    page = opened(factor.solve("(0*1)*(1+0)", agent="factored", model=model))
    page.click(".attempt > summary")
    expect(page.locator(".blamed > summary > code mark")).to_have_text(["1"])
    wrong = model_that(lambda request: "1" if request.expression == "(0*1)" else None, "b")
    page = opened(factor.solve("(0*1)*(1+0)", model=wrong))
    page.click(".attempt > summary")
    expect(page.get_by_text("An inherited error is")).to_be_visible()


def open_problem(page, number):
    page.fill("[name=search]", f"#{number}")
    expect(page.locator(".attempt > summary > :first-child").first).to_have_text(f"#{number}")
    page.click(".attempt > summary")


def chain(length):
    """Return a `variables` problem in which each quantity is one more than the one before."""
    links = (f"q{at} = q{at - 1} + 1" for at in range(1, length + 1))
    return "; ".join(["q0 = 2", *links, f"q{length}"])


@pytest.mark.parametrize("width", [1280, 360])
def test_every_wrong_attempt_at_depth_200_opens_at_its_error(opened, width):
    agents = ["multistep", "recursive"]
    result = factor.run("variables", depth=200, n=5, k=1, agent=agents, model="sim/noisy:0.005")
    page = opened(result, width=width)
    for agent, error in zip(agents, (".step.first", ".blame"), strict=True):
        page.select_option("[name=system]", agent)
        page.select_option("[name=outcome]", "wrong")
        assert page.locator(".attempt").count() > 1
        for attempt in page.locator(".attempt").all():
            attempt.locator("> summary").click()
            expect(attempt.locator(error)).to_be_in_viewport(ratio=1)
        page.reload()
        expect(page.locator(".attempt").last.locator(error)).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_tree_a_thousand_deep_opens_at_its_error_and_unfolds_whole(opened, model_that):
    model = model_that(lambda request: "99" if "q3 = q2 + 1" in request.expression else None)
    result = factor.run("variables", input=[chain(1000)], agent="recursive", k=0, model=model)
    (attempt,) = result.attempts()
    page = opened(result)
    page.click(".attempt > summary")
    expect(page.locator(".blamed")).to_contain_text("q3 = q2 + 1")
    expect(page.locator(".blame")).to_be_in_viewport()
    expect(page.locator(".truth")).to_be_in_viewport()
    page.get_by_text("Unfold the whole tree").click()
    expect(page.locator(".call:visible")).to_have_count(len(attempt.nodes))
    page.get_by_text("Fold it again").click()
    expect(page.locator(".blame")).to_be_in_viewport()
    page.get_by_text("calls in between").press("Enter")
    expect(page.locator(".call > summary").nth(2)).to_be_focused()
    expect(page.locator(".skip")).to_have_count(0)


def test_the_call_to_blame_is_shown_though_it_is_past_the_limit(opened, model_that, monkeypatch):
    monkeypatch.setattr(trees, "_MOST_NODES", 10)
    model = model_that(lambda request: "99" if "q20 = q19" in request.expression else None)
    page = opened(factor.solve(chain(30), "variables", agent="recursive", model=model))
    page.click(".attempt > summary")
    expect(page.locator(".blamed")).to_contain_text("q20 = q19 + 1")
    expect(page.get_by_text("more are not shown here")).to_be_visible()


def test_the_steps_before_a_late_error_are_one_click_away(opened, model_that):
    lines = [f"q{at} = {at + 1} + 1 = {at + 2 + (at == 90)}" for at in range(1, 91)]
    model = model_that(lambda _: "\n".join(lines))
    page = opened(factor.solve(chain(90), "variables", agent="multistep", model=model))
    page.click(".attempt > summary")
    expect(page.locator(".step.first mark")).to_have_text(["93", "92"])
    expect(page.locator(".step.first")).to_be_in_viewport()
    page.get_by_text("Show the 84 steps in between").click()
    expect(page.locator(".step > :first-child")).to_have_text([str(n) for n in range(1, 91)])


@pytest.mark.parametrize(
    ("run", "number", "equation", "marks"),
    [
        ("equations-arithmetic-360m", 8, "Mira = Olga - Mei", ["Mei", "Olga", "Olga", "Mei"]),
        ("equations-arithmetic-360m", 4, "Hana = Gus / 2", ["-", "/"]),
        (
            "equations-logic",
            1,
            "tank full = not (the furnace is not lit and the crane is moving)",
            ["not (", ")"],
        ),
    ],
)
def test_a_wrong_equation_is_corrected_by_the_right_one(opened, run, number, equation, marks):
    page = opened(run)
    open_problem(page, number)
    expect(page.locator(".blamed .step .expected")).to_have_text(equation)
    expect(page.locator(".blamed .step mark")).to_have_text(marks)


def test_a_wrong_rule_in_a_chain_of_thought_is_corrected_by_an_equation(opened, model_that):
    story = "Gus has 8 marbles. Hana has 3 more marbles than Gus. How many marbles does Hana have?"
    model = model_that(lambda _: "Hana = Gus - 3\nThe answer is 5.")
    page = opened(factor.solve(story, "story-arithmetic", agent="multistep", model=model))
    page.click(".attempt > summary")
    expect(page.locator(".step.first .expected")).to_have_text("Hana = Gus + 3")


@pytest.mark.parametrize(
    ("task", "problem", "reply"),
    [
        ("variables", "a = 2; b = a - 3; b", "b = 2 - 3 = 1"),
        ("nested-arithmetic", "(2 - 3) * 4", "2 - 3 = 1, and 1 * 4 = 4"),
    ],
)
def test_a_minus_sign_is_part_of_the_mark(opened, model_that, task, problem, reply):
    model = model_that(lambda _: reply)
    page = opened(factor.solve(problem, task, agent="multistep", model=model))
    page.click(".attempt > summary")
    expect(page.locator(".step.first mark")).to_have_text(["1", "-1"])


def test_a_tree_of_equations_is_headed_by_its_answer(opened):
    page = opened("equations-variables")
    open_problem(page, 1)
    expect(page.locator(".call > summary").first).to_have_text(
        "How many trees did Edgar plant? → 36"
    )
    page = opened("equations-logic-360m")
    open_problem(page, 1)
    expect(page.locator(".call > summary").first).to_have_text("Is the tank full? → no answer")


def test_a_long_story_leads_with_its_question_and_the_sentences_that_matter(opened):
    options = {"agent": "multistep", "model": "sim/oracle", "k": 0}
    result = factor.run("story-variables", depth=3, n=1, distractors=600, **options)
    (attempt,) = result.attempts()
    told, _, question = attempt.problem.text.rpartition(". ")
    page = opened(result, width=360)
    expect(page.locator(".attempt > summary > code")).to_have_text(question)
    page.click(".attempt > summary")
    expect(page.locator(".truth strong")).to_have_text(question)
    needed = page.locator(".body details", has_text="What the answer depends on").locator("p")
    expect(needed).to_be_visible()
    sentences = needed.inner_text().removesuffix(".").split(". ")
    assert len(sentences) == told.count(". ") + 1 - 600
    assert all(each in told for each in sentences)
    assert len(page.locator(".body").inner_text()) < 2_000
    page.get_by_text("The whole problem").click()
    expect(page.locator(".body").get_by_text(told[:200])).to_be_visible()
