"""The attention explorer, worked in real Chromium and read against the trace."""

from dataclasses import replace

import pytest
import torch

from annotated_transformer import Translator, figures
from annotated_transformer.figures import piece_labels
from annotated_transformer.figures.pieces import _words
from annotated_transformer.figures.widget import _source
from tests.figures.browsing import assert_heatmap, assert_in_view, assert_shows, option, press
from tests.figures.test_pieces import ODD_PIECES


@pytest.fixture(scope="module")
def trace(make_trace):
    return replace(make_trace(), sentence="A black dog runs fast.", model="mine")


@pytest.fixture(scope="module")
def page_html(trace):
    return figures.explorer(trace).page()


def test_explorer_shows_the_named_head_with_the_right_words_on_each_axis(visit, page_html, trace):
    page = visit(page_html)
    assert_heatmap(page, trace.cross[1].mean(0))
    source, written = ["A", "black", "dog", "runs", "fast", ".", "</s>"], ["Ein", "Hund", "rennt"]
    for kind, layer, head, queries, keys in [
        ("encoder", 0, 2, source, source),
        ("decoder", 1, 0, ["<s>", *written, "."], ["<s>", *written, "."]),
        ("cross", 0, 1, [*written, ".", "</s>"], source),
    ]:
        for group, name in (("Attention", kind), ("Layer", layer), ("Head", head)):
            option(page, group, name).click()
        weights = getattr(trace, kind)[layer, head]
        assert_heatmap(page, weights)
        for selector in (".at-heat tbody th", ".at-word"):
            assert page.locator(selector).all_text_contents() == queries
        for selector in (".at-heat tfoot th", ".at-keys bdi"):
            assert page.locator(selector).all_text_contents() == keys

        page.locator(".at-word").nth(2).hover()
        assert_shows(page, ".at-number", weights[2])
        widths = page.locator(".at-lines path").evaluate_all(
            "lines => lines.map(line => Number(line.getAttribute('stroke-width')))"
        )
        assert torch.tensor(widths).argmax() == weights[2].argmax()
        assert f"at {keys[weights[2].argmax()]} " in page.get_by_role("status").text_content()


def test_explorer_by_keyboard(visit, page_html, trace):
    page = visit(page_html)
    press(page, "Tab", "ArrowRight", "Tab", "ArrowLeft", "Tab", "ArrowLeft")  # kind, layer, head
    press(page, "Tab", "Tab", "ArrowDown", "ArrowDown")  # past "whole words", to the third word
    assert_heatmap(page, trace.encoder[0, 2])
    assert_shows(page, ".at-number", trace.encoder[0, 2, 2])


def test_explorer_shows_all_heads_and_opens_the_one_picked(visit, page_html, trace):
    page = visit(page_html)
    option(page, "Head", "all").click()
    assert page.locator("canvas").count() == 2 * 3
    thumbnail = page.get_by_role("button", name="layer 0, head 1")
    pixels = thumbnail.locator("canvas").evaluate(
        "c => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]"
    )
    colours = figures.WEIGHT_MAP(trace.cross[0, 1].numpy(), bytes=True)
    assert pixels == pytest.approx(colours.flatten().tolist(), abs=3)
    thumbnail.press("Enter")
    assert_heatmap(page, trace.cross[0, 1])
    assert option(page, "Layer", 0).is_checked() and option(page, "Head", 1).is_checked()


def test_explorer_steps_through_the_translation(visit, page_html, trace):
    page = visit(page_html)

    def assert_at(step):
        pieces, chances = zip(*trace.next_tokens[step])
        names = page.locator(".at-bars th[scope=row]").all_text_contents()
        assert names == [piece[1:] for piece in pieces]
        assert_shows(page, ".at-bars td", torch.tensor(chances))
        assert_shows(page, ".at-number", trace.cross[1, :, step].mean(0))
        assert page.locator(".at-written bdi:visible").count() == step + 1

    page.get_by_role("button", name="Back").click()
    assert_at(0)
    page.get_by_role("button", name="Next").click()
    assert_at(1)
    press(page, "Tab", "ArrowRight")
    assert_at(2)
    press(page, "End", "Shift+Tab", "Enter")
    assert_at(4)


def test_two_explorers_on_one_page_keep_their_own_data_and_state(visit, make_trace, trace):
    other = make_trace("Two cats", "Zwei Katzen hier", seed=1)
    page = visit("".join(figures.explorer(t)._repr_html_() for t in (trace, other)))
    first, second = page.locator(".at-widget").all()
    option(second, "Attention", "encoder").click()
    option(first, "Head", 0).click()
    first.locator(".at-word").nth(1).click()
    assert_shows(first, ".at-number", trace.cross[1, 0, 1])
    assert_shows(second, ".at-number", other.encoder[1, :, 0].mean(0))
    assert option(first, "Attention", "cross").is_checked()
    assert option(second, "Head", "mean").is_checked()


