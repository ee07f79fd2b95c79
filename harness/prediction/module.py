"""A stored run as a torch module that takes DGL graphs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import torch
from hydra.utils import get_object
from torch import Tensor, nn

from ...tasks import PathPrediction
from ...tasks.data import DataError, Dataset
from ...tasks.data.from_dgl import edges_of
from ...tasks.own.unseen_dgl import smallest_graph, unseen_dgl
from ...tasks.own.unseen_typed import smallest_typed, unseen_typed
from ...tasks.ranking.base import Retrieval
from ...tasks.ranking.items import PairRetrieval
from ..config.own_files import reader_settings
from ..errors import UsageError
from ..running.restoring import Restored
from ..training.neural import NeuralEstimator


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise UsageError(str(error)) from error


class TrainedModel(nn.Module):
    """It treats a graph as its run treated the task's. docs/python.md gives the fields and the outputs."""

    def __init__(self, run: Restored) -> None:
        super().__init__()
        self._run = run
        self._kind = get_object(run.record.config["task"]["_target_"])
        self._kept = run.kept_tensors(is_required=True) if issubclass(self._kind, Retrieval) else None
        # Building the model draws weights, which must not move the caller's generator.
        with _plain_errors(), torch.random.fork_rng(devices=[]):
            if self._kept is None and run.preprocessing.node_types:
                data = smallest_typed(run.preprocessing)
            elif self._kept is None:
                data = unseen_dgl(smallest_graph(run.preprocessing), None, run.preprocessing)
            else:
                data = self._kind.dataset(**self._kind.kept_fields(self._kept, run.preprocessing))
            estimator = run.estimator_on(data)
        if not isinstance(estimator, NeuralEstimator):
            raise UsageError(f"{run.record.variant} has no network: `predict` applies it")
        self.model = estimator.model
        self.eval()

    def forward(self, graph: Any, features: Tensor | None = None, *, queries: Tensor | None = None) -> Tensor:
        """`features` take the place of ndata["feat"]. `queries` are for a model of links."""
        if queries is None and issubclass(self._kind, PathPrediction):
            raise UsageError(
                "nbfnet has states only for a query: give queries, as rows of (entity, relation)"
            )
        if (features if self._kept else queries) is not None:
            raise UsageError(
                "a model of links takes queries and keeps its nodes' features; any other takes no queries"
            )
        device = next(self.parameters()).device
        with _plain_errors():
            data = self._labels(graph, features) if self._kept is None else self._links(graph)
            task = self._run.task_on(data, device=device)
        return task.apply(self.model, None if queries is None else queries.to(device))

    def states(self, graph: Any, features: Tensor | None = None) -> list[Tensor]:
        """The nodes' states at each depth, from the first layer's input on."""
        found = []
        with self.model.encoder.register_forward_hook(lambda _, __, encoded: found.extend(encoded.nodes)):
            self(graph, features)
        return [each.to_dense() for each in found]

    def _labels(self, graph: Any, features: Tensor | None) -> Dataset:
        fitted = self._run.preprocessing
        if not fitted.node_types:
            return unseen_dgl(
                graph, features, fitted, reader_settings(self._run.record.config).get("directed", True)
            )
        if features is not None:
            raise UsageError('each type of nodes has features of its own: give them as its data["feat"]')
        trained_edges = self._run.kept_tensors(is_required=False).get("edges")
        _, problems, data = unseen_typed(graph, fitted, {}, trained_edges)
        if data is None or any(problems):
            raise UsageError(max(problems))
        return data

    def _links(self, graph: Any) -> Dataset:
        if self._run.preprocessing.node_types:
            raise UsageError("a model of links among several types has kept its graph: `predict` applies it")
        fitted, found = self._run.preprocessing, edges_of([graph], is_strict=False)
        if issubclass(self._kind, PathPrediction):
            fitted = replace(fitted, entities=tuple(map(str, range(graph.num_nodes()))))
        if graph.num_nodes() != len(fitted.entities):
            raise DataError(f"the model knows its own graph's {len(fitted.entities):,} nodes alone")
        edges, types = found["edges"], found["edge_type"]
        if issubclass(self._kind, PairRetrieval):
            edges, types = edges[:, edges[0] != edges[1]].sort(dim=0).values.unique(dim=1), None
        elif len(fitted.relations) > 1 and (
            types is None or ((types < 0) | (types >= len(fitted.relations))).any()
        ):
            raise DataError(f'the model takes edata["etype"], from 0 to {len(fitted.relations) - 1}')
        triples = torch.stack(
            [edges[0], torch.zeros_like(edges[0]) if types is None else types, edges[1]], dim=1
        )
        kept = (self._kept or {}) | {"train": triples, "valid": triples[:0], "test": triples[:0]}
        return self._kind.dataset(**self._kind.kept_fields(kept, fitted))
