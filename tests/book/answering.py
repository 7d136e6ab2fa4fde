"""Doing exercises in an open page, as a reader does."""

from playwright.sync_api import expect

from annotated_transformer.exercises import EXERCISES
from tests.book.browsing import ROOT

RIGHT = "def my_causal_mask(n):\n    return torch.ones(n, n, dtype=torch.bool).tril()"
WRONG = RIGHT.replace("tril()", "tril(1)")
MASKING, PROGRESS = "notebooks/06_masking.html", "book/progress.html"


def chapter_of(name):
    (notebook,) = ROOT.glob(f"notebooks/{EXERCISES[name].chapter:02}_*.ipynb")
    return f"notebooks/{notebook.stem}.html"


def editor(page, name):
    return page.get_by_role("textbox", name=f"my_{name}", exact=True)


def code_in(page, name):
    editor(page, name).scroll_into_view_if_needed()
    return "\n".join(editor(page, name).locator(".cm-line").all_text_contents())


def write(page, name, code):
    editor(page, name).press("ControlOrMeta+a")
    page.keyboard.insert_text(code)
    assert code_in(page, name) == code


def verdict(page, name):
    """Wait for the verdict. Returns its status and its words."""
    shown = page.locator(f"#answer-{name} .book-verdict")
    return shown.get_attribute("data-status"), shown.inner_text()


def check(page, name, code):
    write(page, name, code)
    page.locator(f"#answer-{name} .book-primary").click()
    return verdict(page, name)


def download(page, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name="Download answers").first.click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def load(page, path):
    """On the progress page. Returns what the page says of the file."""
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Load answers", exact=True).click()
    chooser.value.set_files(path)
    expect(status := page.locator("#book-progress [role=status]")).to_contain_text(path.name)
    return status.inner_text()


def listed(page, status):
    """The exercises that the progress page or the capstone shows in this state."""
    return page.locator(f".book-entries [data-status={status}] a").all_text_contents()


def faults_in_view(page):
    page.add_script_tag(path=ROOT / "node_modules/axe-core/axe.min.js")
    found = page.evaluate("axe.run('.book-exercise', { resultTypes: ['violations'] })")
    wide = page.locator("article").evaluate("box => box.scrollWidth > box.clientWidth + 1")
    return [(f["id"], f["nodes"][0]["html"]) for f in found["violations"]] + ["too wide"] * wide
