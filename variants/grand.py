import torch
from torch import Tensor, nn

from .nn.arguments import Count, Rate
from .nn.dropout import Dropout
from .nn.linear import Projection
from .nn.norms import BatchNorm
from .passing.degrees import degree_norm
from .passing.dgl_setup import fn
from .passing.graphs import Graph, with_self_loops
from .passing.message_passing import MessagePassing, NodeInput, split_input, whole_graph


class GRAND(MessagePassing):
    """Random propagation (Feng et al. 2020): H' = dropout(mean_k Âᵏ M H) W + b, for k = 0 … `hops`.

    In training M zeroes each node's row with the chance `node_dropout`, and otherwise it is that mask's mean.
    The paper's consistency loss is the task's `consistency`.
    """

    message = fn.u_mul_e("h", "weight", "m")
    reduce = fn.sum("m", "h")
    uses = ("edge_weight",)
    takes_sparse = True
    receptive_field = "graph"

    def __init__(
        self,
        in_feats: int,
        out_feats: int,
        *,
        hops: Count = 8,
        node_dropout: Rate = 0.5,
        mixed_dropout: Rate = 0.0,
        batch_norm: bool = False,
    ) -> None:
        super().__init__()
        self.hops = hops
        self.node_dropout = Dropout(node_dropout)
        self.mixed_dropout = Dropout(mixed_dropout)
        self.norm = BatchNorm(in_feats) if batch_norm else None
        self.linear = Projection(in_feats, out_feats)
        self.bias = nn.Parameter(torch.zeros(out_feats))

    def forward(self, graph: Graph, h: NodeInput, edge_weight: Tensor | None = None) -> Tensor:
        graph = whole_graph(graph, self)
        h_src, _ = split_input(graph, h)
        if self.norm is None and not (self.training and self.mixed_dropout.rate):
            # With nothing between the two, W can come first, and only narrow rows are sent.
            return self._mixed(graph, self.linear(h_src), edge_weight) + self.bias
        mixed = self._mixed(graph, h_src.to_dense(), edge_weight)
        if self.norm is not None:
            mixed = self.norm(mixed, graph)
        return self.linear(self.mixed_dropout(mixed)) + self.bias

    def _mixed(self, graph: Graph, h: Tensor, edge_weight: Tensor | None) -> Tensor:
        edge = {"weight": degree_norm(graph, "symmetric", True, h.dtype, edge_weight)}
        share = (1 - self.node_dropout.rate) / (self.hops + 1)
        total = z = h * self.node_dropout(h.new_full((len(h), 1), share))
        for _ in range(self.hops):
            z = self.propagate(with_self_loops(graph), src={"h": z}, edge=edge)
            total = total + z
        return total
