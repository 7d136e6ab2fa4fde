"""A Sphinx extension that writes the repository's address into the book as it is built.

No committed file holds the address, so a fork needs no edits. It comes from one environment
variable, BOOK_REPOSITORY, and goes into the set-up cells, the Colab buttons and the manual.
The set-up cells also get the commit, so that a saved notebook outlives changes to the package.
"""

import os
import re
import subprocess
from base64 import b64encode
from html import escape
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.errors import ConfigError
from sphinx.locale import _

# The publishing workflow pushes the notebooks, with their address filled in, to this branch.
COLAB_BRANCH = "colab"
PLACEHOLDER = "https://github.com/OWNER/NAME"
BLANK = "<git-address-of-the-book>"  # stands for the placeholder in a build with no address
EMPTY_SETTING = r"REPOSITORY = \"\""  # as it stands in a notebook's JSON


def repository() -> str:
    """The address as `https://host/path`, or "" for a build that has none."""
    address = os.environ.get("BOOK_REPOSITORY", "").rstrip("/")
    if address and not re.fullmatch(r"https://[\w.:-]+(/[\w.~-]+)+", address):
        raise ConfigError(f"BOOK_REPOSITORY should look like {PLACEHOLDER}, with no password.")
    return address


def pinned() -> str:
    """What a set-up cell installs: `address@commit` as pip writes it, or "" with no address."""
    if not repository():
        return ""
    command = ["git", "rev-parse", "HEAD"]
    head = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, encoding="utf-8")
    if head.returncode:
        raise ConfigError("Build from a git clone: with BOOK_REPOSITORY, notebooks name a commit.")
    return f"{repository()}@{head.stdout.strip()}"


def with_address(notebook: str, address: str) -> str:
    """A notebook's JSON, with the setting in its set-up cell filled in."""
    return notebook.replace(EMPTY_SETTING, rf"REPOSITORY = \"{address}\"", 1)


def colab_link(address: str, docname: str) -> str | None:
    """Where Colab opens this chapter. It reads notebooks from GitHub and no other git host."""
    match = re.fullmatch(r"https://github\.com/([^/]+/[^/]+?)(\.git)?", address)
    if match is None:
        return None
    colab = "https://colab.research.google.com/github"
    return f"{colab}/{match[1]}/blob/{COLAB_BRANCH}/{docname}.ipynb"


def fill_in_page(app: Sphinx, docname: str, source: list[str]) -> None:
    if docname.startswith("notebooks/"):
        source[0] = with_address(source[0], pinned())
    else:
        source[0] = source[0].replace(PLACEHOLDER, repository() or BLANK)


def explain_the_blank(app: Sphinx, doctree: nodes.document) -> None:
    """Say why an address is missing, above the first command that needs it."""
    for block in doctree.findall(nodes.literal_block):
        if BLANK in block.astext():
            before, after = _(
                "This copy was built without its repository’s address. "
                "Where a command has %s, type that address."
            ).split("%s")
            note = nodes.paragraph("", before, nodes.literal(text=BLANK), nodes.Text(after))
            block.parent.insert(block.parent.index(block), nodes.note("", note))
            return


def download_link(app: Sphinx, docname: str) -> str:
    """A browser will not save a file that a page on disk links to, so the link holds a copy."""
    notebook = Path(app.env.doc2path(docname)).read_text(encoding="utf-8")
    copy = b64encode(with_address(notebook, pinned()).encode()).decode("ascii")
    file, label = escape(f"{docname}.ipynb"), _("Download the notebook")
    return (
        f'<a href="{"../" * docname.count("/")}_sources/{file}" download="{Path(file).name}" '
        f'data-copy="data:application/x-ipynb+json;base64,{copy}">{label}</a>'
    )


def add_buttons(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """Put the ways to run a chapter directly under its title."""
    title = doctree.next_node(nodes.title)
    if not docname.startswith("notebooks/") or title is None:
        return
    links = [download_link(app, docname)]
    edition = "" if app.config.language == "en" else f"{app.config.language}/"
    if colab := colab_link(repository(), edition + docname):
        links.insert(0, f'<a href="{escape(colab)}">{_("Open in Colab")}</a>')
    buttons = f'<p class="book-buttons">{" ".join(links)}</p>'
    title.parent.insert(title.parent.index(title) + 1, nodes.raw("", buttons, format="html"))


def fill_in_downloads(app: Sphinx, error: Exception | None) -> None:
    for path in Path(app.outdir).glob("_sources/notebooks/*.ipynb"):
        notebook = path.read_text(encoding="utf-8")
        path.write_text(with_address(notebook, pinned()), encoding="utf-8")


def setup(app: Sphinx) -> None:
    pinned()  # refuse a bad address now, before any chapter has run
    app.connect("source-read", fill_in_page)
    app.connect("doctree-read", explain_the_blank)
    app.connect("doctree-resolved", add_buttons)
    app.connect("build-finished", fill_in_downloads)
