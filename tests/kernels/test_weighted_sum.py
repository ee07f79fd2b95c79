import gc
import weakref

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

from gnngrid.kernels import Structure, edge_dot, weighted_sum
from gnngrid.variants import structure_of
from support import AWKWARD, assert_same, make_graph, on_many_graphs, rand


@pytest.mark.parametrize("heads", [(), (1,), (3,)])
@on_many_graphs
def test_equals_a_dense_product(heads, drawn):
    graph = make_graph(drawn)
    nodes, (src, dst) = graph.num_nodes(), graph.edges()
    x, weight = rand(nodes, *heads, 4), rand(len(src), *heads)
    adjacency = x.new_zeros(nodes, nodes, *heads).index_put((dst, src), weight, accumulate=True)
    expected = torch.einsum("ij...,j...d->i...d", adjacency, x)
    assert_same(weighted_sum(structure_of(graph), x, weight), expected, [x, weight])


@pytest.mark.parametrize("heads", [(), (2,)])
def test_first_and_second_derivatives(heads):
    structure = structure_of(make_graph(AWKWARD))
    x, y, weight = rand(6, *heads, 3), rand(6, *heads, 3), rand(structure.num_edges, *heads)
    for check in (gradcheck, gradgradcheck):
        assert check(lambda x, weight: weighted_sum(structure, x, weight), (x, weight))
        assert check(lambda x, y: edge_dot(structure, x, y, *heads), (x, y))


def test_a_graph_too_large_for_short_sort_keys_and_for_one_chunk():
    torch.manual_seed(0)
    src, dst = torch.randint(70_000, (100_000,)), torch.randint(66_000, (100_000,))
    x, weight = rand(70_000, 2, 4), rand(100_000, 2)
    expected = x.new_zeros(66_000, 2, 4).index_add(0, dst, x[src] * weight[..., None])
    assert_same(
        weighted_sum(Structure.from_edges(src, dst, 70_000, 66_000), x, weight), expected, [x, weight]
    )


def test_a_used_structure_is_freed_without_the_cycle_collector():
    structure = Structure.from_edges(torch.tensor([1, 0]), torch.tensor([0, 1]), 2)
    weighted_sum(structure, rand(2, 3), rand(2)).sum().backward()
    alive = weakref.ref(structure.src)
    gc.disable()
    try:
        del structure
        assert alive() is None
    finally:
        gc.enable()
