"""Molecule models on the libraries' stock layers and data loaders. Where there is no stock layer for the
model, it is written with the library's own operations."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any

import dgl
import dgl.nn
import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from common import DEVICE, Call, Config, Epoch, Stack, adam, gin_mlp, in_form, step
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.utils import degree, scatter

from gnngrid.tasks.batching.packed_graphs import EVALUATION_BATCH


class Embeddings(nn.ModuleList):
    def __init__(self, vocabulary: tuple[int, ...], width: int) -> None:
        super().__init__(nn.Embedding(size, width) for size in vocabulary)
        for table in self:
            nn.init.xavier_uniform_(table.weight)

    def forward(self, categories: Tensor) -> Any:
        return sum(table(categories[:, column]) for column, table in enumerate(self))


class DglOps:
    """The few operations that the hand-written layers need."""

    in_degrees = staticmethod(lambda graph, h: graph.in_degrees().float())
    src_times_dst = staticmethod(lambda graph, x: dgl.ops.u_mul_v(graph, x, x))
    src_plus_dst = staticmethod(dgl.ops.u_add_v)
    src_plus_edge = staticmethod(dgl.ops.u_add_e)
    edge_sum = staticmethod(lambda graph, values, h: dgl.ops.copy_e_sum(graph, values))
    weighted_sum = staticmethod(dgl.ops.u_mul_e_sum)
    sources = staticmethod(dgl.ops.copy_u)
    # Without a replacement, the extreme of no edges is infinite.
    reduced = staticmethod(
        lambda graph, values, h, how: getattr(dgl.ops, f"copy_e_{how}")(graph, values).nan_to_num(0, 0, 0)
    )


class PygOps:
    in_degrees = staticmethod(lambda edges, h: degree(edges[1], h.shape[0]))
    src_times_dst = staticmethod(lambda edges, x: x[edges[0]] * x[edges[1]])
    src_plus_dst = staticmethod(lambda edges, a, b: a.index_select(0, edges[0]) + b.index_select(0, edges[1]))
    src_plus_edge = staticmethod(lambda edges, x, e: x.index_select(0, edges[0]) + e)
    edge_sum = staticmethod(lambda edges, values, h: scatter(values, edges[1], dim_size=h.shape[0]))
    sources = staticmethod(lambda edges, x: x.index_select(0, edges[0]))
    reduced = staticmethod(lambda edges, values, h, how: scatter(values, edges[1], 0, h.shape[0], how))
    weighted_sum = staticmethod(
        lambda edges, x, e: scatter(x.index_select(0, edges[0]) * e, edges[1], dim_size=x.shape[0])
    )


def _gcn(
    ops: Any, graph: Any, h: Tensor, bonds: Tensor, linear: nn.Module, embed: nn.Module, root: nn.Embedding
) -> Tensor:
    z, degrees = linear(h), ops.in_degrees(graph, h)[:, None] + 1
    messages = ops.src_times_dst(graph, degrees.rsqrt()) * ops.src_plus_edge(graph, z, embed(bonds)).relu()
    return ops.edge_sum(graph, messages, z) + (z + root.weight).relu() / degrees


def _gated(ops: Any, graph: Any, h: Tensor, edges: Tensor, *maps: nn.Module) -> tuple[Tensor, Tensor]:
    own, value, src_gate, dst_gate, edge_gate = maps
    e = ops.src_plus_dst(graph, src_gate(h), dst_gate(h)) + edge_gate(edges)
    gate, states = e.sigmoid(), F.layer_norm(e, e.shape[1:]).relu()
    out = own(h) + ops.weighted_sum(graph, value(h), gate) / (ops.edge_sum(graph, gate, h) + 1e-6)
    return out, states + edges if edges.shape == e.shape else states


def _pna(ops: Any, graph: Any, h: Tensor, bonds: Tensor, *maps: nn.Module) -> Tensor:
    linear, embed, own, output = maps
    m = ops.src_plus_edge(graph, linear(h), embed(bonds))
    mean, highest, lowest = (ops.reduced(graph, m, h, how) for how in ("mean", "max", "min"))
    std = ((ops.reduced(graph, m * m, h, "mean") - mean * mean).relu() + 1e-5).sqrt()
    a = torch.cat([mean, highest, lowest, std], dim=1)
    scale = ops.in_degrees(graph, h).clamp(min=1).log1p()[:, None] / 1.15
    return own(h) + output(torch.cat([a, a * scale, a / scale], dim=1))


def _dmpnn(ops: Any, depth: int, graph: Any, atoms: Tensor, bonds: Tensor, *maps: nn.Module) -> Tensor:
    """As chemprop computes it. A bond's two directions follow each other."""
    source, own, embed, update, output = maps
    h = own(atoms)
    start = ops.src_plus_edge(graph, source(atoms), embed(bonds))
    m, opposite = start.relu(), torch.arange(len(start), device=h.device) ^ 1
    for _ in range(depth - 1):
        heard = ops.sources(graph, ops.edge_sum(graph, m, h)) - m.index_select(0, opposite)
        m = (start + update(heard)).relu()
    return h + output(ops.edge_sum(graph, m, h))


