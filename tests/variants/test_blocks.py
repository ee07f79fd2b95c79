"""The one loop gives a block the same inputs on every path, and takes no shortcut that was not promised."""

from dataclasses import replace
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from gnngrid.kernels import Endpoints, Structure
from gnngrid.tasks.batching import sampling
from gnngrid.tasks.features.sparse import compact
from gnngrid.variants import GCN, GIN, MLP, SAGE, ChebNet, Transformer
from gnngrid.variants.passing.graphs import Padded
from gnngrid.variants.stack.encoder import Encoder
from gnngrid.variants.stack.inputs import Batch, LayerGraph, Schema
from gnngrid.variants.stack.readout import membership_of
from gnngrid.variants.stack.settings import Stack
from support import assert_same

NODES, SCHEMA = 60, Schema(node_feats=4, outputs=3)


class MixesInitial(SAGE):
    needs = ("initial",)
    receptive_field = "neighbours"

    def __init__(self, in_feats, out_feats, layer_index):
        super().__init__(in_feats, out_feats)
        self.share = 1 / (2 + layer_index)

    def forward(self, graph, h, initial):
        return super().forward(graph, h) + self.share * initial


def random_graph():
    src, dst = torch.randint(NODES, (2, 4 * NODES))
    return Batch((LayerGraph(Structure.from_edges(src, dst, NODES)),), torch.randn(NODES, 4))


def dense_sage(layer, batch, h):
    graph = batch.layer_graphs[0].graph
    ones = torch.ones(graph.num_edges)
    counts = torch.zeros(NODES, NODES).index_put((graph.dst.ids, graph.src.ids), ones, accumulate=True)
    return layer.self_linear(h) + F.normalize(counts, p=1) @ h @ layer.linear.weight


def assert_on_every_path(encoder, batch, expected, monkeypatch):
    monkeypatch.setattr(sampling, "PIECE_EDGES", 64)
    sampler, weights = sampling.NeighbourSampler(batch, torch.device("cpu")), list(encoder.parameters())
    same = partial(assert_same, inputs=weights, atol=1e-4, rtol=1e-3)
    same(encoder(batch).nodes[-1], expected)
    starts_on_the_whole_graph = set()
    for queries in (torch.tensor([7]), torch.randperm(NODES)[:12]):
        asked = replace(batch, queries=queries)
        needed = sampler.needed_for(asked, encoder.depth)
        starts_on_the_whole_graph.add(any(each.sources is not None for each in needed.layer_graphs))
        same(encoder(needed).nodes[-1], expected[queries])
        same(encoder(sampler.sample(asked, [1000] * encoder.depth)).nodes[-1], expected[queries])
        same(sampler.infer(encoder, queries), expected[queries])
    assert starts_on_the_whole_graph == {False, True}


def test_a_layer_gets_its_index_and_the_initial_state_on_every_path(monkeypatch):
    encoder, batch = Encoder(SCHEMA, partial(MixesInitial), Stack(layers=3, head=False)), random_graph()
    assert encoder.has_head
    h = initial = batch.node_feat @ encoder.embedding.weight + encoder.embedding.bias
    for layer, share in zip(encoder.layers, (1 / 2, 1 / 3, 1 / 4), strict=True):
        h = (dense_sage(layer, batch, h) + share * initial).relu()
    assert_on_every_path(encoder, batch, h, monkeypatch)


def test_a_feed_forward_part_and_an_activated_embedding_run_on_every_path(monkeypatch):
    stack = Stack(
        8, layers=3, embed=True, activate_embedding=True, norm="layer", residual=True, feed_forward=2
    )
    encoder, batch = Encoder(SCHEMA, partial(SAGE), stack), random_graph()
    h = encoder.embedding(batch.node_feat).relu()
    for block in encoder.blocks:
        h = (
            h
            + F.layer_norm(dense_sage(block.layer, batch, h), [8], block.norm.weight, block.norm.bias).relu()
        )
        norm, widen, _, narrow, _ = block.feed_forward
        h = h + narrow(widen(F.layer_norm(h, [8], norm.weight, norm.bias)).relu())
    assert encoder.state_dict()["feed_forwards.2.1.weight"].shape == (16, 8)
    assert_on_every_path(encoder, batch, h, monkeypatch)


