"""First tries at chapters 22 to 25, as learners write them, are named truly or not at all."""

import math

import pytest
import torch
import torch.nn.functional as F

from annotated_transformer.exercises import check, solution

pytestmark = pytest.mark.filterwarnings("ignore:The use of `x.T`")


def flat(z, t):
    return z[:, :-1].reshape(-1, z.size(-1)), t[:, 1:].reshape(-1)


def picked(scores, t):
    return scores[:, :-1].gather(2, t[:, 1:].unsqueeze(2))


def top_k(cut):
    def answer(logits, k, temperature):
        z = logits / temperature
        return cut(z, torch.topk(z, k, dim=-1)[0])

    return answer


def hide(z, where):
    return F.softmax(torch.where(where, float("-inf"), z), dim=-1)


def top_p(keep=lambda s, limit: s.cumsum(0) - s < limit, back=lambda s, i: s[i.argsort()]):
    def answer(p, limit):
        s, i = torch.sort(p, descending=True)
        s = back(s * keep(s, limit), i)
        return s / s.sum()

    return answer


def unsorted_top_p(p, limit):
    kept, total = torch.zeros_like(p), 0
    for i, x in enumerate(p):
        kept[i], total = x, total + x
        if total >= limit:
            break
    return kept / total


def masked_top_p(place):
    def answer(p, limit):
        s, i = p.sort(descending=True)
        return F.normalize(torch.where(place(s.cumsum(0) - s < limit, i), p, 0), p=1, dim=0)

    return answer


def angles(x, start, step=1, power=-1):
    n, d = x.shape[-2:]
    speeds = 10000 ** (power * torch.arange(0, d, 2) / d)
    return torch.outer(start + step * torch.arange(n), speeds)


def rotate_half(x, start):
    t, d = angles(x, start).repeat(1, 2), x.shape[-1] // 2
    return x * t.cos() + torch.cat([-x[..., d:], x[..., :d]], -1) * t.sin()


def rotary(split=lambda x: (x[..., ::2], x[..., 1::2]), shift=0, **how):
    def answer(x, start):
        t, out, (a, b) = angles(x, start + shift, **how), torch.empty_like(x), split(x)
        out[..., ::2], out[..., 1::2] = a * t.cos() - b * t.sin(), a * t.sin() + b * t.cos()
        return out

    return answer


def rotary_in_place(x, start):
    t, out = angles(x, start), x.clone()
    out[..., ::2] = x[..., ::2] * t.cos() - x[..., 1::2] * t.sin()
    out[..., 1::2] = out[..., ::2].clone() * t.sin() + x[..., 1::2] * t.cos()
    return out


def band(n, w):
    return torch.ones(n, n).tril() - torch.ones(n, n).tril(-w)


def running(old=lambda m, new, total: total * (m - new).exp(), terms=lambda s, new: s - new):
    def answer(m, total, s):
        new = torch.max(m, s.max(1, keepdim=True)[0])
        return new, old(m, new, total) + terms(s, new).exp().sum(1, keepdim=True)

    return answer


def merge(both):
    return lambda a, x, b, y: a * torch.exp(x - both(x, y)) + b * torch.exp(y - both(x, y))


def mean(x):
    return x.mean(-1, keepdim=True)


def total(x):
    return x.sum(-1, keepdim=True)


def norm_back(rule, deviation=lambda variance, eps: (variance + eps) ** 0.5):
    def answer(x, g, eps):
        s = deviation(x.var(-1, unbiased=False, keepdim=True), eps)
        return rule(g, (x - mean(x)) / s, s)

    return answer


def attend_back(scale=lambda r: (1 / r, 1 / r, 1), through=lambda s, w, g: w * (g - total(w * g))):
    def answer(q, k, v, g):
        r = math.sqrt(q.shape[-1])
        s = q @ k.transpose(-1, -2) / r
        w = torch.softmax(s, -1)
        ds = through(s, w, g @ v.transpose(-1, -2))
        bars = ds @ k, ds.transpose(-1, -2) @ q, w.transpose(-1, -2) @ g
        return tuple(bar * factor for bar, factor in zip(bars, scale(r), strict=True))

    return answer


