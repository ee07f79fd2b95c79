"""Predicting properties of whole graphs."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ...variants.nn.arguments import Count
from ...variants.stack.inputs import Batch
from ...variants.stack.settings import Variant, declarations
from ..batching.packed_graphs import EVALUATION_BATCH, PackedGraphs, in_batches
from ..batching.padding import PaddedGraphs
from ..batching.replay import Step, as_they_come
from ..data import GraphDataset, Part
from ..data.chemistry import GRAPH_FIELDS, fingerprints, vocabularies
from ..data.from_dgl import graph_dataset
from ..features.encodings import Width, positional_encodings
from ..predictions import Predicted
from ..task import CPU, Model, Task
from .base import Head, Loss, MetricChoice, Supervised


class GraphPrediction(Supervised):
    from_dgl = staticmethod(graph_dataset)

    def __init__(
        self,
        data: GraphDataset,
        split: int = 0,
        device: torch.device = CPU,
        batch_size: Count = 32,
        batches_per_epoch: Count | None = None,
        edge_features: bool = True,
        scale_targets: bool = True,
        laplacian: Width = 0,
        random_walk: Width = 0,
        metric: MetricChoice = None,
        loss: Loss = None,
        head: Head = None,
    ) -> None:
        self._data = data
        if not edge_features:
            data = replace(data, edge_feat=None, edge_vocabulary=None)
        super().__init__(data, split, device, scale_targets, metric, loss, head)
        counts = data.node_counts.tolist(), data.edge_counts.tolist()
        self.graphs = PackedGraphs(data, positional_encodings(data.edges, *counts, laplacian, random_walk))
        self.batch_size, self.batches_per_epoch = batch_size, batches_per_epoch
        self.preprocessing = self._preprocessing(
            data,
            node_feats=sum(data.node_vocabulary) if data.node_vocabulary else data.features.shape[1],
            node_vocabulary=data.node_vocabulary or (),
            per_graph=True,
            laplacian=laplacian,
            random_walk=random_walk,
        )

    def for_variant(self, variant: Variant) -> Task:
        if (
            "fingerprint" in declarations(variant).needs
            and self._data.node_vocabulary == vocabularies()["node_vocabulary"]
        ):
            return self._as_fingerprints
        return self

    @cached_property
    def _as_fingerprints(self) -> "GraphPrediction":
        """Each molecule as one node."""
        twin, counts = copy.copy(self), torch.ones_like(self._data.node_counts)
        bits = fingerprints({name: getattr(self._data, name) for name in GRAPH_FIELDS})
        no_edges = {
            "edges": self._data.edges[:, :0],
            "edge_counts": 0 * counts,
            "edge_feat": None,
            "edge_vocabulary": None,
        }
        twin.graphs = PackedGraphs(
            replace(self._data, node_counts=counts, features=bits, node_vocabulary=None, **no_edges)
        )
        vars(twin).pop("_padded", None)
        inputs = {
            "node_vocabulary": (),
            "edge_feats": 0,
            "edge_vocabulary": (),
            "num_relations": 1,
            "laplacian": 0,
            "random_walk": 0,
        }
        schema = replace(self.schema, node_feats=bits.shape[1], inputs=("fingerprint",), **inputs)
        twin.preprocessing = replace(self.preprocessing, schema=schema)
        return twin

    def batches(self, part: Part, rng: np.random.Generator, epoch: int = 1) -> Iterator[Batch]:
        return self._batches(*self._drawn(part, rng))

    def _drawn(self, part: Part, rng: np.random.Generator) -> tuple[Tensor, int]:
        """An epoch's graphs in their order, and the size of its batches."""
        graphs = self.parts[part]
        if self.batches_per_epoch is None:
            return graphs[rng.permutation(len(graphs))], self.batch_size
        size = min(self.batch_size, len(graphs))
        rows = [rng.choice(len(graphs), size, replace=False) for _ in range(self.batches_per_epoch)]
        return graphs[np.concatenate(rows)], size

    def _batches(self, graphs: Tensor, size: int) -> Iterator[Batch]:
        return (self.graphs.batch(each).to(self.device) for each in in_batches(graphs, size))

    def steps(self, model: Model, rng: np.random.Generator, epoch: int) -> Iterable[Step]:
        return self._steps(model, *self._drawn("train", rng))

    def _steps(self, model: Model, graphs: Tensor, size: int) -> Iterable[Step]:
        if model.takes_padding and self._padded is not None:
            return self._padded.steps(graphs, size)
        return as_they_come(self._batches(graphs, size))

    @cached_property
    def _padded(self) -> PaddedGraphs | None:
        src, dst = self.graphs.data.edges
        return PaddedGraphs(self.graphs, self.device) if len(src) and (src != dst).all() else None

    def loss(self, model: Model, batch: Batch) -> Tensor:
        return self._loss(_outputs(model, batch), batch.targets)

    @torch.no_grad()
    def evaluate(self, model: Model, part: Part) -> dict[str, float]:
        def work(batch: Batch) -> dict[str, Tensor]:
            return {"outputs": _outputs(model, batch), "targets": batch.targets}

        steps = self._steps(model, self.parts[part], EVALUATION_BATCH)
        results = [model.runner.run("evaluate", step, work) for step in steps]
        outputs, targets = (torch.cat([each[name] for each in results]) for name in ("outputs", "targets"))
        return self._scores(self._measured(outputs, targets), targets)

    @torch.no_grad()
    def predict(self, model: Model, part: Part, with_embeddings: bool = False) -> Predicted:
        outputs, embeddings = [], []
        for batch in self._batches(self.parts[part], EVALUATION_BATCH):
            outputs.append(model.head(states := model.encoder(batch).graphs))
            embeddings += [states] * with_embeddings
        return self._predicted(torch.cat(outputs), torch.cat(embeddings) if embeddings else None)


def _outputs(model: Model, batch: Batch) -> Tensor:
    return model.head(model.encoder(batch).graphs)
