"""The compiled loops, which run in float32, against plain torch in double precision."""

import os
import subprocess
import sys
from functools import partial
from importlib import import_module
from itertools import combinations

import pytest
import torch
import torch.nn.functional as F
from scipy import stats

from gnngrid import kernels
from gnngrid.kernels import Endpoints, Lookup, Structure

SOURCES, DESTINATIONS, EDGES = 90, 70, 400
# Around the sizes of a register and of a block of them.
SHAPES = [(1, 1), (1, 7), (3, 8), (2, 9), (1, 16), (4, 17), (1, 32), (2, 43), (1, 75)]


@pytest.fixture(autouse=True, params=[1, 2])
def threads(request, monkeypatch):
    """A loop is compiled in one form for one thread, and in another for several."""
    if request.param == 2:
        # Otherwise a graph's first sum would not reach the loop over sorted edges.
        monkeypatch.setattr(import_module("gnngrid.kernels.ops.weighted_sum"), "SCATTERED", 0)
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield
    torch.set_num_threads(before)


@pytest.fixture(autouse=True)
def loops_for_small_norms_too(monkeypatch):
    monkeypatch.setattr(import_module("gnngrid.kernels.ops.epilogue"), "SMALL", 0)


def new_graph(edges=EDGES):
    """With a hub, repeated edges, and nodes without edges."""
    dst = torch.randint(DESTINATIONS - 5, (edges,)).where(torch.rand(edges) < 0.7, 3)
    return Structure.from_edges(torch.randint(5, SOURCES, (edges,)), dst, SOURCES, DESTINATIONS)


def assert_like_double(function, *shapes, reference=None):
    """The result, its gradients, and the gradients of a function of those."""
    singles, found = [torch.randn(shape, requires_grad=True) for shape in shapes], []
    for inputs, call in (
        (singles, function),
        ([x.detach().double().requires_grad_() for x in singles], reference or function),
    ):
        out = call(*inputs)
        direction = torch.randn(out.shape, generator=torch.Generator().manual_seed(0)).to(out.dtype)
        first = torch.autograd.grad(out, inputs, direction, retain_graph=True)
        again = torch.autograd.grad(out.square(), inputs, direction, create_graph=True)
        second = torch.autograd.grad(
            sum(each.square().sum() for each in again) / 10, inputs, materialize_grads=True
        )
        found.append([out, *first, *again, *second])
    for single, double in zip(*found, strict=True):
        scale = double.abs().max().item() if double.numel() else 0
        torch.testing.assert_close(single.double(), double, rtol=0, atol=2e-4 * scale + 1e-5)


@pytest.mark.parametrize(("heads", "width"), SHAPES)
@pytest.mark.parametrize("edges", [EDGES, 0])
def test_sums_and_products_along_edges(heads, width, edges):
    graph, row = new_graph(edges), (heads, width)
    src, dst, per_head, weight = (SOURCES, *row), (DESTINATIONS, *row), (edges, heads), torch.rand(edges)
    types = Endpoints(torch.randint(5, (edges,)), 6)
    assert_like_double(partial(kernels.weighted_sum, graph), src, per_head)
    assert_like_double(partial(kernels.weighted_sum, graph), src)
    assert_like_double(partial(kernels.edge_dot, graph, heads=heads), src, dst)
    assert_like_double(kernels.head_dot, src, row)
    for each in (graph, graph.by_destination()):
        assert_like_double(partial(kernels.weighted_sum, each, weight=kernels.constant(weight)), src)
    assert_like_double(partial(kernels.neighbour_max, graph), src)
    assert_like_double(partial(kernels.relu_sum, graph, weight=weight), src, (edges, *row))
    assert_like_double(partial(kernels.relu_sum, graph), src, (edges, *row))
    assert_like_double(partial(kernels.leaky_dot, graph, slope=0.2), src, dst, row)
    assert_like_double(
        lambda x, table: kernels.product_sum(Lookup(x, graph.src), Lookup(table, types), graph.dst),
        src,
        (6, *row),
        reference=lambda x, table: x.new_zeros(dst).index_add(
            0, graph.dst.ids, x[graph.src.ids] * table[types.ids]
        ),
    )


