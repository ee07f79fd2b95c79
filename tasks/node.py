"""Node classification on one whole graph."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..kernels import SparseRows, Structure
from ..variants import Batch, Hop, Schema
from .data import NodeDataset, Part
from .task import CPU, Metric, Model, Task

# Below this share of non-zeros, dropout and the first product are faster on sparse rows.
SPARSE_DENSITY = 0.25


class NodeClassification(Task):
    metric = Metric("accuracy", higher_is_better=True)

    def __init__(
        self, data: NodeDataset, split: int = 0, device: torch.device = CPU, normalize_rows: bool = False
    ) -> None:
        super().__init__(data, split, device)
        self.schema = Schema(node_feats=data.features.shape[1], outputs=data.classes)
        features = F.normalize(data.features, p=1) if normalize_rows else data.features
        is_sparse = features.count_nonzero() < SPARSE_DENSITY * features.numel()
        node_feat = (SparseRows.from_dense(features) if is_sparse else features).to(device)
        hop = Hop(Structure.from_edges(data.edges[0], data.edges[1], len(features))).to(device)
        self._batches = {
            part: Batch((hop,), node_feat, queries=nodes, targets=data.labels[nodes]).to(device)
            for part, nodes in self.parts.items()
        }

    def batches(self, part: Part, rng: np.random.Generator) -> list[Batch]:
        return [self._batches[part]]

    def loss(self, model: Model, batch: Batch) -> Tensor:
        return F.cross_entropy(_logits(model, batch), batch.targets)

    @torch.no_grad()
    def evaluate(self, model: Model, part: Part) -> dict[str, float]:
        batch = self._batches[part]
        logits = _logits(model, batch)
        loss = F.cross_entropy(logits, batch.targets).item()
        correct = (logits.argmax(dim=1) == batch.targets).sum().item()
        return {"accuracy": correct / len(logits) if math.isfinite(loss) else math.nan, "loss": loss}


def _logits(model: Model, batch: Batch) -> Tensor:
    return model.head(model.encoder(batch).nodes[-1].index_select(0, batch.queries))
