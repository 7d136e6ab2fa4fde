"""Recorded weights are those of the named layer and head, with the right pieces on each axis."""

import pytest
import torch
from torch import nn

from annotated_transformer import UserError, figures
from annotated_transformer.inference.recording import record_attention, trace_example
from annotated_transformer.model import ModelConfig, Transformer
from annotated_transformer.model.attention import Attention
from annotated_transformer.text.batches import make_batch
from annotated_transformer.text.tokenizer import Tokenizer

SOURCE, TARGET = "I am a student.", "Ich bin kein Student, oder?"


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer.train([SOURCE, TARGET], 400)


@pytest.fixture
def model(tokenizer):
    torch.manual_seed(0)
    return Transformer(ModelConfig(len(tokenizer), N=2, d_model=12, d_ff=8, h=3, dropout=0.5))


@pytest.fixture
def example(tokenizer):
    return tokenizer.encode(SOURCE), tokenizer.encode(TARGET)


@torch.no_grad()
def test_trace_holds_the_weights_of_the_named_layer_and_head(model, tokenizer, example):
    trace = trace_example(model.train(), tokenizer, example)
    model.eval()
    x = model.positions(model.embedding(make_batch([example]).source))
    x = model.encoder.layers[0](x)[0]
    attention, third_head = model.encoder.layers[1].self_attention, slice(8, 12)
    q, k = attention.w_q(x)[:, third_head], attention.w_k(x)[:, third_head]
    torch.testing.assert_close(trace.encoder[1, 2], (q @ k.T / 2).softmax(-1))


def test_trace_has_a_piece_for_each_row_and_column(model, tokenizer, example):
    trace = trace_example(model, tokenizer, example)
    m, n = len(trace.source), len(trace.target)
    assert m != n
    assert "".join(trace.source) == "▁I▁am▁a▁student.</s>"
    assert [*trace.decoder_input, "</s>"] == ["<s>", *trace.target]
    assert trace.translation == TARGET
    assert trace.encoder.shape == (2, 3, m, m)
    assert trace.decoder.shape == (2, 3, n, n)
    assert trace.cross.shape == (2, 3, n, m)
    torch.testing.assert_close(trace.cross.sum(-1), torch.ones(2, 3, n))
    assert not trace.decoder.triu(1).any()
    assert [len(step) for step in trace.next_tokens] == [5] * n


def test_recording_changes_nothing_and_ends_with_the_block(model, example):
    batch = make_batch([example])
    expected = model.eval()(batch.source, batch.target_in)
    with pytest.raises(KeyError), record_attention(model) as weights:
        assert torch.equal(model(batch.source, batch.target_in), expected)
        raise KeyError
    assert len(weights) == 6
    assert not weights["decoder.layers.1.cross_attention"].requires_grad
    weights.clear()
    model(batch.source, batch.target_in)
    assert not weights


class Recurrent(nn.Module):
    """A reader's translator. `attend(self, y, memory)` uses whichever attention it was given."""

    def __init__(self, vocab_size, attend, **parts):
        super().__init__()
        self.embedding, self.out = nn.Embedding(vocab_size, 8), nn.Linear(8, vocab_size)
        self.lstm, self.attend = nn.LSTM(8, 8, batch_first=True), attend
        for name, part in parts.items():
            self.add_module(name, part)

    def forward(self, source, target):
        self.memory, state = self.lstm(self.embedding(source))
        self.y, _ = self.lstm(self.embedding(target), state)
        return self.out(self.y + self.attend(self, self.y, self.memory))


class OneQuery(nn.Module):
    def forward(self, query, memory):
        weights = ((memory @ query[..., None])[..., 0] / 8**0.5).softmax(-1)  # (batch, m)
        return (weights[:, None] @ memory)[:, 0], weights


def a_step_at_a_time(model, y, memory):
    return torch.stack([model.attention(query, memory)[0] for query in y.unbind(1)], dim=1)


@pytest.mark.parametrize(
    "attend, parts",
    [
        (lambda model, y, memory: model.look(y, memory, memory)[0], {"look": Attention()}),
        (a_step_at_a_time, {"attention": OneQuery()}),
    ],
)
def test_a_recurrent_models_one_attention_is_its_cross_attention(tokenizer, example, attend, parts):
    model = Recurrent(len(tokenizer), attend, **parts)
    trace = trace_example(model, tokenizer, example)
    expected = (model.y @ model.memory.mT / 8**0.5).softmax(-1)
    torch.testing.assert_close(trace.cross, expected[None])
    assert trace.encoder is None and trace.decoder is None
    assert figures.explorer(trace).data["weights"].keys() == {"cross"}
    with pytest.raises(UserError, match="'encoder': use cross"):
        figures.attention_figure(trace, kind="encoder")


def test_a_model_with_no_attention_has_a_trace_and_nothing_to_draw(tokenizer, example):
    trace = trace_example(Recurrent(len(tokenizer), lambda *_: 0), tokenizer, example)
    assert trace.translation == TARGET and trace.cross is None
    for draw in (figures.attention_figure, figures.explorer):
        with pytest.raises(UserError, match="nothing to draw"):
            draw(trace)


def test_weights_that_do_not_fit_their_name_are_not_labelled(tokenizer, example):
    model = Recurrent(len(tokenizer), lambda m, y, _: m.look(y, y, y)[0], look=Attention())
    with pytest.raises(UserError, match="the weights of look do not cover"):
        trace_example(model, tokenizer, example)


def test_a_layer_without_weights_does_not_renumber_the_others(model, tokenizer, example):
    model.decoder.layers[0].cross_attention.forward = lambda x, *_, **__: x
    with record_attention(model) as weights:
        trace = trace_example(model, tokenizer, example)
    assert trace.cross[0].isnan().all()
    assert torch.equal(trace.cross[1], weights["decoder.layers.1.cross_attention"][0])
    with pytest.raises(UserError, match="no weights for layer 0"):
        figures.attention_figure(trace, layer=0)


def test_of_two_nested_attentions_the_outer_is_drawn(model, tokenizer, example):
    class Halved(nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = Attention()

        def forward(self, *inputs):
            return tuple(x / 2 for x in self.inner(*inputs))

    before = trace_example(model, tokenizer, example).encoder
    model.encoder.layers[1].self_attention.attention = Halved()
    after = trace_example(model, tokenizer, example).encoder
    torch.testing.assert_close(after, torch.stack([before[0], before[1] / 2]))
