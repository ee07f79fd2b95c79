"""Blocks of a graph whose edges were edited."""

import dgl
import pytest
import torch
from dgl.dataloading import DataLoader, NeighborSampler, as_edge_prediction_sampler

from gnngrid.variants import GCN, DegreeSampler, attach_degrees

NODES, SEEDS = 30, torch.arange(10, 20)


def in_place(edit):
    return lambda graph: edit(graph) or graph


EDITS = {
    "added": lambda graph: dgl.add_edges(graph, torch.arange(10), SEEDS),
    "added elsewhere": in_place(lambda graph: graph.add_edges(torch.arange(NODES), 0)),
    "removed": lambda graph: dgl.remove_edges(graph, torch.arange(0, 120, 3)),
    "removed in place": in_place(lambda graph: graph.remove_edges(torch.arange(40))),
    "both ways": lambda graph: dgl.to_bidirected(graph, copy_ndata=True),
    "reversed": dgl.reverse,
    "loops": dgl.add_self_loop,
    "some edges": lambda graph: dgl.edge_subgraph(graph, torch.arange(60, 120), relabel_nodes=False),
    "the last removed": lambda graph: dgl.remove_edges(graph, torch.arange(60, 120)),
}


@pytest.fixture
def graph():
    return dgl.graph(tuple(torch.randint(NODES, (2, 120))), num_nodes=NODES)


def assert_right(sampler, graph, weighted=False):
    layer, h = GCN(4, 3), torch.randn(NODES, 4)
    sources, targets, (block,) = sampler.sample(graph, SEEDS)
    on_block, on_whole = ({"edge_weight": each.edata["w"]} if weighted else {} for each in (block, graph))
    torch.testing.assert_close(layer(block, h[sources], **on_block), layer(graph, h, **on_whole)[targets])


@pytest.mark.parametrize("edit", EDITS)
def test_the_sampler_reads_the_graph_that_it_is_given(graph, edit):
    sampler = DegreeSampler(NeighborSampler([-1]))
    attach_degrees(graph)
    assert_right(sampler, graph)
    assert_right(sampler, EDITS[edit](graph))


@pytest.mark.parametrize("edit", list(EDITS)[:-1])
def test_attached_degrees_that_went_stale_are_refused_until_they_are_attached_again(graph, edit):
    attach_degrees(graph)
    graph = EDITS[edit](graph)
    with pytest.raises(ValueError, match="before its edges were edited"):
        assert_right(NeighborSampler([-1]), graph)
    attach_degrees(graph)
    assert_right(NeighborSampler([-1]), graph)


def test_the_sampler_follows_edge_weights(graph):
    sampler = DegreeSampler(NeighborSampler([-1]), "w")
    graph.edata["w"] = torch.rand(120)
    assert_right(sampler, graph, True)
    graph.edata["w"][:60] *= 5
    assert_right(sampler, graph, True)


@pytest.mark.parametrize("is_attached", [False, True])
def test_in_dgls_loader_for_nodes_and_edges(graph, is_attached):
    layer, h, sampler = GCN(4, 3), torch.randn(NODES, 4), NeighborSampler([-1])
    if is_attached:
        attach_degrees(graph)
    sampler = sampler if is_attached else DegreeSampler(sampler)
    for each in (sampler, as_edge_prediction_sampler(sampler)):
        for sources, _, (block,) in DataLoader(graph, SEEDS, each, batch_size=4):
            torch.testing.assert_close(layer(block, h[sources]), layer(graph, h)[block.dstdata[dgl.NID]])


def test_attached_degrees_serve_blocks_made_by_hand_or_with_replacement(graph):
    layer, h = GCN(4, 3), torch.randn(NODES, 4)
    attach_degrees(graph)
    block = dgl.to_block(dgl.in_subgraph(graph, SEEDS), SEEDS)
    torch.testing.assert_close(layer(block, h[block.srcdata[dgl.NID]]), layer(graph, h)[SEEDS])
    sources, _, (block,) = NeighborSampler([50], replace=True).sample(graph, SEEDS)
    assert layer(block, h[sources]).shape == (10, 3)
