"""Predicting the labels of nodes in one graph."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np
import torch
import torch.nn.functional as F
from annotated_types import Len
from torch import Tensor

from ..kernels import Structure, constant, is_on_host
from ..variants.parts import Count, Features
from ..variants.stack.encoder import Encoder
from ..variants.stack.inputs import Batch, Hop
from ..variants.stack.settings import NotApplicableError
from .columns import fit_columns, model_inputs
from .data import NodeDataset, Part
from .data.datasets import PARTS
from .data.from_dgl import node_dataset
from .encodings import Width, positional_encodings
from .features import compact, identities, known_identities
from .packed_graphs import in_batches
from .predictions import Predicted
from .replay import Step
from .sampling import NeighbourSampler
from .supervised import Head, Loss, MetricChoice, Supervised, edge_inputs
from .task import CPU, Model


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
        nodes, features, columns = len(data.targets), data.features, ()
        if features is not None and data.columns:
            columns = (
                data.fitted.columns
                if data.fitted
                else fit_columns(data.columns, features[self.parts["train"]])
            )
            if not (columns or data.fitted):
                raise ValueError(
                    "no category occurs twice in the training part: list such columns in task.ignore"
                )
            features = model_inputs(features, data.columns, columns) if columns else features.float()
        if features is None and inductive:
            raise ValueError("task.inductive needs node features: a hidden node learns no embedding")
        if laplacian and inductive:
            raise ValueError(
                "task.inductive rules out task.laplacian: each part's graph has other eigenvectors"
            )
        self.schema = self._schema(
            data,
            node_feats=nodes if features is None else features.shape[1],
            node_vocabulary=(nodes,) if features is None else (),
            entities=data.node_names,
            columns=columns,
            laplacian=laplacian,
            random_walk=random_walk,
        )
        if features is not None and normalize_rows:
            features = F.normalize(features, p=1)
        node_feat = identities(nodes) if features is None else compact(features)
        if features is None and data.fitted:
            node_feat = known_identities(data.node_names, data.fitted)
        self._whole: dict[Part, Batch] = {}
        self._samplers: dict[Part, NeighbourSampler] = {}
        self._needed: dict[Part, tuple[int, Batch | None]] = {}
        """For the depth that was last asked for."""
        # Inductively, a part's graph lacks the nodes of the parts after it.
        for start, stop in ((0, 1), (1, 2), (2, 3)) if inductive else ((0, 3),):
            parts, hidden = PARTS[start:stop], PARTS[stop:]
            graph, new_ids = self._without(data, node_feat, [self.parts[part] for part in hidden])
            home = CPU if sampling else device
            graph = graph.to(home)
            for part in parts:
                rows = self.parts[part]
                self._whole[part] = replace(
                    graph, queries=new_ids[rows].to(home), targets=data.targets[rows].to(home)
                )
            for values in (graph.node_feat, graph.hops[0].inputs.get("edge_type")):
                if isinstance(values, Tensor):
                    constant(values)
            if home == CPU:
                self._samplers |= dict.fromkeys(parts, NeighbourSampler(graph, device))

    @property
    def whole_graph(self) -> Batch:
        return self._whole["test"]

    def _without(self, data: NodeDataset, node_feat: Features, hidden: list[Tensor]) -> tuple[Batch, Tensor]:
        """The graph without these nodes and their edges, and each node's id in it."""
        new_ids, edges, kept_edges = torch.arange(len(node_feat)), data.edges, slice(None)
        if hidden:
            shown = torch.ones(len(node_feat), dtype=torch.bool).index_fill_(0, torch.cat(hidden), False)
            kept_edges, node_feat = shown[edges].all(dim=0).nonzero().flatten(), node_feat[new_ids[shown]]
            new_ids = shown.cumsum(0) - 1
            edges = new_ids[edges[:, kept_edges]]
        hop = Hop(Structure.from_edges(edges[0], edges[1], len(node_feat)), edge_inputs(data, kept_edges))
        widths = self.schema.laplacian, self.schema.random_walk
        encodings = positional_encodings(edges, [len(node_feat)], [edges.shape[1]], *widths)
        return Batch((hop,), node_feat, encodings=encodings), new_ids

    def accept(self, encoder: Encoder) -> None:
        super().accept(encoder)
        if self.sampling and (
            encoder.virtual_node is not None or not all(layer.takes_blocks for layer in encoder.layers)
        ):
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
