import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .dgl_setup import fn
from .functions import ReluOfSum
from .graphs import Graph, symmetric_norm, with_self_loops
from .message_passing import MessagePassing, NodeInput, check_edge_feat, split_input
from .parts import Projection


class GCN(MessagePassing):
    """Graph convolution (Kipf & Welling 2017): h'_i = Σ_j W h_j / √(d_i d_j) + b, over i's neighbours and i.

    With edge features it is OGB's form (Hu et al. 2020): the message is
    ReLU(W h_j + b + E e_ij) / √(d_i d_j), and the added self-loops have a learned embedding.
    """

    message = fn.u_mul_e("h", "weight", "m")
    reduce = fn.sum("m", "h")
    uses = ("edge_feat",)
    takes_sparse = True

    def __init__(self, in_feats: int, out_feats: int, edge_feats: int = 0, bias: bool = True) -> None:
        super().__init__()
        self.linear = Projection(in_feats, out_feats)
        self.bias = nn.Parameter(torch.zeros(out_feats)) if bias else 0.0
        self.edge_feats = edge_feats
        if edge_feats:
            self.message = ReluOfSum()
            self.edge_linear = Projection(edge_feats + 1, out_feats)
            nn.init.normal_(self.edge_linear.weight[-1])

    def forward(self, graph: Graph, h: NodeInput, edge_feat: Tensor | None = None) -> Tensor:
        check_edge_feat(edge_feat, self.edge_feats)
        h_src, _ = split_input(graph, h)
        z = self.linear(h_src)
        looped, weight = with_self_loops(graph), symmetric_norm(graph, z.dtype)
        if edge_feat is None:
            return self.propagate(looped, src={"h": z}, edge={"weight": weight}) + self.bias
        # One more column marks the added loops.
        loop_feat = F.pad(edge_feat.new_zeros(self.edge_feats), (0, 1), value=1)
        e = self.edge_linear(looped.carry(F.pad(edge_feat, (0, 1)), loop_feat))
        return self.propagate(looped, src={"h": z + self.bias}, edge={"e": e, "weight": weight})
