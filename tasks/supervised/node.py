"""Predicting the labels of nodes in one graph."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Annotated, Any

import numpy as np
import torch
import torch.nn.functional as F
from annotated_types import Ge, Len
from torch import Tensor

from ...kernels import is_on_host
from ...variants.nn.arguments import Count, Positive
from ...variants.nn.linear import Features
from ...variants.stack.encoder import Encoder
from ...variants.stack.inputs import Batch
from ...variants.stack.settings import NotApplicableError
from ..batching.packed_graphs import in_batches
from ..batching.replay import Step, as_they_come
from ..batching.sampling import NeighbourSampler
from ..data import NodeDataset, Part
from ..data.datasets import PARTS
from ..data.typed import type_of_each
from ..features.columns import ROBUST_SCALING, fit_numbers
from ..features.encodings import Width
from ..features.sparse import as_matrix, compact, identities, known_identities
from ..own.nodes import loaded_nodes
from ..predictions import Predictions
from ..preprocessing import Column
from ..task import CPU, Model
from .base import ClassWeights, Head, Loss, MetricChoice, scaled_features
from .consistency import disagreement
from .one_graph import OnOneGraph, as_seen_by

# Many graphs train in at most so many batches, each of which is prepared once.
MOST_GROUPS = 16


class NodeClassification(OnOneGraph):
    from_dgl = staticmethod(loaded_nodes)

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
        consistency: Annotated[float, Ge(0)] = 0.0,
        views: Count = 4,
        sharpening: Positive = 0.5,
        class_weights: ClassWeights = None,
    ) -> None:
        super().__init__(data, split, device, True, metric, loss, head, class_weights)
        self.sampling = sampling
        self.fanout = fanout
        self.batch_size = batch_size
        self.consistency = consistency
        self.views = views
        self.sharpening = sharpening
        if laplacian and (inductive or data.snapshots):
            key = "task.inductive" if inductive else "task.date"
            raise ValueError(f"{key} rules out task.laplacian: each part's graph has other eigenvectors")
        prepare = self._typed_input if data.node_types else self._plain_input
        node_feat = prepare(data, normalize_rows, laplacian=laplacian, random_walk=random_walk)
        if inductive and not self.has_features:
            raise ValueError("task.inductive needs node features: a hidden node learns no embedding")
        self._node_names = data.node_names
        self._whole, self._shown = {}, {}
        self._samplers: dict[Part, NeighbourSampler] = {}
        self._needed: dict[Part, tuple[int, Batch | None]] = {}
        """The blocks that a part's rows depend on, with the depth that they were last made for."""
        self._groups: list[Batch] = []
        """Of many graphs, the training part's in a few fixed batches."""
        if data.node_counts is not None and not data.fitted:
            self._add_graphs(data, data.node_counts, node_feat)
        elif inductive or data.snapshots:
            for place, part in enumerate(PARTS):
                seen, is_shown = as_seen_by(part, data)
                for later in PARTS[place + 1 :] if inductive else ():
                    is_shown = is_shown.index_fill(0, self.parts[later], False)
                self._add_graph([part], seen, node_feat, is_shown)
        else:
            self._add_graph(PARTS, data, node_feat, torch.ones(data.nodes, dtype=torch.bool))

    def _plain_input(self, data: NodeDataset, normalize_rows: bool, **shape: int) -> Features:
        features, columns = scaled_features(data, self.parts["train"])
        trained, is_early = as_seen_by("train", data)
        names = tuple(compress(data.node_names, is_early.tolist()))
        embeddings = len(names) or len(data.targets)
        self.preprocessing = self._preprocessing(
            data,
            node_feats=embeddings if features is None else features.shape[1],
            node_vocabulary=(embeddings,) if features is None else (),
            **shape,
        )
        if not data.fitted:
            weight = _weight_scaling(trained, self.parts["train"])
            self.preprocessing = replace(
                self.preprocessing, entities=names, columns=columns, edge_weight=weight
            )
        if features is not None:
            return compact(F.normalize(features, p=1) if normalize_rows else features)
        if data.fitted or data.snapshots:
            return known_identities(data.node_names or tuple(map(str, range(data.nodes))), self.preprocessing)
        return identities(embeddings)

    def _typed_input(self, data: NodeDataset, normalize_rows: bool, **shape: int) -> Features:
        """The training rows scale the labelled type's columns. All that training sees scale the others'."""
        if normalize_rows:
            raise ValueError("task.normalize_rows is for a graph with one type of nodes")
        is_seen = as_seen_by("train", data)[1]
        is_other = type_of_each(data.node_types or []) > 0
        is_trained = (is_seen & is_other).index_fill(0, self.parts["train"], True)
        return self._prepare_types(data, is_seen, is_trained, **shape)[0]

    def _add_graph(
        self, parts: Sequence[Part], data: NodeDataset, node_feat: Features, is_shown: Tensor
    ) -> None:
        """Prepare the graph that these parts share."""
        home = CPU if self.sampling else self.device
        graph = self._subgraph(data, node_feat, is_shown, home)
        for part in parts:
            self._shown[part] = is_shown
            self._whole[part] = self._asking(graph, is_shown, self.parts[part], home)
        if home == CPU:
            self._samplers |= dict.fromkeys(parts, NeighbourSampler(graph, self.device))

    def _asking(self, graph: Batch, is_shown: Tensor, rows: Tensor, home: torch.device) -> Batch:
        queries = (is_shown.cumsum(0) - 1)[rows]
        return replace(graph, queries=queries.to(home), targets=self.targets[rows].to(home))

    def _add_graphs(self, data: NodeDataset, node_counts: Tensor, node_feat: Features) -> None:
        """Each part sees only the graphs in which it has rows."""
        graph_of_node = torch.repeat_interleave(node_counts)
        for part, rows in self.parts.items():
            self._add_graph([part], data, node_feat, torch.isin(graph_of_node, graph_of_node[rows]))
        rows = self.parts["train"]
        graphs = graph_of_node[rows].unique()
        count = min(len(graphs), MOST_GROUPS, len(self._whole["train"].node_feat) // self.batch_size)
        for first in range(count if count > 1 and not self.sampling else 0):
            is_shown = torch.isin(graph_of_node, graphs[first::count])
            graph = self._subgraph(data, node_feat, is_shown, self.device)
            self._groups.append(self._asking(graph, is_shown, rows[is_shown[rows]], self.device))

    @property
    def node_names(self) -> tuple[str, ...]:
        """Nodes without names have their numbers."""
        return self._node_names or tuple(map(str, self._row_names.get("id", range(len(self.targets)))))

    @property
    def has_features(self) -> bool:
        types = self.preprocessing.node_types
        return bool(types[0].width) if types else not self.schema.node_vocabulary

    def flat_features(self, part: Part) -> Any:
        whole, types = self._whole[part], self.preprocessing.node_types
        matrix = as_matrix(whole.node_feat[whole.queries])
        return matrix[:, 1 : 1 + types[0].width] if types else matrix

    def accept(self, encoder: Encoder) -> None:
        super().accept(encoder)
        if self.sampling and not encoder.takes_blocks:
            raise NotApplicableError("needs the whole graph, and cannot train on sampled neighbours")

    def steps(self, model: Model, rng: np.random.Generator, epoch: int) -> Iterable[Step]:
        whole = self._whole["train"]
        if self._groups:
            return as_they_come(self._groups[each] for each in rng.permutation(len(self._groups)))
        if not self.sampling:
            return [Step(lambda: whole, "train")]
        batches = in_batches(torch.from_numpy(rng.permutation(len(whole.queries))), self.batch_size)
        return as_they_come(
            replace(whole, queries=whole.queries[rows], targets=whole.targets[rows]) for rows in batches
        )

    def loss(self, model: Model, batch: Batch) -> Tensor:
        if self.consistency:
            return self._consistent_loss(model, batch)
        if not self.sampling:
            return self._loss(model.head(self._states(model, batch)), batch.targets)
        batch = self._sampled(model, batch)
        return self._loss(model.head(model.encoder(batch).nodes[-1]), batch.targets)

    def _sampled(self, model: Model, batch: Batch) -> Batch:
        # The last fan-out serves all deeper layers.
        fanout = [self.fanout[min(depth, len(self.fanout) - 1)] for depth in range(model.encoder.depth)]
        return self._samplers["train"].sample(batch, fanout)

    def _consistent_loss(self, model: Model, batch: Batch) -> Tensor:
        """Each view has its own dropout. With sampling, a batch of random nodes stands for all of them."""
        views = [batch] * self.views
        labelled = batch.queries
        if self.sampling:
            drawn = torch.randint(len(batch.node_feat), (self.batch_size,))
            nodes, places = torch.cat([labelled, drawn]).unique(return_inverse=True)
            views = [self._sampled(model, replace(batch, queries=nodes)) for _ in views]
            labelled = places[: len(labelled)].to(self.device)
        outputs = torch.stack([model.head(model.encoder(view).nodes[-1]) for view in views])
        targets = torch.cat([view.targets for view in views])
        supervised = self._loss(outputs.index_select(1, labelled).flatten(0, 1), targets)
        return supervised + self.consistency * disagreement(outputs, self.kind, self.sharpening)

    @torch.no_grad()
    def predict(self, model: Model, part: Part, with_embeddings: bool = False) -> Predictions:
        states = self._exact_states(model, part)
        return Predictions(model.head(states), embeddings=states if with_embeddings else None)

    @torch.no_grad()
    def evaluate(self, model: Model, part: Part) -> dict[str, float]:
        """The forward pass and the first half of scoring are one step, which a GPU can replay."""

        def work(batch: Batch) -> dict[str, Tensor]:
            outputs = model.head(self._exact_states(model, part))
            return self._score_on_device(outputs, batch.targets.to(self.device))

        whole = self._whole[part]
        step = Step(lambda: whole, None if self.sampling else part)
        return self._score_on_host(model.runner.run("evaluate", step, work), whole.targets)

    def apply(self, model: Model, queries: Tensor | None) -> Tensor:
        whole = self.whole_graph.to(self.device)
        states = model.encoder(whole).nodes[-1]
        return self.in_users_units(
            model.head(states[whole.queries] if self.preprocessing.node_types else states)
        )

    def _exact_states(self, model: Model, part: Part) -> Tensor:
        if self.sampling:
            return self._samplers[part].infer(model.encoder, self._whole[part].queries)
        return self._states(model, self._whole[part])

    def _states(self, model: Model, batch: Batch) -> Tensor:
        """The queries' last states. Where it can, the model computes only the nodes that they depend on."""
        encoder = model.encoder
        # The test part is scored too seldom to repay the making of its blocks.
        for part in PARTS[:2]:
            if batch is self._whole[part] and is_on_host(batch.queries) and encoder.is_local:
                if self._needed.get(part, [None])[0] != encoder.depth:
                    self._needed[part] = encoder.depth, self._samplers[part].needed_for(batch, encoder.depth)
                if (needed := self._needed[part][1]) is not None:
                    return encoder(needed).nodes[-1]
        return encoder(batch).nodes[-1].index_select(0, batch.queries)


def _weight_scaling(data: NodeDataset, train: Tensor) -> Column | None:
    """Self-loops have weight 1, so the unit of unscaled weights would decide how much the edges count."""
    if data.edge_weight is None or ROBUST_SCALING not in data.reading:
        return None
    is_trained = torch.zeros(len(data.targets), dtype=torch.bool).index_fill_(0, train, True)
    return fit_numbers("weight", data.edge_weight[is_trained[data.edges].all(dim=0)].numpy(), keeps_zero=True)
