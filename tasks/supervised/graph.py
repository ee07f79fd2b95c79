"""Predicting properties of whole graphs."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from ...kernels import SparseRows
from ...variants.nn.arguments import Count
from ...variants.stack.inputs import Batch, Schema
from ...variants.stack.settings import Variant, declarations
from ..batching.loader import Loader, sum_by_graph
from ..batching.packed_graphs import EVALUATION_BATCH, PackedGraphs
from ..batching.replay import Step
from ..data import GraphDataset, Part
from ..data.from_dgl import graph_dataset
from ..features import molecules
from ..features.columns import fit_columns, fit_numbers, model_inputs, scaled
from ..features.encodings import Width, positional_encodings
from ..features.sparse import as_matrix
from ..predictions import Predictions
from ..preprocessing import Column, Preprocessing
from ..task import CPU, Model
from .base import ClassWeights, Head, Loss, MetricChoice, Supervised, scaled_features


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
        rdkit_descriptors: bool = False,
        class_weights: ClassWeights = None,
    ) -> None:
        self._data = data
        if not edge_features:
            data = replace(data, edge_feat=None, edge_vocabulary=None)
        super().__init__(data, split, device, scale_targets, metric, loss, head, class_weights)
        columns, weight = (), None
        if data.columns:
            data, columns, weight = _scaled(data, self.parts["train"])
        self.descriptors, described = _descriptors(self._data, self.parts["train"], rdkit_descriptors)
        if described:
            data = replace(data, inputs=(data.inputs or {}) | {"descriptors": self.descriptors})
        counts = data.node_counts.tolist(), data.edge_counts.tolist()
        self.graphs = PackedGraphs(data, positional_encodings(data.edges, *counts, laplacian, random_walk))
        self._loaders: dict[str, Loader] = {}
        self.batch_size = batch_size
        self.batches_per_epoch = batches_per_epoch
        self.preprocessing = self._preprocessing(
            data,
            node_feats=sum(data.node_vocabulary) if data.node_vocabulary else data.features.shape[1],
            node_vocabulary=data.node_vocabulary or (),
            per_graph=True,
            descriptors=len(described),
            laplacian=laplacian,
            random_walk=random_walk,
        )
        self.preprocessing = replace(
            self.preprocessing, columns=columns, edge_weight=weight, descriptor_columns=described
        )

    @property
    def has_molecules(self) -> bool:
        return molecules.has_molecules(self._data)

    @cached_property
    def _fingerprints(self) -> Tensor:
        """They take time and memory, so they are made only when a model first asks for them."""
        return molecules.fingerprints(self._data)

    @cached_property
    def packed_counts(self) -> Tensor:
        return molecules.packed_counts(self._data)

    def flat_features(self, part: Part) -> Any:
        """A molecule's fingerprint and descriptors, or the sum of another graph's node features."""
        rows = self.parts[part]
        if self.has_molecules:
            bits = as_matrix(SparseRows.from_dense(self._fingerprints[rows]))
            return scipy.sparse.hstack([bits, self.descriptors[rows].numpy()], "csr")
        batches = self.graphs.batches(rows, EVALUATION_BATCH)
        return as_matrix(torch.cat([sum_by_graph(batch, batch.node_feat.to_dense()) for batch in batches]))

    def _use_of_fingerprints(self, variant: Variant) -> Literal["none", "beside atoms", "alone"]:
        declared = declarations(variant)
        is_asked_for = "fingerprint" in (*declared.needs, *declared.uses)
        if not is_asked_for or not self.has_molecules:
            return "none"
        return "alone" if getattr(declared, "node_input", None) == "fingerprint" else "beside atoms"

    def preprocessing_for(self, variant: Variant) -> Preprocessing:
        use = self._use_of_fingerprints(variant)
        schema = self.schema
        if use == "alone":
            schema = Schema(
                molecules.FINGERPRINT_BITS, self.outputs, per_graph=True, descriptors=schema.descriptors
            )
        if use != "none" and "fingerprint" not in schema.inputs:
            schema = replace(schema, inputs=(*schema.inputs, "fingerprint"))
        return replace(self.preprocessing, schema=schema)

    def _loader(self, model: Model) -> Loader:
        use = self._use_of_fingerprints(model.variant)
        if use not in self._loaders:
            graphs = self.graphs
            if use == "alone":
                graphs = graphs.as_single_nodes(self._fingerprints)
            elif use == "beside atoms":
                inputs = (graphs.data.inputs or {}) | {"fingerprint": self._fingerprints}
                graphs = PackedGraphs(replace(graphs.data, inputs=inputs), graphs.encodings)
            self._loaders[use] = Loader(graphs, self.device)
        return self._loaders[use]

    def steps(self, model: Model, rng: np.random.Generator, epoch: int) -> Iterable[Step]:
        return self._loader(model).steps(model, *self._drawn(rng))

    def _drawn(self, rng: np.random.Generator) -> tuple[Tensor, int]:
        """An epoch's graphs in their order, and the size of its batches."""
        graphs = self.parts["train"]
        if self.batches_per_epoch is None:
            return graphs[rng.permutation(len(graphs))], self.batch_size
        size = min(self.batch_size, len(graphs))
        rows = [rng.choice(len(graphs), size, replace=False) for _ in range(self.batches_per_epoch)]
        return graphs[np.concatenate(rows)], size

    def loss(self, model: Model, batch: Batch) -> Tensor:
        return self._loss(_forward(model, batch).outputs, batch.targets)

    @torch.no_grad()
    def predict(self, model: Model, part: Part, with_embeddings: bool = False) -> Predictions:
        return self._loader(model).predict(model, self.parts[part], partial(_forward, model), with_embeddings)

    def apply(self, model: Model, queries: Tensor | None) -> Tensor:
        batch = self._loader(model).source.batch(self.parts["test"]).to(self.device)
        return self.in_users_units(_forward(model, batch).outputs)


