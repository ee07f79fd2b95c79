"""Two-layer node classifiers, written as DGL's and PyG's examples are."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dgl
import dgl.nn
import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from common import Config, Epoch, adam, step
from torch import Tensor, nn
from torch_geometric.utils import to_torch_csr_tensor


class Net(nn.Module):
    def __init__(self, first: nn.Module, second: nn.Module, config: Config, graph_first: bool) -> None:
        super().__init__()
        self.first, self.second, self.graph_first = first, second, graph_first
        self.rates = config["model"]["input_dropout"], config["model"]["dropout"]
        self.activation = getattr(F, config["model"]["activation"])

    def forward(self, graph: Any, x: Tensor) -> Tensor:
        x = F.dropout(x, self.rates[0], self.training)
        x = self.first(graph, x) if self.graph_first else self.first(x, graph)
        x = F.dropout(self.activation(x.flatten(1)), self.rates[1], self.training)
        return (self.second(graph, x) if self.graph_first else self.second(x, graph)).flatten(1)


def _net(library: str, name: str, data: Any, config: Config) -> Net:
    drop = config["variant"].get("attention_dropout")
    layer = {
        ("dgl", "gcn"): lambda i, o, _: dgl.nn.GraphConv(i, o),
        ("dgl", "sage"): lambda i, o, _: dgl.nn.SAGEConv(i, o, "mean"),
        ("dgl", "gat"): lambda i, o, heads: dgl.nn.GATConv(i, o // heads, heads, attn_drop=drop),
        ("pyg", "gcn"): lambda i, o, _: pyg.GCNConv(i, o, cached=True),
        ("pyg", "sage"): lambda i, o, _: pyg.SAGEConv(i, o),
        ("pyg", "gat"): lambda i, o, heads: pyg.GATConv(
            i, o // heads, heads, dropout=drop, add_self_loops=False
        ),
    }[library, name]
    hidden, heads = config["model"]["hidden"], config["variant"].get("heads")
    first, second = layer(data.features.shape[1], hidden, heads), layer(hidden, data.classes, 1)
    return Net(first, second, config, graph_first=library != "pyg")


def _epoch(model: Any, graph: Any, data: Any, config: Config) -> Epoch:
    x = F.normalize(data.features, p=1) if config["task"]["normalize_rows"] else data.features
    train, valid = data.splits[0]["train"], data.splits[0]["valid"]
    optimizer = adam(model, config)

    def epoch() -> float:
        step(optimizer, F.cross_entropy(model.train()(graph, x)[train], data.targets[train]))
        with torch.no_grad():
            return (model.eval()(graph, x)[valid].argmax(1) == data.targets[valid]).float().mean().item()

    return epoch


def _dgl_graph(name: str, data: Any) -> Any:
    graph = dgl.graph(tuple(data.edges), num_nodes=len(data.features))
    return graph if name == "sage" else dgl.add_self_loop(graph)


def dgl_script(name: str, data: Any, config: Config) -> Epoch:
    return _epoch(_net("dgl", name, data, config), _dgl_graph(name, data), data, config)


def pyg_script(form: str, name: str, data: Any, config: Config) -> Epoch:
    # Self-loops are added once here, to spare GATConv doing so in every call.
    edges = torch.stack(_dgl_graph(name, data).edges())
    if form == "csr":
        edges = to_torch_csr_tensor(edges.flip(0), size=len(data.features))
    model = _net("pyg", name, data, config)
    return _epoch(torch.compile(model) if form == "compiled" else model, edges, data, config)


PEERS: dict[str, Callable[..., Epoch]] = {
    "DGL": dgl_script,
    "PyG": partial(pyg_script, "eager"),
    "PyG CSR": partial(pyg_script, "csr"),
    "PyG compiled": partial(pyg_script, "compiled"),
}
