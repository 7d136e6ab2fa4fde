import re
from pathlib import Path

import pytest
import torch

from annotated_transformer import Translator
from annotated_transformer.figures.live import live_widget, model_script
from annotated_transformer.inference.recording import Trace
from tests.book.browsing import serve


@pytest.fixture(scope="session")
def make_trace():
    """A trace of random weights. No two axes are the same size, so a swap cannot go unseen."""

    def make(source="A black dog runs fast . </s>", target="Ein Hund rennt . </s>", seed=0):
        source, target = (["▁" + word for word in text.split()] for text in (source, target))
        n, m = len(target), len(source)
        generator = torch.Generator().manual_seed(seed)

        def scores(*shape):
            return 2 * torch.randn(*shape, generator=generator)

        future = torch.ones(n, n).triu(1).bool()
        chances = scores(n, n).softmax(-1).sort(descending=True).values
        return Trace(
            source=source,
            target=target,
            decoder_input=["<s>", *target[:-1]],
            encoder=scores(2, 3, m, m).softmax(-1),
            decoder=scores(2, 3, n, n).masked_fill(future, -torch.inf).softmax(-1),
            cross=scores(2, 3, n, m).softmax(-1),
            next_tokens=[
                list(zip(target[i:] + target[:i], chances[i].tolist()))[:5] for i in range(n)
            ],
            translation="".join(target[:-1]).replace("▁", " ").strip(),
        )

    return make


@pytest.fixture
def visit(browser):
    """Open some HTML, or a file of it. The test fails if a script throws or asks for anything."""
    opened, faults = [], []

    def open_page(content, **options):
        page = browser.new_page(offline=True, **options)
        opened.append(page)
        own = ("data:", "blob:", *([content.parent.as_uri()] if isinstance(content, Path) else []))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        page.goto(content.as_uri()) if isinstance(content, Path) else page.set_content(content)
        return page

    yield open_page
    for page in opened:
        page.close()
    assert faults == []


@pytest.fixture(scope="session")
def everyday():
    """The model of the book's live page, searching greedily as it does there."""
    translator = Translator.load("everyday", "cpu")
    translator.beam = 1
    return translator


@pytest.fixture(scope="session")
def live_site(everyday, tmp_path_factory):
    """The live page with its weights in a file beside it. Gives its folder's two addresses."""
    folder = tmp_path_factory.mktemp("site") / "a-book"
    folder.mkdir()
    piece = live_widget(everyday, "I am a student.", address="model.js", examples=("Thank you!",))
    (folder / "live.html").write_text(piece.page(), encoding="utf-8")
    (folder / "model.js").write_text(model_script(everyday), encoding="utf-8")
    with serve(folder) as address:
        yield {"disk": folder.as_uri(), "sub-path": address}


@pytest.fixture(scope="module")
def open_live(browser, live_site):
    """Open the live page. The tests fail if a script throws or asks another host for anything."""
    faults = []

    def open_page(query="", where="disk", **options):
        page = browser.new_page(**{"reduced_motion": "reduce", **options})
        page.set_default_timeout(120_000)
        own = re.compile(f"data:|blob:|{re.escape(live_site[where])}/")
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: own.match(r.url) or faults.append(r.url))
        page.goto(f"{live_site[where]}/live.html{query}")
        return page

    yield open_page
    assert faults == []
