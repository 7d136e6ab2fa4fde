"""How long a check takes in the page: `python -m benchmarks.page_speed`, after `make install`.

Chromium is held to one core. A time runs from the press of Check until the verdict is on a bare
page that holds every editor. The wrong answer is one that no diagnosis fits, so all are tried.
Nothing crosses a network. Run nothing else meanwhile.
"""

import json
import os
import shutil
import statistics
import tempfile
from pathlib import Path

import psutil
from playwright.sync_api import Page, sync_playwright

from annotated_transformer.exercises import EXERCISES
from annotated_transformer.exercises.catalogue import PREFIX
from annotated_transformer.training import records
from book._ext import page_files
from tests.book.browsing import serve

TIME_ONE = """([name, code]) => new Promise((resolve) => {
    localStorage.setItem(`attention-annotated:code:${name}`, code);
    const box = document.getElementById(`answer-${name}`);
    const began = performance.now();
    box.querySelector(".book-primary").click();
    new MutationObserver((_, observer) => {
        const verdict = box.querySelector(".book-verdict");
        if (!verdict) return;
        observer.disconnect();
        resolve([verdict.dataset.status, (performance.now() - began) / 1000]);
    }).observe(box, { childList: true, subtree: true });
})"""


def seconds(page: Page, name: str, expected: str) -> float:
    wrong = f"def {PREFIX}{name}(*arguments):\n    return 'wrong'"
    code = EXERCISES[name].source(PREFIX) if expected == "passed" else wrong
    status, taken = page.evaluate(TIME_ONE, [name, code])
    assert status == expected, f"{name} was {status}"
    return round(taken, 3)


def summary(times: dict[str, float]) -> dict[str, object]:
    slowest = max(times, key=times.__getitem__)
    return {"median": statistics.median(times.values()), "most": times[slowest], "slowest": slowest}


def measure() -> dict[str, object]:
    """Seconds for the first verdict, which starts Python, and for the later ones."""
    process = psutil.Process()
    process.cpu_affinity(process.cpu_affinity()[:1])  # Chromium inherits it
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    first, later = {}, {}
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        page_files.write(folder := Path(name))
        cells = [f'<div class="cell tag_exercise" id="answer-{name}"></div>' for name in EXERCISES]
        html = f'<!doctype html><html lang="en">{"".join(cells)}<script src="page.js"></script>'
        (folder / "all.html").write_text(html, encoding="utf-8")
        with serve(folder) as served:
            for place, site in [("served", served), ("from disk", folder.as_uri())]:
                # A browser of its own, so that nothing is left compiled from the other.
                with playwright.chromium.launch(executable_path=program) as browser:
                    version, page = browser.version, browser.new_page()
                    page.goto(f"{site}/all.html")
                    page.wait_for_timeout(2000)  # a new browser is busy for a while with itself
                    first[place] = seconds(page, "attention", "passed")
                    if site != served:  # once Python has started, the place makes no difference
                        for status in ("failed", "passed"):
                            later[status] = summary(
                                {n: seconds(page, n, status) for n in EXERCISES}
                            )
    facts = {"chromium": version, "hardware": records.hardware(), "commit": records.commit()}
    return {"first": first, "later": later, **facts}


if __name__ == "__main__":
    record = measure()
    records.save_record(records.RECORDS / "page_speed.json", record)
    print(json.dumps(record, indent=2))
