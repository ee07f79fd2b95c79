"""Each variant against the stock layer, which is called with the variant's own parameters."""

import dgl
import dgl.nn
import pytest
import torch
from torch import nn
from torch.func import functional_call

from gnngrid.variants import GAT, GCN, GGNN, GIN, HGT, RGCN, SAGE, ChebNet, set_backend
from support import AWKWARD, assert_same, make_graph, rand


@pytest.fixture(params=["fused", "dgl"])
def compare(request):
    def assert_agree(
        layer, stock, weights, loops=False, ours=(), theirs=(), finish=lambda out: out, drawn=AWKWARD
    ):
        graph, h = make_graph(drawn), rand(6, 4)
        set_backend(layer.double(), request.param)
        for parameter in layer.parameters():
            nn.init.normal_(parameter, std=0.5)
        stock_graph = dgl.add_self_loop(dgl.remove_self_loop(graph)) if loops else graph
        expected = functional_call(stock.double(), weights(), (stock_graph, h, *theirs))
        assert_same(layer(graph, h, *ours), finish(expected), [h, *layer.parameters()])

    return assert_agree


def test_gcn(compare):
    layer = GCN(4, 6)
    compare(
        layer, dgl.nn.GraphConv(4, 6), lambda: {"weight": layer.linear.weight, "bias": layer.bias}, loops=True
    )


def test_sage(compare):
    layer = SAGE(4, 6)

    def weights():
        own = layer.self_linear
        return {
            "fc_self.weight": own.weight.T,
            "fc_self.bias": own.bias,
            "fc_neigh.weight": layer.linear.weight.T,
        }

    compare(layer, dgl.nn.SAGEConv(4, 6, "mean"), weights)


def attention_weights(layer):
    return {
        "fc.weight": layer.linear.weight.T,
        "attn_l": layer.src_attention[None],
        "attn_r": layer.dst_attention[None],
    }


@pytest.mark.parametrize("concat", [True, False])
def test_gat(compare, concat):
    layer, stock = GAT(4, 6, heads=3, concat=concat), dgl.nn.GATConv(4, 2 if concat else 6, 3, bias=False)

    def finish(out):
        return (out.flatten(1) if concat else out.mean(1)) + layer.bias

    compare(layer, stock, lambda: attention_weights(layer), loops=True, finish=finish)


def test_gat_with_edge_features(compare):
    layer, is_loop = GAT(4, 6, edge_feats=5, heads=3), torch.tensor([j == i for j, i in AWKWARD[1]])
    bonds = rand(len(is_loop), 5) * ~is_loop[:, None]

    def weights():
        edge = {"fc_edge.weight": layer.edge_linear.weight.T, "attn_edge": layer.edge_attention[None]}
        return attention_weights(layer) | edge | {"bias": layer.bias}

    looped = torch.cat([bonds[~is_loop], bonds.new_zeros(6, 5)])
    stock = dgl.nn.EdgeGATConv(4, 5, 2, 3, residual=False)
    compare(
        layer, stock, weights, loops=True, ours=[bonds], theirs=[looped], finish=lambda out: out.flatten(1)
    )


def gin_mlp(layer):
    return nn.Sequential(layer.hidden, layer.norm, nn.ReLU(), layer.output)


def test_gin(compare):
    layer = GIN(4, 6)
    compare(layer, dgl.nn.GINConv(gin_mlp(layer), learn_eps=True), lambda: {"eps": layer.eps[None]})


def test_gin_with_edge_features(compare):
    layer, bonds = GIN(4, 6, edge_feats=4), rand(len(AWKWARD[1]), 4)
    stock = dgl.nn.GINEConv(gin_mlp(layer), learn_eps=True)
    stock.register_forward_pre_hook(lambda _, inputs: (*inputs[:2], inputs[2] @ layer.edge_linear.weight))
    compare(layer, stock, lambda: {"eps": layer.eps[None]}, ours=[bonds], theirs=[bonds])


