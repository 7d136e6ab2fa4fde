"""A reader's model or layer goes through the one trainer, sweep, folder and search, as it is."""

from dataclasses import replace

import pytest
import torch
from torch import nn

from annotated_transformer import ModelFolderError, Translator, UserError
from annotated_transformer.inference.folder import save_model
from annotated_transformer.inference.search import plain_beam_search
from annotated_transformer.language import Architecture, LanguageModel, build_model, modernise
from annotated_transformer.language.architecture import own_parts
from annotated_transformer.model import PAD, FeedForward, ModelConfig, Transformer
from annotated_transformer.text.batches import make_batch
from annotated_transformer.text.corpus import Corpus
from annotated_transformer.text.tokenizer import Tokenizer
from annotated_transformer.training.extra import report_loss
from annotated_transformer.training.trainer import Trainer
from annotated_transformer.training.variations import Variant, sweep
from tests.inference.test_folder import load_model
from tests.training.test_run import train

PAIRS = [("a b", "x y"), ("b a c", "y x z"), ("c", "z"), ("c c a", "z z x")]


class Recurrent(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.words = nn.Embedding(config.vocab_size, config.d_model)
        self.read, self.write = (nn.LSTM(config.d_model, config.d_model) for _ in range(2))
        self.out = nn.Linear(config.d_model, config.vocab_size)

    def forward(self, source, target):
        states = self.read(self.words(source.T))[0]
        last = states[(source != PAD).sum(dim=1) - 1, torch.arange(len(source))][None]
        return self.out(self.write(self.words(target.T), (last, last))[0].transpose(0, 1))


class Experts(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.router = nn.Linear(config.d_model, 2)
        self.experts = nn.ModuleList(FeedForward(config) for _ in range(2))

    def forward(self, x):
        shares = self.router(x).softmax(dim=-1)
        report_loss(shares.mean(dim=(0, 1)).square().sum())  # least when the work is shared evenly
        return sum(shares[..., [i]] * expert(x) for i, expert in enumerate(self.experts))


def with_experts(config):
    model = build_model(config)
    model.decoder.layers[0].feed_forward = Experts(config)
    return model


@pytest.mark.parametrize("build, d_model", [(Recurrent, 48), (with_experts, 16)])
def test_it_is_trained_swept_saved_loaded_and_decoded(build, d_model, recipe, tmp_path):
    corpus, (sources, targets) = Corpus("letters", PAIRS, PAIRS), zip(*PAIRS)
    recipe = replace(recipe, steps=120, peak_rate=0.03, validate_every=120, smoothing=0.0)
    recipe = replace(recipe, model=replace(recipe.model, d_model=d_model, dropout=0.0))
    train(corpus, recipe, tmp_path / "run", build=build)
    with pytest.raises(ModelFolderError, match=f"build={build.__name__}"):
        Translator.load(tmp_path / "run")
    translator = Translator.load(tmp_path / "run", "cpu", build)
    assert translator.translate(sources) == list(targets)
    assert "<b>" in translator.translate(["a <b>b</b> c"])[0]  # with or without attention
    ids = [translator.encode(source) for source in sources]
    assert translator.search(ids) == [plain_beam_search(translator.model, each) for each in ids]

    rows, short = [Variant("mine", build=build)], replace(recipe, steps=5, beam=1)
    runs = sweep(corpus, tmp_path / "sweep.json", rows, [0, 1], short, models=tmp_path)["runs"]
    assert runs[0]["perplexity"] != runs[1]["perplexity"]
    assert len(Translator.load(tmp_path / "mine" / "1", "cpu", build).translate(sources)) == 4


@pytest.mark.parametrize("plain", [False, True])
def test_a_reported_loss_is_added_once_and_its_gradient_counts(recipe, plain):
    torch.manual_seed(0)
    model = Transformer(replace(recipe.model, dropout=0.0))
    model.spare = nn.Parameter(torch.tensor([3.0]))
    batches = [make_batch([([4], [5])]), make_batch([([6, 7], [8, 9, 10])])]
    trainer = Trainer(model, replace(recipe, peak_rate=0), dtype=torch.float32, plain=plain)
    without = trainer.update(batches)
    model.encoder.register_forward_hook(lambda *_: report_loss(model.spare.square().sum()))
    before = trainer.perplexity(batches)
    assert trainer.update(batches) - without == pytest.approx(9, abs=1e-4)
    assert trainer.optimizers[0].state[model.spare]["exp_avg"].item() == pytest.approx(0.1 * 6)
    assert trainer.perplexity(batches) == before < 1000  # e⁹ is 8,103


SHAPE = ModelConfig(270, N=1, d_model=8, d_ff=8, h=2)
MODERN = {"rms_norm": True, "swiglu": True, "rotary_base": 100.0, "groups": 1, "window": 2}


@pytest.mark.parametrize(
    "make",
    [
        lambda: LanguageModel(SHAPE),
        lambda: modernise(LanguageModel(SHAPE), **MODERN),
        lambda: modernise(modernise(Transformer(SHAPE), groups=1), swiglu=True),
        lambda: build_model(Architecture(270, 1, 8, 8, 2, bias=False, tied=False)),
    ],
)
def test_the_packages_own_parts_open_with_no_build(make, tmp_path, capsys):
    model, tokens = make().eval(), torch.arange(4, 10)[None]
    save_model(tmp_path, model, Tokenizer.train(["a b c"], 270), build=lambda config: make())
    inputs = [tokens] * (1 + isinstance(model, Transformer))
    torch.testing.assert_close(load_model(tmp_path)[0](*inputs), model(*inputs), atol=0.02, rtol=0)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda m: m.encoder.register_forward_hook(print), "a hook on encoder"),
        (lambda m: setattr(m.positions.dropout, "p", 0.5), "a change to positions.dropout"),
        (lambda m: setattr(m.embedding, "logits", print), "a change to embedding"),
        (lambda m: m.positions.table.mul_(2), "a change to positions"),
        (lambda m: m.decoder.layers.pop(0), "a change to decoder.layers"),
        (lambda m: setattr(m.decoder, "norm", nn.Tanh()), "Tanh"),
    ],
)
def test_any_other_change_is_named(change, named):
    model = Transformer(SHAPE)
    assert not own_parts(model)
    change(model)
    assert own_parts(model) == [named]


