"""Variants against PyG's layers, which are called with the variant's own parameters."""

import math

import pytest
import torch
import torch_geometric.nn as pyg
from torch import nn
from torch.func import functional_call
from torch_geometric.nn.models import dimenet, schnet

from gnngrid.variants import (
    APPNP,
    GCN,
    GCNII,
    GPS,
    GRAND,
    MPNN,
    PNA,
    SGC,
    DimeNet,
    DirGNN,
    GATv2,
    SchNet,
    Transformer,
    set_backend,
)
from support import AWKWARD, assert_same, make_graph, rand

SYMMETRIC = (6, [(0, 1), (1, 0), (1, 2), (2, 1), (2, 2), (2, 3), (3, 2), (1, 3), (3, 1), (3, 4), (4, 3)])
NO_LOOPS = (6, [edge for edge in SYMMETRIC[1] if edge != (2, 2)])


@pytest.fixture(params=["fused", "dgl"])
def build(request):
    def prepare(layer):
        set_backend(layer, request.param)
        for parameter in layer.parameters():
            parameter.data += 0.2 * torch.randn_like(parameter)
        return layer.double()

    return prepare


def linears(**pairs):
    """PyG's names for the weights of our projections; a double underscore stands for a dot."""
    weights = {}
    for name, projection in pairs.items():
        weights[f"{name.replace('__', '.')}.weight"] = projection.weight.T
        if projection.bias is not None:
            weights[f"{name.replace('__', '.')}.bias"] = projection.bias
    return weights


def edge_index(graph):
    return torch.stack(graph.edges())


@pytest.mark.parametrize("self_loops", [True, False])
def test_gcn_with_edge_weights(build, self_loops):
    graph, h, layer = make_graph(SYMMETRIC), rand(6, 4), build(GCN(4, 6, self_loops=self_loops))
    by_pair = torch.rand(6, 6, dtype=torch.float64, requires_grad=True)
    weight = (by_pair + by_pair.T)[graph.edges()]
    stock = pyg.GCNConv(4, 6, add_self_loops=self_loops)
    weights = linears(lin=layer.linear) | {"bias": layer.bias}
    expected = functional_call(stock, weights, (h, edge_index(graph), weight))
    assert_same(layer(graph, h, edge_weight=weight), expected, [h, by_pair, *layer.parameters()])


@pytest.mark.parametrize("concat", [True, False])
def test_gatv2(build, concat):
    graph, h, layer = make_graph(AWKWARD), rand(6, 4), build(GATv2(4, 6, heads=2, concat=concat))
    stock = pyg.GATv2Conv(4, 3 if concat else 6, 2, concat, bias=False)
    weights = linears(lin_l=layer.linear, lin_r=layer.dst_linear) | {"att": layer.message.vectors[None]}
    expected = functional_call(stock, weights, (h, edge_index(graph))) + layer.bias
    assert_same(layer(graph, h), expected, [h, *layer.parameters()])


@pytest.mark.parametrize("attention", ["neighbours", "full"])
def test_transformer(build, attention):
    graph, h = make_graph(AWKWARD), rand(6, 4)
    layer = build(Transformer(4, 6, heads=2, attention=attention, expansion=0))
    weights = linears(
        lin_key=layer.key, lin_query=layer.query, lin_value=layer.value, lin_skip=layer.self_linear
    )
    edges = edge_index(graph) if attention == "neighbours" else torch.ones(6, 6).nonzero().T
    expected = functional_call(pyg.TransformerConv(4, 3, 2).double(), weights, (h, edges))
    assert_same(layer(graph, h), expected, [h, *layer.parameters()])


def test_mpnn(build):
    graph, h, layer, bonds = (
        make_graph(AWKWARD),
        rand(6, 4),
        build(MPNN(4, 4, edge_feats=3, edge_hidden=5)),
        rand(10, 3),
    )
    network = nn.Sequential(nn.Linear(3, 5), nn.ReLU(), nn.Linear(5, 16))
    matrices = layer.matrices.weight.view(6, 16)
    weights = linears(nn__0=layer.edge_linear) | {"nn.2.bias": matrices[0], "nn.2.weight": matrices[1:].T}
    stock = pyg.NNConv(4, 4, network, root_weight=False, bias=False)
    expected = layer.gru(functional_call(stock, weights, (h, edge_index(graph), bonds)), h)
    assert_same(layer(graph, h, bonds), expected, [h, bonds, *layer.parameters()])