def _descriptors(data: GraphDataset, train: Tensor, with_rdkit: bool) -> tuple[Tensor, tuple[Column, ...]]:
    """The user's numbers for each graph and RDKit's, scaled by the training graphs, and those scalings."""
    values = torch.empty(len(data.targets), 0) if data.descriptors is None else data.descriptors
    names = list(data.descriptor_names)
    if with_rdkit:
        if not molecules.has_molecules(data):
            raise ValueError("task.rdkit_descriptors needs molecules")
        values = torch.cat([values, molecules.rdkit_descriptors(data)], dim=1)
        names += [f"RDKit: {name}" for name in molecules.descriptor_functions()]
    columns = tuple(map(Column, names))
    fitted = data.fitted.descriptor_columns if data.fitted else fit_columns(columns, values[train])
    return model_inputs(values, columns, fitted), fitted


def _scaled(data: GraphDataset, train: Tensor) -> tuple[GraphDataset, tuple[Column, ...], Column | None]:
    """The data with its raw features and edge weights scaled by the training graphs, and those scalings."""
    is_trained = torch.zeros(len(data.targets), dtype=torch.bool).index_fill_(0, train, True)
    features, columns = scaled_features(data, is_trained.repeat_interleave(data.node_counts))
    weights = data.edge_weight
    scaling = data.fitted.edge_weight if data.fitted else None
    if weights is not None and not data.fitted:
        training = weights[is_trained.repeat_interleave(data.edge_counts)]
        scaling = fit_numbers("weight", training.numpy(), keeps_zero=True)
    if weights is not None and scaling:
        weights = scaled(weights[:, None], [scaling]).flatten()
    return replace(data, features=features, edge_weight=weights), columns, scaling


def _forward(model: Model, batch: Batch) -> Predictions:
    states = model.encoder(batch).graphs
    if (descriptors := batch.layer_graphs[0].inputs.get("descriptors")) is not None:
        states = torch.cat([states, descriptors[: len(states)]], dim=1)
    return Predictions(model.head(states), embeddings=states)
