"""An outside check of the model: another engine, given our weights, writes the same words."""

import pytest
import torch

from annotated_transformer import Translator
from annotated_transformer.model import ModelConfig, Transformer
from annotated_transformer.text.toy import toy_corpus
from benchmarks.decoding_speed import open_engine, their_translations


@pytest.fixture(scope="module")
def shipped():
    return Translator.load("multi30k", device="cpu")


def test_greedy_output_equals_ctranslate2s(shipped):
    sentences = [source for source, _ in toy_corpus().val[:100]]
    theirs = their_translations(open_engine(shipped, 1, 1), shipped, sentences, beam=1)
    ours = shipped.translate(sentences, beam=1)
    assert sum(a == b for a, b in zip(ours, theirs, strict=True)) >= 99


@pytest.mark.parametrize("variant", [{}, {"pre_norm": True, "activation": "gelu", "eps": 0.1}])
@torch.no_grad()
def test_log_probabilities_equal_ctranslate2s(shipped, variant):
    torch.manual_seed(0)
    tokenizer = shipped.tokenizer
    model = Transformer(ModelConfig(len(tokenizer), N=2, d_model=16, d_ff=8, h=2, **variant)).eval()
    for parameter in model.parameters():
        parameter += 0.1 * torch.randn_like(parameter)  # no two LayerNorms are alike
    source, target = [400, 500, 600, 3], [2, 700, 800, 3]
    log_p = model(torch.tensor([source]), torch.tensor([target[:-1]]))[0].log_softmax(-1)
    engine = open_engine(Translator(model, tokenizer), 1, 1)
    [theirs] = engine.score_batch([tokenizer.pieces(source[:-1])], [tokenizer.pieces(target[1:-1])])
    assert theirs.log_probs == pytest.approx(log_p[range(3), target[1:]].tolist(), abs=1e-4)
