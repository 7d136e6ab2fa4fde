"""A Sphinx extension that tells each page where it is in the other edition."""

from pathlib import Path
from typing import Any

from sphinx.application import Sphinx


def english_site(app: Sphinx) -> Path:
    """Where the large files are. The Korean edition lies inside it, and has no copy of its own."""
    return Path(app.outdir).parent if app.config.language == "ko" else Path(app.outdir)


def address_in_english(app: Sphinx, page: str, file: str) -> str:
    """How a page of either edition reaches a file under `english_site`."""
    return "../" * (page.count("/") + (app.config.language == "ko")) + file


def add_switch(app: Sphinx, page: str, template: str, context: dict[str, Any], _: Any) -> None:
    korean = Path(app.srcdir, "ko")
    if app.config.language == "ko":
        other = {"name": "English", "language": "en", "address": f"../{page}.html"}
        context["other_edition"] = other | {"same_page": True}
    elif korean.exists():
        # The manual is in English alone, so its switch leads to the Korean front page.
        same_page = page == "search" or (korean / f"{page}.md").exists()
        address = f"ko/{page if same_page else app.config.root_doc}.html"
        other = {"name": "한국어", "language": "ko", "address": address}
        context["other_edition"] = other | {"same_page": same_page}


def setup(app: Sphinx) -> None:
    app.connect("html-page-context", add_switch)
