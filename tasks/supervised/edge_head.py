"""From the states of an edge's ends, and its features, to its scores."""

import math

import torch
from torch import Tensor, nn

from ...kernels import Structure, edge_dot, leaky_dot
from ...variants.nn.dropout import Dropout
from ...variants.nn.linear import Linear, glorot

HEADS = 4
MIXED = 32


class EdgeHead(nn.Module):
    """In each of a few heads, an edge i → j gets a sum v · ReLU(A h_i + B h_j) and a match P h_i · Q h_j.

    Its scores are a linear map of those, plus an MLP of those and its features if it has any. So no tensor
    as wide as the states is made for the edges.
    """

    def __init__(self, width: int, edge_feats: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.shape = HEADS, math.ceil(width / HEADS)
        self.ends = nn.ModuleList(Linear(width, math.prod(self.shape)) for _ in "ABPQ")
        self.vectors = glorot(*self.shape)
        self.scores = Linear(2 * HEADS, outputs)
        self.mlp = None
        if edge_feats:
            first, last = Linear(2 * HEADS + edge_feats, MIXED), Linear(MIXED, outputs)
            self.mlp = nn.Sequential(first, nn.ReLU(inplace=True), Dropout(dropout), last)

    def forward(self, h: Tensor, edges: Structure, features: Tensor) -> Tensor:
        a, b, p, q = (each(h).unflatten(1, self.shape) for each in self.ends)
        matches = edge_dot(edges, p / math.sqrt(self.shape[1]), q, HEADS)
        pairs = torch.cat([leaky_dot(edges, a, b, self.vectors, 0.0), matches], dim=1)
        scores = self.scores(pairs)
        return scores if self.mlp is None else scores + self.mlp(torch.cat([pairs, features], dim=1))
