"""Each fast path against its plain form."""

import copy
from functools import partial

import pytest
import torch
from torch import nn

from annotated_transformer.machine.swaps import Swaps
from annotated_transformer.model import (
    PAD,
    ModelConfig,
    Transformer,
)
from annotated_transformer.text.batches import make_batch
from annotated_transformer.training.fast.dropout import cheap_dropout
from annotated_transformer.training.fast.muon import Muon
from annotated_transformer.training.fast.objective import Objective, summed_loss
from annotated_transformer.training.fast.sliced import ROWS, sliced_loss
from annotated_transformer.training.loss import disagreement, label_smoothed_loss

BATCH = make_batch([([4, 5, 6, 7], [8, 9]), ([10], [11, 12, 13, 14, 15]), ([16, 17], [18])])


def value_and_gradients(value, inputs):
    return [value, *torch.autograd.grad((value * 0.37).sum(), list(inputs))]


def plain_sum(logits, target, smoothing, consistency):
    real = target != PAD
    loss = sum(label_smoothed_loss(one, target, smoothing) for one in logits) / len(logits)
    if consistency:
        loss = loss + consistency * disagreement(logits[0, real], logits[1, real])
    return loss * real.sum()


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-5), (torch.bfloat16, 0.02)])
@pytest.mark.parametrize(("batch", "n"), [(1, 1), (ROWS // 2 + 7, 5), (3, ROWS + 1)])
@pytest.mark.parametrize(("smoothing", "consistency"), [(0, 0), (0.1, 0), (0.1, 1.5)])
def test_sliced_loss(dtype, error, batch, n, smoothing, consistency):
    torch.manual_seed(0)
    y = torch.randn(2 if consistency else 1, batch, n, 6).to(dtype).requires_grad_()
    weight = torch.randn(23, 6).to(dtype).requires_grad_()
    target = torch.randint(0, 23, (batch, n))  # with some padding
    target[:, 0] = 5
    fast = sliced_loss(
        y.flatten(0, 1), weight, target, partial(summed_loss, PAD, smoothing, consistency)
    )
    plain = plain_sum(y.double() @ weight.double().T, target, smoothing, consistency)
    both = value_and_gradients(fast, (y, weight)), value_and_gradients(plain, (y, weight))
    for got, expected in zip(*both, strict=True):
        assert (got - expected).norm() < error * expected.norm()


@pytest.mark.parametrize("p", [0.1, 0.3, 0.5, 0.9])
def test_dropout_has_torchs_distribution(p):
    torch.manual_seed(0)
    x = torch.ones(100_001, 7, requires_grad=True)  # not a multiple of the four in a word
    y = cheap_dropout(x, p)
    torch.testing.assert_close(y.unique(), nn.Dropout(p)(x).unique(), rtol=1e-3, atol=0)
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y)
    dropped = (y.flatten()[:-3] == 0).float().view(-1, 4)
    # Each of a word's four pieces drops at the rate p, and independently of the other three.
    torch.testing.assert_close(dropped.mean(dim=0), torch.full([4], p), atol=0.005, rtol=0)
    torch.testing.assert_close(dropped.T.corrcoef(), torch.eye(4), atol=0.01, rtol=0)


def test_dropout_is_off_in_evaluation_and_new_at_each_call():
    x = torch.ones(1000)
    assert not torch.equal(cheap_dropout(x, 0.5), cheap_dropout(x, 0.5))
    assert torch.equal(cheap_dropout(x, 0.5, training=False), x)


def test_dropping_everything_gives_zeros_as_torch_does():
    assert torch.equal(cheap_dropout(torch.ones(9), 1.0), nn.Dropout(1.0)(torch.ones(9)))


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-5), (torch.bfloat16, 0.08)])
@pytest.mark.parametrize("consistency", [0, 1.5])
@pytest.mark.parametrize("pre_norm", [False, True])
def test_the_whole_objective(dtype, error, consistency, pre_norm):
    torch.manual_seed(0)
    model = Transformer(ModelConfig(20, 2, 16, 24, 2, dropout=0.3, pre_norm=pre_norm))
    objective = Objective(model, dtype, 0.1)
    torch.manual_seed(1)
    fast = objective(BATCH, consistency) / BATCH.target_tokens

    torch.manual_seed(1)
    passes, target = 2 if consistency else 1, BATCH.target_out.flatten()
    with Swaps({nn.functional.dropout: cheap_dropout}):  # so that the same numbers are dropped
        logits = model(BATCH.source.repeat(passes, 1), BATCH.target_in.repeat(passes, 1))
    logits = logits.reshape(passes, len(target), -1)
    plain = plain_sum(logits, target, 0.1, consistency) / BATCH.target_tokens
    assert not consistency or disagreement(*logits) > 0.2
    (fast, *got), (plain, *expected) = (
        value_and_gradients(loss, model.parameters()) for loss in (fast, plain)
    )
    got, expected = (torch.cat([g.flatten() for g in grads]) for grads in (got, expected))
    assert abs(fast - plain) < error
    assert (got - expected).norm() < error * expected.norm()


def test_the_two_passes_draw_different_dropout_and_the_model_stays_plain():
    model = Transformer(ModelConfig(20, 1, 16, 24, 2, dropout=0.3))
    before = repr(model)
    losses = []
    for consistency in (1.0, 2.0):
        torch.manual_seed(0)
        losses.append(Objective(model, torch.float32, 0.1)(BATCH, consistency))
    assert losses[1] > losses[0] + 0.1
    assert repr(model) == before


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_muon_moves_as_torchs_does(dtype):
    torch.manual_seed(0)
    start = [nn.Parameter(torch.randn(shape)) for shape in [(8, 24), (8, 24), (24, 8), (16, 16)]]
    ours, theirs = copy.deepcopy(start), copy.deepcopy(start)
    muon = Muon(ours, 0.1, dtype)
    muon.param_groups[0]["lr"] = 0.02
    reference = torch.optim.Muon(theirs, 0.02, 0.1, adjust_lr_fn="match_rms_adamw")
    for _ in range(4):
        for a, b in zip(ours, theirs, strict=True):
            a.grad = torch.randn_like(a)
            b.grad = a.grad.clone()
        muon.step()
        reference.step()
    for a, b, w in zip(ours, theirs, start, strict=True):
        assert (a - b).norm() < 0.05 * (b - w).norm()


def test_muon_in_bands_treats_each_band_as_a_matrix_and_leaves_frozen_weights():
    torch.manual_seed(0)
    whole, frozen = nn.Parameter(torch.randn(10, 12)), nn.Parameter(torch.ones(4, 4))
    whole.grad = torch.randn(10, 12)
    bands = [nn.Parameter(band.detach().clone()) for band in whole.split(4)]
    for band, grad in zip(bands, whole.grad.split(4), strict=True):
        band.grad = grad
    for muon in Muon([whole, frozen], 0.1, torch.float32, rows=4), Muon(bands, 0.1, torch.float32):
        muon.param_groups[0]["lr"] = 0.02
        muon.step()
    torch.testing.assert_close(whole, torch.cat(bands))
    assert frozen.eq(1).all()
