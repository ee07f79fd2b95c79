import copy
from dataclasses import replace
from functools import partial

import dgl
import pytest
import torch
import torch.nn.functional as F
from torch_geometric.nn import Set2Set, global_add_pool, global_max_pool, global_mean_pool

from gnngrid.kernels import Structure, constant
from gnngrid.variants import (
    GAT,
    GCN,
    GGNN,
    GIN,
    MLP,
    SAGE,
    Projection,
    Transformer,
    attach_degrees,
    set_backend,
    structure_of,
)
from gnngrid.variants.nn.norms import BatchNorm
from gnngrid.variants.passing.graphs import Padded
from gnngrid.variants.stack.encoder import Encoder
from gnngrid.variants.stack.inputs import Batch, LayerGraph, Schema
from gnngrid.variants.stack.settings import NotApplicableError, Stack
from support import AWKWARD, make_graph

SCHEMA = Schema(node_feats=4, outputs=3)
TWO_GRAPHS, GRAPH_IDS = (5, [(0, 1), (2, 3), (4, 3)]), torch.tensor([0, 0, 1, 1, 1])


def membership(graph_ids):
    return Structure.from_edges(
        torch.arange(len(graph_ids)), graph_ids, len(graph_ids), int(graph_ids.max()) + 1
    )


def test_the_order_of_norm_activation_and_residual():
    stack = Stack(hidden=5, embed=True, norm="layer", residual=True, final_activation=False)
    encoder, graph, x = Encoder(SCHEMA, partial(GCN), stack), make_graph(AWKWARD), torch.randn(6, 4)
    first = encoder.embedding(x)
    second = first + F.relu(F.layer_norm(encoder.layers[0](graph, first), [5]))
    third = second + F.layer_norm(encoder.layers[1](graph, second), [5])
    torch.testing.assert_close(
        encoder(Batch((LayerGraph(structure_of(graph)),), x)).nodes, [first, second, third]
    )


def test_without_a_head_the_last_layer_gives_raw_scores():
    stack = Stack(head=False, norm="batch", dropout=0.5, last_layer={"bias": False})
    encoder, graph = Encoder(SCHEMA, partial(GCN), stack), make_graph(AWKWARD)
    states = encoder(Batch((LayerGraph(structure_of(graph)),), torch.randn(6, 4))).nodes
    assert states[-1].shape == (6, 3)
    assert states[-1].equal(encoder.layers[1](graph, states[1]))
    assert [name for name, _ in encoder.named_parameters() if "bias" in name] == [
        "layers.0.bias",
        "norms.0.bias",
    ]


@pytest.mark.parametrize(
    ("readout", "pool"), [("sum", global_add_pool), ("mean", global_mean_pool), ("max", global_max_pool)]
)
@pytest.mark.parametrize("variant", [partial(GIN), partial(Transformer, attention="full")])
def test_padding_reaches_neither_batch_norm_nor_readout(variant, readout, pool):
    stack = Stack(norm="batch", readout=readout, final_activation=False, virtual_node=True)
    encoder = Encoder(replace(SCHEMA, per_graph=True), variant, stack)
    twin, x, graph_ids = copy.deepcopy(encoder), torch.randn(6, 4), torch.tensor([0, 0, 0, 1, 1, 1])
    plain = encoder(Batch((LayerGraph(structure_of(make_graph(AWKWARD))),), x, membership(graph_ids)))
    graph, mask = structure_of(make_graph((9, [*AWKWARD[1], (7, 8)]))), torch.arange(9) < 6
    layer_graph = LayerGraph(Padded(graph.src, graph.dst, 9, mask), {"mask": mask})
    padded = twin(
        Batch(
            (layer_graph,),
            F.pad(x, (0, 0, 0, 3), value=50),
            membership(torch.cat([graph_ids, torch.tensor([1, 2, 2])])),
        )
    )
    torch.testing.assert_close(plain.graphs, pool(plain.nodes[-1], graph_ids))
    torch.testing.assert_close(padded.graphs[:2], plain.graphs)
    torch.testing.assert_close(twin.state_dict(), encoder.state_dict())


def test_batch_norm_of_one_row_keeps_its_statistics():
    norm, row = BatchNorm(3), torch.tensor([[1.0, 2, 3]])
    torch.testing.assert_close(norm(row), row, atol=1e-4, rtol=0)
    assert (norm.running_mean.tolist(), norm.running_var.tolist()) == ([0] * 3, [1] * 3)


def test_a_block_for_each_layer():
    encoder = Encoder(SCHEMA, partial(GCN), Stack(embed=True, residual=True))
    graph, x = make_graph(AWKWARD), torch.randn(6, 4)
    attach_degrees(graph)
    sources, targets, blocks = dgl.dataloading.MultiLayerFullNeighborSampler(2).sample(
        graph, torch.tensor([0])
    )
    sampled = encoder(Batch(tuple(LayerGraph(structure_of(block)) for block in blocks), x[sources])).nodes[-1]
    torch.testing.assert_close(
        sampled, encoder(Batch((LayerGraph(structure_of(graph)),), x)).nodes[-1][targets]
    )


