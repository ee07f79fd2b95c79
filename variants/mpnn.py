import torch
from torch import Tensor

from .nn.arguments import Count, Widths, check_same_width, pair_of
from .nn.linear import GRUCell, Projection
from .passing.degrees import for_all_neighbours
from .passing.dgl_setup import fn
from .passing.graphs import Graph, structure_of
from .passing.message_passing import MessagePassing, NodeInput, check_edge_feat, split_input


class MPNN(MessagePassing):
    """One step of the edge network of Gilmer et al. (2017): h'_i = GRU(Σ_j A(e_ij) h_j, h_i).

    The matrix A(e) comes from an MLP with `edge_hidden` hidden units φ(e), so A(e) = B_0 + Σ_k φ_k(e) B_k.
    The messages are therefore (1, φ(e)) ⊗ h_j, and the B's are applied once to their sum: no edge gets a
    matrix of its own. Without edge features A is B_0. The stack repeats the step with the same weights.
    """

    message = fn.u_mul_e("h", "phi", "m")
    reduce = fn.sum("m", "h")
    uses = ("edge_feat",)
    tied = True
    receptive_field = "neighbours"

    def __init__(
        self, in_feats: Widths, out_feats: int, *, edge_feats: int = 0, edge_hidden: Count = 8
    ) -> None:
        super().__init__()
        src_feats, dst_feats = pair_of(in_feats)
        check_same_width(dst_feats, out_feats)
        self.edge_feats = edge_feats
        self.matrices = Projection((1 + edge_hidden if edge_feats else 1) * src_feats, out_feats)
        self.gru = GRUCell(out_feats, out_feats)
        if edge_feats:
            self.edge_linear = Projection(edge_feats, edge_hidden, bias=True)

    def forward(self, graph: Graph, h: NodeInput, edge_feat: Tensor | None = None) -> Tensor:
        check_edge_feat(edge_feat, self.edge_feats)
        h_src, h_dst = split_input(graph, h)
        phi = h_src.new_ones(structure_of(graph).num_edges, 1)
        if edge_feat is not None:
            phi = torch.cat([phi, self.edge_linear(edge_feat).relu()], dim=1)
        sums = self.propagate(graph, src={"h": h_src[:, None]}, edge={"phi": phi[..., None]})
        return self.gru(self.matrices(for_all_neighbours(graph, sums).flatten(1)), h_dst)
