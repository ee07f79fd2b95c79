"""Each variant, on both back ends, against its formula written with dense matrices and loops."""

import math

import pytest
import torch
import torch.nn.functional as F
from hypothesis import example

from gnngrid.kernels import most_visited
from gnngrid.variants import (
    APPNP,
    DMPNN,
    GAT,
    GCN,
    GCNII,
    GIN,
    GRAND,
    MLP,
    PNA,
    RGCN,
    SAGE,
    SGC,
    ChebNet,
    CompGCN,
    DirGNN,
    GatedGCN,
    GATv2,
    PinSAGE,
    Transformer,
    set_backend,
    structure_of,
    with_self_loops,
)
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
    actual, expected = layer(graph, h, **inputs), formula(h)
    if isinstance(actual, tuple):
        actual, expected = torch.cat([actual[0], *actual[1].values()]), torch.cat(expected)
    assert_same(actual, expected, [h, *differentiable, *layer.parameters()])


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
    layer, a, bonds = build(SAGE(4, 6, edge_feats=edge_feats)), adjacency(drawn), rand(len(drawn[1]), 3)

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
    layer, bonds = (
        build(GIN(4, 6, edge_feats=edge_feats, expansion=2, batch_norm=False)),
        rand(len(drawn[1]), 3),
    )

    def formula(h):
        sums = relu_sums(drawn, h, bonds @ layer.edge_linear.weight) if edge_feats else adjacency(drawn) @ h
        return layer.output(F.relu(layer.hidden((1 + layer.eps) * h + sums)))

    check(layer, drawn, formula, **({"edge_feat": bonds} if edge_feats else {}))


@pytest.mark.parametrize(
    ("heads", "concat", "edge_feats"), [(1, True, 0), (3, True, 0), (2, False, 0), (2, True, 3)]
)
@on_many_graphs
def test_gat(build, heads, concat, edge_feats, drawn):
    layer, bonds = build(GAT(4, 6, edge_feats=edge_feats, heads=heads, concat=concat)), rand(len(drawn[1]), 3)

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
    graph = make_graph((4000, []))
    layer = build(GAT(4, 6, attention_dropout=0.25, bias=False))
    h = rand(4000, 4)
    factors = (layer(graph, h) / layer.eval()(graph, h))[:, 0]
    assert sorted(set(factors.round(decimals=3).tolist())) == [0, 1.333]
    assert factors.mean().item() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("bases", "blocks", "norm"),
    [(None, 1, "relation"), (2, 1, "degree"), (None, 2, "none"), (2, 2, "relation")],
)
@on_many_graphs
def test_rgcn(build, bases, blocks, norm, drawn):
    layer = build(RGCN(4, 6, 4, bases=bases, blocks=blocks, norm=norm))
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


@on_many_graphs
def test_chebnet(build, drawn):
    layer, a = build(ChebNet(4, 6, order=3, lambda_max=1.5)), adjacency(drawn)
    eye = torch.eye(len(a), dtype=torch.float64)
    x = 2 / 1.5 * (eye - a.sum(1).clamp(min=1).rsqrt()[:, None] * a * a.sum(0).clamp(min=1).rsqrt()) - eye
    terms = list(zip([eye, x, 2 * x @ x - eye, 4 * x @ x @ x - 3 * x], layer.linears, strict=True))
    check(layer, drawn, lambda h: sum(term @ h @ linear.weight for term, linear in terms) + layer.bias)


@on_many_graphs
def test_gatv2_with_bonds(build, drawn):
    layer, bonds = build(GATv2(4, 6, edge_feats=3, heads=2)), rand(len(drawn[1]), 3)

    def node(h, i):
        arriving = in_edges(drawn, i, loops=True)
        z = torch.stack(
            [layer.linear(h[j]) + (0 if e is None else layer.edge_linear(bonds[e])) for j, e in arriving]
        )
        scores = (F.leaky_relu(z + layer.dst_linear(h[i]), 0.2).view(-1, 2, 3) * layer.message.vectors).sum(2)
        return (scores.softmax(0)[..., None] * z.view(-1, 2, 3)).sum(0).flatten()

    check(
        layer, drawn, lambda h: torch.stack([node(h, i) for i in range(len(h))]) + layer.bias, edge_feat=bonds
    )


