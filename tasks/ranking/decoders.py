"""Link decoders. Each gives a vector for every query and for every answer; their product is the score."""

from typing import Literal, TypeAlias

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...kernels import embedded
from ...variants.nn.dropout import Dropout
from ...variants.nn.linear import glorot
from ...variants.stack.encoder import Encoded, Encoder

DecoderName: TypeAlias = Literal["distmult", "complex"]


class DistMult(nn.Module):
    """score(h, r, t) = Σ_k h_k r_k t_k (Yang et al. 2015).

    Relation r + `relations` is r read backwards. With `reciprocal` it has a vector of its own, without
    which DistMult cannot tell a relation's direction.
    """

    def __init__(self, encoder: Encoder, relations: int, reciprocal: bool, dropout: float) -> None:
        super().__init__()
        self.distinct = 2 * relations if reciprocal else relations
        self.dropout = Dropout(dropout)
        # An encoder's relation states serve where they have the entities' width.
        is_given = encoder.relations is not None and encoder.width == encoder.stack.hidden
        self.relations = None if is_given else glorot(self.distinct, encoder.width)

    def relation_vectors(self, encoded: Encoded) -> Tensor:
        relations = encoded.relations if self.relations is None else self.relations
        assert relations is not None
        return relations

    def forward(self, encoded: Encoded, queries: Tensor) -> Tensor:
        entities = embedded(queries[:, 0], encoded.nodes[-1])
        vectors = embedded(queries[:, 1] % self.distinct, self.relation_vectors(encoded))
        return self.dropout(self.combine(entities, vectors, queries[:, 1:] >= self.distinct))

    def combine(self, entities: Tensor, relations: Tensor, is_backwards: Tensor) -> Tensor:
        return entities * relations

    def answers(self, encoded: Encoded) -> Tensor:
        return encoded.nodes[-1]


class ComplEx(DistMult):
    """score(h, r, t) = Re Σ_k h_k r_k t̄_k (Trouillon et al. 2016); a vector is real parts, then imaginary."""

    def __init__(self, encoder: Encoder, relations: int, reciprocal: bool, dropout: float) -> None:
        if encoder.width % 2:
            raise ValueError(f"ComplEx needs an even width, not {encoder.width}")
        super().__init__(encoder, relations, reciprocal, dropout)

    def combine(self, entities: Tensor, relations: Tensor, is_backwards: Tensor) -> Tensor:
        (a, b), (c, d) = entities.chunk(2, dim=1), relations.chunk(2, dim=1)
        d = torch.where(is_backwards, -d, d)
        return torch.cat([a * c - b * d, a * d + b * c], dim=1)


class Cosine(nn.Module):
    """score(i, j) = the cosine between the two items' states, after a linear map."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, width)

    def forward(self, encoded: Encoded, queries: Tensor) -> Tensor:
        return F.normalize(self.linear(embedded(queries[:, 0], encoded.nodes[-1])))

    def answers(self, encoded: Encoded) -> Tensor:
        return F.normalize(self.linear(encoded.nodes[-1]))


DECODERS = {"distmult": DistMult, "complex": ComplEx}