def _layer(
    library: str, name: str, data: Any, config: Config, depths: Iterator[int], width: int, *_: Any
) -> nn.Module:
    is_dgl, bonds, variant = library == "dgl", Embeddings(data.edge_vocabulary, width), config["variant"]
    ops, relations = DglOps if is_dgl else PygOps, data.edge_vocabulary[0]

    def stock(conv: nn.Module, graph: Any, h: Tensor, edges: Tensor) -> Tensor:
        return conv(graph, h, edges) if is_dgl else conv(h, graph, edges)

    if name == "gcn":
        return Call(partial(_gcn, ops), nn.Linear(width, width), bonds, nn.Embedding(1, width))
    if name == "gatedgcn":
        edge_gate = nn.Linear(width, width) if next(depths) else bonds
        return Call(partial(_gated, ops), *(nn.Linear(width, width) for _ in range(4)), edge_gate)
    if name == "pna":
        maps = nn.Linear(width, width), bonds, nn.Linear(width, width), nn.Linear(12 * width, width)
        return Call(partial(_pna, ops), *maps)
    if name == "dmpnn":
        atoms = (Embeddings(data.node_vocabulary, width) for _ in range(2))
        maps = *atoms, bonds, nn.Linear(width, width, bias=False), nn.Linear(width, width)
        return Call(partial(_dmpnn, ops, config["model"]["layers"]), *maps)
    if name == "gps":
        mlp = gin_mlp(width, width, {"expansion": 1, "batch_norm": True})
        conv = pyg.GPSConv(width, pyg.GINEConv(mlp, train_eps=True), variant["heads"], variant["dropout"])
        return Call(lambda graph, h, e, conv, embed: conv(h, graph, e[1], edge_attr=embed(e[0])), conv, bonds)
    if name == "gin":
        mlp = gin_mlp(width, width, variant)
        conv = dgl.nn.GINEConv(mlp, learn_eps=True) if is_dgl else pyg.GINEConv(mlp, train_eps=True)
        return Call(lambda graph, h, e, conv, embed: stock(conv, graph, h, embed(e)), conv, bonds)
    if (library, name) == ("dgl", "ggnn"):
        return Call(
            lambda graph, h, e, conv: conv(graph, h, e[:, 0]),
            dgl.nn.GatedGraphConv(width, width, 1, relations),
        )
    gru = nn.GRUCell(width, width)
    if name == "ggnn":
        conv = pyg.RGCNConv(width, width, relations, aggr="add", root_weight=False)
        return Call(lambda graph, h, e, conv, gru: gru(conv(h, graph, e[:, 0]), h), conv, gru)
    hidden = variant["edge_hidden"]
    network = nn.Sequential(
        Embeddings(data.edge_vocabulary, hidden), nn.ReLU(), nn.Linear(hidden, width * width)
    )
    conv = (
        dgl.nn.NNConv(width, width, network, "sum")
        if is_dgl
        else pyg.NNConv(width, width, network, root_weight=False)
    )
    return Call(lambda graph, h, e, conv, gru: gru(stock(conv, graph, h, e), h), conv, gru)