def test_a_layer_hands_updated_inputs_on():
    class DoublesRelations(MLP):
        needs = ("relations",)

        def forward(self, graph, h, relations):
            return super().forward(graph, h), {"relations": 2 * relations}

    encoder = Encoder(SCHEMA, partial(DoublesRelations), Stack(layers=3))
    encoded = encoder(Batch((LayerGraph(structure_of(make_graph(AWKWARD))),), torch.randn(6, 4)))
    assert encoded.relations.equal(8 * encoder.relations)


def test_a_missing_input_is_not_applicable():
    class Geometric(MLP):
        needs = ("pos",)

    with pytest.raises(NotApplicableError, match="needs coordinates"):
        Encoder(SCHEMA, partial(Geometric), Stack())


def encode(stack, variant=GCN):
    """The encoder, its states of two graphs in a batch, and their graph."""
    encoder = Encoder(replace(SCHEMA, per_graph=True), partial(variant), stack).eval()
    graph = make_graph(TWO_GRAPHS)
    return (
        encoder,
        encoder(Batch((LayerGraph(structure_of(graph)),), torch.randn(5, 4), membership(GRAPH_IDS))),
        graph,
    )


def test_the_virtual_node_follows_ogbs_recipe():
    encoder, encoded, graph = encode(Stack(virtual_node=True, activation="none"))
    virtual, first = encoder.virtual_node, encoded.nodes[0] + encoder.virtual_node.start
    state = global_add_pool(first, GRAPH_IDS) + virtual.start
    for linear, norm in zip(virtual.linears, virtual.norms, strict=True):
        state = norm(linear(state)).relu()
    expected = encoder.layers[1](graph, encoder.layers[0](graph, first) + state[GRAPH_IDS])
    torch.testing.assert_close(encoded.nodes[-1], expected)


@pytest.mark.parametrize("kind", ["concat", "sum", "max"])
def test_jumping_knowledge_combines_every_hidden_state(kind):
    encoder, (states, graphs, _), _ = encode(Stack(jumping_knowledge=kind, head=False))
    _, a, b, last = states
    assert last.equal({"concat": torch.cat([a, b], dim=1), "sum": a + b, "max": a.maximum(b)}[kind])
    assert encoder.has_head
    assert graphs.shape == (2, encoder.graph_width)


def test_set2set_equals_pygs():
    encoder, encoded, _ = encode(Stack(readout="set2set"))
    stock = Set2Set(64, 3)
    stock.lstm.load_state_dict(
        {f"{name}_l0": value for name, value in encoder.set2set.lstm.state_dict().items()}
    )
    torch.testing.assert_close(encoded.graphs, stock(encoded.nodes[-1], GRAPH_IDS))


def test_tied_layers_repeat_one_step():
    encoder, encoded, graph = encode(Stack(layers=3, activation="none"), GGNN)
    (step,) = encoder.layers
    assert encoded.nodes[-1].equal(step(graph, step(graph, step(graph, encoded.nodes[0]))))


@pytest.mark.parametrize("embed", [False, True])
@pytest.mark.parametrize(
    "variant", [partial(GCN), partial(SAGE), partial(GIN), partial(GAT, input_dropout=0.5)]
)
def test_hooks_on_projections_see_and_change_the_same_on_both_back_ends(variant, embed):
    encoder = Encoder(SCHEMA, variant, Stack(hidden=32, embed=embed))
    batch = Batch((LayerGraph(structure_of(make_graph(AWKWARD))),), constant(torch.randn(6, 4)))
    projections = {name: each for name, each in encoder.named_modules() if isinstance(each, Projection)}
    seen, states = {"fused": {}, "dgl": {}}, {}

    def hook(name, module, inputs, output):
        seen[backend][name] = inputs[0].clone(), output.clone()
        return output.tanh()

    for name, projection in projections.items():
        projection.register_forward_hook(partial(hook, name))
    for backend in seen:
        set_backend(encoder, backend)
        torch.manual_seed(0)
        states[backend] = encoder(batch).nodes[-1]
    assert seen["fused"].keys() == projections.keys()
    torch.testing.assert_close(
        (seen["fused"], states["fused"]), (seen["dgl"], states["dgl"]), atol=1e-4, rtol=1e-4
    )


def test_a_stock_layer_is_not_trusted_with_padding():
    assert Encoder(SCHEMA, partial(GCN), Stack()).ignores_padding
    assert not Encoder(SCHEMA, partial(dgl.nn.SGConv), Stack()).ignores_padding