def test_schnet(build):
    graph, h, pos, layer = (
        make_graph(NO_LOOPS),
        rand(6, 4),
        rand(6, 3),
        build(SchNet(4, 4, cutoff=10.0, num_gaussians=11)),
    )
    src, dst = graph.edges()
    lengths = (pos[src] - pos[dst]).norm(dim=1)
    weights = linears(
        mlp__0=layer.filter_hidden,
        mlp__2=layer.filter_output,
        conv__lin1=layer.linear,
        conv__lin2=layer.hidden,
        lin=layer.output,
    )
    inputs = (h, edge_index(graph), lengths, schnet.GaussianSmearing(0, 10, 11)(lengths))
    expected = functional_call(schnet.InteractionBlock(4, 11, 4, 10.0), weights, inputs)
    assert_same(layer(graph, h, pos), expected, [h, pos, *layer.parameters()])


def test_dimenet(build, monkeypatch):
    graph, h, layer = (
        make_graph(NO_LOOPS),
        rand(6, 8),
        build(DimeNet(8, 8, cutoff=6.0, layers=2, num_radial=3, num_spherical=4, basis_feats=5)),
    )
    pos, edges = 0.3 * rand(6, 3) + torch.arange(6)[:, None] * torch.tensor([1.5, 0, 0]), NO_LOOPS[1]
    triplets = [
        (i, j, k, a, b)
        for b, (j, i) in enumerate(edges)
        for a, (k, to) in enumerate(edges)
        if to == j and k != i
    ]
    # PyG finds neighbours and triplets with compiled extensions, which are not installed.
    monkeypatch.setattr(dimenet, "radius_graph", lambda *_, **__: edge_index(graph))
    monkeypatch.setattr(
        dimenet, "triplets", lambda *_, **__: (*edge_index(graph).flip(0), *torch.tensor(triplets).T)
    )
    weights = {"rbf.freq": layer.frequencies, "emb.emb.weight": h} | linears(
        emb__lin_rbf=layer.radial, emb__lin=layer.embedding
    )
    for depth, block in enumerate(layer.interactions):
        parts = {
            "lin_rbf1": block.radial[0],
            "lin_rbf2": block.radial[1],
            "lin_sbf1": block.angles[0],
            "lin_sbf2": block.angles[1],
        }
        parts |= {
            "lin_ji": block.own,
            "lin_kj": block.heard,
            "lin_down": block.down,
            "lin_up": block.up,
            "lin": block.before_skip[1],
        }
        residuals = {
            "before_skip.0": block.before_skip[0],
            "after_skip.0": block.after_skip[0],
            "after_skip.1": block.after_skip[1],
        }
        parts |= {f"layers_{name}.lin{k + 1}": each[k] for name, each in residuals.items() for k in (0, 1)}
        weights |= linears(**{f"interaction_blocks.{depth}.{name}": part for name, part in parts.items()})
    for depth, block in enumerate(layer.outputs):
        parts = dict(
            zip(
                ["lin_rbf", "lin_up", "lins.0", "lins.1", "lins.2", "lin"],
                [block.radial, *block.mlp],
                strict=True,
            )
        )
        weights |= linears(**{f"output_blocks.{depth}.{name}": part for name, part in parts.items()})
    stock = pyg.DimeNetPlusPlus(8, 8, 2, 4, 5, 8, num_spherical=4, num_radial=3, cutoff=6.0).double()
    assert weights.keys() == dict(stock.named_parameters()).keys()
    # With a graph for each node, PyG returns the nodes' states. Its Bessel zeros are only float32.
    expected = functional_call(stock, weights, (torch.arange(6), pos, torch.arange(6)))
    assert_same(layer(graph, h, pos), expected, [h, pos, *layer.parameters()], rtol=1e-3, atol=1e-3)


