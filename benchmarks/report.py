"""How long Chromium takes to open a report of 10,000 attempts."""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from harness import factor, print_machine, target
from playwright.sync_api import sync_playwright

RUN = "run nested --depth 2-6 --n 500 --model sim/noisy:0.02"
ROUNDS = 15


def written(folder):
    store, page = Path(folder, "factor.db"), Path(folder, "report.html")
    factor(RUN, "--db", store)
    seconds = factor("report latest --db", store, "-o", page).seconds
    print(f"{page.stat().st_size / 1e6:.1f} MB, written in {seconds:.1f} s")
    return page


def seconds_to_open(browser, path):
    """Until the plots have loaded, and the list of attempts is drawn."""
    page = browser.new_page()
    start = time.perf_counter()
    page.goto(path.as_uri())
    page.wait_for_selector(".attempt", state="attached")
    seconds = time.perf_counter() - start
    page.close()
    return seconds


def main():
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        page = written(folder)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            seconds = median(seconds_to_open(browser, page) for _ in range(ROUNDS))
    return not target("seconds to open", seconds, at_most=1)


if __name__ == "__main__":
    sys.exit(main())
