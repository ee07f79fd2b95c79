import torch
from torch import Tensor, nn

from ...kernels import Structure, weighted_sum
from ..nn.dropout import Dropout
from ..nn.norms import BatchNorm, LayerNorm
from .readout import pool


class VirtualNode(nn.Module):
    """A state for each graph that is added to its nodes before each layer, as in OGB's baselines.

    It is updated by an MLP from the sum of that layer's inputs. Where there is one large graph, it takes
    their mean, and layer norm in place of a batch norm that would see a single row.
    """

    def __init__(self, width: int, layers: int, dropout: float, per_graph: bool) -> None:
        super().__init__()
        self.per_graph, self.dropout = per_graph, Dropout(dropout)
        self.start = nn.Parameter(torch.zeros(1, width))
        sizes = [(width, 2 * width), (2 * width, width)] * (layers - 1)
        self.linears = nn.ModuleList(nn.Linear(*size) for size in sizes)
        self.norms = nn.ModuleList((BatchNorm if per_graph else LayerNorm)(size[1]) for size in sizes)

    def forward(
        self, depth: int, membership: Structure, graphs: int, h: Tensor, state: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The input of the layer at this depth, and the state for the next. Past `graphs` is padding."""
        if state is None:
            state = self.start.expand(membership.dst.size, -1)
        h = h + weighted_sum(membership.reverse(), state)
        if 2 * depth >= len(self.linears):
            return h, state
        z = pool("sum" if self.per_graph else "mean", membership, h) + state
        is_real = (membership.dst.degrees() > 0) & (torch.arange(len(z), device=z.device) < graphs)
        for index in (2 * depth, 2 * depth + 1):
            z = self.norms[index](self.linears[index](z), mask=is_real).relu()
        return h, self.dropout(z)