def _model(library: str, name: str, data: Any, config: Config) -> nn.ModuleDict:
    width, new_layer = config["model"]["hidden"], partial(_layer, library, name, data, config, count())
    atoms = Embeddings(data.node_vocabulary, width)
    if name == "dmpnn":
        # One layer has all the updates, and embeds the atoms itself.
        config, atoms = config | {"model": config["model"] | {"layers": 1}}, nn.Identity()
    hidden = [
        each
        for _ in range(config["model"]["head_layers"] - 1)
        for each in (nn.Linear(width, width), nn.ReLU())
    ]
    parts = {
        "stack": Stack(new_layer, config, 0, 0, atoms, tied=name in ("ggnn", "mpnn")),
        "head": nn.Sequential(*hidden, nn.Linear(width, 1)),
    }
    if config["model"]["readout"] == "set2set":
        pool = dgl.nn.Set2Set(width, 3, 1) if library == "dgl" else pyg.Set2Set(width, 3)
        parts |= {"pool": pool, "head": nn.Linear(2 * width, 1)}
    return nn.ModuleDict(parts)


def _molecules(data: Any, part: str) -> Iterator[tuple[Tensor, ...]]:
    nodes, counts = data.node_counts.tolist(), data.edge_counts.tolist()
    atoms = data.features.long().split(nodes)
    bonds = data.edge_feat.long().split(counts)
    edges = data.edges.split(counts, dim=1)
    return ((edges[row], atoms[row], bonds[row], data.targets[row]) for row in data.splits[0][part].tolist())


def _epoch(
    model: nn.Module, predict: Callable, loader: Callable, item: Callable, data: Any, config: Config
) -> Epoch:
    train, valid = ([item(*each) for each in _molecules(data, part)] for part in ("train", "valid"))
    training = loader(train, batch_size=config["task"]["batch_size"], shuffle=True)
    validation, optimizer = loader(valid, batch_size=EVALUATION_BATCH), adam(model, config)

    def epoch() -> float:
        model.train()
        for batch in training:
            step(optimizer, F.binary_cross_entropy_with_logits(*predict(batch)))
        model.eval()
        with torch.no_grad():
            outputs, targets = zip(*map(predict, validation), strict=True)
        return float(roc_auc_score(torch.cat(targets).cpu(), torch.cat(outputs).cpu()))

    return epoch


def dgl_script(name: str, data: Any, config: Config) -> Epoch | None:
    if name == "gps":
        return None
    model: Any = _model("dgl", name, data, config)

    def item(edges: Tensor, atoms: Tensor, bonds: Tensor, target: Tensor) -> tuple[Any, Tensor]:
        graph = dgl.graph(tuple(edges), num_nodes=len(atoms))
        graph.ndata["x"], graph.edata["x"] = atoms, bonds
        return graph, target

    def predict(batch: Any) -> tuple[Tensor, Tensor]:
        graph, targets = batch
        h = model.stack(graph, graph.ndata["x"], graph.edata["x"])
        h = (
            model.pool(graph, h)
            if "pool" in model
            else dgl.ops.segment_reduce(graph.batch_num_nodes(), h, "mean")
        )
        return model.head(h), targets

    return _epoch(model, predict, dgl.dataloading.GraphDataLoader, item, data, config)


def pyg_script(form: str, name: str, data: Any, config: Config) -> Epoch:
    model: Any = _model("pyg", name, data, config)
    encode = in_form(model.stack, form, dynamic=True)
    pool = model.pool if "pool" in model else pyg.global_mean_pool

    def item(edges: Tensor, atoms: Tensor, bonds: Tensor, target: Tensor) -> Data:
        return Data(atoms, edges, bonds, target[None])

    def predict(batch: Any) -> tuple[Tensor, Tensor]:
        batch = batch.to(DEVICE)
        h = encode(
            batch.edge_index, batch.x, (batch.edge_attr, batch.batch) if name == "gps" else batch.edge_attr
        )
        return model.head(
            pool(h, batch.batch) if "pool" in model else pool(h, batch.batch, len(batch))
        ), batch.y

    return _epoch(model, predict, DataLoader, item, data, config)


PEERS: dict[str, Callable[..., Epoch | None]] = {
    "DGL": dgl_script,
    "PyG": partial(pyg_script, "eager"),
    "PyG compiled": partial(pyg_script, "compiled"),
    "PyG reduce-overhead": partial(pyg_script, "reduce-overhead"),
}
