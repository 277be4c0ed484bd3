"""Opens a report in headless Chromium: the system's, or else Playwright's own."""

import os
import shutil

import pytest
from playwright.sync_api import Error, sync_playwright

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
