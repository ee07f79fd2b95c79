"""What a user's own DGL script may do with any variant."""

import copy
import pickle

import dgl
import pytest
import torch
from torch.nn.utils import prune

from gnngrid.kernels import SparseRows
from gnngrid.variants import (
    GAT,
    GCN,
    GIN,
    MLP,
    RGCN,
    SAGE,
    GATv2,
    Transformer,
    attach_degrees,
    set_backend,
    structure_of,
    with_self_loops,
)
from gnngrid.variants.nn.norms import BatchNorm
from support import AWKWARD, assert_same, make_graph, on_many_graphs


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
    with pytest.raises(ValueError, match="DegreeSampler"):
        GCN(4, 6)(block, torch.randn(block.num_src_nodes(), 4))


def test_gcn_refuses_degrees_that_were_attached_without_its_weights():
    graph = make_graph(AWKWARD)
    attach_degrees(graph)
    block = dgl.to_block(graph)
    with pytest.raises(ValueError, match="attach_degrees and to the layer"):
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
    graph, h, layer, bonds = (
        make_graph(AWKWARD),
        torch.randn(6, 4),
        SAGE(4, 6, edge_feats=2),
        torch.randn(10, 2),
    )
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


def test_gcn_refuses_a_block_between_two_sets_of_nodes():
    graph = dgl.heterograph({("user", "likes", "item"): ([0, 1, 1], [0, 0, 1])})
    block, h = dgl.to_block(graph), torch.randn(2, 4)
    with pytest.raises(ValueError, match='norm="mean"'):
        GCN(4, 6)(block, (h, h))


def test_a_subgraph_cannot_pass_its_parents_degrees_for_its_own():
    graph, layer, h = make_graph(AWKWARD), GCN(4, 6), torch.randn(3, 4)
    attach_degrees(graph)
    part = graph.subgraph([1, 2, 4])
    with pytest.raises(ValueError, match="another graph's degrees"):
        layer(dgl.to_block(part, [0, 1, 2]), h)
    attach_degrees(part)
    torch.testing.assert_close(layer(dgl.to_block(part, [0, 1, 2]), h), layer(part, h))


def test_a_batchs_structure_keeps_its_graphs_apart():
    batch, h = dgl.batch([make_graph(AWKWARD)] * 2), torch.randn(12, 4)
    layer = Transformer(4, 6, attention="full")
    for same in (structure_of(batch), with_self_loops(batch)):
        torch.testing.assert_close(layer(same, h)[:6], layer(make_graph(AWKWARD), h[:6]))


@pytest.mark.parametrize("rows", [10, 40_000])
@pytest.mark.parametrize(
    "settings", [{"momentum": 0.01, "eps": 0.1}, {"momentum": None}, {"track_running_stats": False}]
)
def test_batch_norm_keeps_torchs_conventions(settings, rows):
    ours, theirs, x = BatchNorm(4, **settings), torch.nn.BatchNorm1d(4, **settings), torch.randn(rows, 4) + 3
    for is_training in (True, True, False):
        torch.testing.assert_close(
            ours.train(is_training)(x), theirs.train(is_training)(x), atol=1e-4, rtol=1e-4
        )
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-4, rtol=1e-4)


def test_gin_takes_torchs_synchronised_norm_and_pruning():
    graph, h, bonds, layer = (
        make_graph(AWKWARD),
        torch.randn(6, 4),
        torch.randn(10, 2),
        GIN(4, 6, edge_feats=2).eval(),
    )
    converted = torch.nn.SyncBatchNorm.convert_sync_batchnorm(copy.deepcopy(layer))
    torch.testing.assert_close(converted(graph, h, bonds), layer(graph, h, bonds))
    prune.l1_unstructured(layer.edge_linear, "weight", 0.5)
    for _ in range(2):
        layer(graph, h, bonds).sum().backward()
    assert not layer.edge_linear.weight_orig.grad[layer.edge_linear.weight_mask == 0].any()


def test_inside_a_compiled_model(layer):
    def model(graph, h):
        return layer(graph, h.sin()).cos()

    graph, h = make_graph(AWKWARD), torch.randn(6, 4, requires_grad=True)
    torch.compiler.reset()
    assert_same(torch.compile(model, backend="aot_eager")(graph, h), model(graph, h), [h])
    assert_same(torch.compile(layer, backend="aot_eager")(graph, h), layer(graph, h), [h])


@pytest.mark.parametrize("backend", ["fused", "dgl"])
@pytest.mark.parametrize("variant", [GAT, GATv2])
def test_a_sample_of_alike_neighbours_weighs_against_the_self_loop_as_all_of_them_do(variant, backend):
    graph, layer = make_graph((7, [(k, 0) for k in range(1, 7)])), variant(4, 6, heads=2)
    h = torch.randn(2, 4)[[0] + [1] * 6]
    set_backend(layer, backend)
    attach_degrees(graph)
    sources, _, (block,) = dgl.dataloading.NeighborSampler([2]).sample(graph, torch.tensor([0]))
    assert_same(layer(block, h[sources]), layer(graph, h)[:1], list(layer.parameters()))


def test_dgls_back_end_under_autocast(layer):
    graph, h, twin = make_graph(AWKWARD), torch.randn(6, 4), copy.deepcopy(layer)
    set_backend(twin, "dgl")
    with torch.autocast("cpu"):
        out = twin(graph, h)
    torch.testing.assert_close(out.float(), layer(graph, h), atol=0.1, rtol=0.05)


def test_a_setting_in_the_place_that_it_has_in_dgl_is_not_taken_for_another():
    with pytest.raises(TypeError, match="positional"):
        GAT(4, 8, 4)
