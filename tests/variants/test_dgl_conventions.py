"""What a script that was written for `dgl.nn` expects of a layer."""

import copy
import pickle

import dgl
import dgl.nn
import pytest
import torch
from torch import nn
from torch.func import functional_call

from gnngrid.variants import (
    GAT,
    GCN,
    GIN,
    MPNN,
    PNA,
    RGCN,
    SAGE,
    GatedGCN,
    GATv2,
    MessagePassing,
    Transformer,
    set_backend,
)
from support import AWKWARD, VARIANTS, assert_same, make_cell, make_graph, rand

USERS_TO_ITEMS = {("user", "buys", "item"): ([0, 1, 2, 3, 3], [0, 0, 1, 1, 2])}


@pytest.mark.parametrize("variant", [*VARIANTS, "nbfnet"])
def test_resetting_draws_a_new_layers_weights_in_place(variant):
    new = make_cell(f"variant={variant}").variant
    torch.manual_seed(1)
    expected = new(8, 8).state_dict()
    layer = pickle.loads(pickle.dumps(copy.deepcopy(new(8, 8))))
    held = list(layer.parameters())
    for values in layer.state_dict().values():
        values.add_(1)
    torch.manual_seed(1)
    layer.reset_parameters()
    torch.testing.assert_close(layer.state_dict(), expected)
    assert all(a is b for a, b in zip(held, layer.parameters(), strict=True))


def test_a_users_layer_may_reset_itself_and_what_it_was_given():
    class Own(MessagePassing):
        def __init__(self, update):
            super().__init__()
            self.update, self.scale = update, nn.Parameter(torch.rand(3))
            self.reset_parameters()

    layer = Own(nn.Sequential(nn.Linear(3, 3)))
    before = copy.deepcopy(layer.state_dict())
    layer.reset_parameters()
    assert not any(values.equal(before[name]) for name, values in layer.state_dict().items())


def stock_twin(name, widths):
    """Our layer, DGL's, and our weights under DGL's names."""
    if name == "gat":
        layer, stock = GAT(widths, 6, heads=1), dgl.nn.GATConv(widths, 6, 1)
        maps = (
            {"fc_src": layer.linear, "fc_dst": layer.dst_linear} if layer.dst_linear else {"fc": layer.linear}
        )
        layer.double()
        weights = {f"{key}.weight": each.weight.T for key, each in maps.items()}
        return (
            layer,
            stock,
            weights | {"attn_l": layer.src_attention[None], "attn_r": layer.dst_attention[None]},
        )
    if name == "sage":
        layer = SAGE(widths, 6).double()
        weights = {"fc_self.weight": layer.self_linear.weight.T, "fc_self.bias": layer.self_linear.bias}
        return layer, dgl.nn.SAGEConv(widths, 6, "mean"), weights | {"fc_neigh.weight": layer.linear.weight.T}
    layer = GIN(widths, 6, batch_norm=False).double()
    return layer, dgl.nn.GINConv(nn.Sequential(layer.hidden, nn.ReLU(), layer.output)), {}


@pytest.mark.parametrize("backend", ["fused", "dgl"])
@pytest.mark.parametrize(
    ("name", "widths"), [("sage", 4), ("gat", 4), ("gin", 4), ("sage", (4, 9)), ("gat", (4, 9))]
)
def test_edge_weights_and_pairs_of_widths_act_as_in_dgl(name, widths, backend):
    graph, h = dgl.add_self_loop(dgl.remove_self_loop(make_graph(AWKWARD))), rand(6, 4)
    if widths != 4:
        graph, h = dgl.heterograph(USERS_TO_ITEMS), (rand(4, 4), rand(3, 9))
    layer, stock, weights = stock_twin(name, widths)
    set_backend(layer, backend)
    weight = rand(graph.num_edges())
    expected = functional_call(stock.double(), weights, (graph, h), {"edge_weight": weight}).flatten(1)
    assert_same(layer(graph, h, edge_weight=weight), expected, [weight, *(h if widths != 4 else [h])])


@pytest.mark.parametrize(
    "layer", [SAGE(4, 6, aggregator="max"), SAGE(4, 6, edge_feats=2), GIN(4, 6, edge_feats=2)]
)
def test_a_weight_scales_every_kind_of_message(layer):
    graph, h = make_graph(AWKWARD), torch.randn(6, 4)
    edges = {"edge_feat": torch.randn(10, 2)} if layer.edge_feats else {}
    plain, ones, zeros = (
        layer(graph, h, **edges, edge_weight=each) for each in (None, torch.ones(10), torch.zeros(10))
    )
    torch.testing.assert_close(ones, plain)
    torch.testing.assert_close(
        zeros, layer(dgl.graph(([], []), num_nodes=6), h, **{k: v[:0] for k, v in edges.items()})
    )


@pytest.mark.parametrize("kind", [GCN, GATv2, Transformer, GatedGCN, PNA, RGCN, MPNN])
def test_a_pair_of_widths_runs_in_a_hetero_graph_conv(kind):
    graph, h = dgl.heterograph(USERS_TO_ITEMS), {"user": rand(4, 3), "item": rand(3, 6)}
    layer = kind((3, 6), 6).double()
    if kind is GatedGCN:
        layer.register_forward_hook(lambda _, __, out: out[0])
    outputs = []
    for backend in ("fused", "dgl"):
        set_backend(layer, backend)
        outputs.append(dgl.nn.HeteroGraphConv({"buys": layer})(graph, h)["item"])
    assert outputs[0].shape == (3, 6)
    assert_same(*outputs, list(h.values()))
