import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .nn.arguments import check_choice
from .nn.linear import Projection
from .passing.degrees import Norm, degree_norm
from .passing.dgl_setup import fn
from .passing.functions import ReluOfSum
from .passing.graphs import Graph, Looped, with_self_loops
from .passing.message_passing import MessagePassing, NodeInput, check_edge_feat, split_input
from .passing.shared import once_in_a_pass


class GCN(MessagePassing):
    """Graph convolution (Kipf & Welling 2017): h'_i = Σ_j c_ij W h_j + b, over i's neighbours and i.

    c_ij is the edge's weight over √(d_i d_j) (`norm="symmetric"`), over d_i (`"mean"`), or as it is
    (`"none"`). With edge features it is OGB's form (Hu et al. 2020): the message is
    c_ij ReLU(W h_j + b + E e_ij), and the added self-loops have a learned embedding.
    """

    message = fn.u_mul_e("h", "weight", "m")
    reduce = fn.sum("m", "h")
    uses = ("edge_feat", "edge_weight")
    takes_sparse = True
    takes_embedded = True
    receptive_field = "neighbours"

    def __init__(
        self,
        in_feats: int,
        out_feats: int,
        *,
        edge_feats: int = 0,
        norm: Norm = "symmetric",
        self_loops: bool = True,
        bias: bool = True,
    ) -> None:
        super().__init__()
        check_choice("norm", norm, Norm)
        self.norm: Norm = norm
        self.edge_feats, self.self_loops = edge_feats, self_loops
        self.linear = Projection(in_feats, out_feats)
        self.bias = nn.Parameter(torch.zeros(out_feats)) if bias else 0.0
        if edge_feats:
            self.message = ReluOfSum()
            self.edge_linear = Projection(edge_feats + self_loops, out_feats)
            nn.init.normal_(self.edge_linear.weight[edge_feats:])

    def forward(
        self, graph: Graph, h: NodeInput, edge_feat: Tensor | None = None, edge_weight: Tensor | None = None
    ) -> Tensor:
        check_edge_feat(edge_feat, self.edge_feats)
        h_src, _ = split_input(graph, h)
        weight = degree_norm(graph, self.norm, self.self_loops, self.linear.weight.dtype, edge_weight)
        if self.self_loops:
            graph = with_self_loops(graph)
            edge_feat = None if edge_feat is None else _with_marked_loops(graph, edge_feat)
        if edge_feat is None:
            return (
                self.propagate(graph, src={"h": h_src}, edge={"weight": weight}, linear=self.linear)
                + self.bias
            )
        edge = {"e": self.edge_linear.deferred(edge_feat), "weight": weight}
        return self.propagate(graph, src={"h": self.linear(h_src).add_(self.bias)}, edge=edge)


@once_in_a_pass
def _with_marked_loops(graph: Looped, edge_feat: Tensor) -> Tensor:
    """One more column marks the added loops."""
    marker = F.pad(edge_feat.new_zeros(edge_feat.shape[1]), (0, 1), value=1)
    return graph.carry(F.pad(edge_feat, (0, 1)), marker)
