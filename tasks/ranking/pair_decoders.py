"""Decoders for plain links. Each is built as `Decoder(width, dropout)`, and scores rows of two nodes."""

from collections.abc import Callable
from typing import Literal

from torch import Tensor, nn

from ...kernels import Structure, edge_dot, embedded, weighted_sum
from ...variants.nn.dropout import Dropout
from ...variants.nn.linear import Linear
from ...variants.nn.norms import LayerNorm
from .common_neighbours import common_neighbours

type PairDecoderChoice = Literal["dot", "mlp", "ncn"] | Callable[..., nn.Module]


def _hidden_layer(width: int, dropout: float) -> nn.Module:
    return nn.Sequential(Linear(width, width), LayerNorm(width), nn.ReLU(), Dropout(dropout))


def _products(h: Tensor, pairs: Tensor) -> Tensor:
    return embedded(pairs[:, 0], h) * embedded(pairs[:, 1], h)


def pair_dots(h: Tensor, pairs: Tensor) -> Tensor:
    first, second = pairs.T.contiguous()
    return edge_dot(Structure.from_edges(first, second, len(h)), h, h)


class Dot(nn.Module):
    """score(i, j) = h_i · h_j."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()

    def forward(self, graph: Structure, h: Tensor, pairs: Tensor) -> Tensor:
        return pair_dots(h, pairs)


class ProductMLP(nn.Module):
    """score(i, j) = MLP(h_i ∘ h_j)."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.mlp = nn.Sequential(_hidden_layer(width, dropout), Linear(width, 1))

    def forward(self, graph: Structure, h: Tensor, pairs: Tensor) -> Tensor:
        return self.mlp(_products(h, pairs)).squeeze(1)


class NCN(nn.Module):
    """score(i, j) = MLP(MLP(h_i ∘ h_j) + MLP(Σ_k h_k)), over the common neighbours k (Wang et al. 2024)."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.of_pair = _hidden_layer(width, dropout)
        self.of_common = _hidden_layer(width, dropout)
        self.mlp = nn.Sequential(_hidden_layer(width, dropout), Linear(width, 1))

    def forward(self, graph: Structure, h: Tensor, pairs: Tensor) -> Tensor:
        common = weighted_sum(common_neighbours(graph, pairs), h)
        return self.mlp(self.of_pair(_products(h, pairs)) + self.of_common(common)).squeeze(1)


PAIR_DECODERS = {"dot": Dot, "mlp": ProductMLP, "ncn": NCN}
