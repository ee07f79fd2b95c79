"""From a node's or a graph's state to its scores."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from ...variants.nn.dropout import Dropout
from ...variants.nn.linear import Linear
from ...variants.stack.block import ACTIVATIONS
from ...variants.stack.encoder import Encoder


def standard_head(encoder: Encoder, outputs: int, descriptors: int = 0) -> nn.Module:
    stack, width = encoder.stack, encoder.graph_width + descriptors
    if stack.jumping_knowledge == "scores":
        if stack.head_layers > 1 or encoder.set2set is not None:
            raise ValueError("model.jumping_knowledge=scores takes neither set2set nor more head layers")
        widths = [*encoder.readout.joined_widths, *[descriptors] * bool(descriptors)]
        return SummedScores(widths, outputs, stack.head_dropout)
    if stack.head_layers == 1 and not stack.head_dropout:
        return Linear(width, outputs)
    parts = []
    for _ in range(stack.head_layers - 1):
        parts += [Dropout(stack.head_dropout), Linear(width, width), ACTIVATIONS[stack.activation]()]
    return nn.Sequential(*parts, Dropout(stack.head_dropout), Linear(width, outputs))


class SummedScores(nn.Module):
    """Each depth has a linear head. Their scores are added, after dropout (Xu et al. 2019)."""

    def __init__(self, widths: Sequence[int], outputs: int, dropout: float) -> None:
        super().__init__()
        self.widths, self.dropout = list(widths), Dropout(dropout)
        self.linears = nn.ModuleList(Linear(width, outputs) for width in widths)

    def forward(self, joined: Tensor) -> Any:
        depths = zip(self.linears, joined.split(self.widths, dim=1), strict=True)
        return sum(self.dropout(linear(h)) for linear, h in depths)
