"""Each variant, on both back ends, against its formula written with dense matrices and loops."""

import pytest
import torch
import torch.nn.functional as F

from gnngrid.variants import GAT, GCN, GIN, MLP, RGCN, SAGE, set_backend, with_self_loops
from support import AWKWARD, assert_same, make_graph, on_many_graphs, rand


@pytest.fixture(params=["fused", "dgl"], scope="module")
def build(request):
    def prepare(layer):
        set_backend(layer, request.param)
        for parameter in layer.parameters():
            torch.nn.init.normal_(parameter, std=0.5)
        return layer.double()

    return prepare


def adjacency(drawn, loops=False):
    nodes, edges = drawn
    matrix = torch.zeros(nodes, nodes, dtype=torch.float64)
    for j, i in edges:
        matrix[i, j] += 1
    return matrix.fill_diagonal_(1) if loops else matrix


def in_edges(drawn, i, loops=False):
    """(source, edge id) for node i; with `loops` it has one loop, whose id is None if it was added."""
    arriving = [(j, e) for e, (j, target) in enumerate(drawn[1]) if target == i]
    if not loops:
        return arriving
    return [(j, e) for j, e in arriving if j != i] + [
        next((each for each in arriving if each[0] == i), (i, None))
    ]


def check(layer, drawn, formula, **inputs):
    graph = make_graph(drawn)
    h = rand(graph.num_nodes(), 4)
    differentiable = [each for each in inputs.values() if each.requires_grad]
    assert_same(layer(graph, h, **inputs), formula(h), [h, *differentiable, *layer.parameters()])


@on_many_graphs
def test_mlp(build, drawn):
    layer = build(MLP(4, 6))
    check(layer, drawn, lambda h: h @ layer.linear.weight + layer.linear.bias)


@on_many_graphs
def test_gcn(build, drawn):
    layer, a = build(GCN(4, 6)), adjacency(drawn, loops=True)
    normalised = a.sum(1).rsqrt()[:, None] * a * a.sum(0).rsqrt()
    check(layer, drawn, lambda h: normalised @ h @ layer.linear.weight + layer.bias)


@on_many_graphs
def test_gcn_with_bonds(build, drawn):
    layer, a, bonds = build(GCN(4, 6, edge_feats=3)), adjacency(drawn, loops=True), rand(len(drawn[1]), 3)
    table, root = layer.edge_linear.weight[:3], layer.edge_linear.weight[3]

    def node(z, i):
        return sum(
            F.relu(z[j] + (root if e is None else bonds[e] @ table)) / (a[i].sum() * a[:, j].sum()).sqrt()
            for j, e in in_edges(drawn, i, loops=True)
        )

    def formula(h):
        return torch.stack([node(h @ layer.linear.weight + layer.bias, i) for i in range(len(h))])

    check(layer, drawn, formula, edge_feat=bonds)


def relu_sums(drawn, z, e):
    zero = torch.zeros_like(z[0])
    return torch.stack(
        [sum((F.relu(z[j] + e[k]) for j, k in in_edges(drawn, i)), zero) for i in range(len(z))]
    )


@pytest.mark.parametrize("edge_feats", [0, 3])
@on_many_graphs
def test_sage(build, edge_feats, drawn):
    layer, a, bonds = build(SAGE(4, 6, edge_feats)), adjacency(drawn), rand(len(drawn[1]), 3)

    def formula(h):
        z = h @ layer.linear.weight
        sums = relu_sums(drawn, z, bonds @ layer.edge_linear.weight) if edge_feats else a @ z
        return (
            h @ layer.self_linear.weight + layer.self_linear.bias + sums / a.sum(1, keepdim=True).clamp(min=1)
        )

    check(layer, drawn, formula, **({"edge_feat": bonds} if edge_feats else {}))


