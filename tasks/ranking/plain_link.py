"""Telling a plain graph's missing edges from pairs of nodes that are no edge."""

import math
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any, Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...kernels import Structure, constant
from ...variants.nn.arguments import Count, Rate
from ...variants.nn.linear import Features
from ...variants.stack.encoder import Encoder
from ...variants.stack.inputs import Batch, LayerGraph, Schema
from ..data import PairDataset, Part
from ..data.datasets import NodeType
from ..data.ogb_evaluator import link_hits
from ..data.pairs import ends_of
from ..data.typed import type_of_each, with_reverses
from ..features.columns import fit_columns, model_inputs
from ..features.encodings import Width
from ..features.node_types import fit_types, input_width, scaled_types, typed_input
from ..features.sparse import compact, identities
from ..metrics import METRICS, Metric
from ..own.typed_links import loaded_links
from ..predictions import Predictions
from ..preprocessing import Preprocessing
from ..task import CPU, Model
from .base import Retrieval
from .items import PairRetrieval
from .pair_decoders import PAIR_DECODERS, PairDecoderChoice

HITS_AT = (20, 50, 100)
PAIRS_AT_ONCE = 2**14


class PlainLinkPrediction(PairRetrieval):
    """A part's row is a held-out edge and a pair that is no edge. An edge is ranked against all of those."""

    from_dgl = staticmethod(loaded_links)
    dataset = PairDataset

    def __init__(
        self,
        data: PairDataset,
        split: int = 0,
        device: torch.device = CPU,
        batch_size: Count = 1024,
        decoder: PairDecoderChoice = "ncn",
        decoder_dropout: Rate = 0.0,
        hide_targets: bool = True,
        metric: Literal["rocauc", "mrr", "hits@20", "hits@50", "hits@100"] = "rocauc",
        laplacian: Width = 0,
        random_walk: Width = 0,
    ) -> None:
        self.decoder = PAIR_DECODERS[decoder] if isinstance(decoder, str) else decoder
        self.decoder_dropout = decoder_dropout
        self.metric = Metric(metric, higher_is_better=True)
        self.other_edges = None if data.other_edges is None else data.other_edges.to(device)
        self._types = data.node_types or []
        encodings = {"laplacian": laplacian, "random_walk": random_walk}
        node_feat = (
            self._typed_input(data, **encodings) if self._types else self._plain_input(data, **encodings)
        )
        node_type = type_of_each(self._types) if self._types else torch.zeros(len(data.entities))
        self._node_type = constant(node_type.to(device))
        self._ends = ends_of(data.triples[0, ::2], node_type) if self._types else None
        super().__init__(data, split, device, node_feat, batch_size, None, hide_targets)
        non_edges = data.non_edges.to(device)
        self.non_edges = {
            "valid": non_edges[: len(self.parts["valid"])],
            "test": non_edges.flip(0)[: len(self.parts["test"])],
        }
        if self.ends[0] != self.ends[1] and len(non_edges):
            self.non_edges = {part: non_edges[self.parts[part]] for part in ("valid", "test")}

    def _plain_input(self, data: PairDataset, **shape: Any) -> Features:
        features, size = data.features, len(data.entities)
        if data.columns:
            # No edge has a part in this, so all nodes count.
            features = model_inputs(features, data.columns, fit_columns(data.columns, features))
        width = features.shape[1]
        vocabulary = () if width else (size,)
        schema = Schema(width or size, 0, node_vocabulary=vocabulary, inputs=("edge_type",), **shape)
        self.preprocessing = Preprocessing(schema, data.entities)
        return compact(features) if width else identities(size)

    def _typed_input(self, data: PairDataset, **shape: Any) -> Features:
        everything = torch.ones(len(data.entities), dtype=torch.bool)
        fitted = fit_types(self._types, everything, everything)
        schema = Schema(
            input_width(fitted),
            outputs=0,
            num_relations=2 * len(data.relations),
            inverse_edges=True,
            inputs=("edge_type", "node_type"),
            num_node_types=len(fitted),
            **shape,
        )
        self.preprocessing = Preprocessing(schema, data.entities, data.relations, node_types=fitted)
        self._blocks = scaled_types(self._types, fitted)
        return typed_input(self._types, fitted, self._blocks)

    @property
    def ends(self) -> tuple[range, range]:
        return self._ends or super().ends

    def _layer_graph(self, triples: Tensor) -> LayerGraph:
        if self.other_edges is None:
            return super()._layer_graph(triples)
        both_ways = with_reverses(torch.cat([triples, self.other_edges]), self.relations)
        inputs = {"edge_type": constant(both_ways["edge_type"]), "node_type": self._node_type}
        src, dst = both_ways["edges"]
        return LayerGraph(Structure.from_edges(src, dst, self.entities), inputs)

    def kept_tensors(self) -> dict[str, Tensor]:
        if self.other_edges is None:
            return super().kept_tensors()
        blocks = {f"type {place}": each.contiguous() for place, each in enumerate(self._blocks)}
        return Retrieval.kept_tensors(self) | blocks | {"other edges": self.other_edges.cpu().int()}

    @classmethod
    def kept_fields(cls, kept: Mapping[str, Tensor], fitted: Preprocessing) -> dict[str, Any]:
        fields = super().kept_fields(kept, fitted) | {"non_edges": torch.empty(0, 2, dtype=torch.int64)}
        if not fitted.node_types:
            return fields
        blocks, names = (
            [kept[f"type {place}"] for place in range(len(fitted.node_types))],
            iter(fitted.entities),
        )
        types = [
            NodeType(each.name, tuple(islice(names, len(block))), block)
            for each, block in zip(fitted.node_types, blocks, strict=True)
        ]
        return fields | {"node_types": types, "other_edges": kept["other edges"].long()}

    def head(self, encoder: Encoder) -> nn.Module:
        return self.decoder(encoder.width, self.decoder_dropout)

    def loss(self, model: Model, batch: Batch) -> Tensor:
        """Against as many random pairs. A batch has each of its edges both ways, and one is enough."""
        edges = torch.stack([batch.queries[:, 0], batch.targets], dim=1)[: len(batch.targets) // 2]
        sources, destinations = self.ends
        drawn = torch.randint_like(edges, destinations.start, destinations.stop)
        if sources != destinations:
            drawn[:, 0] = edges[:, 0]
        pairs = torch.cat([edges, drawn])
        right, wrong = model.head(batch.layer_graphs[0].graph, model.encoder(batch).nodes[-1], pairs).chunk(2)
        return F.softplus(-right).mean() + F.softplus(wrong).mean()

    def pair_scorer(self, model: Model) -> Callable[[Tensor], Tensor]:
        graph, h = self.whole_graph.layer_graphs[0].graph, model.encoder(self.whole_graph).nodes[-1]
        return lambda pairs: torch.cat([model.head(graph, h, each) for each in pairs.split(PAIRS_AT_ONCE)])

    def predicted_by(self, score: Callable[[Tensor], Tensor], part: Part) -> Predictions:
        pairs = self.triples[part][:, ::2], self.non_edges[part]
        return Predictions(torch.stack([*map(score, pairs)], dim=1))

    @torch.no_grad()
    def predict(self, model: Model, part: Part, with_embeddings: bool = False) -> Predictions:
        return self.predicted_by(self.pair_scorer(model), part)

    def score(self, predictions: Predictions, part: Part) -> dict[str, float]:
        scores = predictions.outputs.cpu().T.contiguous()
        if not scores.isfinite().all():
            return {self.metric.name: math.nan}
        right, wrong = scores
        # OGB's MRR takes a row of negatives for each edge, which for shared ones would be quadratic.
        ordered = wrong.sort().values
        above = (len(wrong) - torch.searchsorted(ordered, right, right=side) for side in (False, True))
        ranks = 1 + sum(above, torch.zeros(len(right), dtype=torch.float64)) / 2
        truth = torch.tensor([1.0, 0.0]).repeat_interleave(len(right))
        area: Any = METRICS["rocauc"].compute
        return {
            "rocauc": area(scores.view(-1, 1), truth[:, None]),
            "mrr": ranks.reciprocal().mean().item(),
            **{f"hits@{k}": link_hits(right, wrong, k) for k in HITS_AT},
        }

    def row_names(self, part: Part) -> dict[str, Any]:
        names = np.array(self.names[0], dtype=object)
        ends = torch.cat([self.triples[part][:, ::2], self.non_edges[part]], dim=1).T.cpu().numpy()
        return dict(zip(("source", "target", "negative_source", "negative_target"), names[ends], strict=True))

    def table(self, predictions: Predictions, part: Part) -> dict[str, Any]:
        right, wrong = predictions.outputs.T.cpu().numpy()
        return self.row_names(part) | {"score_pred": right, "negative_score_pred": wrong}