def test_the_initial_state_is_right_in_a_padded_batch():
    stack = Stack(layers=3, norm="batch", virtual_node=True)
    encoder, batch = Encoder(replace(SCHEMA, per_graph=True), partial(MixesInitial), stack), random_graph()
    graph, rows = batch.layer_graphs[0].graph, NODES + 5
    src, dst = (Endpoints(F.pad(ends.ids, (0, 9), value=NODES), rows) for ends in (graph.src, graph.dst))
    padded = Batch(
        (LayerGraph(Padded(src, dst, graph.num_edges, torch.arange(rows) < NODES)),),
        F.pad(batch.node_feat, (0, 0, 0, 5), value=50),
        membership_of(torch.zeros(rows, dtype=torch.int64), 1),
    )
    plain = replace(batch, membership=membership_of(torch.zeros(NODES, dtype=torch.int64), 1))
    assert encoder.ignores_padding
    assert_same(
        encoder(padded).graphs, encoder(plain).graphs, list(encoder.parameters()), atol=1e-4, rtol=1e-3
    )


def test_a_layer_may_hand_on_an_initial_state_of_its_own():
    class KeepsItsInput(MLP):
        uses = hands_on = ("initial",)

        def forward(self, graph, h, initial=None):
            seen.append(initial)
            return super().forward(graph, h), {"initial": h}

    seen, batch = [], random_graph()
    Encoder(SCHEMA, partial(KeepsItsInput), Stack())(batch)
    assert seen[0] is None and seen[1] is batch.node_feat


def test_weights_have_the_names_and_the_order_that_stores_and_checkpoints_rely_on():
    stack = Stack(skip=True, norm="layer", virtual_node=True, readout="set2set")
    encoder = Encoder(replace(SCHEMA, per_graph=True, random_walk=2), partial(GCN), stack)
    owners = dict.fromkeys(name.rpartition(".")[0] for name, _ in encoder.named_parameters())
    assert " ".join(owners) == (
        "embedding encoding_linear layers.0 layers.0.linear layers.1 layers.1.linear skips.0 skips.1 "
        "norms.0 norms.1 virtual_node virtual_node.linears.0 virtual_node.linears.1 "
        "virtual_node.norms.0 virtual_node.norms.1 set2set.lstm"
    )


def subclass(parent, **declared):
    return type("Subclass", (parent,), declared)


def with_torchs_batch_norm(self, in_feats, out_feats):
    GCN.__init__(self, in_feats, out_feats)
    self.norm = nn.BatchNorm1d(out_feats)


def refusing_blocks(self, in_feats, out_feats):
    GCN.__init__(self, in_feats, out_feats)
    self.takes_blocks = False


@pytest.mark.parametrize(
    ("layer", "allowed"),
    [
        (GCN, "sampling skipping padding"),
        (GIN, "sampling skipping padding"),
        (ChebNet, "padding"),
        (partial(Transformer, attention="full"), "padding"),
        (subclass(GCN), "sampling"),
        (subclass(GCN, __module__=GCN.__module__), "sampling"),
        (subclass(Transformer), "sampling"),
        (subclass(ChebNet), ""),
        (subclass(GCN, receptive_field="neighbours"), "sampling skipping padding"),
        (subclass(GCN, receptive_field="graph"), "padding"),
        (subclass(GCN, takes_blocks=True), "sampling skipping padding"),
        (subclass(subclass(GCN, takes_blocks=True)), "sampling"),
        (subclass(GCN, takes_blocks=True, __init__=with_torchs_batch_norm), "sampling skipping"),
        (subclass(GCN, takes_blocks=False), ""),
        (subclass(GCN, __init__=refusing_blocks), ""),
        (subclass(GCN, uses=("mask",)), "sampling padding"),
        (subclass(subclass(GCN, uses=("mask",))), "sampling"),
    ],
)
def test_shortcuts_follow_from_what_a_class_itself_states(layer, allowed):
    encoder = Encoder(SCHEMA, partial(layer), Stack()).eval()
    found = {
        "sampling": encoder.takes_blocks,
        "skipping": encoder.is_local,
        "padding": encoder.ignores_padding,
    }
    assert [name for name, holds in found.items() if holds] == allowed.split()


def test_a_subclass_with_its_own_forward_gets_dense_features():
    def doubled(self, graph, h):
        return GCN.forward(self, graph, 2 * h)

    batch = replace(random_graph(), node_feat=compact(torch.eye(NODES)))
    for layer, is_dense in (
        (subclass(GCN), False),
        (subclass(GCN, forward=doubled), True),
        (subclass(GCN, forward=lambda self, graph, h: GCN.forward(self, graph, h), takes_sparse=True), False),
    ):
        states = Encoder(Schema(NODES, 3), partial(layer), Stack(layers=1))(batch).nodes
        assert isinstance(states[0], torch.Tensor) == is_dense