@pytest.mark.parametrize("heads", [1, 3, 8])
@pytest.mark.parametrize("edges", [EDGES, 0])
def test_softmax(heads, edges):
    graph, nodes = new_graph(edges), ((SOURCES, heads), (DESTINATIONS, heads))
    additive = partial(kernels.additive_softmax, graph, slope=0.3, temperature=2.0)
    assert_like_double(partial(kernels.edge_softmax, graph), (edges, heads))
    assert_like_double(additive, *nodes, (edges, heads))
    assert_like_double(partial(additive, edge=None), *nodes)


def test_softmax_takes_huge_and_masked_scores():
    graph = Structure.from_edges(torch.tensor([0, 1, 2]), torch.tensor([0, 0, 0]), 3)
    assert kernels.edge_softmax(graph, torch.tensor([1e30, 1e30, -torch.inf])).tolist() == [0.5, 0.5, 0]


@pytest.mark.parametrize("shape", [(2, 5), (70, 8), (300, 43)])
@pytest.mark.parametrize("relu", [False, True])
def test_norms_with_what_follows_them(shape, relu):
    width = shape[1:]
    running, expected = (
        [torch.zeros(width, dtype=kind), torch.ones(width, dtype=kind)]
        for kind in (torch.float32, torch.float64)
    )

    def after(x, residual):
        return (x.relu() if relu else x) + residual

    assert_like_double(
        kernels.FusedLayerNorm(1e-2, relu, 0.0),
        shape,
        width,
        width,
        shape,
        reference=lambda x, w, b, r: after(F.layer_norm(x, width, w, b, 1e-2), r),
    )
    assert_like_double(
        kernels.FusedBatchNorm(1e-2, relu, 0.0, running=running),
        shape,
        width,
        width,
        shape,
        reference=lambda x, w, b, r: after(F.batch_norm(x, *expected, w, b, True, 0.1, 1e-2), r),
    )
    torch.testing.assert_close(running, [each.float() for each in expected])


def test_batch_norm_far_from_zero():
    x = 1e4 + torch.randn(500, 4)
    norm = kernels.FusedBatchNorm(1e-5, False, 0.0, running=(torch.zeros(4), torch.ones(4)))
    expected = F.batch_norm(x.double(), None, None, training=True).float()
    torch.testing.assert_close(norm(x, torch.ones(4), torch.zeros(4), None), expected, atol=2e-3, rtol=0)


@pytest.mark.parametrize("with_norm", [False, True])
def test_a_fused_dropout_is_a_mask_in_every_derivative(with_norm):
    def fused(x, weight, bias, residual):
        torch.manual_seed(1)
        if with_norm:
            return kernels.FusedLayerNorm(1e-5, True, 0.4)(x, weight, bias, residual)
        return kernels.apply_epilogue(x * weight + bias, True, 0.4, residual)

    def plain(x, weight, bias, residual):
        return ((F.layer_norm(x, (11,)) if with_norm else x) * weight + bias).relu() * mask + residual

    torch.manual_seed(1)
    mask = kernels.dropout(torch.ones(50, 11), 0.4)
    assert_like_double(fused, (50, 11), (11,), (11,), (50, 11), reference=plain)


def test_dropouts_draws_are_independent():
    first, second = (kernels.dropout(torch.ones(2**20), 0.3).ne(0).float() for _ in range(2))
    assert first.mean().item() == pytest.approx(0.7, abs=2e-3)
    for other in (second, *(first.roll(lag) for lag in (1, 2, 7, 64, 128, 1433, 2**16))):
        assert torch.corrcoef(torch.stack([first, other]))[0, 1].abs() < 4e-3


def test_nan_is_passed_on():
    graph = Structure.from_edges(torch.tensor([0, 1]), torch.tensor([0, 0]), 2)
    x = torch.tensor([[torch.nan] * 9, [1.0] * 9])
    results = [
        kernels.neighbour_max(graph, x),
        kernels.relu_sum(graph, x, torch.zeros(2, 9)),
        kernels.edge_softmax(graph, x),
        kernels.additive_softmax(graph, x, x, None, 0.2, 1.0),
        kernels.apply_epilogue(x, True, 0.5),
        kernels.FusedLayerNorm(1e-5, True, 0.0)(x, x[1], x[1], None),
    ]
    assert [bool(each[0].isnan().all()) for each in results] == [True] * 6


