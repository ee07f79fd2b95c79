"""Link prediction on a knowledge graph."""

import torch
from torch import Tensor, nn

from ..variants import Batch, Encoder, Schema
from ..variants.parts import Count, Rate
from .data import TripleDataset
from .data.from_dgl import triple_dataset
from .decoders import DECODERS, DecoderName
from .encodings import Width
from .features import identities
from .retrieval import Retrieval
from .task import CPU, Model


class LinkPrediction(Retrieval):
    from_dgl = staticmethod(triple_dataset)

    def __init__(
        self,
        data: TripleDataset,
        split: int = 0,
        device: torch.device = CPU,
        batch_size: Count = 512,
        negatives: Count | None = None,
        hide_targets: bool = True,
        decoder: DecoderName = "distmult",
        reciprocal: bool = True,
        decoder_dropout: Rate = 0.0,
        laplacian: Width = 0,
        random_walk: Width = 0,
    ) -> None:
        self.decoder, self.reciprocal, self.decoder_dropout = decoder, reciprocal, decoder_dropout
        self.schema = Schema(
            node_feats=len(data.entities),
            outputs=0,
            node_vocabulary=(len(data.entities),),
            num_relations=2 * len(data.relations),
            inverse_edges=True,
            inputs=("edge_type",),
            laplacian=laplacian,
            random_walk=random_walk,
            entities=data.entities,
            relations=data.relations,
        )
        super().__init__(
            data, split, device, identities(len(data.entities)), batch_size, negatives, hide_targets
        )

    def _both_ways(self, triples: Tensor) -> Tensor:
        heads, relations, tails = triples.unbind(1)
        return torch.cat([triples, torch.stack([tails, relations + self.relations, heads], dim=1)])

    def head(self, encoder: Encoder) -> nn.Module:
        return DECODERS[self.decoder](encoder, self.relations, self.reciprocal, self.decoder_dropout)

    def loss(self, model: Model, batch: Batch) -> Tensor:
        return self._softmax_loss(*self._vectors(model, batch), batch.targets)
