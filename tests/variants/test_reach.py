"""What a stack of layers can see and tell apart."""

from functools import partial

import dgl
import networkx as nx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gnngrid.variants import (
    GAT,
    GCN,
    GGNN,
    GIN,
    RGCN,
    SAGE,
    ChebNet,
    GatedGCN,
    GATv2,
    Transformer,
    structure_of,
)
from gnngrid.variants.stack.encoder import Encoder
from gnngrid.variants.stack.inputs import Batch, LayerGraph, Schema
from gnngrid.variants.stack.settings import Stack
from support import AWKWARD, make_graph

PAIRS = [(0, 2), (1, 2), (2, 3), (2, 4), (3, 5)]


@pytest.mark.parametrize(
    ("norm", "self_loops", "times", "expected"),
    [
        ("none", False, 1, [22, 22, 67, 43, 22, 19]),
        ("none", True, 1, [32, 42, 89, 62, 40, 40]),
        ("mean", True, 1, [16, 21, 17.8, 20.667, 20, 20]),
        ("mean", True, 2, [16.9, 19.4, 19.093, 19.489, 18.9, 20.333]),
        ("symmetric", True, 1, [11.957, 16.957, 24.485, 20.587, 15.957, 18.257]),
    ],
)
def test_a_worked_example(norm, self_loops, times, expected):
    graph = make_graph((6, PAIRS + [pair[::-1] for pair in PAIRS]))
    h = torch.tensor([10.0, 20, 22, 19, 18, 21])[:, None]
    layer = GCN(1, 1, norm=norm, self_loops=self_loops)
    torch.nn.init.ones_(layer.linear.weight)
    for _ in range(times):
        h = layer(graph, h)
    assert h.flatten().tolist() == pytest.approx(expected, abs=1e-3)


def test_a_hot_attention_is_the_plain_mean():
    graph = make_graph(AWKWARD)
    h = torch.randn(6, 4)
    hot = GAT(4, 6, heads=2, temperature=1e7)
    mean = GCN(4, 6, norm="mean")
    mean.linear = hot.linear
    torch.testing.assert_close(hot(graph, h), mean(graph, h))


@pytest.mark.parametrize("layers", [1, 3])
@pytest.mark.parametrize("layer", [GCN, SAGE, GAT, GATv2, GIN, RGCN, GGNN, GatedGCN, Transformer, ChebNet])
def test_layers_reach_exactly_as_many_hops(layer, layers):
    torch.manual_seed(0)
    encoder = Encoder(Schema(4, 1), partial(layer), Stack(layers=layers, activation="tanh")).eval()
    x, path = torch.randn(9, 4, requires_grad=True), dgl.from_networkx(nx.path_graph(9))
    encoder(Batch((LayerGraph(structure_of(path)),), x)).nodes[-1][0].sum().backward()
    layer_graphs = 2 * layers if layer is ChebNet else layers
    assert x.grad.any(dim=1).tolist() == [node <= layer_graphs for node in range(9)]


def gin_separates(first, second):
    torch.manual_seed(0)
    encoder = Encoder(Schema(1, 1), partial(GIN), Stack(layers=4, activation="tanh")).double().eval()
    for layer in encoder.layers:
        torch.nn.init.constant_(layer.eps, 0.37)
    sums = []
    for graph in (first, second):
        batch = Batch(
            (LayerGraph(structure_of(dgl.from_networkx(graph))),),
            torch.ones(len(graph), 1, dtype=torch.float64),
        )
        sums.append(encoder(batch).nodes[-1].sum(dim=0))
    return not torch.allclose(*sums, rtol=0, atol=1e-12)


@given(st.integers(0, 1000))
def test_gin_separates_what_weisfeiler_lehman_separates(seed):
    first, second = (nx.random_labeled_tree(6, seed=each) for each in (seed, seed + 1))
    for graph in (first, second):
        nx.set_node_attributes(graph, "", "colour")
    hashes = {
        nx.weisfeiler_lehman_graph_hash(graph, node_attr="colour", iterations=4) for graph in (first, second)
    }
    assert gin_separates(first, second) == (len(hashes) == 2)


def test_and_no_more():
    assert not gin_separates(nx.cycle_graph(6), nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3)))
