import torch
from torch import Tensor, nn

from .nn.arguments import Widths, check_choice, pair_of
from .nn.linear import Features, Projection
from .passing.degrees import Norm, degree_norm
from .passing.dgl_setup import fn
from .passing.functions import ReluOfSum
from .passing.graphs import Graph, mark_added_loops, with_self_loops
from .passing.message_passing import MessagePassing, NodeInput, check_edge_feat, split_input


class GCN(MessagePassing):
    """Graph convolution (Kipf & Welling 2017): h'_i = Σ_j c_ij W h_j + b, over i's neighbours and i.

    c_ij is the edge's weight over √(d_i d_j) (`norm="symmetric"`), over d_i (`"mean"`), or as it is
    (`"none"`). With edge features it is OGB's form (Hu et al. 2020), in which the added self-loops have a
    learned embedding: h'_i = Σ_j c_ij ReLU(W h_j + b + E e_ij).
    """

    message = fn.u_mul_e("h", "weight", "m")
    reduce = fn.sum("m", "h")
    uses = ("edge_feat", "edge_weight")
    takes_sparse = True
    takes_embedded = True
    receptive_field = "neighbours"

    def __init__(
        self,
        in_feats: Widths,
        out_feats: int,
        *,
        edge_feats: int = 0,
        norm: Norm = "symmetric",
        self_loops: bool = True,
        bias: bool = True,
    ) -> None:
        super().__init__()
        src_feats, _ = pair_of(in_feats)
        check_choice("norm", norm, Norm)
        self.norm: Norm = norm
        self.edge_feats = edge_feats
        self.self_loops = self_loops
        self.linear = Projection(src_feats, out_feats)
        self.bias = nn.Parameter(torch.zeros(out_feats)) if bias else 0.0
        if edge_feats:
            self.message = ReluOfSum()
            # With self-loops, one more row of the weight is their embedding.
            self.edge_linear = Projection(edge_feats + 1 if self_loops else edge_feats, out_feats)
            nn.init.normal_(self.edge_linear.weight[edge_feats:])

    def forward(
        self, graph: Graph, h: NodeInput, edge_feat: Tensor | None = None, edge_weight: Tensor | None = None
    ) -> Tensor:
        check_edge_feat(edge_feat, self.edge_feats)
        h_src, _ = split_input(graph, h)
        weight = degree_norm(graph, self.norm, self.self_loops, self.linear.weight.dtype, edge_weight)
        edges = with_self_loops(graph) if self.self_loops else graph
        if edge_feat is not None:
            return self._with_edge_features(edges, h_src, weight, edge_feat)
        return (
            self.propagate(edges, src={"h": h_src}, edge={"weight": weight}, linear=self.linear) + self.bias
        )

    def _with_edge_features(self, edges: Graph, h: Features, weight: Tensor, edge_feat: Tensor) -> Tensor:
        e = mark_added_loops(edges, edge_feat) if self.self_loops else edge_feat
        z = self.linear(h).add_(self.bias)
        return self.propagate(edges, src={"h": z}, edge={"e": self.edge_linear.deferred(e), "weight": weight})
