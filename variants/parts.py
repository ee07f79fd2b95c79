"""Small modules that the variants and the stack share."""

from typing import Annotated, TypeAlias

import torch
import torch.nn.functional as F
from annotated_types import Ge, Lt
from torch import Tensor, nn

from ..kernels import SparseRows, dropout

Features: TypeAlias = Tensor | SparseRows
Count: TypeAlias = Annotated[int, Ge(1)]
Rate: TypeAlias = Annotated[float, Ge(0), Lt(1)]


class Projection(nn.Module):
    """A linear map with Glorot's initialisation that also takes sparse rows."""

    def __init__(self, in_feats: int, out_feats: int, bias: bool = False) -> None:
        super().__init__()
        # Inputs by outputs, so that a sparse row sums whole rows of the weight.
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(in_feats, out_feats)))
        self.bias = nn.Parameter(torch.zeros(out_feats)) if bias else None

    def forward(self, h: Features) -> Tensor:
        if isinstance(h, Tensor):
            return F.linear(h, self.weight.T, self.bias)
        return h @ self.weight if self.bias is None else h @ self.weight + self.bias


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        if not 0 <= rate <= 1:
            raise ValueError(f"a dropout rate lies between 0 and 1, not at {rate}")
        self.rate = rate

    def forward(self, h: Features) -> Features:
        if not self.training:
            return h
        return h.dropout(self.rate) if isinstance(h, SparseRows) else dropout(h, self.rate)


class BatchNorm(nn.BatchNorm1d):
    """Batch norm that takes its statistics from the real rows alone, those where `mask` is true.

    A single row has no variance, so it is normalised by the running statistics and leaves them alone.
    """

    def forward(self, input: Tensor, mask: Tensor | None = None) -> Tensor:
        if mask is None or not self.training:
            learns = self.training and len(input) > 1
            return F.batch_norm(input, self.running_mean, self.running_var, self.weight, self.bias, learns)
        return input.index_put((mask,), self.forward(input[mask]))


class LayerNorm(nn.LayerNorm):
    """Layer norm, callable like `BatchNorm`. Rows do not affect each other, so it needs no mask."""

    def forward(self, input: Tensor, mask: Tensor | None = None) -> Tensor:
        return super().forward(input)