# Each try, and then some words of each diagnosis that it gets. A try alone must get none.
TRIES = {
    "next_token_loss": [
        (lambda z, t: F.cross_entropy(*flat(z, t), ignore_index=0), "0 is a real token"),
        (lambda z, t: F.cross_entropy(*flat(z.softmax(-1), t)), "taken twice"),
        (lambda z, t: F.cross_entropy(*flat(z.softmax(-1), t)).item(), "taken twice"),
        (lambda z, t: F.cross_entropy(*flat(z.softmax(-1), t), ignore_index=0), "real", "twice"),
        (lambda z, t: F.cross_entropy(*flat(z, t), reduction="sum") / t.numel(), "n − 1"),
        (lambda z, t: F.cross_entropy(*flat(z, t), reduction="sum") / len(t), "each text"),
        (lambda z, t: F.nll_loss(*flat(z, t)), "as if they were"),
        (lambda z, t: -picked(z.softmax(-1), t).log().mean(), "rounds to 0"),
        (lambda z, t: -picked(z.softmax(-1), t).mean(), "probabilities themselves"),
        (lambda z, t: F.cross_entropy(*flat(z, t), reduction="none"),),
        (lambda z, t: F.cross_entropy(z[:, :-1], t[:, 1:]),),
        (lambda z, t: F.cross_entropy(z.flatten(0, 1), t.roll(-1, 1).flatten()),),
        (lambda z, t: F.cross_entropy(z.flatten(0, 1)[:-1], t.flatten()[1:]),),
        (lambda z, t: F.cross_entropy(*flat(z, t)).exp(),),
    ],
    "top_k_probabilities": [
        (top_k(lambda z, best: best.softmax(-1)), "keeps its place"),
        (top_k(lambda z, best: hide(z, z < best[..., -1])), "lost its axis"),
        (top_k(lambda z, best: hide(z, z < best.min())), "its own kth"),
        (top_k(lambda z, best: hide(z, z < best[..., :1])), "likeliest token alone"),
        (top_k(lambda z, best: hide(z, z >= best[..., -1:])), "keep the rest"),
        (top_k(lambda z, best: z.masked_fill(z < best[..., -1:], -math.inf)), "return the logits"),
        (top_k(lambda z, best: (z * (z >= best[..., -1:])).softmax(-1)), "exp(0)"),
        (top_k(lambda z, best: hide(z, z < best[-1])),),
        (top_k(lambda z, best: z.softmax(-1)),),
        (lambda z, k, t: solution("top_k_probabilities")(z, k, 1) / t,),
    ],
    "top_p_probabilities": [
        (unsorted_top_p, "order of the vocabulary"),
        (top_p(back=lambda s, i: s[i]), "does not undo the sort"),
        (masked_top_p(lambda keep, i: keep[i]), "does not undo the sort"),
        (masked_top_p(lambda keep, i: keep), "mask is in sorted order"),
        (top_p(lambda s, limit: s.cumsum(0) <= limit), "past top_p"),
        (top_p(lambda s, limit: s.cumsum(0) <= limit, lambda s, i: s), "past top_p", "sorted"),
        (top_p(lambda s, limit: s.cumsum(0) <= limit, lambda s, i: s[i]), "past top_p", "undo"),
        (top_p(lambda s, limit: s.cumsum(0) < limit), "total to top_p"),
        (top_p(lambda s, limit: s >= limit), "running total"),
        (top_p(lambda s, limit: (s.cumsum(0) <= limit) | (s == s[0])),),
        (top_p(lambda s, limit: s.cumsum(0) >= limit),),
        (top_p(lambda s, limit: s.cumsum(0) - s >= limit),),
    ],
    "rms_norm": [
        (lambda x, g, eps: g * x / mean(x**2).sqrt(), "leave out `eps`"),
        (lambda x, g, eps: g * x / (mean(x) ** 2 + eps).sqrt(), "square the mean"),
        (lambda x, g, eps: g * x / (x.pow(2).mean() + eps).sqrt(), "whole tensor"),
        (lambda x, g, eps: g * x / torch.rsqrt(mean(x**2) + eps), "`rsqrt`"),
        (lambda x, g, eps: g * x / (x.pow(2).mean(-1) + eps).sqrt(), "keepdim"),
        (lambda x, g, eps: g * x / (mean(x.abs()) + eps),),
        (lambda x, g, eps: g * x / (x.std(-1, keepdim=True) + eps),),
    ],
    "rotary": [
        (rotate_half, "pair neighbours"),
        (lambda x, start: rotate_half(x, 0), "ignore start", "pair neighbours"),
        (rotary(split=lambda x: x.chunk(2, -1)), "pair neighbours"),
        (rotary(step=0), "Every row"),
        (rotary(power=-2), "4i / d_k"),
        (rotary(power=1), "multiply the position"),
        (rotary_in_place, "new value of the first"),
        (rotary(split=lambda x: (x[..., 1::2], x[..., ::2])),),
        (rotary(shift=-1),),
    ],
    "window_mask": [
        (band, "holds numbers"),
        (lambda n, w: band(n, w + 1).tril(-1).bool(), "too early"),
        (lambda n, w: band(n, w) == 0, "opposite"),
        (lambda n, w: torch.ones(n, n).triu(1 - w).bool(), "Every later key"),
        (lambda n, w: band(n, w + 1).T.bool(), "too wide", "looks forward"),
        (lambda n, w: torch.ones(n, n).tril(w).bool(),),
        (lambda n, w: band(n, w - 1).bool(),),
    ],
    "running_total": [
        (running(terms=lambda s, new: s - s.amax(1, keepdim=True)), "this block's largest"),
        (running(terms=lambda s, new: s), "as they are"),
        (running(old=lambda m, new, total: total * (m - new)), "difference itself"),
        (running(old=lambda m, new, total: total * m.exp() / new.exp()), "overflows"),
        (running(old=lambda m, new, total: 0), "is lost"),
        (running(old=lambda m, new, total: total * m / new),),
        (running(old=lambda m, new, total: total + (m - new).exp()),),
        (lambda *a: solution("running_total")(*a)[::-1],),
    ],
    "merge_attention": [
        (merge(lambda x, y: x + y), "of a product"),
        (merge(lambda x, y: torch.log(x.exp() + y.exp())), "overflows"),
        (lambda a, x, b, y: torch.lerp(a, b, torch.sigmoid(x - y)), "other's share"),
        (lambda a, x, b, y: a * x.exp() + b * y.exp(),),
        (lambda a, x, b, y: solution("merge_attention")(a, x, b, y) / 2,),
    ],
    "softmax_backward": [
        (lambda w, g: w * (g - mean(w * g)), "a mean where a sum belongs"),
        (lambda w, g: w * (g - total(g)), "plain sum"),
        (lambda w, g: w * (g - (w * g).sum()), "whole tensor"),
        (lambda w, g: w * g - total(w * g), "only your first term"),
        (lambda w, g: w * (g + total(w * g)), "Subtract it"),
        (lambda w, g: w * (g - (w * g).sum(-1)), "keepdim"),
        (lambda w, g: w * (total(w * g) - g),),
        (lambda w, g: w - g,),
    ],
    "layer_norm_backward": [
        (norm_back(lambda g, y, s: (g - total(g) - y * total(g * y)) / s), "a sum where a mean"),
        (norm_back(lambda g, y, s: (g - mean(g) - y * total(g * y)) / s), "a sum where a mean"),
        (norm_back(lambda g, y, s: (g - total(g) - y * mean(g * y)) / s), "a sum where a mean"),
        (norm_back(lambda g, y, s: (g - mean(g) - mean(g * y)) / s), "lacks a factor"),
        (norm_back(lambda g, y, s: (g - mean(g) - y * s * mean(g * y * s)) / s), "centred"),
        (norm_back(lambda g, y, s: (g - mean(g) - y * mean(g * y)) * s), "multiply by the dev"),
        (norm_back(lambda g, y, s: (g - mean(g) - y * mean(g * y)) / s / s), "by the variance"),
        (
            norm_back(lambda g, y, s: (g - mean(g) - y * mean(g * y)) / s, lambda v, e: v**0.5 + e),
            "outside the root",
        ),
        (norm_back(lambda g, y, s: (g - mean(g) + y * mean(g * y)) / s),),
        (norm_back(lambda g, y, s: (g - mean(g) - y * mean(g) * mean(y)) / s), "is missing"),
        (norm_back(lambda g, y, s: g / s - mean(g) - y * mean(g * y)),),
    ],
    "attention_backward": [
        (attend_back(lambda r: (r, r, 1)), "You multiply the gradients"),
        (attend_back(lambda r: (1 / r, 1, 1)), "gradient of k lacks"),
        (attend_back(lambda r: (1, 1 / r, 1)), "gradient of q lacks"),
        (attend_back(lambda r: (1 / r, 1 / r, 1 / r)), "never met"),
        (attend_back(through=lambda s, w, g: s * (g - total(s * g))), "hand the scores"),
        (attend_back(through=lambda s, w, g: g * (w - total(w * g))), "weights first"),
        (attend_back(lambda r: (1, 1, 1 / r)), "must be too", "never met"),
        (attend_back(lambda r: (1 / r**2, 1 / r**2, 1)),),
        (attend_back(through=lambda s, w, g: w * (1 - w) * g),),
    ],
}


