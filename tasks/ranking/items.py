"""What tasks on one graph of undirected pairs share: recommendation, and plain links."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from ...kernels import SparseRows, Structure
from ..data import ItemDataset
from ..preprocessing import Preprocessing
from ..task import Model
from .base import Retrieval


class PairRetrieval(Retrieval):
    dataset = ItemDataset

    @property
    def ends(self) -> tuple[range, range]:
        """The nodes that can be a pair's source, and those that can be its destination."""
        return range(self.entities), range(self.entities)

    def _both_ways(self, triples: Tensor) -> Tensor:
        return torch.cat([triples, triples.flip(1)])

    def _no_rivals(self, facts: Tensor) -> Tensor:
        """A node is no partner of its own."""
        items = torch.arange(self.entities, device=self.device)
        return torch.cat([facts, torch.stack([items, torch.zeros_like(items), items], dim=1)])

    @abstractmethod
    def pair_scorer(self, model: Model) -> Callable[[Tensor], Tensor]:
        """A function from rows of two nodes to their scores. Higher is likelier."""

    def apply(self, model: Model, queries: Tensor | None) -> Tensor:
        return (
            model.encoder(self.whole_graph).nodes[-1] if queries is None else self.pair_scorer(model)(queries)
        )

    def kept_tensors(self) -> dict[str, Tensor]:
        """With the features as the model gets them."""
        features = self.whole_graph.node_feat
        kept = {"features": features}
        if isinstance(features, SparseRows):
            entries = features.entries
            kept = {
                "entries": torch.stack([entries.src.ids, entries.dst.ids]).int(),
                "values": features.values,
            }
        return super().kept_tensors() | {
            name: each.to_dense().cpu().contiguous() for name, each in kept.items()
        }

    @classmethod
    def kept_fields(cls, kept: Mapping[str, Tensor], fitted: Preprocessing) -> dict[str, Any]:
        size, schema = len(fitted.entities), fitted.schema
        features = kept.get("features", torch.empty(size, 0))
        if "entries" in kept and not schema.node_vocabulary:
            entries = Structure.from_edges(kept["entries"][0], kept["entries"][1], schema.node_feats, size)
            features = SparseRows(entries, kept["values"]).to_dense()
        return super().kept_fields(kept, fitted) | {"features": features}