@on_many_graphs
def test_gatedgcn(build, drawn):
    layer, edges, (src, dst) = (
        build(GatedGCN(4, 6, edge_feats=6)),
        rand(len(drawn[1]), 6),
        make_graph(drawn).edges(),
    )
    arrives = (dst == torch.arange(drawn[0])[:, None]).double()

    def formula(h):
        e = layer.dst_gate(h[dst]) + layer.src_gate(h[src]) + layer.edge_gate(edges)
        gated = arrives @ (e.sigmoid() * layer.linear(h[src])) / (arrives @ e.sigmoid() + 1e-6)
        return layer.self_linear(h) + gated, edges + F.relu(F.layer_norm(e, [6]))

    check(layer, drawn, formula, edge_feat=edges)


@pytest.mark.parametrize("attention", ["neighbours", "full"])
@pytest.mark.parametrize("edges", ["bias", "gate"])
@on_many_graphs
def test_transformer_with_edge_features(build, attention, edges, drawn):
    drawn = drawn[0], list(dict.fromkeys(drawn[1]))
    layer, bonds = (
        build(Transformer(4, 6, edge_feats=3, heads=2, attention=attention, edges=edges)),
        rand(len(drawn[1]), 3),
    )

    def node(h, i):
        edge_from, scores = dict(in_edges(drawn, i)), []
        sources = list(range(len(h)) if attention == "full" else edge_from)
        for j in sources:
            e = layer.edge_linear(bonds[edge_from[j]] if j in edge_from else 0 * h[0, :3])
            terms = layer.query(h[i]) * layer.key(h[j]) * (1 + e if edges == "gate" else 1)
            scores.append(terms.view(2, 3).sum(1) / 3**0.5 + (e if edges == "bias" else 0))
        z = layer.self_linear(h[i])
        if sources:
            z = (
                z
                + (torch.stack(scores).softmax(0)[..., None] * layer.value(h[sources]).view(-1, 2, 3))
                .sum(0)
                .flatten()
            )
        return z + layer.mlp(z)

    check(layer, drawn, lambda h: torch.stack([node(h, i) for i in range(len(h))]), edge_feat=bonds)


@pytest.mark.parametrize("composition", ["subtract", "multiply", "correlate"])
@on_many_graphs
def test_compgcn(build, composition, drawn):
    layer, relations = build(CompGCN(4, 6, inverse_edges=True, composition=composition)), rand(4, 4)
    types = torch.arange(len(drawn[1])) * 3 % 4

    def phi(h, z):
        correlation = torch.stack([h @ z.roll(-k) for k in range(4)])
        return {"subtract": h - z, "multiply": h * z, "correlate": correlation}[composition]

    def node(h, i):
        out = layer.self_linear(phi(h[i], layer.self_relation[0]))
        for kinds, w in zip(((0, 1), (2, 3)), layer.linear.weight.chunk(2), strict=True):
            heard = [phi(h[j], relations[types[e]]) for j, e in in_edges(drawn, i) if types[e] in kinds]
            out = out + sum(each @ w / len(heard) for each in heard)
        return out

    def formula(h):
        return torch.stack([node(h, i) for i in range(len(h))]), relations @ layer.relation_linear.weight

    check(layer, drawn, formula, relations=relations, edge_type=types)


@on_many_graphs
def test_pinsage(build, drawn):
    layer = build(PinSAGE(4, 6, neighbours=2, normalize=True))
    visited, shares = most_visited(structure_of(make_graph(drawn)), 32, 2, 2)
    alpha = torch.zeros(drawn[0], drawn[0]).index_put((visited.dst.ids, visited.src.ids), shares).double()
    check(
        layer,
        drawn,
        lambda h: F.normalize(layer.self_linear(h) + layer.linear(alpha @ layer.neighbour_linear(h).relu())),
    )


def smoothing(drawn):
    matrix = adjacency(drawn, loops=True)
    return matrix / (matrix.sum(dim=1, keepdim=True) * matrix.sum(dim=0)).sqrt()


@on_many_graphs
def test_gcnii(build, drawn):
    layer, initial, beta = build(GCNII(4, 4, 2, alpha=0.3, lam=1.5)), rand(drawn[0], 4), math.log(1.5)
    mapping = (1 - beta) * torch.eye(4).double() + beta * layer.linear.weight
    check(layer, drawn, lambda h: (0.7 * smoothing(drawn) @ h + 0.3 * initial) @ mapping, initial=initial)


