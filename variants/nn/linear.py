"""Linear maps that take dense or sparse features."""

from typing import TypeAlias

import torch
from torch import Tensor, nn

from ...kernels import Factors, Lookup, SparseRows
from ...kernels.torch_internals import has_hooks

Features: TypeAlias = Tensor | SparseRows | Lookup


def glorot(*shape: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(shape)))


class Projection(nn.Module):
    """A linear map with Glorot's initialisation that also takes sparse rows."""

    def __init__(self, in_feats: int, out_feats: int, bias: bool = False) -> None:
        super().__init__()
        # Inputs by outputs, so that a sparse row sums whole rows of the weight.
        self.weight = glorot(in_feats, out_feats)
        self.bias = nn.Parameter(torch.zeros(out_feats)) if bias else None

    def forward(self, h: Features) -> Tensor:
        weight, bias = self.weight, self.bias
        if bias is None:
            return h @ weight
        return torch.addmm(bias, h, weight) if isinstance(h, Tensor) and h.dim() == 2 else h @ weight + bias

    @property
    def is_plain(self) -> bool:
        """Whether its weights say all that a call does, so that a fast path may use them in its place."""
        return type(self) is Projection and not has_hooks(self)

    def deferred(self, edge_feat: Tensor) -> Tensor | Factors:
        """The result as an edge field for `propagate`, which may then never spell it out."""
        can_wait = self.is_plain and self.bias is None and edge_feat.dim() == 2
        return Factors(edge_feat, self.weight) if can_wait else self(edge_feat)