def test_markup_and_any_script_in_a_sentence_stay_text(visit, make_trace):
    words = ["</script>", "<b>", "<!--", "\"&amp;'", "$x$", "학생", "طالب", "é"]
    page = visit(figures.explorer(make_trace(" ".join(words), " ".join(words))).page())
    for selector in (".at-word", ".at-keys bdi", ".at-heat tfoot th", ".at-written bdi"):
        assert page.locator(selector).all_text_contents() == words
    assert page.locator("script").count() == 1


def chosen(page):
    return page.locator(".at-word[aria-pressed=true]").text_content()


def test_a_chosen_word_survives_the_mouse_on_its_way_to_another_head(visit, page_html, trace):
    page = visit(page_html)
    page.locator(".at-word").nth(3).hover()
    assert chosen(page) == "."  # until a word is chosen, pointing is enough
    page.get_by_role("button", name="rennt").click()
    for head in range(3):
        page.locator(".at-word").first.hover()
        page.locator(".at-heat tbody tr").last.hover()
        option(page, "Head", head).click()
        assert chosen(page) == "rennt"
        assert_shows(page, ".at-number", trace.cross[1, head, 2])
    option(page, "Head", "all").click()
    assert_shows(page, ".at-thumbnail bdi", trace.cross[:, :, 2].amax(-1))


def test_tabbing_on_to_next_keeps_the_chosen_word(visit, page_html):
    page = visit(page_html)
    page.get_by_role("button", name="Hund").click()
    press(page, "Tab", "Tab", "Tab", "Tab")  # the heatmap, Play, Back, Next
    assert page.locator(":focus").text_content() == "Next" and chosen(page) == "Hund"
    press(page, "Enter")
    assert chosen(page) == "rennt"


def test_in_the_encoder_the_step_controls_move_through_the_source(visit, page_html, trace):
    page = visit(page_html)
    option(page, "Attention", "encoder").click()
    page.get_by_role("button", name="Next").click()
    assert chosen(page) == "black"
    page.get_by_role("slider").press("End")
    assert page.locator(".at-slider b").text_content() == "7 of 7"
    assert_shows(page, ".at-number", trace.encoder[1, :, 6].mean(0))
    assert page.locator(".at-bars").count() == 0  # the encoder predicts nothing
    option(page, "Attention", "cross").click()
    assert page.locator(".at-slider b").text_content() == "1 of 5"


def test_play_goes_through_the_steps_and_stops(visit, page_html):
    page = visit(page_html)
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    page.get_by_role("button", name="Play").click()
    page.clock.run_for(600)
    assert chosen(page) == "rennt"
    page.clock.run_for(2000)
    assert chosen(page) == "</s>" and page.get_by_role("button", name="Play").is_visible()


def test_the_page_says_what_it_shows_and_explains_its_marks(visit, page_html):
    page = visit(page_html)
    assert page.locator("dt").all_text_contents() == ["Sentence", "Translation", "Model"]
    facts = ["A black dog runs fast.", "Ein Hund rennt .", "mine, 2 + 2 layers, 3 heads"]
    assert page.locator("dd").all_text_contents() == facts
    assert {"·", "▁", "<s>", "</s>"} <= set(page.locator(".at-code").all_text_contents())


def test_a_given_target_is_not_shown_as_the_models_own(visit):
    trace = Translator.load("multi30k", device="cpu").trace("A dog.", "Eine Katze.")
    text = visit(figures.explorer(trace).page()).locator("main").inner_text()
    assert "Given translation" in text and "The model did not write this" in text
    assert "own guess" in text and "next token" not in text
    assert figures.attention_figure(trace).axes[0].get_ylabel() == "queries: the given translation"


def test_hangul_is_shown_as_hangul_and_a_runaway_output_is_not_blamed_on_it(visit):
    translator = Translator.load("multi30k", device="cpu")
    translator.beam = 1
    source = translator.encode("작은 소녀가 공원에서 갈색 강아지와 함께 놀고 있습니다.")
    translator.search = lambda _: [[300] * (len(source) + 50)]  # it never writes </s>
    trace = translator.trace(translator.tokenizer.decode(source))
    assert (len(trace.source), len(trace.target)) == (79, 129)
    page = visit(figures.explorer(trace).page())
    keys = page.locator(".at-keys bdi").all_text_contents()
    assert keys[:5] == ["(space)", "작 1/3", "작 2/3", "작 3/3", "은 1/3"]
    assert "the search stopped it" in page.locator(".at-facts").inner_text()
    page.get_by_label("whole words").check()
    assert page.locator(".at-keys bdi").all_text_contents()[:2] == ["작은", "소녀가"]


