import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from annotated_transformer.inference import fast


@settings(derandomize=True, deadline=None, database=None)
@given(width=st.integers(5, 900), k=st.integers(1, 5))
def test_top_k_equals_torchs(width, k):
    torch.manual_seed(width)
    rising = torch.arange(width)  # its largest numbers all lie at the very end
    x = torch.stack([torch.randperm(width), rising, -rising]).float()
    torch.testing.assert_close(fast.top_k(x, k), tuple(x.topk(k)))


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.booleans(), max_size=12))
def test_filling_gaps_keeps_the_right_rows_and_moves_no_others(stays):
    rows = fast.fill_gaps(torch.tensor(stays, dtype=torch.bool)).tolist()
    assert sorted(rows) == [i for i, stay in enumerate(stays) if stay]
    assert all(row == i for i, row in enumerate(rows) if stays[i])


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN")
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_products_by_one_dnn_equal_torchs(dtype, monkeypatch):
    def products():
        return torch.nn.functional.linear(x, weight, weight[:, 0]), x @ weight.T, x @ x.mT

    torch.manual_seed(0)
    x, weight = torch.randn(4, 40, 8, dtype=dtype).transpose(0, 1), torch.randn(8, 5, dtype=dtype)
    weight = weight.T  # so that nothing is contiguous
    expected = products()
    monkeypatch.setattr(fast, "HAS_AVX512", True)
    with torch.profiler.profile() as seen, fast.operations(x):
        torch.testing.assert_close(products(), expected)
    calls = [event for event in seen.events() if event.name == "mkldnn::_linear_pointwise"]
    assert len(calls) == (2 if dtype == torch.float32 else 0)
