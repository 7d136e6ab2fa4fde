"""A Sphinx extension that lets exercises be done in the page. The notebooks know nothing of it.

It marks the places for the editors, the progress page and the capstone. `page/main.mjs` fills them.
"""

import re
from pathlib import Path

import page_files
from book_editions import address_in_english, english_site
from book_live import write_model
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.locale import _
from sphinx.util.docutils import SphinxDirective
from sphinx.util.logging import getLogger

FOLDER = "_static/exercises"
CHECK = re.compile(r'^check\("(\w+)"', re.MULTILINE)
CAPSTONE, CAPSTONE_SECTION, MODEL = "notebooks/capstone", "in-the-page", "everyday"


class Progress(SphinxDirective):
    """Used as ```{progress}, where the reader's answers are to be listed."""

    def run(self) -> list[nodes.Node]:
        return [nodes.container(ids=["book-progress"])]


def write_files(app: Sphinx) -> None:
    if app.config.language == "en" and page_files.installed():  # one copy serves both editions
        page_files.write(Path(app.outdir, FOLDER))


def is_built(app: Sphinx) -> bool:
    return (english_site(app) / FOLDER).exists()


def mark_exercises(doctree: nodes.document) -> list[nodes.Element]:
    """Name each exercise's cell and section, and return the cells, with the one that imports."""
    cells = [cell for cell in doctree.findall(nodes.container) if "tag_exercise" in cell["classes"]]
    for cell in cells:
        if found := CHECK.search(cell.astext()):
            cell["ids"].append(f"answer-{found[1]}")
            cell.parent["ids"].append(f"exercise-{found[1]}")
    return cells


def mark_capstone(app: Sphinx, doctree: nodes.document) -> list[nodes.Element]:
    (section,) = (s for s in doctree.findall(nodes.section) if CAPSTONE_SECTION in s["ids"])
    weights = address_in_english(app, CAPSTONE, write_model(app, MODEL))
    section += nodes.raw(
        "", f'<div id="book-capstone" data-model="{weights}"></div>', format="html"
    )
    return [section[-1]]


def add_script(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    places = mark_capstone(app, doctree) if docname == CAPSTONE else mark_exercises(doctree)
    places += [node for node in doctree.findall(nodes.container) if "book-progress" in node["ids"]]
    if not places:
        return
    if is_built(app):
        address = address_in_english(app, docname, f"{FOLDER}/page.js")
        added = nodes.raw("", f'<script defer src="{address}"></script>', format="html")
    else:
        words = _("This copy was built without npm, so its pages run no code. Use the notebooks.")
        added = nodes.note("", nodes.paragraph(text=str(words)))
    places[0].parent.insert(places[0].parent.index(places[0]), added)


def say_what_is_left_out(app: Sphinx, error: Exception | None) -> None:
    if not is_built(app):  # no warning, which would fail the build
        getLogger(__name__).info(
            "Left out: the exercises' editors, the progress page's list and the capstone's box. "
            "To have them, install Node.js with npm and run `make book` again."
        )


def setup(app: Sphinx) -> None:
    app.add_directive("progress", Progress)
    app.connect("builder-inited", write_files)
    app.connect("doctree-resolved", add_script)
    app.connect("build-finished", say_what_is_left_out)