@on_many_graphs
def test_appnp(build, drawn):
    layer, step = build(APPNP(4, 6, hops=3, alpha=0.2)), 0.8 * smoothing(drawn)
    pagerank = step.matrix_power(3) + 0.2 * sum(step.matrix_power(k) for k in range(3))
    check(layer, drawn, lambda h: pagerank @ layer.linear(h))


@on_many_graphs
def test_sgc(build, drawn):
    layer = build(SGC(4, 6, hops=3))
    check(layer, drawn, lambda h: smoothing(drawn).matrix_power(3) @ h @ layer.linear.weight + layer.bias)


@pytest.mark.parametrize("batch_norm", [False, True])
@on_many_graphs
def test_grand(build, batch_norm, drawn):
    layer = build(GRAND(4, 6, hops=2, node_dropout=0.25, batch_norm=batch_norm)).eval()
    mixing, norm = (
        sum(smoothing(drawn).matrix_power(k) for k in range(3)) / 3,
        layer.norm or torch.nn.Identity(),
    )
    check(layer, drawn, lambda h: layer.linear(norm(mixing @ (0.75 * h))) + layer.bias)


def test_grand_drops_whole_nodes_and_does_not_rescale_the_others(build):
    layer, h = build(GRAND(4, 6, node_dropout=0.25)), rand(2000, 4)
    found = layer(make_graph((2000, [])), h) - layer.bias
    is_kept = found.abs().sum(dim=1) > 1e-9
    assert is_kept.double().mean() == pytest.approx(0.75, abs=0.03)
    torch.testing.assert_close(found[is_kept], layer.linear(h)[is_kept])


@pytest.mark.parametrize("has_bonds", [False, True])
@on_many_graphs
def test_pna(build, has_bonds, drawn):
    layer, e = build(PNA(4, 6, edge_feats=3 * has_bonds, mean_log_degree=0.7)), rand(len(drawn[1]), 3)

    def node(h, i):
        rows = [
            layer.linear(h[j]) + (layer.edge_linear(e[k]) if has_bonds else 0) for j, k in in_edges(drawn, i)
        ]
        m = torch.stack(rows) if rows else h.new_zeros(1, 6)
        a = torch.cat(
            [m.mean(dim=0), m.amax(dim=0), m.amin(dim=0), (m.var(dim=0, correction=0) + 1e-5).sqrt()]
        )
        a, scale = a * bool(rows), math.log(len(m) + 1) / 0.7
        return (
            layer.output(a)
            + layer.amplified(a * scale)
            + layer.attenuated(a / scale)
            + layer.self_linear(h[i])
        )

    inputs = {"edge_feat": e} if has_bonds else {}
    check(layer, drawn, lambda h: torch.stack([node(h, i) for i in range(drawn[0])]), **inputs)


@on_many_graphs
def test_dirgnn(build, drawn):
    layer, matrix = build(DirGNN(4, 6, alpha=0.25)), adjacency(drawn)
    incoming, outgoing = F.normalize(matrix, p=1), F.normalize(matrix.T, p=1)

    def formula(h):
        return (
            0.75 * incoming @ layer.in_linear(h)
            + 0.25 * outgoing @ layer.out_linear(h)
            + layer.self_linear(h)
        )

    check(layer, drawn, formula)


@example(drawn=(4, [(0, 1), (2, 1), (1, 0), (3, 1), (1, 3), (1, 2)]))
@on_many_graphs
def test_dmpnn(build, drawn):
    (nodes, edges), layer = drawn, build(DMPNN(4, 6, edge_feats=3, layers=3))
    e, (src, dst) = rand(len(edges), 3), torch.tensor(edges, dtype=torch.int64).view(-1, 2).T
    follows = ((src[:, None] == dst) & (dst[:, None] != src)).double()

    def formula(h):
        bonds = layer.linear(h[src]) + layer.edge_linear(e)
        m = bonds.relu()
        for _ in range(2):
            m = (bonds + layer.update(follows @ m)).relu()
        return layer.self_linear(h) + layer.output((torch.arange(nodes)[:, None] == dst).double() @ m)

    check(layer, drawn, formula, edge_feat=e)
