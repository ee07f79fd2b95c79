import torch
from torch import Tensor, nn

from .nn.arguments import Count
from .nn.linear import Projection
from .passing.degrees import degree_norm
from .passing.dgl_setup import fn
from .passing.graphs import Graph, with_self_loops
from .passing.message_passing import MessagePassing, NodeInput, split_input, whole_graph


class SGC(MessagePassing):
    """GCN without its activations (Wu et al. 2019): H' = Âᴷ H W + b, where K is `hops`."""

    message = fn.u_mul_e("h", "weight", "m")
    reduce = fn.sum("m", "h")
    uses = ("edge_weight",)
    takes_sparse = True
    receptive_field = "graph"

    def __init__(self, in_feats: int, out_feats: int, *, hops: Count = 2, bias: bool = True) -> None:
        super().__init__()
        self.hops = hops
        self.linear = Projection(in_feats, out_feats)
        self.bias = nn.Parameter(torch.zeros(out_feats)) if bias else 0.0

    def forward(self, graph: Graph, h: NodeInput, edge_weight: Tensor | None = None) -> Tensor:
        graph = whole_graph(graph, self)
        z = self.linear(split_input(graph, h)[0])
        edge = {"weight": degree_norm(graph, "symmetric", True, z.dtype, edge_weight)}
        for _ in range(self.hops):
            z = self.propagate(with_self_loops(graph), src={"h": z}, edge=edge)
        return z + self.bias