def test_gcnii(build):
    graph, h, initial, layer = make_graph(SYMMETRIC), rand(6, 4), rand(6, 4), build(GCNII(4, 4, 2))
    weights = {"weight1": layer.linear.weight}
    expected = functional_call(pyg.GCN2Conv(4, 0.1, 0.5, 3), weights, (h, initial, edge_index(graph)))
    assert_same(layer(graph, h, initial), expected, [h, initial, *layer.parameters()])


def test_appnp(build):
    graph, h, layer = make_graph(SYMMETRIC), rand(6, 4), build(APPNP(4, 6))
    expected = pyg.APPNP(10, 0.1)(layer.linear(h), edge_index(graph))
    assert_same(layer(graph, h), expected, [h, *layer.parameters()])


def test_sgc(build):
    graph, h, layer = make_graph(SYMMETRIC), rand(6, 4), build(SGC(4, 6))
    weights = linears(lin=layer.linear) | {"lin.bias": layer.bias}
    expected = functional_call(pyg.SGConv(4, 6, 2), weights, (h, edge_index(graph)))
    assert_same(layer(graph, h), expected, [h, *layer.parameters()])


def test_grand_is_a_simple_spectral_convolution_of_halved_features(build):
    graph, h, layer = make_graph(SYMMETRIC), rand(6, 4), build(GRAND(4, 6, hops=3)).eval()
    weights = linears(lin=layer.linear) | {"lin.bias": layer.bias}
    expected = functional_call(pyg.SSGConv(4, 6, alpha=1 / 4, K=3), weights, (h / 2, edge_index(graph)))
    assert_same(layer(graph, h), expected, [h, *layer.parameters()])


def test_dirgnn(build):
    graph, h, layer = make_graph(AWKWARD), rand(6, 4), build(DirGNN(4, 6, alpha=0.25))
    stock = pyg.DirGNNConv(pyg.SAGEConv(4, 6, root_weight=False, bias=False), alpha=0.25)
    weights = linears(conv_in__lin_l=layer.in_linear, conv_out__lin_l=layer.out_linear, lin=layer.self_linear)
    expected = functional_call(stock, weights, (h, edge_index(graph)))
    assert_same(layer(graph, h), expected, [h, *layer.parameters()])


def test_pna(build):
    """Every node has three neighbours, since PyG guards the root of a zero variance in another way."""
    graph, h = make_graph((6, [((i + k) % 6, i) for i in range(6) for k in (1, 2, 4)])), 10 * rand(6, 4)
    layer = build(PNA(4, 6, mean_log_degree=math.log(3), simple=True))
    scalers = ["identity", "amplification", "attenuation"]
    stock = pyg.aggr.DegreeScalerAggregation(["mean", "max", "min", "std"], scalers, torch.tensor([0, 0, 1]))
    src, dst = graph.edges()
    weight = torch.cat([layer.output.weight, layer.amplified.weight, layer.attenuated.weight])
    expected = stock(h[src], dst, dim=0) @ weight + layer.output.bias
    assert_same(layer(graph, h), expected, [h, *layer.parameters()], atol=1e-3, rtol=1e-3)


def test_gps(build):
    graph, h, layer = make_graph(NO_LOOPS), rand(6, 4), build(GPS(4, 4, local="gcn", heads=2))
    graph_ids = torch.tensor([0, 0, 0, 0, 0, 1])
    projections = layer.query, layer.key, layer.value
    weights = linears(conv__lin=layer.local.linear, attn__out_proj=layer.output) | {
        "conv.bias": layer.local.bias,
        "attn.in_proj_weight": torch.cat([each.weight.T for each in projections]),
        "attn.in_proj_bias": torch.cat([each.bias for each in projections]),
        **dict(layer.mlp.named_parameters("mlp")),
    }
    for number, norm in enumerate((layer.local_norm, layer.attention_norm, layer.norm), start=1):
        weights |= dict(norm.named_parameters(f"norm{number}.module"))
    stock = pyg.GPSConv(4, pyg.GCNConv(4, 4), heads=2).double()
    expected = functional_call(stock, weights, (h, edge_index(graph), graph_ids))
    assert_same(layer(graph, h, graph_ids=graph_ids), expected, [h, *layer.parameters()])
