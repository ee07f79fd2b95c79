from torch import Tensor

from .nn.arguments import Widths, pair_of
from .nn.linear import Projection
from .nn.norms import relu_of_layer_norm
from .passing.dgl_setup import fn
from .passing.graphs import Graph
from .passing.message_passing import MessagePassing, NodeInput, check_edge_feat, split_input
from .passing.ops import copy_e_sum, u_add_v

EPSILON = 1e-6


class GatedGCN(MessagePassing):
    """Residual gated convolution (Bresson & Laurent 2017), with the edge states of Dwivedi et al. (2020):

        ê_ij = A h_i + B h_j + C e_ij        h'_i = U h_i + Σ_j σ(ê_ij) V h_j / (Σ_j σ(ê_ij) + ε)

    It returns h' and, for the next layer, e' = ReLU(LayerNorm(ê)), plus e where their widths agree.
    """

    message = fn.u_mul_e("h", "gate", "m")
    reduce = fn.sum("m", "h")
    uses = hands_on = ("edge_feat",)
    receptive_field = "graph"

    def __init__(self, in_feats: Widths, out_feats: int, *, edge_feats: int = 0) -> None:
        super().__init__()
        src_feats, dst_feats = pair_of(in_feats)
        self.edge_feats = edge_feats
        self.self_linear = Projection(dst_feats, out_feats, bias=True)
        self.linear = Projection(src_feats, out_feats, bias=True)
        self.dst_gate = Projection(dst_feats, out_feats, bias=True)
        self.src_gate = Projection(src_feats, out_feats)
        if edge_feats:
            self.edge_gate = Projection(edge_feats, out_feats)

    def forward(
        self, graph: Graph, h: NodeInput, edge_feat: Tensor | None = None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        check_edge_feat(edge_feat, self.edge_feats)
        h_src, h_dst = split_input(graph, h)
        e = u_add_v(graph, self.src_gate(h_src), self.dst_gate(h_dst))
        if edge_feat is not None:
            e += self.edge_gate(edge_feat)
        gate = e.sigmoid()
        gated = self.propagate(graph, src={"h": self.linear(h_src)}, edge={"gate": gate})
        out = self.self_linear(h_dst) + gated / (copy_e_sum(graph, gate) + EPSILON)
        residual = edge_feat if self.edge_feats == e.shape[1] else None
        return out, {"edge_feat": relu_of_layer_norm(e, residual)}
