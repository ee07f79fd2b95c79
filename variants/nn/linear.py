"""Linear maps that take dense or sparse features."""

import torch
from torch import Tensor, nn

from ...kernels import Factors, Lookup, SparseRows, is_left_to_torch, linear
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
        if isinstance(h, Tensor):
            return linear(h, self.weight, self.bias)
        return h @ self.weight if self.bias is None else h @ self.weight + self.bias

    @property
    def is_plain(self) -> bool:
        """Whether a call does no more than apply the weights, so that a fused kernel may read those."""
        return type(self) is Projection and not has_hooks(self)

    def deferred(self, edge_feat: Tensor) -> Tensor | Factors:
        """Map edge features lazily, so that `propagate` need not store an (edges, width) result."""
        can_defer = self.is_plain and self.bias is None and edge_feat.dim() == 2
        return Factors(edge_feat, self.weight) if can_defer else self(edge_feat)


class Linear(nn.Linear):
    """torch's layer, with its weights and their initialisation, on the fastest dense product."""

    def forward(self, input: Tensor) -> Tensor:
        if is_left_to_torch(input, self.out_features):
            return super().forward(input)
        return linear(input, self.weight.T, self.bias)


class GRUCell(nn.GRUCell):
    """torch's cell, likewise."""

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        if hx is None or is_left_to_torch(input, 3 * self.hidden_size):
            return super().forward(input, hx)
        widths = [2 * self.hidden_size, self.hidden_size]
        gates, candidate = linear(input, self.weight_ih.T, self.bias_ih).split(widths, dim=1)
        own_gates, own_candidate = linear(hx, self.weight_hh.T, self.bias_hh).split(widths, dim=1)
        reset, update = (gates + own_gates).sigmoid_().chunk(2, dim=1)
        return candidate.addcmul(reset, own_candidate).tanh_().lerp(hx, update)
