import sys

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from gnngrid.kernels import Structure, full_attention
from support import assert_same, rand

MODULE = sys.modules[full_attention.__module__]


@pytest.mark.parametrize("chunk", [10**6, 1, 70])
@pytest.mark.parametrize("with_bias", [False, True])
def test_equals_a_masked_softmax(with_bias, chunk, monkeypatch):
    monkeypatch.setattr(MODULE, "CHUNK_SCORES", chunk)
    sizes, src, dst = torch.tensor([2, 0, 5, 1]), torch.tensor([0, 2, 2, 6, 7]), torch.tensor([1, 5, 5, 3, 7])
    (q, k, v), bias, graphs = (rand(8, 2, 4) for _ in range(3)), rand(5, 2), torch.repeat_interleave(sizes)
    scores = (torch.einsum("ihd,jhd->ijh", q, k) / 2).index_put((dst, src), bias * with_bias, accumulate=True)
    expected = torch.einsum(
        "ijh,jhd->ihd", scores.masked_fill((graphs[:, None] != graphs)[..., None], -torch.inf).softmax(1), v
    )
    actual = full_attention(Structure.from_edges(src, dst, 8), sizes, (q, k, v), bias if with_bias else None)
    assert_same(actual, expected, [q, k, v, bias])


class Largest(TorchDispatchMode):
    elements = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        out = function(*args, **kwargs or {})
        for each in out if isinstance(out, tuple) else [out]:
            if isinstance(each, torch.Tensor):
                self.elements = max(self.elements, each.untyped_storage().nbytes() // each.element_size())
        return out


@pytest.mark.parametrize(("with_bias", "dropout"), [(False, 0), (True, 0), (False, 0.5)])
def test_no_square_tensor_is_made_or_kept(with_bias, dropout, monkeypatch):
    monkeypatch.setattr(MODULE, "CHUNK_SCORES", 50_000)
    nodes, kept = torch.arange(1000), []
    q, k, v = (torch.randn(1000, 1, 8, requires_grad=True) for _ in range(3))
    bias = torch.randn(1000, 1, requires_grad=True) if with_bias else None
    with (
        Largest() as largest,
        torch.autograd.graph.saved_tensors_hooks(lambda x: kept.append(x.numel()) or x, lambda x: x),
    ):
        full_attention(
            Structure.from_edges(nodes, nodes, 1000), torch.tensor([1000]), (q, k, v), bias, dropout
        ).sum().backward()
    assert largest.elements <= 50_000
    assert sum(kept) < 500_000
