"""The editors in the built book, and the keeping of answers. No test here starts Python."""

import json
import re
import subprocess

import nbformat
import pytest
from playwright.sync_api import expect

from annotated_transformer.exercises import EXERCISES
from tests.book.answering import (
    MASKING,
    PROGRESS,
    RIGHT,
    WRONG,
    chapter_of,
    code_in,
    download,
    editor,
    listed,
    load,
    write,
)
from tests.book.browsing import DISK, HTML, ROOT, parsed, serve, visit

pytestmark = pytest.mark.site
STUB = EXERCISES["causal_mask"].stub("my_").rstrip()


@pytest.mark.parametrize("edition", ["", "ko/"])
def test_every_exercise_has_a_place_for_its_editor_and_its_link(edition):
    for name in EXERCISES:
        page = parsed(HTML / edition / chapter_of(name))
        section = page.find(id=f"exercise-{name}").find_parent("section")
        assert section.find(id=f"answer-{name}") and page.select("script[src$='/page.js']")


def test_the_korean_edition_has_no_copy_of_the_large_files():
    assert (HTML / "_static/live").exists() and (HTML / "_static/exercises").exists()
    assert not (HTML / "ko/_static/live").exists() and not (HTML / "ko/_static/exercises").exists()


def test_each_word_has_its_korean():
    script = f"""
        import {{ ENGLISH, KOREAN }} from "{(ROOT / "book/_ext/page/text.mjs").as_uri()}";
        const said = (_, word) => (typeof word === "function" ? word(1, 2, 3) : word);
        console.log(JSON.stringify([ENGLISH, KOREAN], said));"""
    output = subprocess.check_output(["node", "--input-type=module", "--eval", script])

    def flat(words):
        groups = {key: w if isinstance(w, dict) else {"": w} for key, w in words.items()}
        return {(key, inner): w for key, group in groups.items() for inner, w in group.items() if w}

    english, korean = map(flat, json.loads(output))
    assert english.keys() == korean.keys()
    assert all(re.search("[가-힣]", words) for words in korean.values())


def test_typing_by_keyboard_loads_no_python_and_turns_no_page(browser):
    with serve(HTML) as site, visit(browser, site, MASKING) as (page, faults):
        editor(page, "causal_mask").press("ControlOrMeta+a")
        page.keyboard.type("def f(n):\nif n:\nreturn n / 2")
        for key in ["ArrowLeft", "ArrowRight", "Tab"]:
            page.keyboard.press(key)
        assert code_in(page, "causal_mask") == "def f(n):\n    if n:\n            return n / 2"
        page.keyboard.press("Escape")
        page.keyboard.press("Tab")
        expect(page.get_by_role("button", name="Check").first).to_be_focused()

        loaded = page.evaluate("performance.getEntriesByType('resource').map((r) => r.name)")
        assert [name for name in loaded if "/exercises/" in name] == [
            f"{site}/_static/exercises/page.js"
        ]
        assert not page.workers and faults == []


def test_an_answer_is_there_after_a_reload_in_korean_and_after_back(browser):
    with visit(browser, DISK, MASKING) as (page, faults):
        write(page, "causal_mask", WRONG)
        page.reload()
        assert code_in(page, "causal_mask") == WRONG
        page.goto(f"{DISK}/ko/{MASKING}")
        assert code_in(page, "causal_mask") == WRONG
        write(page, "causal_mask", RIGHT)
        page.go_back()
        assert code_in(page, "causal_mask") == RIGHT

        for answer, left in [("dismiss", RIGHT), ("accept", STUB)]:
            page.once("dialog", lambda dialog, answer=answer: getattr(dialog, answer)())
            page.get_by_role("button", name="Start again").click()
            assert code_in(page, "causal_mask") == left
        assert faults == []


def test_two_tabs_keep_each_others_work(browser):
    with serve(HTML) as site, browser.new_context() as context:
        first, second = context.new_page(), context.new_page()
        for page in (first, second):
            page.goto(f"{site}/{MASKING}")
        write(first, "causal_mask", RIGHT)
        write(second, "padding_mask", "# a thought")
        expect(editor(second, "causal_mask")).to_contain_text("tril()")
        first.goto(f"{site}/{PROGRESS}")
        assert listed(first, "unchecked") == ["causal_mask", "padding_mask"]


@pytest.mark.parametrize(
    "refusal",
    [
        "Object.defineProperty(window, 'localStorage', { get() { throw new Error('off'); } })",
        "Storage.prototype.setItem = () => { throw new Error('full'); }",
    ],
)
def test_a_browser_that_keeps_nothing_says_so_and_still_downloads(browser, tmp_path, refusal):
    with browser.new_page() as page:
        page.add_init_script(refusal)
        page.goto(f"{DISK}/{MASKING}")
        expect(page.get_by_role("alert").first).to_contain_text("not keeping your answers")
        write(page, "causal_mask", RIGHT)
        assert nbformat.read(download(page, tmp_path), 4).cells[1].source.startswith(RIGHT)


def saved_chapter(path, code):
    """Chapter 6 with one answer written, as a Windows editor might leave it."""
    notebook = json.loads((ROOT / "notebooks/06_masking.ipynb").read_bytes())
    (cell,) = (cell for cell in notebook["cells"] if cell["id"] == "exercise-causal_mask-stub")
    cell["source"] = "".join(cell["source"]).replace(STUB, code).replace("\n", "\r\n")
    path.write_text(json.dumps(notebook), encoding="utf-8-sig")
    return path


def test_loading_replaces_nothing_unasked_and_explains_a_bad_file(browser, tmp_path):
    def kept():
        return nbformat.read(download(page, tmp_path), 4).cells[1].source.partition("\n\n\n")[0]

    hangul = f"{RIGHT}  # 아래 삼각형 </script><b>"
    with visit(browser, DISK, PROGRESS) as (page, faults):
        assert "Loaded 1 answer" in load(page, saved_chapter(tmp_path / "6장 (1).ipynb", hangul))
        assert listed(page, "unchecked") == ["causal_mask"] and kept() == hangul

        for answer, left in [("dismiss", hangul), ("accept", WRONG)]:
            page.once("dialog", lambda dialog, answer=answer: getattr(dialog, answer)())
            load(page, saved_chapter(tmp_path / f"{answer}.ipynb", WRONG))
            assert kept() == left

        whole = (tmp_path / "answers.ipynb").read_bytes()
        bad = {"empty": b"", "cut": whole[:-40], "list": b"[]", "code": RIGHT.encode()}
        for name, content in bad.items():
            (path := tmp_path / f"{name}.ipynb").write_bytes(content)
            assert "is not a whole notebook" in load(page, path)
        for path in sorted({ROOT / chapter_of(name) for name in EXERCISES}):
            assert "holds no written answer" in load(page, path.with_suffix(".ipynb"))
        assert kept() == WRONG and faults == []
