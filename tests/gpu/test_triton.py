"""The Triton kernels against dense formulas: on a GPU if there is one, else in Triton's interpreter."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F

from gnngrid import kernels
from gnngrid.kernels import Endpoints, Lookup, Structure
from gnngrid.variants.nn.norms import BatchNorm, Epilogue
from support import GPU, assert_same

pytest.importorskip("triton")

# Nodes without edges, one that ends and one that starts on a cut, and a hub with more tails than one step.
DEGREES, SOURCES = [0, 3, 61, 0, 64, 1, 1150, 0, 70, 0], 7
CLOSE = {"rtol": 2e-3, "atol": 2e-3}


@pytest.fixture(autouse=True)
def on_triton(as_on_a_gpu, monkeypatch):
    as_on_a_gpu()
    monkeypatch.setattr(F, "embedding_bag", None)
    monkeypatch.setattr("gnngrid.kernels.gpu.pieces.FEW", 50)
    with kernels.triton_kernels(), torch.device(GPU):
        yield


def new_graph(degrees=DEGREES):
    dst = torch.repeat_interleave(torch.tensor(degrees))[torch.randperm(sum(degrees))]
    return Structure.from_edges(torch.randint(SOURCES, dst.shape), dst, SOURCES, len(degrees))


def new(*shape):
    return torch.randn(shape, requires_grad=True)


def summed(graph, messages):
    return messages.new_zeros(graph.dst.size, *messages.shape[1:]).index_add(0, graph.dst.ids, messages)


@pytest.mark.parametrize(
    ("heads", "width", "degrees"), [(1, 5, DEGREES), (3, 50, [2, 0, 70]), (2, 3, [2, 0, 40])]
)
def test_the_weighted_sum(heads, width, degrees):
    graph = new_graph(degrees)
    x, weight = new(SOURCES, heads, width), new(graph.num_edges, heads)
    rows = x[graph.src.ids]
    assert_same(kernels.weighted_sum(graph, x), summed(graph, rows), [x], **CLOSE)
    assert_same(
        kernels.weighted_sum(graph, x, weight), summed(graph, rows * weight[..., None]), [x, weight], **CLOSE
    )


def test_the_dot_product_of_wide_rows():
    graph, x, y = new_graph([2, 0, 20]), new(SOURCES, 140), new(3, 140)
    expected = (x[graph.src.ids] * y[graph.dst.ids]).sum(dim=1)
    assert_same(kernels.edge_dot(graph, x, y), expected, [x, y], **CLOSE)


def test_the_product_sum():
    graph, x, y = new_graph([2, 0, 70]), new(SOURCES, 9), new(4, 9)
    types = Endpoints(torch.randint(4, (graph.num_edges,)), 4)
    found = kernels.product_sum(Lookup(x, graph.src), Lookup(y, types), graph.dst)
    assert_same(found, summed(graph, x[graph.src.ids] * y[types.ids]), [x, y], **CLOSE)


@pytest.mark.parametrize(
    ("terms", "heads", "width", "rate", "degrees"),
    [
        ("nodes", 1, 5, 0.0, DEGREES),
        ("nodes edges", 2, 3, 0.5, [2, 0, 70]),
        ("edges", 2, 130, 0.0, [2, 0, 70]),
        ("nodes", 2, 3, 0.0, [2, 0, 40]),
    ],
)
def test_attention(terms, heads, width, rate, degrees):
    graph, slope, temperature = new_graph(degrees), *((0.2, 0.1) if "nodes" in terms else (1.0, 1.0))
    x, own = new(SOURCES, heads, width), new(graph.num_edges, heads) if "edges" in terms else None
    src, dst = (new(SOURCES, heads), new(len(degrees), heads)) if "nodes" in terms else (None, None)
    z = (0 if src is None else src[graph.src.ids] + dst[graph.dst.ids]) + (0 if own is None else own)
    is_own = (graph.dst.ids == torch.arange(len(degrees))[:, None])[..., None]
    weights = ((F.leaky_relu(z, slope) / temperature).where(is_own, -1e30).softmax(dim=1) * is_own).sum(dim=0)
    torch.manual_seed(1)
    expected = summed(
        graph, (weights * F.dropout(torch.ones_like(weights), rate))[..., None] * x[graph.src.ids]
    )
    torch.manual_seed(1)
    found = kernels.softmax_sum(graph, x, (src, dst, own, slope, temperature), rate)
    assert type(found.grad_fn).__name__ == "_CompiledBackward"
    assert_same(found, expected, [each for each in (x, src, dst, own) if each is not None], **CLOSE)


@pytest.mark.parametrize(("count", "size"), [(0, 3), (1, 1), (5, 40), (530, 7)])
def test_the_sort_is_torchs_stable_one(count, size):
    ids = torch.randint(size, (count,))
    offsets = F.pad(ids.bincount(minlength=size).cumsum(0), (1, 0))
    torch.testing.assert_close(Endpoints(ids, size).sorted(), (*ids.sort(stable=True), offsets))


@pytest.mark.parametrize(
    ("rows", "real", "relu", "rate"), [(150, 90, True, 0.3), (9, 9, False, 0), (5, 1, True, 0)]
)
def test_batch_norm_of_a_padded_batch(rows, real, relu, rate):
    mask, norm, plain = torch.randperm(rows) < real, BatchNorm(35), torch.nn.BatchNorm1d(35)
    x, residual = new(rows, 35), new(rows, 35)
    plain.weight = norm.weight = torch.nn.Parameter(torch.randn(35))
    plain.bias = norm.bias = torch.nn.Parameter(torch.randn(35))
    found = norm(
        (x + 30 * (real > 1)).where(mask[:, None], 1e3), epilogue=Epilogue(relu, rate, residual), mask=mask
    )
    assert type(found.grad_fn).__name__ == "_CompiledBackward"
    expected = plain.train(real > 1)(x[mask] + 30 * (real > 1))
    expected, is_kept = expected.relu() if relu else expected, (found != residual)[mask]
    assert is_kept[expected != 0].float().mean().item() == pytest.approx(1 - rate, abs=0.05)
    expected, inputs = expected * is_kept / (1 - rate) + residual[mask], [x, residual, *norm.parameters()]
    assert_same(found[mask], expected, inputs, **CLOSE)
    slopes = (torch.autograd.grad(y.sin().sum(), x, create_graph=True)[0] for y in (found[mask], expected))
    assert_same(*slopes, inputs, rtol=1e-2, atol=1e-2)
    torch.testing.assert_close(norm.state_dict(), plain.state_dict(), **CLOSE)


@pytest.mark.parametrize("most_pairs", [0, 4])
@pytest.mark.parametrize(("blocks", "inputs", "outputs"), [(1, 40, 35), (3, 5, 2)])
def test_products_by_relation(blocks, inputs, outputs, most_pairs, monkeypatch):
    monkeypatch.setattr("gnngrid.kernels.ops.relations.MOST_PAIRS", most_pairs)
    graph = Structure.from_edges(torch.randint(45, (150,)), torch.randint(3, (150,)), 45, 3)
    x, maps = new(45, blocks * inputs), new(4, blocks, inputs, outputs)
    types = torch.tensor([0, 0, 0, 0, 1, 3])[torch.randint(6, (150,))]
    messages = torch.einsum("ebi,ebio->ebo", x[graph.src.ids].view(150, blocks, -1), maps[types])
    found = kernels.relation_sum(kernels.typed_edges(graph, types), x, maps)
    assert_same(found, summed(graph, messages.flatten(1)), [x, maps], **CLOSE)


@pytest.mark.skipif(GPU == "cuda", reason="the other tests have compiled them")
def test_they_compile_for_an_h100(tmp_path):
    """The interpreter accepts programs that the compiler refuses."""
    variables = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    script = Path(__file__).with_name("compile_kernels.py")
    done = subprocess.run([sys.executable, script], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(set(done.stdout.split())) == 11
