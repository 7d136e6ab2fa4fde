"""What learners type, right or wrong. Each line gives what PyTorch gives, or raises what it does."""

import copy
import math

import numpy as np
import pytest
import torch

from tests.page.twins import compare

SPELLINGS = """
x.sum(axis=1, keepdims=True); F.softmax(x, axis=-1); x.softmax(axis=-1); x.norm(axis=1)
x.sum(keepdim=True); x.mean(keepdim=True); x.var(keepdim=True); x.amax(keepdim=True)
x.max(keepdim=True); x.max(dim=None); x.max(dim=(0, 1)); x.amax(dim=None); x.argmax(keepdim=True)
x.sum(dims=1); x.sum(0, 1); x.sum(-1, keepdim=1); x.sum(3); x.mean(dim=[0, -1]); x.prod(keepdim=True)
x.any(keepdim=True); x.logsumexp(); x.logsumexp(None); x.cumsum(); x.std(False); x.var(-1, True, True)
x.var(dim=-1, ddof=0); x.var(-1, 0); x.var(-1, unbiased=0); torch.var_mean(x, -1, correction=0)
torch.softmax(x); x.softmax(); F.softmax(x); F.softmax(m); F.log_softmax(x[0, 0]); ids.softmax(-1)
nn.Softmax(dim=-1)(x); nn.Softmax()(x); nn.Softmax(x, dim=-1); nn.Softmax(x)(x); nn.ReLU()(x)
nn.ReLU(x) @ m; nn.GELU()(x); F.gelu(x, approximate="tanh"); F.gelu(x, "tanh"); nn.LayerNorm(4)(x)
nn.RMSNorm(4, eps=0.1)(x); nn.LayerNorm(3)(x); F.layer_norm(x, 4); F.layer_norm(x, [4], eps=1)
nn.Sequential(nn.ReLU(), nn.Identity(), nn.Tanh())(x); nn.Dropout(0.5).eval()(x); nn.Dropout(2)
nn.Embedding.from_pretrained(m)(ids); nn.CrossEntropyLoss(ignore_index=0)(x.mT, ids)
F.cross_entropy(x, ids); F.cross_entropy(x.view(-1, 4), ids); F.cross_entropy(m, ids[0].float())
F.cross_entropy(x[0], ids[0].int()); F.cross_entropy(x[0], ids[0] + 9); F.cross_entropy(x[0, 0], ids[0, 0])
F.kl_div(x.log_softmax(-1), F.one_hot(ids, 4).float(), reduction="batchmean"); F.one_hot(ids, 2)
F.one_hot(ids, num_classes=4.0); F.one_hot(input=ids); F.embedding(m, ids); F.embedding(ids, m, 0)
F.linear(x, m); F.linear(x.double(), m); F.linear(x, m, m[0]); F.pad(ids, (0, 2), value=7)
F.pad(ids, (0, 2), 7); F.pad([1, 2], (0, 1)); F.matmul(x, m); F.exp(x); F.normalize(x, dim=-1)
F.scaled_dot_product_attention(x, x, x, is_causal=True); F.scaled_dot_product_attention(x, x, x, mask[:, None])
F.scaled_dot_product_attention(x, x, x, mask=mask); F.scaled_dot_product_attention(x, x, x, ids[:, None])
nn.utils.rnn.pad_sequence([ids[0], ids[1, :1]], True, 9); nn.utils.rnn.pad_sequence([[1], [2, 3]])
torch.sqrt(4); torch.exp(1.0); torch.pow(10000, x); torch.pow(2, 3); 10000 ** (ids / 4); 2 ** ids
ids ** -1; ids ** 0.5; 10 ** -ids; torch.max(x, 0.0); torch.max(x, torch.tensor(0)); torch.maximum(x, 0)
torch.max(0, x); torch.min(1, 2); torch.clamp(x, 0); x.clip(0, None); x.clamp(0, m[0].detach()); x.clamp()
ids.clamp(min=0.5); x.clamp(min=m[0]); torch.relu(ids); torch.relu([1]); x.max(-1)[0]; x - x.max(-1)
x.max(-1).shape; x.topk(2)[1]; x.topk(5); x.topk(2.0); x.topk(k=2, dim=1).indices; x.sort(reverse=True)
x.sort(-1, True); x.argsort(descending=True); x.sort(True); x.kthvalue(2, keepdim=True); sorted(m[0])
max(m[0]); max(0, m); sum(x); len(x.sum()); list(x.sum()); 2 in ids; reversed(ids); round(x.sum())
int(ids[0, 0]); int(ids); float(m.detach().sum()); range(ids[0, 0]); [5, 6, 7, 8][ids[0, 0]]; abs(x)
math.sqrt(ids[0, 0]); math.exp(m); bool(mask); not mask[0, 0]; x.item(); f"{x.sum():.2f}"; f"{m:.2f}"
x.numpy(); x.detach().numpy(); np.array(x); np.asarray(ids); np.exp(x); np.exp(x.detach()); np.sqrt(ids)
int(np.argmax(m.detach()[0])); np.max(m.detach()); np.sum(ids); x / np.sqrt(4); np.sqrt(4) * x
x * np.float32(2); ids * np.int64(2); m.detach() + np.ones(4); np.ones(4) + m.detach(); m + np.ones(4)
m.detach() @ np.eye(4); np.eye(4) @ m.detach(); x + [1]; x * None; x == None; ids != "a"; ids == [1]
x.view(2, 12 / 2, 2); x.view(2, -1, -1); x.view(5, -1); x.view(x.shape[:-1] + (2, 2)); x.view([24])
x.view(*x.shape[:2], 2, -1); x.view(x.size()[:2], 4); x.mT.view(2, -1); x.mT.reshape(2, -1); x.view()
x.view(size=(24,)); x.reshape(shape=(24,)); torch.reshape(x, 6, 4); torch.view(x, (24,)); x.reshape(24)
x.view(ids[0, 0] * 0 + 2, -1); x.view(np.int64(2), -1); x.transpose(); x.transpose(0, 2, 1); x.t()
x.transpose((1, 2)); x.permute(0, 1); torch.permute(x, 0, 2, 1); x.swapaxes(1, 2); x.T; m[0].mT; x.T()
x.shape(); x.size[0]; x.size(3); x.shape[3]; x.shape.numel(); x.shape[1:]; x.ndim(); x.dim(); x.len()
x.unsqueeze((0, 1)); x.unsqueeze(5); x.expand_dims(0); x[..., torch.newaxis]; x.squeeze(0, 1); x.copy()
x.astype(int); x.to(int); x.to("cpu"); x.to(x.device, torch.half); x.to(ids); ids.to(x); x.to(bool)
x.type(torch.LongTensor); x.type(); x.type(torch.bool); isinstance(ids, torch.LongTensor); x.flip(0, 1)
torch.flip(x, 0); x[::-1]; x[1.0]; x[m[0]]; x[2]; x[0, 0, 0, 0]; x[:, 1:2.0]; x[mask]; x[mask.T]
x[:, :, ids[0]]; x[0, :, ids[0]]; x[range(2), ids[:, 0] % 3]; x[[0, 1], [0, 1, 2]]; m[ids]; m[ids + 4]
m[ids.tolist()]; m[[ids[0, 0], ids[0, 1]]]; m[ids[0, 0] : ids[0, 1]]; m[ids.int()]; m[ids.numpy()]
m[[]]; m[[True, False, True, False]]; m[np.int64(1)]; m[ids.short()]; m[(0, 1), (1, 2)]; m[-1, ...]
x.gather(-1, ids); x.gather(-1, ids[..., None]); x.gather(ids[..., None], -1); x.gather(2, -ids[..., None])
x.take_along_dim(ids[..., None], -1); m.index_select(0, ids); m.index_select(0, ids[0] + 4)
x.scatter(-1, ids[..., None], 0.9); x.scatter(-1, ids[..., None], value=1); x.scatter(-1, ids[..., None], ids[..., None])
x.clone().index_fill_(1, ids[0, :1], 0); x.masked_fill(mask, 0); x.masked_fill(ids[..., None], 0)
x.masked_fill(mask[..., None] == 0, float("-inf")); m[0, :3].masked_fill(mask, 0); m[0, :3].clone().masked_fill_(mask, 0)
ids.masked_fill(mask, -math.inf); x.half().masked_fill(x > 0, -1e9); mask.masked_fill(mask, -math.inf)
torch.where(x > 0, x.half(), -1e9); x.half() - 1e9; torch.where(ids, 1, 0); torch.where(mask, 1, 0.5)
torch.where(mask); torch.where(mask, ids); torch.masked_fill(x, x > 0, 0); x.half().fill_(-1e9)
1 - mask; mask - mask; -mask; ~ids; ~x; mask & x[..., 0]; mask & ids; mask + mask; mask * 2.0; mask | True
mask.sum(); mask.mean(); ids.mean(); ids.var(); mask.cumsum(1); mask.argmax(); mask.tril(); mask.max()
x // 2; ids // 2; ids % 0; ids / 0; divmod(ids, 2); torch.div(ids, 2, rounding_mode="floor"); 7 % (ids + 1)
x @ m.double(); ids @ m[:3]; x @ x; x @ x.T; x @ 2; x.mm(m); x.bmm(m); torch.dot(m, m); m.dot(m[0])
x @ m[0]; m[0] @ x.mT; m[0] @ m[0]; torch.outer(ids[0], m[0]); torch.inner(x, m); torch.tensordot(x, m, 1)
torch.einsum("bnd,bmd->bnm", x, x); torch.einsum("b n d, d e -> b e n", [x, m]); torch.einsum("ii", m)
torch.einsum("bnd,bmd->bnk", x, x); torch.einsum("nd,md->nm", x, x); torch.einsum("bnd,dn->b", x, m)
torch.einsum("bnd,de->bne", x, m.double()); torch.einsum("bnd->bdn", x).view(2, -1); torch.einsum("...d,d", x, m[0])
torch.cat(x, 0); torch.cat([x, m]); torch.cat(x, x); torch.stack(r for r in x); torch.stack([1, 2])
torch.cat([torch.tensor([]), ids[0]]); torch.concatenate([x, x], axis=1); torch.cat([ids[0], ids[0, 0]])
torch.split(x, 2, dim=-1); x.split([1, 3], -1); torch.split(x, 2, axis=-1); x.chunk(3, -1); x.tensor_split(3, -1)
x.repeat(2); x.repeat(1, 2, 1); x.repeat(2, axis=0); x.repeat_interleave(2, dim=-1); x.expand(4, -1, -1)
torch.tril(m, k=1); torch.triu(m, diagonal=1); torch.tril(4); torch.triu_indices(3, 3, 1); m.diag()
torch.zeros(2, 1.0); torch.zeros((2, 3), dtype=bool); torch.zeros((2, 3), torch.bool); torch.zeros(2, -1)
torch.zeros(size=(2,)); torch.zeros(shape=(2,)); torch.zeros(); torch.zeros(x); torch.ones(x.shape)
torch.ones(2, dtype="float32"); torch.ones(2, dtype=np.float32); torch.ones(2, device=x.device)
torch.ones(2, dtype=torch.long, requires_grad=True); torch.full(3, 1); torch.full((2,), 1); torch.eye(2, dtype=bool)
torch.full_like(ids, 0.5); torch.full((2,), m[0, 0].detach()); x.new_zeros(2, 1); x.new_full((2,), 3)
torch.arange(4 / 2); torch.arange(0, 5, 2, dtype=torch.float); torch.arange(0, 5, step=2); torch.arange(3, 1)
torch.arange(ids[0, 0]); torch.arange(5, step=2); torch.arange(end=3); torch.arange(0, stop=3); torch.arange(0, 1, 0.1)
torch.tensor([[1], [2, 3]]); torch.tensor([1, 2.5]); torch.tensor([[], []]); torch.tensor([m[0], m[1]])
torch.tensor([m[0, 0], m[0, 1]]); torch.tensor(x); torch.tensor(range(3)); torch.tensor(np.arange(3.0))
torch.tensor([np.float64(1)]); torch.tensor(i for i in [1]); torch.tensor(None); torch.tensor(1, 2); torch.array([1])
torch.tensor([1.7], dtype=torch.long); torch.tensor([True, 2]); torch.tensor({1}); torch.tensor(1e50)
torch.Tensor([1, 2]); torch.LongTensor([[1], [2]]); torch.FloatTensor([4]); torch.Tensor(2, 3).shape
torch.as_tensor([1.0]); torch.from_numpy([1]); torch.from_numpy(np.arange(3)[::-1]); torch.Size([2, 3])
torch.finfo(x.dtype).min; torch.finfo(torch.half).eps; torch.finfo(ids.dtype); torch.iinfo(ids.dtype).max
x.add_(1); x[0].add_(1); x.detach().add_(1); ids.div_(2); ids.add_(0.5); ids.clone().add_(x); ids.float().exp_()
x.exp().add_(1); x.softmax(-1).mul_(2); x.sin().add_(1); (x * 1).unbind()[0].add_(1); ids.requires_grad_()
x.backward(); ids.sum().backward(); (x * 1).requires_grad_(False); copy.deepcopy({"w": m}); copy.deepcopy(m * 1)
torch.autograd.grad(x.sum(), m); torch.autograd.grad(x.softmax(-1), x, x.detach()); x.grad; (x * 1).is_leaf
torch.view_as_real(torch.view_as_complex(x.reshape(2, 3, 2, 2)) * torch.polar(torch.ones(2), m[0, :2]))
(torch.complex(x, x * 2) * torch.exp(1j * m[0])).imag; (x + 1j * x.cos()).conj().real; torch.view_as_complex(x)
x.sort(1, stable=True); x.argsort(1, stable=True); x.sum(None, True); x.mean(dim=None, keepdim=True)
F.scaled_dot_product_attention(*[x.view(2, 3, 2, 2).transpose(1, 2)] * 3).transpose(1, 2).view(2, 3, 4)
F.scaled_dot_product_attention(*[x.view(2, 3, 2, 2)] * 3).transpose(1, 2).view(2, 2, 6); torch.where(x > 0, x.half(), -1e5)
torch.equal(ids, ids.float()); torch.allclose(x, x.double()); torch.isin(ids, ids[0, :1]); torch.linalg.norm(x, axis=-1)
"""


