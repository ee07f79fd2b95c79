"""The peers' layers for GCNII, APPNP, SGC, GRAND and Dir-GNN, and GRAND's loss."""

from functools import cache
from typing import Any

import dgl
import dgl.nn
import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from common import Call, Config
from torch import Tensor, nn

NAMES = ("gcnii", "appnp", "sgc", "grand", "dirgnn")
reversed_graph = cache(dgl.reverse)


def new_layer(library: str, name: str, variant: Config, depth: int, i: int, o: int) -> nn.Module:
    is_dgl = library == "dgl"

    def stock(conv: nn.Module, graph: Any, *inputs: Tensor) -> Tensor:
        return conv(graph, *inputs) if is_dgl else conv(*inputs, graph)

    if name == "gcnii":
        alpha, lam = variant["alpha"], variant["lam"]
        conv = (
            dgl.nn.GCN2Conv(o, depth + 1, alpha, lam, bias=False)
            if is_dgl
            else pyg.GCN2Conv(o, alpha, lam, depth + 1, cached=True)
        )
        return Call(lambda graph, h, initial, conv: stock(conv, graph, h, initial), conv)
    if name == "appnp":
        settings = variant["hops"], variant["alpha"]
        conv = dgl.nn.APPNPConv(*settings) if is_dgl else pyg.APPNP(*settings, cached=True)
        return Call(lambda graph, h, _, linear, conv: stock(conv, graph, linear(h)), nn.Linear(i, o), conv)
    if name == "sgc":
        conv = (dgl.nn.SGConv if is_dgl else pyg.SGConv)(i, o, variant["hops"], cached=True)
        return Call(lambda graph, h, _, conv: stock(conv, graph, h), conv)
    if name == "dirgnn" and is_dgl:
        return Call(_dgl_directions, *(nn.Linear(i, o) for _ in range(3)))
    if name == "dirgnn":
        conv = pyg.DirGNNConv(pyg.SAGEConv(i, o, root_weight=False), variant["alpha"])
        return Call(lambda graph, h, _, conv: conv(h, graph), conv)

    # The libraries' examples of GRAND send the raw features. Here they are mapped first, as gnngrid's are.
    def grand(graph: Any, h: Tensor, _: None, linear: nn.Module, hop: nn.Module) -> Tensor:
        rate = variant["node_dropout"]
        total = z = linear(h) * F.dropout(h.new_full((len(h), 1), 1 - rate), rate, linear.training)
        for _hop in range(variant["hops"]):
            total = total + (z := stock(hop, graph, z))
        return total / (variant["hops"] + 1)

    if is_dgl:
        return Call(grand, nn.Linear(i, o), dgl.nn.GraphConv(o, o, weight=False, bias=False))
    hop = pyg.GCNConv(o, o, cached=True, bias=False)
    hop.lin = nn.Identity()
    return Call(grand, nn.Linear(i, o), hop)


def _dgl_directions(graph: Any, h: Tensor, _: None, own: Any, incoming: Any, outgoing: Any) -> Tensor:
    heard = dgl.ops.copy_u_mean(graph, incoming(h)) + dgl.ops.copy_u_mean(reversed_graph(graph), outgoing(h))
    return own(h) + heard / 2


def consistent_loss(views: list[Tensor], train: Tensor, targets: Tensor, task: Config) -> Tensor:
    probabilities = torch.stack(views).softmax(dim=2)
    sharpened = F.normalize(probabilities.detach().mean(dim=0) ** (1 / task["sharpening"]), p=1)
    supervised = sum(F.cross_entropy(each[train], targets) for each in views) / len(views)
    return supervised + task["consistency"] * (probabilities - sharpened).square().sum(dim=2).mean()
