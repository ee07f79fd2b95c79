"""Linear maps that take dense or sparse features."""

import torch
from torch import Tensor, nn

from ...kernels import Factors, Lookup, SparseRows
from ...kernels.torch_internals import has_hooks

type Features = Tensor | SparseRows | Lookup


def glorot(*shape: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(shape)))


class Projection(nn.Module):
    """A linear map with Glorot's initialisation that also takes sparse rows."""

    def __init__(self, in_feats: int, out_feats: int, bias: bool = False) -> None:
        super().__init__()
        # The weight is (inputs, outputs), so that a sparse row sums whole rows of it.
        self.weight = glorot(in_feats, out_feats)
        self.bias = nn.Parameter(torch.zeros(out_feats)) if bias else None

    def forward(self, h: Features) -> Tensor:
        weight, bias = self.weight, self.bias
        if bias is None:
            return h @ weight
        return torch.addmm(bias, h, weight) if isinstance(h, Tensor) and h.dim() == 2 else h @ weight + bias

    @property
    def is_plain(self) -> bool:
        """Whether a call does no more than apply the weights, so that a fused kernel may read those."""
        return type(self) is Projection and not has_hooks(self)

    def deferred(self, edge_feat: Tensor) -> Tensor | Factors:
        """Map edge features lazily, so that `propagate` need not store an (edges, width) result."""
        can_defer = self.is_plain and self.bias is None and edge_feat.dim() == 2
        return Factors(edge_feat, self.weight) if can_defer else self(edge_feat)
