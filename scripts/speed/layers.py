"""One layer's forward and backward pass, as in a user's own script, beside the stock layers."""

from collections.abc import Callable, Iterator
from typing import Any

import dgl
import dgl.nn
import torch
import torch_geometric.nn as pyg
from torch import nn
from torch_geometric.nn.models import schnet
from torch_geometric.utils import to_torch_csr_tensor

from gnngrid import variants
from gnngrid.tasks.data import communities

NODES, DEGREE, WIDTH, HEADS, RELATIONS, EDGE_FEATS = 20_000, 10, 64, 4, 8, 8
NAMES = [
    "gcn",
    "sage",
    "sage-max",
    "gat",
    "gatv2",
    "gin",
    "rgcn",
    "chebnet",
    "ggnn",
    "mpnn",
    "transformer",
    "schnet",
]


def _candidates(name: str) -> Iterator[tuple[str, nn.Module, tuple[Any, ...]]]:
    """Each contender's column, layer and arguments."""
    # The stock edge networks make a matrix for each edge, which does not fit in memory on the usual graph.
    nodes = NODES // 10 if name == "mpnn" else NODES
    edges = communities(nodes, DEGREE).edges
    if name in ("gcn", "gat", "gatv2"):
        edges = torch.cat([edges, torch.arange(nodes).expand(2, -1)], dim=1)
    count, w, head = edges.shape[1], WIDTH, WIDTH // HEADS
    graph = dgl.graph(tuple(edges), num_nodes=nodes)
    h = torch.randn(nodes, w, requires_grad=True)
    pos = torch.randn(nodes, 3)
    types, bonds = torch.randint(RELATIONS, (count,)), torch.randn(count, EDGE_FEATS)
    lengths = (pos[edges[0]] - pos[edges[1]]).norm(dim=1)

    def mlp() -> nn.Module:
        return nn.Sequential(nn.Linear(w, w), nn.BatchNorm1d(w), nn.ReLU(), nn.Linear(w, w))

    def edge_network() -> nn.Module:
        return nn.Sequential(nn.Linear(EDGE_FEATS, 8), nn.ReLU(), nn.Linear(8, w * w))

    # Ours, DGL's and PyG's, each with its further arguments.
    table: dict[str, tuple[Any, ...]] = {
        "gcn": ((variants.GCN(w, w),), (dgl.nn.GraphConv(w, w),), (pyg.GCNConv(w, w, cached=True),)),
        "sage": ((variants.SAGE(w, w),), (dgl.nn.SAGEConv(w, w, "mean"),), (pyg.SAGEConv(w, w),)),
        "sage-max": (
            (variants.SAGE(w, w, aggregator="max"),),
            (dgl.nn.SAGEConv(w, w, "pool"),),
            (pyg.SAGEConv(w, w, "max", project=True),),
        ),
        "gat": (
            (variants.GAT(w, w, heads=HEADS),),
            (dgl.nn.GATConv(w, head, HEADS),),
            (pyg.GATConv(w, head, HEADS, add_self_loops=False),),
        ),
        "gatv2": (
            (variants.GATv2(w, w, heads=HEADS),),
            (dgl.nn.GATv2Conv(w, head, HEADS),),
            (pyg.GATv2Conv(w, head, HEADS, add_self_loops=False),),
        ),
        "gin": (
            (variants.GIN(w, w),),
            (dgl.nn.GINConv(mlp(), learn_eps=True),),
            (pyg.GINConv(mlp(), train_eps=True),),
        ),
        "rgcn": (
            (variants.RGCN(w, w, RELATIONS), types),
            (dgl.nn.RelGraphConv(w, w, RELATIONS), types),
            (pyg.RGCNConv(w, w, RELATIONS), types),
        ),
        "chebnet": (
            (variants.ChebNet(w, w),),
            (dgl.nn.ChebConv(w, w, 3, None), [2.0]),
            (pyg.ChebConv(w, w, 3),),
        ),
        "ggnn": ((variants.GGNN(w, w),), (dgl.nn.GatedGraphConv(w, w, 1, 1),), (pyg.GatedGraphConv(w, 1),)),
        "mpnn": (
            (variants.MPNN(w, w, edge_feats=EDGE_FEATS), bonds),
            (dgl.nn.NNConv(w, w, edge_network(), "sum"), bonds),
            (pyg.NNConv(w, w, edge_network(), root_weight=False), bonds),
        ),
        "transformer": (
            (variants.Transformer(w, w, heads=HEADS, expansion=0),),
            (),
            (pyg.TransformerConv(w, head, HEADS),),
        ),
        "schnet": (
            (variants.SchNet(w, w), pos),
            (),
            (schnet.InteractionBlock(w, 25, w, 5.0), lengths, schnet.GaussianSmearing(0, 5, 25)(lengths)),
        ),
    }
    ours, in_dgl, in_pyg = table[name]
    yield "gnngrid", ours[0], (graph, h, *ours[1:])
    if in_dgl:
        yield "DGL", in_dgl[0], (graph, h, *in_dgl[1:])
    yield "PyG", in_pyg[0], (h, edges, *in_pyg[1:])
    if name in ("gcn", "sage", "gin", "ggnn"):
        adjacency = to_torch_csr_tensor(edges.flip(0), size=nodes)
        yield "PyG CSR", pyg.GCNConv(w, w, cached=True) if name == "gcn" else in_pyg[0], (h, adjacency)
    yield "PyG compiled", torch.compile(in_pyg[0]), (h, edges, *in_pyg[1:])  # pyright: ignore


def passes(name: str) -> dict[str, Callable[[], float]]:
    def one_pass(layer: nn.Module, arguments: tuple[Any, ...]) -> float:
        out = layer(*arguments)
        out.backward(torch.ones_like(out))
        return 0.0

    return {column: lambda each=each: one_pass(*each) for column, *each in _candidates(name)}