@pytest.mark.parametrize("width", [390, 1280])
def test_a_long_sentence_scrolls_under_its_labels(visit, make_trace, width):
    source, target = (" ".join(f"{side}{i}" for i in range(80)) for side in "st")
    trace = make_trace(source, target)
    page = visit(figures.explorer(trace).page(), viewport={"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator(".at-attention").bounding_box()["height"] < (700 if width > 400 else 1250)
    page.get_by_role("slider").fill("50")
    page.locator(".at-heat").evaluate("box => box.scrollIntoView({ block: 'center' })")
    key = trace.cross[1, :, 50].mean(0).argmax().item()
    row = page.locator(".at-heat tbody tr").nth(50)
    column = page.locator(".at-heat tfoot th").nth(key)
    for part in (row.locator("th"), row.locator("td").nth(key), column):
        assert_in_view(part)
    if width > 400:
        for part in (page.get_by_role("radiogroup").last, page.get_by_role("button", name="Next")):
            assert_in_view(part)


def test_it_opens_on_the_view_asked_for_with_pieces_joined_into_words(visit, make_trace):
    trace = make_trace("a b c d e", "x y z")
    pieces = {"source": ["▁snow", "board", "▁", "는", "</s>"], "target": ["▁Sch", "nee", "</s>"]}
    trace = replace(trace, **pieces, decoder_input=["<s>", "▁Sch", "nee"])
    rows = torch.tensor([[0.5, 0.5, 0], [0, 0, 1]])
    columns = torch.tensor([[1.0, 1, 0, 0, 0], [0, 0, 1, 1, 0], [0, 0, 0, 0, 1]])
    expected = rows @ trace.cross[0, 2] @ columns.T
    piece = figures.explorer(trace, layer=0, head=2, words=True)
    torch.testing.assert_close(
        torch.tensor(piece.figure.axes[0].images[0].get_array()).float(), expected
    )
    page = visit(piece.page())
    assert_heatmap(page, expected)
    assert page.locator(".at-heat th").all_text_contents() == [
        "Schnee",
        "</s>",
        "snowboard",
        "는",
        "</s>",
    ]
    page.get_by_label("whole words").uncheck()
    assert_heatmap(page, trace.cross[0, 2])
    assert "▁" not in page.locator(".at-heat").inner_text()


def test_a_language_models_heads_need_no_kinds_and_no_steps(visit):
    tokens = ["The", "␣dog", "<b>", "."]
    weights = torch.randn(12, 12, 4, 4, generator=torch.Generator().manual_seed(0)).softmax(-1)
    piece = figures.text_explorer(tokens, weights, layer=4, head=11)
    page = visit(piece.page(), viewport={"width": 390, "height": 800})
    assert_heatmap(page, weights[4, 11])
    assert page.locator(".at-heat th").all_text_contents() == 2 * tokens
    assert page.get_by_role("radiogroup").count() == 2 and not page.get_by_role("slider").count()
    page.get_by_role("button", name="dog").click()
    option(page, "Head", "mean").click()
    assert_shows(page, ".at-number", weights[4, :, 1].mean(0))
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_only_the_attentions_that_a_model_has_are_offered(visit, trace):
    cross = trace.cross.clone()
    cross[0], cross[1, 2] = torch.nan, torch.nan
    partial = replace(trace, encoder=None, decoder=trace.decoder[:1], cross=cross)
    page = visit(figures.explorer(partial).page())
    assert option(page, "Attention", "decoder").count() == 1
    assert option(page, "Attention", "encoder").count() == 0
    assert_heatmap(page, trace.cross[1, :2].mean(0))
    assert "layers" not in page.locator(".at-facts").text_content()
    option(page, "Attention", "decoder").click()
    assert "no weights" in page.get_by_role("status").text_content()
    option(page, "Layer", 0).click()
    assert_heatmap(page, trace.decoder[0].mean(0))
    option(page, "Head", "all").click()
    assert page.locator(".at-thumbnail").count() == 3


def test_the_browser_labels_pieces_as_the_still_figures_do(visit):
    page = visit(f"<script>{_source('pieces.js')}</script>")
    for pieces in ODD_PIECES:
        assert page.evaluate("pieceLabels", pieces) == piece_labels(pieces)
        words = page.evaluate("wordsOf", pieces)
        assert [(word["label"], word["places"]) for word in words] == _words(pieces)