@pytest.mark.parametrize(("name", "i"), [(n, i) for n in TRIES for i in range(len(TRIES[n]))])
def test_a_first_try_is_named_truly_or_not_at_all(name, i):
    answer, *words = TRIES[name][i]
    verdict = check(name, answer)
    assert verdict.status == "failed" and len(verdict.diagnoses) == len(words), verdict
    assert all(w in said for w, said in zip(words, verdict.diagnoses, strict=True)), verdict


@pytest.mark.parametrize("name", TRIES)
def test_a_result_of_nothing_but_nan_is_blamed_on_no_mistake(name):
    def answer(*arguments):
        result = solution(name)(*arguments)
        return [x * math.nan for x in result] if isinstance(result, tuple) else result * math.nan

    assert not check(name, answer).diagnoses


def test_one_number_may_be_a_float_with_a_remark_on_its_gradient():
    verdict = check("next_token_loss", lambda z, t: F.cross_entropy(*flat(z, t)).item())
    assert verdict.passed and "no gradient" in verdict.message
    assert "gradient" not in check("next_token_loss", solution("next_token_loss")).message
    assert not check("next_token_loss", lambda z, t: 1.0)


def test_a_float_does_not_pass_where_the_task_asks_for_a_tensor():
    assert not check("smoothed_loss", lambda *a: solution("smoothed_loss")(*a).item())
