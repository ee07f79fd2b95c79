from torch import Tensor

from .nn.arguments import Positive, Widths, pair_of
from .nn.linear import Projection
from .passing.degrees import for_all_neighbours
from .passing.dgl_setup import fn
from .passing.functions import Statistics
from .passing.graphs import Graph, structure_of
from .passing.message_passing import MessagePassing, NodeInput, check_edge_feat, split_input


class PNA(MessagePassing):
    """Principal neighbourhood aggregation (Corso et al. 2020), with the messages m_ij = W h_j + E e_ij:

        a_i = [mean_j m_ij, max_j m_ij, min_j m_ij, std_j m_ij]       s_i = ln(degree_i + 1) / δ
        h'_i = U₀ a_i + s_i U₁ a_i + U₂ a_i / s_i + W_self h_i + b

    δ is `mean_log_degree`. The paper's `simple` layer has neither W nor W_self.
    """

    message = fn.copy_u("h", "m")
    reduce = Statistics()
    uses = ("edge_feat",)
    receptive_field = "neighbours"

    def __init__(
        self,
        in_feats: Widths,
        out_feats: int,
        *,
        edge_feats: int = 0,
        mean_log_degree: Positive = 1.15,
        simple: bool = False,
    ) -> None:
        super().__init__()
        src_feats, dst_feats = pair_of(in_feats)
        width = src_feats if simple else out_feats
        self.edge_feats = edge_feats
        self.mean_log_degree = mean_log_degree
        self.linear = None if simple else Projection(src_feats, width)
        self.self_linear = None if simple else Projection(dst_feats, out_feats)
        if edge_feats:
            self.message = fn.u_add_e("h", "e", "m")
            self.edge_linear = Projection(edge_feats, width)
        self.output = Projection(4 * width, out_feats, bias=True)
        self.amplified = Projection(4 * width, out_feats)
        self.attenuated = Projection(4 * width, out_feats)

    def forward(self, graph: Graph, h: NodeInput, edge_feat: Tensor | None = None) -> Tensor:
        check_edge_feat(edge_feat, self.edge_feats)
        h_src, h_dst = split_input(graph, h)
        src = {"h": h_src if self.linear is None else self.linear(h_src)}
        edge = {} if edge_feat is None else {"e": self.edge_linear(edge_feat)}
        a = self.propagate(graph, src=src, edge=edge)
        degrees = for_all_neighbours(graph, structure_of(graph).dst.degrees().to(a.dtype))
        scale = degrees.clamp(min=1).log1p()[:, None] / self.mean_log_degree
        out = self.output(a).addcmul(self.amplified(a), scale).addcmul(self.attenuated(a), 1 / scale)
        return out if self.self_linear is None else out + self.self_linear(h_dst)
