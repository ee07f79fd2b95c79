"""Predicting the labels of nodes in one graph."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress
from typing import Annotated, Any

import numpy as np
import torch
import torch.nn.functional as F
from annotated_types import Len
from torch import Tensor

from ...kernels import Structure, constant, is_on_host
from ...variants.nn.arguments import Count
from ...variants.nn.linear import Features
from ...variants.stack.encoder import Encoder
from ...variants.stack.inputs import Batch, LayerGraph
from ...variants.stack.settings import NotApplicableError
from ..batching.packed_graphs import in_batches
from ..batching.replay import Step
from ..batching.sampling import NeighbourSampler
from ..data import NodeDataset, Part
from ..data.datasets import PARTS
from ..data.from_dgl import node_dataset
from ..features.columns import ROBUST_SCALING, fit_columns, fit_numbers, model_inputs, scaled
from ..features.encodings import Width, positional_encodings
from ..features.sparse import compact, identities, known_identities
from ..predictions import Predicted
from ..preprocessing import Column
from ..task import CPU, Model
from .base import Head, Loss, MetricChoice, Supervised, edge_inputs

KEPT_EDGES = 20_000


class NodeClassification(Supervised):
    from_dgl = staticmethod(node_dataset)

    def __init__(
        self,
        data: NodeDataset,
        split: int = 0,
        device: torch.device = CPU,
        normalize_rows: bool = False,
        inductive: bool = False,
        sampling: bool = False,
        fanout: Annotated[list[Count], Len(1)] = [25, 10],  # noqa: B006
        batch_size: Count = 1024,
        laplacian: Width = 0,
        random_walk: Width = 0,
        metric: MetricChoice = None,
        loss: Loss = None,
        head: Head = None,
    ) -> None:
        super().__init__(data, split, device, True, metric, loss, head)
        self.sampling, self.fanout, self.batch_size = sampling, fanout, batch_size
        if data.features is None and inductive:
            raise ValueError("task.inductive needs node features: a hidden node learns no embedding")
        if laplacian and (inductive or data.snapshots):
            key = "task.inductive" if inductive else "task.date"
            raise ValueError(f"{key} rules out task.laplacian: each part's graph has other eigenvectors")
        features, columns = self._features(data)
        trained, is_early = _as_seen_by("train", data)
        names = tuple(compress(data.node_names, is_early.tolist()))
        embeddings = len(names) or len(data.targets)
        self.preprocessing = self._preprocessing(
            data,
            node_feats=embeddings if features is None else features.shape[1],
            node_vocabulary=(embeddings,) if features is None else (),
            laplacian=laplacian,
            random_walk=random_walk,
        )
        if not data.fitted:
            weight = _weight_scaling(trained, self.parts["train"])
            self.preprocessing = replace(
                self.preprocessing, entities=names, columns=columns, edge_weight=weight
            )
        if features is not None:
            node_feat = compact(F.normalize(features, p=1) if normalize_rows else features)
        elif data.fitted or data.snapshots:
            node_feat = known_identities(data.node_names, self.preprocessing)
        else:
            node_feat = identities(embeddings)
        self._whole: dict[Part, Batch] = {}
        self._samplers: dict[Part, NeighbourSampler] = {}
        self._needed: dict[Part, tuple[int, Batch | None]] = {}
        """For the depth that was last asked for."""
        is_staged = inductive or data.snapshots
        for start, stop in ((0, 1), (1, 2), (2, 3)) if is_staged else ((0, 3),):
            parts, (seen, shown) = PARTS[start:stop], _as_seen_by(PARTS[start], data)
            # Inductively, a part's graph lacks the nodes of the parts after it.
            for later in PARTS[stop:] if inductive else ():
                shown = shown.index_fill(0, self.parts[later], False)
            graph, new_ids = self._graph_of(seen, node_feat, shown)
            home = CPU if sampling else device
            graph = graph.to(home)
            for part in parts:
                rows = self.parts[part]
                self._whole[part] = replace(
                    graph, queries=new_ids[rows].to(home), targets=data.targets[rows].to(home)
                )
            for values in (graph.node_feat, graph.layer_graphs[0].inputs.get("edge_type")):
                if isinstance(values, Tensor):
                    constant(values)
            if home == CPU:
                self._samplers |= dict.fromkeys(parts, NeighbourSampler(graph, device))

    @property
    def whole_graph(self) -> Batch:
        return self._whole["test"]

    def kept_tensors(self) -> dict[str, Tensor]:
        """Embeddings mean nothing in another graph, so `predict` needs to know this one again."""
        if not self.schema.node_vocabulary:
            return {}
        graph = self._whole["train"].layer_graphs[0].graph
        edges = torch.stack([graph.src.ids, graph.dst.ids])
        return {"edges": edges[:, :: edges.shape[1] // KEPT_EDGES + 1].int().cpu().contiguous()}

    def _features(self, data: NodeDataset) -> tuple[Tensor | None, tuple[Column, ...]]:
        if data.features is None or not data.columns:
            return data.features, ()
        columns = (
            data.fitted.columns
            if data.fitted
            else fit_columns(data.columns, data.features[self.parts["train"]])
        )
        if not (columns or data.fitted):
            raise ValueError(
                "the training part has no number, and no category twice: list such columns in task.ignore"
            )
        return model_inputs(
            data.features, data.columns, columns
        ) if columns else data.features.float(), columns

    def _graph_of(self, data: NodeDataset, node_feat: Features, shown: Tensor) -> tuple[Batch, Tensor]:
        """The graph of these nodes and the edges between them, and each node's id in it."""
        new_ids, edges, kept_edges = torch.arange(len(node_feat)), data.edges, slice(None)
        if not shown.all():
            kept_edges, node_feat = shown[edges].all(dim=0).nonzero().flatten(), node_feat[new_ids[shown]]
            new_ids = shown.cumsum(0) - 1
            edges = new_ids[edges[:, kept_edges]]
        inputs = edge_inputs(data, kept_edges)
        if self.preprocessing.edge_weight:
            inputs["edge_weight"] = scaled(
                inputs["edge_weight"][:, None], [self.preprocessing.edge_weight]
            ).flatten()
        layer_graph = LayerGraph(Structure.from_edges(edges[0], edges[1], len(node_feat)), inputs)
        widths = self.schema.laplacian, self.schema.random_walk
        encodings = positional_encodings(edges, [len(node_feat)], [edges.shape[1]], *widths)
        return Batch((layer_graph,), node_feat, encodings=encodings), new_ids

    def accept(self, encoder: Encoder) -> None:
        super().accept(encoder)
        if self.sampling and not encoder.takes_blocks:
            raise NotApplicableError("needs the whole graph, and cannot train on sampled neighbours")

    def batches(self, part: Part, rng: np.random.Generator, epoch: int = 1) -> Iterator[Batch]:
        whole = self._whole[part]
        if not self.sampling:
            yield whole
            return
        for rows in in_batches(torch.from_numpy(rng.permutation(len(whole.queries))), self.batch_size):
            yield replace(whole, queries=whole.queries[rows], targets=whole.targets[rows])

    def steps(self, model: Model, rng: np.random.Generator, epoch: int) -> Iterable[Step]:
        return super().steps(model, rng, epoch) if self.sampling else [self._whole_step("train")]

    def _whole_step(self, part: Part) -> Step:
        return Step(lambda: self._whole[part], part)

    def loss(self, model: Model, batch: Batch) -> Tensor:
        if not self.sampling:
            return self._loss(model.head(self._states(model, batch)), batch.targets)
        # The last fan-out serves all deeper layers.
        fanout = [self.fanout[min(depth, len(self.fanout) - 1)] for depth in range(model.encoder.depth)]
        batch = self._samplers["train"].sample(batch, fanout)
        return self._loss(model.head(model.encoder(batch).nodes[-1]), batch.targets)

    @torch.no_grad()
    def evaluate(self, model: Model, part: Part) -> dict[str, float]:
        def work(batch: Batch) -> dict[str, Tensor]:
            return self._measured(model.head(self._exact_states(model, part)), batch.targets.to(self.device))

        step = Step(lambda: self._whole[part]) if self.sampling else self._whole_step(part)
        return self._scores(model.runner.run("evaluate", step, work), self._whole[part].targets)

    @torch.no_grad()
    def predict(self, model: Model, part: Part, with_embeddings: bool = False) -> Predicted:
        states = self._exact_states(model, part)
        return self._predicted(model.head(states), states if with_embeddings else None)

    def _exact_states(self, model: Model, part: Part) -> Tensor:
        batch = self._whole[part]
        return (
            self._samplers[part].infer(model.encoder, batch.queries)
            if self.sampling
            else self._states(model, batch)
        )

    def _states(self, model: Model, batch: Batch) -> Tensor:
        """The queries' last states. The test part is scored too seldom to repay its blocks."""
        encoder = model.encoder
        for part in PARTS[:2]:
            if batch is self._whole[part] and is_on_host(batch.queries) and encoder.is_local:
                if self._needed.get(part, [None])[0] != encoder.depth:
                    self._needed[part] = encoder.depth, self._samplers[part].needed_for(batch, encoder.depth)
                if (needed := self._needed[part][1]) is not None:
                    return encoder(needed).nodes[-1]
        return encoder(batch).nodes[-1].index_select(0, batch.queries)


def _as_seen_by(part: Part, data: NodeDataset) -> tuple[NodeDataset, Tensor]:
    """The data with the edges up to the part's last date, and a mask of the nodes up to it."""
    if not data.snapshots:
        return data, torch.ones(len(data.targets), dtype=torch.bool)
    edges: dict[str, Any] = dict(data.snapshots[PARTS.index(part)])
    shown = edges.pop("nodes")
    return replace(data, **edges), shown


def _weight_scaling(data: NodeDataset, train: Tensor) -> Column | None:
    """Beside self-loops of weight 1, the unit of a user's weights would decide how much the edges count."""
    if data.edge_weight is None or ROBUST_SCALING not in data.reading:
        return None
    is_trained = torch.zeros(len(data.targets), dtype=torch.bool).index_fill_(0, train, True)
    return fit_numbers("weight", data.edge_weight[is_trained[data.edges].all(dim=0)].numpy(), keeps_zero=True)
