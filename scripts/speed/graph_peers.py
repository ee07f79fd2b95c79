"""OGB's GIN for molecules, on the stock GINE layers and data loaders."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import dgl
import dgl.nn
import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from common import Config, Epoch, adam, step
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader

from gnngrid.tasks.packed_graphs import EVALUATION_BATCH


class Embeddings(nn.ModuleList):
    def __init__(self, vocabulary: tuple[int, ...], width: int) -> None:
        super().__init__(nn.Embedding(size, width) for size in vocabulary)
        for table in self:
            nn.init.xavier_uniform_(table.weight)

    def forward(self, categories: Tensor) -> Any:
        return sum(table(categories[:, column]) for column, table in enumerate(self))


class Net(nn.Module):
    def __init__(self, conv: Callable[[nn.Module], nn.Module], data: Any, config: Config) -> None:
        super().__init__()
        width, depth, self.rate = (config["model"][key] for key in ("hidden", "layers", "dropout"))
        wide = 2 * width
        self.atoms = Embeddings(data.node_vocabulary, width)
        self.bonds = nn.ModuleList(Embeddings(data.edge_vocabulary, width) for _ in range(depth))
        self.convs = nn.ModuleList(
            conv(
                nn.Sequential(nn.Linear(width, wide), nn.BatchNorm1d(wide), nn.ReLU(), nn.Linear(wide, width))
            )
            for _ in range(depth)
        )
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in range(depth))
        self.head = nn.Linear(width, 1)

    def forward(self, graph: Any, atoms: Tensor, bonds: Tensor) -> Tensor:
        h = self.atoms(atoms)
        for conv, embed, norm in zip(self.convs, self.bonds, self.norms, strict=True):
            h = norm(
                conv(h, graph, embed(bonds)) if isinstance(graph, Tensor) else conv(graph, h, embed(bonds))
            )
            h = F.dropout(h if conv is self.convs[-1] else h.relu(), self.rate, self.training)
        return h


def _molecules(data: Any) -> Iterator[tuple[Tensor, ...]]:
    nodes, edges = data.node_counts.tolist(), data.edge_counts.tolist()
    atoms, bonds = data.features.long().split(nodes), data.edge_feat.long().split(edges)
    return zip(data.edges.split(edges, dim=1), atoms, bonds, data.targets, strict=True)


def _epoch(model: Net, predict: Callable, loader: Callable, items: list, data: Any, config: Config) -> Epoch:
    train, valid = ([items[row] for row in data.splits[0][part].tolist()] for part in ("train", "valid"))
    training = loader(train, batch_size=config["task"]["batch_size"], shuffle=True)
    validation, optimizer = loader(valid, batch_size=EVALUATION_BATCH), adam(model, config)

    def epoch() -> float:
        model.train()
        for batch in training:
            step(optimizer, F.binary_cross_entropy_with_logits(*predict(batch)))
        model.eval()
        with torch.no_grad():
            outputs, targets = zip(*map(predict, validation), strict=True)
        return float(roc_auc_score(torch.cat(targets), torch.cat(outputs)))

    return epoch


def dgl_script(name: str, data: Any, config: Config) -> Epoch:
    model, items = Net(partial(dgl.nn.GINEConv, learn_eps=True), data, config), []
    for edges, atoms, bonds, target in _molecules(data):
        graph = dgl.graph(tuple(edges), num_nodes=len(atoms))
        graph.ndata["x"], graph.edata["x"] = atoms, bonds
        items.append((graph, target))

    def predict(batch: Any) -> tuple[Tensor, Tensor]:
        graph, targets = batch
        h = model(graph, graph.ndata["x"], graph.edata["x"])
        return model.head(dgl.ops.segment_reduce(graph.batch_num_nodes(), h, "mean")), targets

    return _epoch(model, predict, dgl.dataloading.GraphDataLoader, items, data, config)


def pyg_script(compiled: bool, name: str, data: Any, config: Config) -> Epoch:
    model = Net(partial(pyg.GINEConv, train_eps=True), data, config)
    encode = torch.compile(model, dynamic=True) if compiled else model
    items = [Data(atoms, edges, bonds, target[None]) for edges, atoms, bonds, target in _molecules(data)]

    def predict(batch: Any) -> tuple[Tensor, Tensor]:
        h = encode(batch.edge_index, batch.x, batch.edge_attr)
        return model.head(pyg.global_mean_pool(h, batch.batch)), batch.y

    return _epoch(model, predict, DataLoader, items, data, config)


PEERS: dict[str, Callable[..., Epoch]] = {
    "DGL": dgl_script,
    "PyG": partial(pyg_script, False),
    "PyG compiled": partial(pyg_script, True),
}
