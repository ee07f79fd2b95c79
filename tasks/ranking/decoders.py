"""Link decoders. Each makes a vector for every query and every candidate answer, and scores their pairs."""

from collections.abc import Callable
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...kernels import Structure, edge_dot, embedded, product
from ...variants.nn.dropout import Dropout
from ...variants.nn.linear import Linear, glorot
from ...variants.stack.encoder import Encoded, Encoder

type DecoderChoice = Literal["distmult", "complex", "transe", "rotate"] | Callable[..., nn.Module]


class Scorer(nn.Module):
    """`forward(encoded, queries)` returns a vector for each row of (entity, relation)."""

    def candidates(self, encoded: Encoded) -> Tensor:
        """Return a vector for each entity as an answer."""
        return encoded.nodes[-1]

    def score(self, queries: Tensor, candidates: Tensor) -> Tensor:
        """Return every query's score for every candidate, as (queries, candidates). Higher is likelier."""
        return product(queries, candidates.T)

    @property
    def is_dot_product(self) -> bool:
        return type(self).score is Scorer.score

    def score_own(self, queries: Tensor, candidates: Tensor, ids: Tensor) -> Tensor:
        """Return each query's scores for the candidates that its row of `ids` names."""
        if not self.is_dot_product:
            return torch.vmap(self.score)(queries[:, None], embedded(ids, candidates))[:, 0]
        if ids.shape[1] == 1:
            return (queries * embedded(ids[:, 0], candidates)).sum(dim=1, keepdim=True)
        # Dot products need no copy of a vector for each pair.
        owners = torch.arange(len(ids), device=ids.device).repeat_interleave(ids.shape[1])
        pairs = Structure.from_edges(ids.flatten(), owners, len(candidates), len(ids))
        return edge_dot(pairs, candidates, queries).view(ids.shape)


class Decoder(Scorer):
    """The base of decoders for knowledge graphs. A subclass defines `combine`, and may redefine `score`.

    Relation r + `relations` is r read backwards. With `reciprocal` it has a vector of its own.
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
        """Return the queries' vectors. `is_backwards` marks those that read a shared vector backwards."""
        raise NotImplementedError

    def cubed_moduli(self, vectors: Tensor) -> Tensor:
        return vectors.abs() ** 3


class DistMult(Decoder):
    """score(h, r, t) = Σ_k h_k r_k t_k (Yang et al. 2015). Without `reciprocal` it has no direction."""

    def combine(self, entities: Tensor, relations: Tensor, is_backwards: Tensor) -> Tensor:
        return entities * relations

    def relate(self, heads: Tensor, tails: Tensor, is_backwards: Tensor) -> Tensor:
        """The vectors whose products with a relation's are the triples' scores."""
        return heads * tails


class ComplexDecoder(Decoder):
    """A query is its entity times its relation, as complex numbers: real parts, and then imaginary ones."""

    def __init__(self, encoder: Encoder, relations: int, reciprocal: bool, dropout: float) -> None:
        if encoder.width % 2:
            raise ValueError(f"{type(self).__name__} needs an even width, not {encoder.width}")
        super().__init__(encoder, relations, reciprocal, dropout)

    def combine(self, entities: Tensor, relations: Tensor, is_backwards: Tensor) -> Tensor:
        a, b = entities.chunk(2, dim=1)
        c, d = relations.chunk(2, dim=1)
        d = torch.where(is_backwards, -d, d)
        return torch.cat([a * c - b * d, a * d + b * c], dim=1)

    def cubed_moduli(self, vectors: Tensor) -> Tensor:
        return _squared_moduli(vectors) ** 1.5


def _squared_moduli(vectors: Tensor) -> Tensor:
    real, imaginary = vectors.square().chunk(2, dim=1)
    return real + imaginary


def _nearness(queries: Tensor, candidates: Tensor) -> Tensor:
    """Minus the Euclidean distances, by one dense product."""
    squares = queries.square().sum(dim=1, keepdim=True) + candidates.square().sum(dim=1)
    return -(squares - 2 * queries @ candidates.T).clamp(min=1e-6).sqrt()


class ComplEx(ComplexDecoder):
    """score(h, r, t) = Re Σ_k h_k r_k t̄_k (Trouillon et al. 2016)."""

    def relate(self, heads: Tensor, tails: Tensor, is_backwards: Tensor) -> Tensor:
        a, b = heads.chunk(2, dim=1)
        c, d = tails.chunk(2, dim=1)
        imaginary = a * d - b * c
        return torch.cat([a * c + b * d, torch.where(is_backwards, -imaginary, imaginary)], dim=1)


class TransE(Decoder):
    """score(h, r, t) = −|h + r − t| (Bordes et al. 2013)."""

    def combine(self, entities: Tensor, relations: Tensor, is_backwards: Tensor) -> Tensor:
        return entities + torch.where(is_backwards, -relations, relations)

    def score(self, queries: Tensor, candidates: Tensor) -> Tensor:
        return _nearness(queries, candidates)


class RotatE(ComplexDecoder):
    """score(h, r, t) = −|h ∘ r − t|, where each r_k has the modulus 1 (Sun et al. 2019)."""

    def combine(self, entities: Tensor, relations: Tensor, is_backwards: Tensor) -> Tensor:
        rotations = relations * (_squared_moduli(relations) + 1e-12).rsqrt().repeat(1, 2)
        return super().combine(entities, rotations, is_backwards)

    def score(self, queries: Tensor, candidates: Tensor) -> Tensor:
        return _nearness(queries, candidates)


class Cosine(Scorer):
    """score(i, j) = the cosine between the two items' states, after a linear map."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = Linear(width, width)

    def forward(self, encoded: Encoded, queries: Tensor) -> Tensor:
        return F.normalize(self.linear(embedded(queries[:, 0], encoded.nodes[-1])))

    def candidates(self, encoded: Encoded) -> Tensor:
        return F.normalize(self.linear(encoded.nodes[-1]))


DECODERS = {"distmult": DistMult, "complex": ComplEx, "transe": TransE, "rotate": RotatE}
