"""Telling a plain graph's missing edges from pairs of nodes that are no edge."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...variants.nn.arguments import Count, Rate
from ...variants.stack.encoder import Encoder
from ...variants.stack.inputs import Batch, Schema
from ..data import PairDataset, Part
from ..data.from_dgl import pair_dataset
from ..data.ogb_evaluator import link_hits
from ..features.columns import fit_columns, model_inputs
from ..features.encodings import Width
from ..features.sparse import compact, identities
from ..metrics import METRICS, Metric
from ..predictions import Predictions
from ..preprocessing import Preprocessing
from ..task import CPU, Model
from .items import PairRetrieval
from .pair_decoders import PAIR_DECODERS, PairDecoderChoice

HITS_AT = (20, 50, 100)
PAIRS_AT_ONCE = 2**14


class PlainLinkPrediction(PairRetrieval):
    """A part's row is a held-out edge and a pair that is no edge. An edge is ranked against all of those."""

    from_dgl = staticmethod(pair_dataset)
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
        features, size = data.features, len(data.entities)
        if data.columns:
            # No edge has a part in this, so all nodes count.
            features = model_inputs(features, data.columns, fit_columns(data.columns, features))
        width = features.shape[1]
        schema = Schema(
            width or size,
            outputs=0,
            node_vocabulary=() if width else (size,),
            inputs=("edge_type",),
            laplacian=laplacian,
            random_walk=random_walk,
        )
        self.preprocessing = Preprocessing(schema, data.entities)
        node_feat = compact(features) if width else identities(size)
        super().__init__(data, split, device, node_feat, batch_size, None, hide_targets)
        non_edges = data.non_edges.to(device)
        self.non_edges = {
            "valid": non_edges[: len(self.parts["valid"])],
            "test": non_edges.flip(0)[: len(self.parts["test"])],
        }

    @classmethod
    def kept_fields(cls, kept: Mapping[str, Tensor], fitted: Preprocessing) -> dict[str, Any]:
        return super().kept_fields(kept, fitted) | {"non_edges": torch.empty(0, 2, dtype=torch.int64)}

    def head(self, encoder: Encoder) -> nn.Module:
        return self.decoder(encoder.width, self.decoder_dropout)

    def loss(self, model: Model, batch: Batch) -> Tensor:
        """Against as many random pairs. A batch has each of its edges both ways, and one is enough."""
        edges = torch.stack([batch.queries[:, 0], batch.targets], dim=1)[: len(batch.targets) // 2]
        pairs = torch.cat([edges, torch.randint_like(edges, self.entities)])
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
