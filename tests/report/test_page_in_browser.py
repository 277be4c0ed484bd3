"""The report in headless Chromium: the system's, or else Playwright's own."""

import json
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import Error, expect, sync_playwright

import factor


@pytest.fixture
def opened():
    """Not shared between tests: while Playwright is open, its event loop counts as running."""
    with sync_playwright() as playwright:
        found = shutil.which("chromium") or shutil.which("google-chrome")
        try:
            browser = playwright.chromium.launch(executable_path=found)
        except Error:
            if found or os.environ.get("CI"):
                raise
            pytest.skip("needs Chromium: install it, or run `playwright install chromium`")
        faults = []

        def open_report(run, width=1280):
            (path,) = factor.write_report(run, "report.html")
            page = browser.new_page(viewport={"width": width, "height": 900}, offline=True)
            page.on("pageerror", faults.append)
            page.on("console", faults.append)
            page.on(
                "request",
                lambda r: r.url.startswith(("file:", "data:", "blob:")) or faults.append(r),
            )
            page.goto(path.resolve().as_uri())
            return page

        yield open_report
        assert faults == []


def test_attempts_filter_highlight_and_fold_on_a_phone(opened):
    result = factor.run(model="sim/noisy:0.15", depth="2-3", n=15)
    attempts = list(result.attempts())
    page = opened(result, width=360)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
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


def test_thinking_is_folded_and_has_verdicts_of_its_own(opened):
    reply = "<think>2 + 3 = 6, so <b>24</b>.</think>2 + 3 = 5 and 5 * 4 = 20"
    Path("replies.jsonl").write_text(json.dumps({"question": "(2 + 3) * 4", "reply": reply}))
    page = opened(factor.score("replies.jsonl"))
    page.click(".attempt > summary")
    expect(page.locator(".thinking .step.first")).to_be_hidden()
    page.click(".thinking > summary")
    expect(page.locator(".thinking .step.first")).to_contain_text("2 + 3 is 5, not 6")
    expect(page.locator(".thinking pre")).to_have_text("2 + 3 = 6, so <b>24</b>.")