@pytest.mark.parametrize("config", [None, {"width": 8}], ids=["no config", "one of its own"])
def test_a_bare_module_translates_and_is_told_what_saving_needs(config, tmp_path):
    tokenizer = Tokenizer.train(["a b c"], 270)
    shape = replace(SHAPE, vocab_size=len(tokenizer))
    model = Recurrent(shape)
    if config:
        model.config = config
    translator = Translator(model, tokenizer, beam=1)
    expected = tokenizer.decode(plain_beam_search(model, tokenizer.encode("a b"), beam=1))
    assert translator.translate(["a b"]) == [translator.trace("a b").translation] == [expected]
    with pytest.raises(UserError, match="Recurrent has no ModelConfig"):
        save_model(tmp_path, model, tokenizer, build=Recurrent)
    assert not list(tmp_path.iterdir())
    model.config = shape
    save_model(tmp_path, model, tokenizer, build=Recurrent)
    assert Translator.load(tmp_path, "cpu", Recurrent).model.config == shape


def test_a_configs_parts_never_replace_the_readers():
    def from_the_paper(config):
        model = Transformer(config)
        model.decoder.layers[0].feed_forward = Experts(config)
        return model

    gated = Architecture(270, 1, 8, 8, 2, swiglu=True)
    assert "Experts" in own_parts(build_model(gated, with_experts))
    with pytest.raises(ValueError, match="would replace the feed_forward that you changed"):
        build_model(gated, from_the_paper)


def test_a_model_that_cannot_read_the_data_is_refused(corpus, recipe, tmp_path):
    with pytest.raises(UserError, match="a language model text"):
        train(corpus, recipe, tmp_path / "run", build=lambda config: LanguageModel(config))
    assert not (tmp_path / "run").exists()
