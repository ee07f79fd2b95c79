"""What a user's own DGL script may do with any variant."""

import copy
import pickle

import dgl
import pytest
import torch

from gnngrid.kernels import SparseRows
from gnngrid.variants import GAT, GCN, GIN, MLP, RGCN, SAGE, attach_degrees, structure_of
from support import AWKWARD, make_graph, on_many_graphs


@pytest.fixture(params=[MLP, GCN, SAGE, GAT, GIN, RGCN], scope="module")
def layer(request):
    torch.manual_seed(0)
    return request.param(4, 6).eval()


@on_many_graphs
def test_renumbering_nodes_and_edges_renumbers_the_output(layer, drawn):
    graph, h, new_ids = make_graph(drawn), torch.randn(drawn[0], 4), torch.randperm(drawn[0])
    renumbered = dgl.graph(tuple(new_ids[ends.flip(0)] for ends in graph.edges()), num_nodes=drawn[0])
    torch.testing.assert_close(layer(renumbered, h[new_ids.argsort()])[new_ids], layer(graph, h))


def test_graphs_in_a_batch_do_not_mix(layer):
    graphs, h = [make_graph(AWKWARD), make_graph((2, [])), make_graph((3, [(0, 2)]))], torch.randn(11, 4)
    separately = [layer(graph, rows) for graph, rows in zip(graphs, h.split([6, 2, 3]), strict=True)]
    torch.testing.assert_close(layer(dgl.batch(graphs), h), torch.cat(separately))


def test_other_forms_of_the_same_input(layer):
    graph, h = make_graph(AWKWARD), torch.randn(6, 4)
    expected = layer(graph, h)
    for same in (graph.int(), graph.formats("csc"), graph.formats("csr"), structure_of(graph)):
        torch.testing.assert_close(layer(same, h), expected)
    torch.testing.assert_close(layer(graph, (h, h)), expected)
    if layer.takes_sparse:
        torch.testing.assert_close(layer(graph, SparseRows.from_dense(h)), expected)


def test_copies_agree_and_the_graph_is_left_alone(layer):
    graph, h = make_graph(AWKWARD), torch.randn(6, 4)
    expected = layer(graph, h)
    for twin in (copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        assert twin(pickle.loads(pickle.dumps(graph)), h).equal(expected)
    assert (dict(graph.ndata), dict(graph.edata), graph.num_edges()) == ({}, {}, len(AWKWARD[1]))


def test_a_graph_that_is_edited_is_read_again(layer):
    graph, h = make_graph(AWKWARD), torch.randn(6, 4)
    layer(graph, h)
    graph.add_edges([5], [3])
    graph.remove_edges([0])
    assert layer(graph, h).equal(layer(make_graph((6, [*AWKWARD[1][1:], (5, 3)])), h))


def test_training_after_inference_mode_and_under_autocast(layer):
    graph, h = make_graph(AWKWARD), torch.randn(6, 4, requires_grad=True)
    with torch.inference_mode():
        expected = layer(graph, h)
    with torch.autocast("cpu"):
        out = layer(graph, h)
    out.sum().backward()
    torch.testing.assert_close(out.float(), expected, atol=0.1, rtol=0.05)
    assert h.grad.abs().sum() > 0


def test_a_block_with_all_neighbours_gives_the_whole_graphs_result(layer):
    graph, h = make_graph(AWKWARD), torch.randn(6, 4)
    attach_degrees(graph)
    sources, targets, (block,) = dgl.dataloading.MultiLayerFullNeighborSampler(1).sample(
        graph, torch.tensor([4, 1])
    )
    expected = layer(graph, h)[targets]
    torch.testing.assert_close(layer(block, h[sources]), expected)
    torch.testing.assert_close(layer(block, (h[sources], h[targets])), expected)


def test_features_of_the_wrong_length_are_refused():
    with pytest.raises(ValueError, match="6 source nodes, but 'h' has 7 rows"):
        GCN(4, 6)(make_graph(AWKWARD), torch.randn(7, 4))


def test_gcn_on_sampled_neighbours_is_right_on_average():
    graph, h, layer = make_graph((4, [(1, 0), (2, 0), (3, 0), (1, 2)])), torch.randn(4, 4), GCN(4, 6)
    attach_degrees(graph)
    blocks = [dgl.to_block(dgl.edge_subgraph(graph, [edge], relabel_nodes=False), [0]) for edge in range(3)]
    samples = torch.cat([layer(block, h[block.srcdata[dgl.NID]]) for block in blocks])
    torch.testing.assert_close(samples.mean(0), layer(graph, h)[0])


def test_gcn_refuses_to_guess_a_blocks_degrees():
    block = dgl.to_block(make_graph(AWKWARD))
    with pytest.raises(ValueError, match="attach_degrees"):
        GCN(4, 6)(block, torch.randn(block.num_src_nodes(), 4))


def test_gcn_refuses_degrees_that_were_attached_without_its_weights():
    graph = make_graph(AWKWARD)
    attach_degrees(graph)
    block = dgl.to_block(graph)
    with pytest.raises(ValueError, match="both to attach_degrees and to the layer"):
        GCN(4, 6)(block, torch.randn(block.num_src_nodes(), 4), edge_weight=torch.rand(10))


def test_two_sets_of_nodes_get_no_self_loops():
    graph = dgl.heterograph({("user", "likes", "item"): ([0, 1], [0, 0])}, {"user": 3, "item": 2})
    layer, users = GCN(4, 6, bias=False), torch.randn(3, 4)
    expected = torch.stack([users[:2].sum(0) / 2**0.5, torch.zeros(4)]) @ layer.linear.weight
    torch.testing.assert_close(layer(graph, (users, torch.randn(2, 4))), expected)


def test_rgcn_sees_edge_types_that_were_changed_in_place():
    graph, h, layer = make_graph(AWKWARD), torch.randn(6, 4), RGCN(4, 6, 2)
    types = torch.zeros(graph.num_edges(), dtype=torch.int64)
    layer(graph, h, types)
    types[0] = 1
    assert layer(graph, h, types).equal(layer(make_graph(AWKWARD), h, types))


def test_edge_data_follows_edge_ids_in_every_storage_format():
    graph, h, layer, bonds = make_graph(AWKWARD), torch.randn(6, 4), SAGE(4, 6, 2), torch.randn(10, 2)
    for storage in ("csr", "csc"):
        torch.testing.assert_close(layer(graph.formats(storage), h, bonds), layer(graph, h, bonds))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda graph, h: GCN(4, 6)(graph, h, torch.ones(10, 2)), "edge_feats=0"),
        (lambda graph, h: GIN(4, 6, edge_feats=2)(graph, h), "edge_feats=2"),
        (lambda graph, h: RGCN(4, 6, 2)(graph, h), "give edge_type"),
        (lambda graph, h: RGCN(4, 6, 2)(graph, h, torch.arange(10)), "between 0 and 1"),
        (lambda graph, h: RGCN(4, 6, blocks=4), "must divide"),
        (lambda graph, h: GAT(4, 6, heads=4), "must divide"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(make_graph(AWKWARD), torch.randn(6, 4))
