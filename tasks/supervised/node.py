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

from ...kernels import Structure, constant, is_on_host
from ...variants.nn.arguments import Count, Positive
from ...variants.nn.linear import Features
from ...variants.stack.encoder import Encoder
from ...variants.stack.inputs import Batch, LayerGraph
from ...variants.stack.settings import NotApplicableError
from ..batching.further_inputs import further_inputs
from ..batching.packed_graphs import in_batches
from ..batching.replay import Step, as_they_come
from ..batching.sampling import NeighbourSampler
from ..data import NodeDataset, Part
from ..data.datasets import PARTS
from ..data.from_dgl import node_dataset
from ..data.same_graph import sample_of_edges
from ..features.columns import ROBUST_SCALING, fit_numbers, scaled
from ..features.encodings import Width, positional_encodings
from ..features.sparse import as_matrix, compact, identities, known_identities
from ..predictions import Predictions
from ..preprocessing import Column
from ..task import CPU, Model
from .base import ClassWeights, Head, Loss, MetricChoice, Supervised, scaled_features
from .consistency import disagreement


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
        if data.features is None and inductive:
            raise ValueError("task.inductive needs node features: a hidden node learns no embedding")
        if laplacian and (inductive or data.snapshots):
            key = "task.inductive" if inductive else "task.date"
            raise ValueError(f"{key} rules out task.laplacian: each part's graph has other eigenvectors")
        features, columns = scaled_features(data, self.parts["train"])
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
        self._node_names = data.node_names
        self._whole: dict[Part, Batch] = {}
        self._shown: dict[Part, Tensor] = {}
        self._samplers: dict[Part, NeighbourSampler] = {}
        self._needed: dict[Part, tuple[int, Batch | None]] = {}
        """The blocks that a part's rows depend on, with the depth that they were last made for."""
        if inductive or data.snapshots:
            for place, part in enumerate(PARTS):
                self._add_graph([part], data, node_feat, hidden=PARTS[place + 1 :] if inductive else ())
        else:
            self._add_graph(PARTS, data, node_feat, hidden=())

    def _add_graph(
        self, parts: Sequence[Part], data: NodeDataset, node_feat: Features, hidden: Sequence[Part]
    ) -> None:
        """Prepare the graph that these parts share, which lacks the nodes of the `hidden` parts."""
        seen, is_shown = _as_seen_by(parts[0], data)
        for part in hidden:
            is_shown = is_shown.index_fill(0, self.parts[part], False)
        home = CPU if self.sampling else self.device
        graph = self._subgraph(seen, node_feat, is_shown).to(home)
        for values in (graph.node_feat, graph.layer_graphs[0].inputs.get("edge_type")):
            if isinstance(values, Tensor):
                constant(values)
        new_ids = is_shown.cumsum(0) - 1
        for part in parts:
            self._shown[part] = is_shown
            rows = self.parts[part]
            queries = new_ids[rows].to(home)
            self._whole[part] = replace(graph, queries=queries, targets=data.targets[rows].to(home))
        if home == CPU:
            self._samplers |= dict.fromkeys(parts, NeighbourSampler(graph, self.device))

    @property
    def whole_graph(self) -> Batch:
        return self._whole["test"]

    def kept_tensors(self) -> dict[str, Tensor]:
        """Embeddings mean nothing in another graph, so `predict` needs to know this one again."""
        if not self.schema.node_vocabulary:
            return {}
        graph = self._whole["train"].layer_graphs[0].graph
        return {"edges": sample_of_edges(torch.stack([graph.src.ids, graph.dst.ids]))}

    @property
    def node_names(self) -> tuple[str, ...]:
        """Nodes without names have their numbers."""
        return self._node_names or tuple(map(str, self._row_names.get("id", range(len(self.targets)))))

    def graph_seen_by(self, part: Part) -> tuple[Batch, Tensor]:
        """The graph on which the part is predicted, and its nodes' numbers in the data."""
        return self._whole[part], self._shown[part].nonzero().flatten()

    def edges_seen_by(self, part: Part) -> Tensor:
        """That graph's edges, between the nodes' numbers in the data."""
        whole, nodes = self.graph_seen_by(part)
        graph = whole.layer_graphs[0].graph
        return nodes[torch.stack([graph.src.ids, graph.dst.ids]).cpu()]

    @property
    def has_features(self) -> bool:
        return not self.schema.node_vocabulary

    def flat_features(self, part: Part) -> Any:
        whole = self._whole[part]
        return as_matrix(whole.node_feat[whole.queries])

    def _subgraph(self, data: NodeDataset, node_feat: Features, is_shown: Tensor) -> Batch:
        """The graph of these nodes, renumbered in their order, and the edges between them."""
        edges = data.edges
        kept = {}
        if not is_shown.all():
            kept["node"] = is_shown.nonzero().flatten()
            kept["edge"] = is_shown[edges].all(dim=0).nonzero().flatten()
            node_feat = node_feat[kept["node"]]
            edges = (is_shown.cumsum(0) - 1)[edges[:, kept["edge"]]]
        inputs = further_inputs(data, **kept)
        if scaling := self.preprocessing.edge_weight:
            inputs["edge_weight"] = scaled(inputs["edge_weight"][:, None], [scaling]).flatten()
        layer_graph = LayerGraph(Structure.from_edges(edges[0], edges[1], len(node_feat)), inputs)
        widths = self.schema.laplacian, self.schema.random_walk
        encodings = positional_encodings(edges, [len(node_feat)], [edges.shape[1]], *widths)
        return Batch((layer_graph,), node_feat, encodings=encodings)

    def accept(self, encoder: Encoder) -> None:
        super().accept(encoder)
        if self.sampling and not encoder.takes_blocks:
            raise NotApplicableError("needs the whole graph, and cannot train on sampled neighbours")

    def steps(self, model: Model, rng: np.random.Generator, epoch: int) -> Iterable[Step]:
        whole = self._whole["train"]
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
        return self.in_users_units(model.head(model.encoder(self.whole_graph.to(self.device)).nodes[-1]))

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


def _as_seen_by(part: Part, data: NodeDataset) -> tuple[NodeDataset, Tensor]:
    """The data with the edges up to the part's last date, and a mask of the nodes up to it."""
    if not data.snapshots:
        return data, torch.ones(len(data.targets), dtype=torch.bool)
    edges: dict[str, Any] = dict(data.snapshots[PARTS.index(part)])
    shown = edges.pop("nodes")
    return replace(data, **edges), shown


def _weight_scaling(data: NodeDataset, train: Tensor) -> Column | None:
    """Self-loops have weight 1, so the unit of unscaled weights would decide how much the edges count."""
    if data.edge_weight is None or ROBUST_SCALING not in data.reading:
        return None
    is_trained = torch.zeros(len(data.targets), dtype=torch.bool).index_fill_(0, train, True)
    return fit_numbers("weight", data.edge_weight[is_trained[data.edges].all(dim=0)].numpy(), keeps_zero=True)