def evaluate(library, line, x, m, ids, mask):
    modules = {"torch": library, "nn": library.nn, "F": library.nn.functional}
    return eval(line, modules | {"np": np, "math": math, "copy": copy} | locals())


def inputs():
    torch.manual_seed(0)
    x, m = torch.randn(2, 3, 4, requires_grad=True), torch.randn(4, 4, requires_grad=True)
    ids = torch.tensor([[1, 3, 0], [2, 0, 0]])
    return x, m, ids, ids != 0


@pytest.mark.parametrize("line", SPELLINGS.strip().replace("\n", "; ").split("; "))
def test_a_spelling_does_what_it_does_in_pytorch(line):
    assert compare(evaluate, line, *inputs()), "NotInThePage"


@pytest.mark.parametrize(
    "value",
    """x.detach(); m; ids; mask; x.detach().double() * 1e5; x.detach().round(); m.detach() / 1e5
    m.detach().log(); torch.arange(2000.0).view(40, 50); torch.arange(40); torch.arange(2000) / 7
    torch.zeros(0, 2); torch.tensor(2.5); torch.zeros(2); ids.int(); ids.max(0); m.detach().half()
    torch.tensor([-math.inf, 0]); x.shape; x.dtype; nn.Parameter(m[0].detach())""".replace(
        "\n", ";"
    ).split(";"),
)
def test_a_value_prints_as_in_pytorch(value):
    assert compare(evaluate, f"repr({value})", *inputs())


@pytest.mark.parametrize(
    "draw",
    """torch.randn(3); torch.randn(5, 7); torch.randn(32); torch.rand(9); torch.randint(2, 50, (9,))
    torch.randn(20, dtype=torch.double); torch.randperm(9); torch.randn_like(x); torch.rand_like(m)
    nn.Linear(3, 7).state_dict(); nn.Embedding(5, 4, 0).state_dict()""".replace("\n", ";").split(
        ";"
    ),
)
def test_a_seed_gives_pytorchs_numbers(draw):
    assert compare(
        evaluate, f"torch.manual_seed(3) and [{draw}, torch.randn(3), {draw}]", *inputs()
    )