def test_a_wrong_index_or_shape_is_an_error_and_no_crash():
    for src, dst in ((3, 0), (0, 3), (-1, 0)):
        with pytest.raises(IndexError):
            kernels.weighted_sum(
                Structure.from_edges(torch.tensor([src]), torch.tensor([dst]), 3), torch.ones(3, 2)
            )
    graph = new_graph()
    for call in (
        lambda: kernels.weighted_sum(graph, torch.ones(3, 2)),
        lambda: kernels.weighted_sum(graph, torch.ones(SOURCES, 2), torch.ones(3)),
        lambda: kernels.edge_dot(graph, torch.ones(SOURCES, 2), torch.ones(DESTINATIONS, 3)),
        lambda: kernels.edge_softmax(graph, torch.ones(3, 2)),
    ):
        with pytest.raises(ValueError, match="shape"):
            call()


def test_the_number_of_threads_changes_no_bit():
    graph, x, before, found = new_graph(), torch.randn(SOURCES, 20), torch.get_num_threads(), []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        torch.manual_seed(0)
        norm = kernels.FusedBatchNorm(1e-5, True, 0.5, running=(torch.zeros(20), torch.ones(20)))
        found.append(norm(kernels.weighted_sum(graph, x), x[0], x[1], None))
    torch.set_num_threads(before)
    assert torch.equal(*found)


def test_every_set_of_neighbours_is_sampled_as_often():
    nodes, degree = 6000, 6
    graph = Structure.from_edges(
        torch.arange(nodes * degree) % degree, torch.arange(nodes * degree) // degree, nodes
    )
    edges, src, dst, sources = kernels.sample_neighbours(
        graph, torch.arange(nodes).flip(0), 3, torch.full((nodes,), -1)
    )
    assert torch.equal(sources[src], graph.src.ids[edges]) and torch.equal(sources[dst], graph.dst.ids[edges])
    sets, counts = sources[src].view(nodes, 3).sort().values.unique(dim=0, return_counts=True)
    assert list(map(tuple, sets.tolist())) == list(combinations(range(degree), 3))
    assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_can_use_the_kernels():
    graph, x = new_graph(), torch.randn(SOURCES, 4)
    expected = kernels.weighted_sum(graph, x)
    loader = torch.utils.data.DataLoader(
        [x],
        num_workers=1,
        collate_fn=lambda rows: kernels.weighted_sum(graph, *rows),
        multiprocessing_context="fork",
    )
    torch.testing.assert_close(next(iter(loader)), expected)


def test_a_loop_gives_the_same_bits_newly_compiled_and_from_disk(tmp_path):
    code = """
import sys, torch
from gnngrid.kernels import FusedLayerNorm
torch.manual_seed(0)
inputs = [torch.randn(shape, requires_grad=True) for shape in ((5000, 32), 32, 32, (5000, 32))]
out = FusedLayerNorm(1e-5, True, 0.3)(*inputs)
for each in (out, *torch.autograd.grad(out, inputs, torch.randn_like(out))):
    sys.stdout.buffer.write(each.detach().numpy().tobytes())
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (subprocess.check_output([sys.executable, "-c", code], env=environment) for _ in range(2))
    assert first == second


@pytest.mark.parametrize("width", [1, 9, 43])
@pytest.mark.parametrize("share", [0.2, 1.0])
def test_edges_given_as_codes_and_a_matrix(width, share):
    graph, weight = new_graph(), torch.rand(EDGES)
    codes = torch.randn(EDGES, 7) * (torch.rand(EDGES, 7) < share)
    assert_like_double(
        lambda x, matrix: kernels.relu_sum(graph, x, kernels.Factors(codes, matrix), weight),
        (SOURCES, width),
        (7, width),
        reference=lambda x, matrix: x.new_zeros(DESTINATIONS, width).index_add(
            0, graph.dst.ids, (x[graph.src.ids] + codes.double() @ matrix).relu() * weight[:, None]
        ),
    )


def test_the_shifted_softplus_is_torchs():
    for scale in (1, 100):
        assert_like_double(
            lambda x, scale=scale: kernels.shifted_softplus(scale * x),
            (50, 9),
            reference=lambda x, scale=scale: F.softplus(scale * x) - F.softplus(torch.zeros(())),
        )
    x = torch.tensor([-3.0, 0.0, 2.0], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(kernels.shifted_softplus, x)