@pytest.mark.parametrize("regularizer", [None, "basis", "bdd"])
def test_rgcn(compare, regularizer):
    layer = RGCN(
        4,
        6,
        3,
        bases=2 if regularizer == "basis" else None,
        blocks=2 if regularizer == "bdd" else 1,
        norm="none",
    )
    types = torch.arange(len(AWKWARD[1])) % 3

    def weights():
        maps = layer.message.weight
        return {
            "linear_r.W": maps.flatten(1) if regularizer == "bdd" else maps.squeeze(1),
            "loop_weight": layer.self_linear.weight,
            "h_bias": layer.self_linear.bias,
        } | ({"linear_r.coeff": layer.message.mix} if regularizer == "basis" else {})

    compare(layer, dgl.nn.RelGraphConv(4, 6, 3, regularizer, 2), weights, ours=[types], theirs=[types])


@pytest.mark.parametrize("aggregator", ["max", "lstm"])
def test_sage_with_other_aggregators(compare, aggregator):
    layer = SAGE(4, 4, aggregator=aggregator)
    stock = dgl.nn.SAGEConv(4, 4, "pool" if aggregator == "max" else "lstm")

    def weights():
        own, first = layer.self_linear, layer.linear
        shared = {
            "fc_self.weight": own.weight.T,
            "fc_self.bias": own.bias,
            "fc_neigh.weight": layer.output.weight.T,
        }
        if aggregator == "max":
            return shared | {"fc_pool.weight": first.weight.T, "fc_pool.bias": first.bias}
        lstm = dict(layer.reduce.named_parameters())
        return shared | lstm | {"lstm.weight_ih_l0": lstm["lstm.weight_ih_l0"] @ first.weight.T}

    compare(layer, stock, weights)


@pytest.mark.parametrize("order", [1, 2, 4])
def test_chebnet(compare, order):
    layer, pairs = (
        ChebNet(4, 6, order=order, lambda_max=1.7),
        [(0, 1), (1, 2), (1, 3), (2, 3), (3, 4), (3, 4)],
    )

    def weights():
        return {
            "linear.weight": torch.cat([each.weight for each in layer.linears]).T,
            "linear.bias": layer.bias,
        }

    stock = dgl.nn.ChebConv(4, 6, order + 1, activation=None)
    drawn = (6, pairs + [pair[::-1] for pair in pairs])
    compare(layer, stock, weights, theirs=[torch.tensor([1.7], dtype=torch.float64)], drawn=drawn)


def test_ggnn(compare):
    layer, types = GGNN(4, 4, 2), torch.arange(len(AWKWARD[1])) % 2

    def weights():
        maps = {f"linears.{r}.weight": layer.message.weight[r, 0].T for r in (0, 1)}
        return maps | dict(layer.gru.named_parameters("gru"))

    compare(layer, dgl.nn.GatedGraphConv(4, 4, 1, 2), weights, ours=[types], theirs=[types])


@pytest.mark.parametrize("node_type", [[0, 0, 1, 1, 1, 2], [2, 0, 1, 0, 0, 2]])
@pytest.mark.parametrize("width", [4, 6])
def test_hgt(compare, node_type, width):
    layer, types = HGT(4, width, 3, 4, heads=2), (torch.tensor(node_type), torch.arange(10) % 4)

    def weights():
        maps = {"k": layer.key, "q": layer.query, "v": layer.value, "a": layer.output}
        found = {f"linear_{name}.W": each.weight[:, 0] for name, each in maps.items()}
        for head in range(2):
            found[f"relation_pri.{head}"] = layer.priority[:, head]
            found[f"relation_att.{head}.W"] = layer.relation_key.weight[:, head]
            found[f"relation_msg.{head}.W"] = layer.relation_value.weight[:, head]
        return (
            found | {"skip": layer.gate[:, 0]} | ({"residual_w": layer.residual.weight} if width > 4 else {})
        )

    compare(layer, dgl.nn.HGTConv(4, width // 2, 2, 3, 4, dropout=0.0), weights, ours=types, theirs=types)
