"""The report's page in a browser: its first screen, its list, its filters and its links."""

import base64
import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

import factor

pytestmark = pytest.mark.slow


def test_attempts_filter_highlight_and_fold_on_a_phone(opened):
    result = factor.run(model="sim/noisy:0.15", depth="2-3", n=15)
    attempts = list(result.attempts())
    page = opened(result, width=360)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    with page.expect_download() as saved:
        page.locator("[data-image]").first.click()
    assert b"<svg" in saved.value.path().read_bytes()
    expect(page.locator(".attempt")).to_have_count(50)
    page.click("#more")
    expect(page.locator(".attempt")).to_have_count(100)

    page.select_option("[name=system]", label="multistep (simulated)")
    page.select_option("[name=working]", "miscalculated")
    flawed = [a for a in attempts if a.agent == "multistep" and a.working.first_error is not None]
    expect(page.locator("#count")).to_have_text(f"{len(flawed)} of 120 attempts")
    page.click(".attempt > summary")
    step = flawed[0].working.steps[flawed[0].working.first_error]
    expect(page.locator(".step.first code")).to_have_text([step.text, step.expected])
    assert sorted(page.locator(".step.first mark").all_inner_texts()) == ["0", "1"]

    page.select_option("[name=system]", label="recursive (simulated)")
    page.select_option("[name=outcome]", "wrong")
    page.click(".attempt > summary")
    expect(page.get_by_text("to blame")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.click(".call > summary")
    expect(page.get_by_text("to blame")).to_be_hidden()


def test_replies_and_names_stay_text(opened):
    hostile = '</script><script>document.title="hit"</script><img src=x onerror=alert(1)> {{7*7}}'
    rows = [
        {"problem": "1+0", "reply": hostile},
        {"problem": "1*0", "steps": [f"{hostile} 1*0 = 1"]},
    ]
    Path("<b>$x$.jsonl").write_text("\n".join(map(json.dumps, rows)))
    page = opened(factor.score("<b>$x$.jsonl", model=hostile))
    for summary in page.locator(".attempt > summary").all():
        summary.click()
    expect(page.locator("pre").first).to_have_text(hostile)
    expect(page.locator("h1")).to_contain_text(hostile)
    assert page.title() != "hit" and page.locator("b, img[src=x]").count() == 0


def test_ten_thousand_attempts_are_all_there_but_only_a_page_is_drawn(opened):
    rows = (f"{i} + 1,{i + 1 + (i == 9_999)}" for i in range(10_000))
    Path("many.csv").write_text("problem,reply\n" + "\n".join(rows))
    page = opened(factor.score("many.csv"))
    expect(page.locator("#count")).to_have_text("10,000 of 10,000 attempts")
    assert page.evaluate("document.querySelectorAll('*').length") < 2_000
    page.select_option("[name=outcome]", "wrong")
    page.click(".attempt > summary")
    expect(page.locator("pre")).to_have_text("10001")
    page.goto(page.get_by_text("Link to this attempt").evaluate("link => link.href"))
    page.reload()
    expect(page.locator("#count")).to_have_text("10,000 of 10,000 attempts")
    expect(page.locator("pre")).to_be_in_viewport()
    page.click("#earlier")
    expect(page.locator(".attempt")).to_have_count(100)


def shown(page):
    """The menus, and the list under them."""
    page.wait_for_function("document.querySelector('#count').textContent")
    menus = [
        page.input_value(f"[name={each}]") for each in ("system", "depth", "outcome", "search")
    ]
    return (
        menus,
        page.inner_text("#count"),
        page.locator(".attempt[open] > summary").all_inner_texts(),
    )


def test_a_link_a_reload_and_back_restore_the_filters_and_the_open_attempt(opened):
    page = opened(factor.run(model="sim/noisy:0.15", depth="2-3", n=15, k=[0, 1]))
    history = [shown(page)]
    for name, value in (("system", "multistep:k=1"), ("depth", "3"), ("outcome", "wrong")):
        page.select_option(f"[name={name}]", value)
        history.append(shown(page))
    page.locator(".attempt > summary").nth(1).click()
    last = shown(page)
    assert len({count for _, count, _ in history}) == 4 and len(last[2]) == 1
    page.click("nav >> text=Results")
    page.reload()
    assert shown(page) == last
    other = page.context.browser.new_page(offline=True)
    other.goto(page.url)
    assert shown(other) == last
    expect(other.locator(".attempt[open] .truth")).to_be_in_viewport()
    page.goto("about:blank")
    for before in (last, *reversed(history)):
        page.go_back()
        expect(page.locator("#count")).to_have_text(before[1])
        expect(page.locator(".attempt[open]")).to_have_count(len(before[2]))
        assert shown(page) == before
    page.go_forward()
    page.click("#clear")
    assert shown(page) == history[0]


def test_all_agents_stand_side_by_side_with_whole_names(opened):
    long = "recursive:chunk=1,examples=pieces,temperature=0.25"
    page = opened(factor.run(model="sim/noisy:0.1", agent=["direct", "multistep", long], n=4))
    for text in ("The paper's Boolean expressions", "The answer alone", "split by the parser"):
        expect(page.locator("#about").get_by_text(text)).to_be_attached()
    page.locator(".attempt > summary").nth(4).click()
    page.get_by_text("All agents on this problem").click()
    expect(page.locator(".beside .truth")).to_have_count(3)
    assert page.locator(".attempt > summary > :first-child").all_text_contents() == ["#2"] * 3
    assert len({each.bounding_box()["y"] for each in page.locator(".attempt").all()}) == 1
    page.go_back()
    expect(page.locator(".attempt")).to_have_count(12)
    for width in (1280, 320):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.locator(".name").evaluate_all(
            "all => all.every(e => e.scrollWidth <= e.clientWidth)"
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_filters_see_errors_in_trees_and_the_ends_of_long_problems(opened):
    result = factor.load("splitting")
    page = opened(result)
    page.select_option("[name=system]", "factored")
    page.select_option("[name=working]", "any error")
    own = [each for each in result.attempts() if each.agent == "factored"]
    flawed = sum(any(node.verdict == "local" for node in each.nodes) for each in own)
    expect(page.locator("#count")).to_have_text(f"{flawed} of 240 attempts")
    long = "+".join(["1"] * 150)
    page = opened(
        factor.run(
            "nested-arithmetic",
            input=[f"{long}+7", f"{long}+8"],
            model="sim/oracle",
            agent="direct",
            k=0,
        )
    )
    page.locator("[name=search]").press_sequentially("1 + 8")
    expect(page.locator("#count")).to_have_text("1 of 2 attempts")
    page.go_back()
    expect(page.locator("#count")).to_have_text("2 of 2 attempts")


def test_control_and_direction_characters_in_names_are_shown_as_escapes(opened):
    odd = "\x1b\x9b\u202e\u2066"
    Path(f"my{odd}agent.toml").write_text('extends = "direct"')
    models = [f"my{odd}model=sim/oracle", "sim/random"]
    page = opened(factor.run(model=models, agent=[f"my{odd}agent.toml", "recursive"], n=2))
    page.locator("#list summary").first.click()
    shown = page.evaluate(
        "document.title + document.querySelector('header').textContent"
        " + document.querySelector('main').textContent"
    )
    assert "\\u202e" in shown and not set(odd) & set(shown)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_the_first_screen_is_the_plot_and_three_findings_with_short_names(opened):
    settings = "recursive:examples=pieces,max_tokens=4000,working=true,chunk="
    agents = ["direct", f"{settings}1", f"{settings}2"]
    page = opened(factor.run(depth="2-4", n=12, agent=agents, model="sim/noisy:0.1"))
    expect(page.locator("#summary img")).to_be_in_viewport(ratio=1)
    expect(page.locator("#headlines li")).to_have_count(3)
    expect(page.locator("#headlines li").nth(1)).to_contain_text("The lead is not clear")
    expect(page.locator("#findings li").first).to_be_hidden()
    names = page.locator("[name=system] option").all_inner_texts()[2:]
    assert names == [f"recursive:…chunk={chunk} (simulated)" for chunk in (1, 2)]
    described = page.locator("#about dd").all_text_contents()
    assert len(set(described)) == 4 and described[-1].endswith("working=true, chunk=2")


def test_a_link_names_its_attempt_and_says_when_that_is_not_there(opened):
    result = factor.run(n=3, agent=["direct", "multistep"], model="sim/oracle")
    page = opened(result)
    page.locator(".attempt > summary").nth(3).click()
    named = page.locator(".attempt[open] > summary").inner_text()
    factor.write_report(result, "report.html", agent="multistep")
    page.reload()
    assert page.locator(".attempt[open] > summary").inner_text() == named
    factor.write_report(result, "report.html", agent="direct")
    page.reload()
    expect(page.get_by_text("not in this report")).to_be_in_viewport()
    expect(page.locator(".attempt[open]")).to_have_count(0)


def test_side_by_side_shows_the_names_and_a_control_that_ends_it(opened):
    page = opened(factor.run(depth=5, n=12, model="sim/noisy:0.2"))
    page.locator(".attempt > summary").nth(42).click()
    page.get_by_text("All agents on this problem").click()
    expect(page.locator(".beside .body")).to_have_count(4)
    expect(page.locator(".beside .name").first).to_be_in_viewport()
    page.get_by_label("One problem, side by side").uncheck()
    expect(page.locator("#count")).to_have_text("48 of 48 attempts")


def test_focus_follows_the_attempts_link_and_show_more_and_a_reload_keeps_what_is_open(opened):
    page = opened(factor.run(n=40, model="sim/oracle"))
    for _ in range(2):  # the second time, the address holds an open attempt
        page.get_by_role("link", name="Attempts", exact=True).press("Enter")
        page.keyboard.press("Tab")
        expect(page.locator("[name=system]")).to_be_focused()
        page.locator(".attempt:not([open]) > summary").first.click()
    page.locator("#more").press("Enter")
    expect(page.locator(".attempt > summary").nth(50)).to_be_focused()
    page.locator(".attempt > summary").nth(70).click()
    page.reload()
    expect(page.locator(".attempt[open]")).to_have_count(3)
    expect(page.locator(".attempt[open] > summary").last).to_be_in_viewport()


def test_no_empty_plot_is_drawn(opened):
    page = opened("baker")
    assert "Accuracy on questions" not in page.evaluate(
        "[...document.images].map(each => each.alt)"
    )


@pytest.mark.parametrize("width", [1280, 800, 360])
def test_side_by_side_shows_every_name_and_verdict_first(opened, width):
    page = opened("main", width=width)
    page.click(".attempt > summary")
    page.get_by_text("All agents on this problem").click()
    attempts = list(factor.load("main").attempts(1))
    entries = page.locator("#overview button")
    expect(entries.locator(".who")).to_have_text([each.agent for each in attempts])
    for entry, attempt in zip(entries.all(), attempts, strict=True):
        expect(entry).to_contain_text(attempt.outcome)
        expect(entry).to_be_in_viewport(ratio=1)
    entries.last.click()
    expect(page.locator(".beside .name").last).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_side_by_side_names_sets_of_examples_and_repeats_beyond_the_first_page(opened):
    options = {"agent": "direct", "model": "sim/noisy:0.1", "temperature": 1}
    page = opened(factor.run(n=1, shot_seed=[0, 1, 2], repeats=20, **options))
    page.click(".attempt > summary")
    page.get_by_text("All agents on this problem").click()
    names = [f"direct examples from seed {s}, repeat {r}" for s in range(3) for r in range(1, 21)]
    expect(page.locator("#overview .who")).to_have_text(names)
    page.locator("#overview button").last.click()
    expect(page.locator(".beside .name", has_text=names[-1])).to_be_in_viewport()


def test_a_link_from_the_address_bar_survives_more_runs_and_fewer(opened):
    first = factor.run(n=3, agent=["direct", "multistep"], model="sim/oracle")
    second = factor.run("nested-arithmetic", n=2, agent="multistep", model="sim/random")
    page = opened(first)
    page.select_option("[name=system]", "multistep")
    page.locator(".attempt > summary").nth(1).click()
    factor.write_report([second, first], "report.html")
    page.reload()
    expect(page.locator("#count")).to_have_text("3 of 8 attempts")
    expect(page.locator(".attempt[open] .name")).to_have_text("nested sim/oracle multistep")
    expect(page.locator("[name=system]")).to_have_value("nested sim/oracle multistep")
    page.select_option("[name=outcome]", "correct")  # this puts the longer name in the address
    factor.write_report(first, "report.html")
    page.reload()
    expect(page.locator("#count")).to_have_text("3 of 6 attempts")
    factor.write_report([second, first], "report.html")
    page.goto(f"{page.url.partition('#')[0]}#system=multistep")
    page.reload()
    expect(page.locator("#count")).to_have_text("5 of 8 attempts")


def test_a_problem_is_found_by_its_id_or_the_start_of_it(opened):
    problem = next(factor.load("main").attempts(7)).problem
    page = opened("main")
    for typed in (problem.id, problem.id[:6].upper(), f"id {problem.id}"):
        page.fill("[name=search]", "no such text")
        expect(page.locator(".attempt")).to_have_count(0)
        page.fill("[name=search]", typed)
        expect(page.locator(".attempt > summary > :first-child")).to_have_text(["#7"] * 4)
    page.click(".attempt > summary")
    expect(page.locator(".body")).to_contain_text(f"id {problem.id}")


def drawn_text(page, title):
    """Return the SVG of a plot, in which each piece of text also stands as a comment."""
    address = page.locator(f"img[alt^='{title}']").first.get_attribute("src")
    return base64.b64decode(address.partition(",")[2]).decode()


def test_panels_and_rows_of_different_tasks_name_their_task(opened):
    options = {"n": 2, "agent": ["direct", "multistep"]}
    runs = [
        factor.run("nested", model="sim/oracle", **options),
        factor.run("listops", model="sim/random", **options),
    ]
    page = opened(runs)
    plot = drawn_text(page, "Accuracy on")
    assert "nested on sim/oracle" in plot and "listops on sim/random" in plot
    table = page.locator(".table", has_text="Accuracy (%)")
    expect(table.get_by_text("listops direct", exact=True)).to_be_attached()


@pytest.mark.parametrize(("depth", "is_cut"), [(60, True), (10, False)])
def test_a_plot_by_position_says_when_it_leaves_steps_out(opened, depth, is_cut):
    page = opened(factor.run("variables", depth=depth, n=2, agent="multistep", model="sim/oracle"))
    assert ("only the first 40 of 60" in drawn_text(page, "Valid steps by position")) == is_cut
    expect(page.get_by_text("Only the first 40 of 60 steps")).to_have_count(int(is_cut))


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_of_one_ask_leads_with_its_question_answer_and_status(opened, width):
    page = opened("accounts", width=width)
    for text in ("did total revenue grow", "Answer: 3.9432", "Status: disputed", "6,959 thousand"):
        expect(page.locator("#answers").get_by_text(text)).to_be_in_viewport()
    expect(page.get_by_text("No attempt was scored")).to_have_count(0)
    page.locator("#answers a").click()
    expect(page.locator(".attempt[open] .tree")).to_be_in_viewport()


def test_the_question_of_an_ask_with_no_answer_stays_text(opened, model_that):
    question = "Is <b>this</b> {{7*7}} <img src=x onerror=alert(1)>?"
    model = model_that(lambda _: factor.Reply("", "refused"))
    page = opened(factor.ask(question, agent="direct", model=model).run)
    expect(page.locator("#answers .question")).to_have_text(question)
    expect(page.locator("#answers")).to_contain_text("No answer")
    expect(page.locator("#answers")).to_contain_text("Status: failed. The model refused.")
