"""Predicting the labels of edges in one graph. No label is an input, so none can reach a message."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...kernels import Structure
from ...variants.nn.arguments import Rate
from ...variants.stack.encoder import Encoder
from ...variants.stack.inputs import Batch
from ..batching.replay import Step
from ..data import EdgeDataset, Part
from ..data.datasets import PARTS
from ..data.typed import type_of_each
from ..own.edges import loaded_edges
from ..predictions import Predictions
from ..task import CPU, Model
from .base import ClassWeights, Loss, MetricChoice, scaled_features
from .edge_head import EdgeHead
from .one_graph import OnOneGraph, as_seen_by


class EdgePrediction(OnOneGraph):
    from_dgl = staticmethod(loaded_edges)

    def __init__(
        self,
        data: EdgeDataset,
        split: int = 0,
        device: torch.device = CPU,
        decoder_dropout: Rate = 0.0,
        edge_messages: bool = False,
        metric: MetricChoice = None,
        loss: Loss = None,
        class_weights: ClassWeights = None,
    ) -> None:
        super().__init__(data, split, device, True, metric, loss, None, class_weights)
        self.decoder_dropout = decoder_dropout
        features, columns = scaled_features(data, self.parts["train"])
        self.features = torch.empty(len(data.pairs), 0) if features is None else features
        self.ends = data.pairs
        # The last row serves the other relations' edges, whose row is −1.
        table = torch.cat([self.features, self.features.new_zeros(1, self.features.shape[1])])

        def with_features(seen: EdgeDataset) -> EdgeDataset:
            return replace(seen, edge_feat=table[seen.edge_rows]) if edge_messages and columns else seen

        trained, is_seen = as_seen_by("train", data)
        node_feat, self._blocks = self._prepare_types(with_features(trained), is_seen, is_seen)
        self.preprocessing = replace(self.preprocessing, columns=columns, labels_edges=True)
        self._types = type_of_each(data.node_types or [])
        self._whole, self._shown = {}, {}
        self._pairs: dict[Part, tuple[Structure, Tensor]] = {}
        """The edges that each part asks about, and their features."""
        graph = None
        for part in PARTS:
            seen, is_shown = as_seen_by(part, data)
            if graph is None or data.snapshots:
                graph = self._subgraph(with_features(seen), node_feat, is_shown, device)
            rows = self.parts[part]
            src, dst = (is_shown.cumsum(0) - 1)[data.pairs[rows].T.contiguous()]
            edges = Structure.from_edges(src, dst, len(graph.node_feat))
            self._pairs[part] = edges.to(device), self.features[rows].to(device)
            self._whole[part] = replace(graph, targets=data.targets[rows].to(device))
            self._shown[part] = is_shown

    @property
    def has_features(self) -> bool:
        return any(each.shape[1] for each in self._inputs_of(self.parts["train"][:1]))

    def flat_features(self, part: Part) -> Any:
        return torch.cat(self._inputs_of(self.parts[part]), dim=1).numpy()

    def _inputs_of(self, rows: Tensor) -> list[Tensor]:
        """These edges' own features, their sources' and their destinations'."""
        inputs = [self.features[rows]]
        for nodes in self.ends[rows].T:
            own_type = int(self._types[nodes[0]])
            inputs.append(self._blocks[own_type][nodes - sum(map(len, self._blocks[:own_type]))])
        return inputs

    def accept(self, encoder: Encoder) -> None:
        stack = encoder.stack
        if not encoder.has_head or stack.head_layers > 1 or stack.head_dropout:
            raise ValueError("edges have a head of their own: leave model.head and its settings as they are")

    def head(self, encoder: Encoder) -> nn.Module:
        return EdgeHead(encoder.width, self.features.shape[1], self.outputs, self.decoder_dropout)

    def steps(self, model: Model, rng: np.random.Generator, epoch: int) -> Iterable[Step]:
        return [Step(lambda: self._whole["train"], "train")]

    def loss(self, model: Model, batch: Batch) -> Tensor:
        return self._loss(model.head(model.encoder(batch).nodes[-1], *self._pairs["train"]), batch.targets)

    @torch.no_grad()
    def predict(self, model: Model, part: Part, with_embeddings: bool = False) -> Predictions:
        """An edge's embedding is its two ends' states, side by side."""
        h, (edges, features) = model.encoder(self._whole[part]).nodes[-1], self._pairs[part]
        ends = edges.src.ids, edges.dst.ids
        embeddings = torch.cat([h[each] for each in ends], dim=1) if with_embeddings else None
        return Predictions(model.head(h, edges, features), embeddings=embeddings)

    def apply(self, model: Model, queries: Tensor | None) -> Tensor:
        return self.in_users_units(
            model.head(model.encoder(self.whole_graph).nodes[-1], *self._pairs["test"])
        )