@pytest.mark.parametrize("edge_feats", [0, 3])
@on_many_graphs
def test_gin(build, edge_feats, drawn):
    layer, bonds = build(GIN(4, 6, edge_feats, expansion=2, batch_norm=False)), rand(len(drawn[1]), 3)

    def formula(h):
        sums = relu_sums(drawn, h, bonds @ layer.edge_linear.weight) if edge_feats else adjacency(drawn) @ h
        return layer.output(F.relu(layer.hidden((1 + layer.eps) * h + sums)))

    check(layer, drawn, formula, **({"edge_feat": bonds} if edge_feats else {}))


@pytest.mark.parametrize(
    ("heads", "concat", "edge_feats"), [(1, True, 0), (3, True, 0), (2, False, 0), (2, True, 3)]
)
@on_many_graphs
def test_gat(build, heads, concat, edge_feats, drawn):
    layer, bonds = build(GAT(4, 6, edge_feats, heads, concat)), rand(len(drawn[1]), 3)

    def node(z, i):
        scores, values = [], []
        for j, e in in_edges(drawn, i, loops=True):
            score, value = (z[j] * layer.src_attention + z[i] * layer.dst_attention).sum(1), z[j]
            if edge_feats and e is not None:
                bond = (bonds[e] @ layer.edge_linear.weight).view(heads, -1)
                score, value = score + (bond * layer.edge_attention).sum(1), value + bond
            scores.append(F.leaky_relu(score, 0.2))
            values.append(value)
        out = (torch.stack(scores).softmax(0)[..., None] * torch.stack(values)).sum(0)
        return out.flatten() if concat else out.mean(0)

    def formula(h):
        z = (h @ layer.linear.weight).view(len(h), heads, -1)
        return torch.stack([node(z, i) for i in range(len(h))]) + layer.bias

    check(layer, drawn, formula, **({"edge_feat": bonds} if edge_feats else {}))


def test_gat_returns_the_weights_that_it_uses(build):
    graph, layer, h = make_graph(AWKWARD), build(GAT(4, 6, bias=False)), rand(6, 4)
    looped = with_self_loops(graph)
    weights = h.new_zeros(6, 6).index_put(
        (looped.dst.ids, looped.src.ids), layer.attention(graph, h)[:, 0], True
    )
    torch.testing.assert_close(weights @ h @ layer.linear.weight, layer(graph, h))


def test_gat_drops_attention_weights_in_training_only(build):
    graph, layer, h = (
        make_graph((4000, [])),
        build(GAT(4, 6, attention_dropout=0.25, bias=False)),
        rand(4000, 4),
    )
    factors = (layer(graph, h) / layer.eval()(graph, h))[:, 0]
    assert sorted(set(factors.round(decimals=3).tolist())) == [0, 1.333]
    assert factors.mean().item() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("bases", "blocks", "norm"),
    [(None, 1, "relation"), (2, 1, "degree"), (None, 2, "none"), (2, 2, "relation")],
)
@on_many_graphs
def test_rgcn(build, bases, blocks, norm, drawn):
    layer = build(RGCN(4, 6, 4, bases, blocks, norm))
    types = torch.tensor([(0, 1, 3)[(e + j) % 3] for e, (j, _) in enumerate(drawn[1])], dtype=torch.int64)

    def formula(h):
        out = h @ layer.self_linear.weight + layer.self_linear.bias
        matrices = [torch.block_diag(*each) for each in layer.message.weight]
        for r in range(4):
            a = adjacency((drawn[0], [edge for edge, kind in zip(drawn[1], types, strict=True) if kind == r]))
            counts = {"relation": a.sum(1), "degree": adjacency(drawn).sum(1), "none": torch.ones(len(a))}[
                norm
            ]
            w = sum(layer.message.mix[r, b] * matrices[b] for b in range(bases)) if bases else matrices[r]
            out = out + a @ h @ w / counts.clamp(min=1)[:, None]
        return out

    check(layer, drawn, formula, edge_type=types)
