"""The search's fast paths equal their plain forms. Neither is ever differentiated."""

import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from annotated_transformer import Translator
from annotated_transformer.inference import fast
from annotated_transformer.model import ModelConfig, Transformer


@pytest.fixture(autouse=True)
def convolutions_on_any_processor(monkeypatch):
    monkeypatch.setattr(fast, "HAS_AVX512", True)


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_workers_share_the_threads_and_give_them_back(two_threads):
    results = fast.side_by_side(lambda job: (job, torch.get_num_threads()), range(5))
    assert results == [(job, 1) for job in range(5)]
    with pytest.raises(ZeroDivisionError):
        fast.side_by_side(lambda job: 1 / job, [1, 0, 2])
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == torch.get_num_threads() == 2


def test_batches_side_by_side_equal_sentences_one_by_one(two_threads):
    translator = Translator.load(device="cpu")
    translator.model.train()  # no worker may turn dropout back on under another
    sentences = ["A dog runs.", "Two girls are singing on a stage.", "I am a student.", "A cat."]
    expected = [translator.translate([sentence])[0] for sentence in sentences]
    assert translator.translate(sentences, batch_size=1) == expected
    assert translator.model.training


@pytest.mark.parametrize("shape", [(1, 1), (32, 4), (129, 1), (23, 5)])
def test_linear_equals_the_matrix_product(shape):
    torch.manual_seed(0)
    x, weight, bias = torch.randn(*shape, 24), torch.randn(301, 24), torch.randn(301)
    torch.testing.assert_close(fast.linear(x, weight), x @ weight.T)
    torch.testing.assert_close(fast.linear(x, weight, bias), x @ weight.T + bias)
    y = torch.randn(*shape, 301)
    torch.testing.assert_close(fast.add_linear(y.clone(), x, weight, bias), y + x @ weight.T + bias)


def test_fast_linears_give_the_same_logits_and_leave_no_trace():
    torch.manual_seed(0)
    model = Transformer(ModelConfig(vocab_size=20, N=1, d_model=8, d_ff=12, h=2)).eval()
    tokens = torch.randint(20, (30, 5))
    expected = model(tokens, tokens)
    with pytest.raises(KeyError), fast.fast_linears(model):
        torch.testing.assert_close(model(tokens, tokens), expected)
        raise KeyError
    assert not any("forward" in vars(module) for module in model.modules())


@settings(derandomize=True, deadline=None, database=None)
@given(width=st.integers(5, 900), k=st.integers(1, 5))
def test_top_k_equals_torchs(width, k):
    torch.manual_seed(width)
    rising = torch.arange(width)  # its largest numbers all lie at the very end
    x = torch.stack([torch.randperm(width), rising, -rising]).float()
    torch.testing.assert_close(fast.top_k(x, k), tuple(x.topk(k)))


COUNT_PAGE_FAULTS = """
import resource, torch
from annotated_transformer import Translator

torch.set_num_threads(2)
translator = Translator.load(device="cpu")
for _ in range(5):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    translator.translate(["Two girls are singing on a stage."] * 256)
    print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the setting is glibc's")
def test_workers_use_freed_memory_again():
    """In a fresh process, since the setting cannot be undone. New memory comes by page faults."""
    output = subprocess.check_output([sys.executable, "-c", COUNT_PAGE_FAULTS])
    first, *later = map(int, output.split())
    assert min(later) < first / 10
