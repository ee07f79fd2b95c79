"""Node classifiers, written as DGL's and PyG's examples are."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any

import dgl
import dgl.nn
import smoothing_peers
import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from common import DEVICE, Call, Config, Epoch, Stack, adam, dgl_layer, gin_mlp, in_form, pyg_layer, step
from torch import Tensor, nn
from torch_geometric.utils import to_torch_csr_tensor

from gnngrid.tasks.metrics import METRICS

LOOPED = ("gcn", "gat", "gatv2", "gcnii", "appnp", "sgc", "grand")
TAKES_CSR = ("gcn", "sage", "gat", "gin", *smoothing_peers.NAMES[:-1])


def _dgl_attention(graph: Any, h: Tensor, _: None, *linears: nn.Module, heads: int) -> Tensor:
    query, key, value, own = (linear(h).view(len(h), heads, -1) for linear in linears)
    weights = dgl.ops.edge_softmax(graph, dgl.ops.u_dot_v(graph, key, query) / key.shape[2] ** 0.5)
    return (dgl.ops.u_mul_e_sum(graph, value, weights) + own).flatten(1)


def _with_mlp(attention: nn.Module, width: int, expansion: int) -> Call:
    def call(graph: Any, h: Tensor, edges: None, attention: nn.Module, mlp: nn.Module) -> Tensor:
        z = attention(graph, h, edges)
        return z + mlp(z)

    wide = expansion * width
    return Call(
        call,
        attention,
        nn.Sequential(nn.LayerNorm(width), nn.Linear(width, wide), nn.ReLU(), nn.Linear(wide, width)),
    )


def _layer(
    library: str, name: str, config: Config, depths: Iterator[int], i: int, o: int, is_last: bool
) -> nn.Module:
    variant = config["variant"] | (config["model"]["last_layer"] if is_last else {})
    heads, drop = variant.get("heads", 1), variant.get("attention_dropout")
    if name in smoothing_peers.NAMES:
        return smoothing_peers.new_layer(library, name, variant, next(depths), i, o)
    if name == "mlp":
        return Call(lambda _, h, __, linear: linear(h), nn.Linear(i, o))
    if name == "transformer":
        attention = pyg_layer(pyg.TransformerConv(i, o // heads, heads))
        if library == "dgl":
            attention = Call(partial(_dgl_attention, heads=heads), *(nn.Linear(i, o) for _ in range(4)))
        return _with_mlp(attention, o, variant["expansion"])
    if (library, name) == ("dgl", "chebnet"):
        return Call(
            lambda graph, h, _, conv: conv(graph, h, [2.0]), dgl.nn.ChebConv(i, o, variant["order"] + 1, None)
        )
    conv = {
        ("dgl", "gcn"): lambda: dgl.nn.GraphConv(i, o),
        ("dgl", "sage"): lambda: dgl.nn.SAGEConv(i, o, "mean"),
        ("dgl", "gat"): lambda: dgl.nn.GATConv(i, o // heads, heads, attn_drop=drop),
        ("dgl", "gatv2"): lambda: dgl.nn.GATv2Conv(i, o // heads, heads, attn_drop=drop),
        ("dgl", "gin"): lambda: dgl.nn.GINConv(gin_mlp(i, o, variant), learn_eps=True),
        ("pyg", "gcn"): lambda: pyg.GCNConv(i, o, cached=True),
        ("pyg", "sage"): lambda: pyg.SAGEConv(i, o),
        ("pyg", "gat"): lambda: pyg.GATConv(i, o // heads, heads, dropout=drop, add_self_loops=False),
        ("pyg", "gatv2"): lambda: pyg.GATv2Conv(i, o // heads, heads, dropout=drop, add_self_loops=False),
        ("pyg", "gin"): lambda: pyg.GINConv(gin_mlp(i, o, variant), train_eps=True),
        ("pyg", "chebnet"): lambda: pyg.ChebConv(i, o, variant["order"] + 1),
    }[library, name]()
    return dgl_layer(conv) if library == "dgl" else pyg_layer(conv)


class Net(nn.Module):
    def __init__(self, library: str, name: str, data: Any, config: Config) -> None:
        super().__init__()
        model, features, outputs = config["model"], data.features.shape[1], data.classes
        embedding = nn.Linear(features, model["hidden"]) if model["embed"] else None
        self.stack = Stack(
            partial(_layer, library, name, config, count()), config, features, outputs, embedding
        )
        self.head = nn.Linear(model["hidden"], outputs) if model["head"] else nn.Identity()
        self.rate = model["input_dropout"]

    def forward(self, graph: Any, x: Tensor) -> Tensor:
        if x.is_sparse_csr:
            values = F.dropout(x.values(), self.rate, self.training)
            x = torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), values, x.shape)
        else:
            x = F.dropout(x, self.rate, self.training)
        return self.head(self.stack(graph, x))


def _features(data: Any, config: Config) -> Tensor:
    x = F.normalize(data.features, p=1) if config["task"]["normalize_rows"] else data.features
    return x.to(DEVICE)


def _part(data: Any, part: str) -> tuple[Tensor, Tensor]:
    rows = data.splits[0][part]
    return rows.to(DEVICE), data.targets[rows].to(DEVICE)


def _validation(model: Any, graph: Any, x: Tensor, data: Any, valid: Tensor, targets: Tensor) -> float:
    with torch.no_grad():
        outputs = model.eval()(graph, x)[valid]
    if data.metric == "rocauc":
        return METRICS["rocauc"].compute(outputs.cpu(), targets.cpu())
    return (outputs.argmax(1) == targets).float().mean().item()


def _epoch(model: Any, graph: Any, x: Tensor, data: Any, config: Config) -> Epoch:
    (train, targets), valid, optimizer = _part(data, "train"), _part(data, "valid"), adam(model, config)

    def epoch() -> float:
        if config["task"]["consistency"]:
            views = [model.train()(graph, x) for _ in range(config["task"]["views"])]
            step(optimizer, smoothing_peers.consistent_loss(views, train, targets, config["task"]))
        else:
            step(optimizer, F.cross_entropy(model.train()(graph, x)[train], targets))
        return _validation(model, graph, x, data, *valid)

    return epoch


def _dgl_graph(name: str, data: Any) -> Any:
    graph = dgl.graph(tuple(data.edges), num_nodes=len(data.features))
    return dgl.add_self_loop(graph) if name in LOOPED else graph


def dgl_script(name: str, data: Any, config: Config) -> Epoch:
    model, graph, x = Net("dgl", name, data, config), _dgl_graph(name, data), _features(data, config)
    if not config["task"]["sampling"]:
        return _epoch(model, graph, x, data, config)
    sampler, optimizer = dgl.dataloading.NeighborSampler(config["task"]["fanout"]), adam(model, config)
    size = config["task"]["batch_size"]
    loader = dgl.dataloading.DataLoader(
        graph, data.splits[0]["train"], sampler, batch_size=size, shuffle=True
    )

    def epoch() -> float:
        for sources, targets, blocks in loader:
            step(optimizer, F.cross_entropy(model.train()(list(blocks), x[sources]), data.targets[targets]))
        # On the whole graph at once, which is faster than the examples' inference in pieces.
        return _validation(model, graph, x, data, *_part(data, "valid"))

    return epoch


def pyg_script(form: str, name: str, data: Any, config: Config) -> Epoch | None:
    # PyG's samplers need pyg-lib or torch-sparse, which have no wheels for this torch.
    if config["task"]["sampling"] or (form == "csr" and name not in TAKES_CSR):
        return None
    # Self-loops are added once here, to spare GATConv doing so in every call.
    edges, x = torch.stack(_dgl_graph(name, data).edges()), _features(data, config)
    if form == "csr" or (form == "sparse" and name == "gcn"):
        edges = to_torch_csr_tensor(edges.flip(0), size=len(x))
    model = Net("pyg", name, data, config)
    return _epoch(
        in_form(model, form),
        edges.to(DEVICE),
        x.to_sparse_csr() if form == "sparse" else x,
        data,
        config,
    )


PEERS: dict[str, Callable[..., Epoch | None]] = {
    "DGL": dgl_script,
    "PyG": partial(pyg_script, "eager"),
    "PyG CSR": partial(pyg_script, "csr"),
    "PyG compiled": partial(pyg_script, "compiled"),
    "PyG reduce-overhead": partial(pyg_script, "reduce-overhead"),
}
SPARSE_FEATURES = {"PyG, sparse features": partial(pyg_script, "sparse")}
