import torch
from torch import Tensor, nn

from ...kernels import weighted_sum
from ..nn.dropout import Dropout
from ..nn.linear import Linear
from ..nn.norms import BatchNorm, LayerNorm
from .padding import BatchedGraphs
from .readout import membership_of, pool


class VirtualNode(nn.Module):
    """A state for each graph that is added to its nodes before each layer, as in OGB's baselines.

    It is updated by an MLP from the sum of that layer's inputs. Where there is one large graph, it takes
    their mean, and layer norm in place of a batch norm that would see a single row.
    """

    def __init__(self, width: int, layers: int, dropout: float, per_graph: bool) -> None:
        super().__init__()
        self.per_graph = per_graph
        self.dropout = Dropout(dropout)
        self.start = nn.Parameter(torch.zeros(1, width))
        norm = BatchNorm if per_graph else LayerNorm
        sizes = (width, 2 * width), (2 * width, width)
        # No layer follows the last, so that one needs no update.
        self.mlps = [[(Linear(*size), norm(size[1])) for size in sizes] for _ in range(layers - 1)]
        self.linears = nn.ModuleList(linear for mlp in self.mlps for linear, _ in mlp)
        self.norms = nn.ModuleList(norm for mlp in self.mlps for _, norm in mlp)

    def forward(
        self, depth: int, graphs: BatchedGraphs | None, h: Tensor, state: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Return the input of the layer at this depth, and the state for the next."""
        if graphs is None:
            graphs = BatchedGraphs(membership_of(h.new_zeros(len(h), dtype=torch.int64), 1))
        if state is None:
            state = self.start.expand(graphs.membership.dst.size, -1)
        h = h + weighted_sum(graphs.membership.reverse(), state)
        if depth == len(self.mlps):
            return h, state
        state = pool("sum" if self.per_graph else "mean", graphs.membership, h) + state
        mask = graphs.with_real_nodes()
        for linear, norm in self.mlps[depth]:
            state = norm(linear(state), mask=mask).relu()
        return h, self.dropout(state)
