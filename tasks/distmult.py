import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..variants import Encoded, Encoder
from ..variants.parts import Dropout


class DistMult(nn.Module):
    """The decoder of Yang et al. (2015): score(h, r, t) = Σ_k h_k r_k t_k.

    Relation r + `relations` is r read backwards. With `reciprocal` it has a vector of its own, without
    which DistMult cannot tell a relation's direction.
    """

    def __init__(self, encoder: Encoder, relations: int, reciprocal: bool, dropout: float) -> None:
        super().__init__()
        self.distinct = 2 * relations if reciprocal else relations
        self.dropout = Dropout(dropout)
        self.relations = None
        if encoder.relations is None:
            self.relations = nn.Parameter(nn.init.xavier_uniform_(torch.empty(self.distinct, encoder.width)))

    def forward(self, encoded: Encoded, queries: Tensor) -> Tensor:
        """For each (entity, relation), the vector whose product with an answer's state is its score."""
        relations = encoded.relations if self.relations is None else self.relations
        assert relations is not None
        entities = F.embedding(queries[:, 0], encoded.nodes[-1])
        return self.dropout(entities * F.embedding(queries[:, 1] % self.distinct, relations))
