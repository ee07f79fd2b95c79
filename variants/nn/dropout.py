from torch import Tensor, nn

from ...kernels import dropout
from .linear import Features


class Dropout(nn.Module):
    """Dropout that also takes sparse features, for which it draws only at the non-zeros."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        if not 0 <= rate <= 1:
            raise ValueError(f"a dropout rate lies between 0 and 1, not at {rate}")
        self.rate = rate

    def forward(self, h: Features) -> Features:
        if not (self.training and self.rate):
            return h
        return dropout(h, self.rate) if isinstance(h, Tensor) else h.dropout(self.rate)
