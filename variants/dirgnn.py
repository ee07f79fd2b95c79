from torch import Tensor

from .nn.arguments import Share, check_choice
from .nn.linear import Projection
from .passing.degrees import Norm, degree_norm
from .passing.dgl_setup import fn
from .passing.graphs import Graph
from .passing.message_passing import MessagePassing, NodeInput, split_input, whole_graph


class DirGNN(MessagePassing):
    """A convolution for each direction (Rossi et al. 2023):

        h'_i = (1 − α) Σ_{j → i} c_ij W_in h_j + α Σ_{i → j} c_ji W_out h_j + W_self h_i + b

    c is as in `GCN`, without self-loops: `norm="mean"` is the paper's SAGE form, "symmetric" its GCN form.
    """

    message = fn.u_mul_e("h", "weight", "m")
    reduce = fn.sum("m", "h")
    uses = ("edge_weight",)
    takes_sparse = True
    takes_embedded = True
    receptive_field = "graph"

    def __init__(self, in_feats: int, out_feats: int, *, alpha: Share = 0.5, norm: Norm = "mean") -> None:
        super().__init__()
        check_choice("norm", norm, Norm)
        self.alpha = alpha
        self.norm: Norm = norm
        self.in_linear = Projection(in_feats, out_feats)
        self.out_linear = Projection(in_feats, out_feats)
        self.self_linear = Projection(in_feats, out_feats, bias=True)

    def forward(self, graph: Graph, h: NodeInput, edge_weight: Tensor | None = None) -> Tensor:
        graph = whole_graph(graph, self)
        h_src, h_dst = split_input(graph, h)

        def heard(edges: Graph, linear: Projection) -> Tensor:
            weight = degree_norm(edges, self.norm, False, linear.weight.dtype, edge_weight)
            return self.propagate(edges, src={"h": h_src}, edge={"weight": weight}, linear=linear)

        incoming = heard(graph, self.in_linear)
        outgoing = heard(graph.reverse(), self.out_linear)
        return self.self_linear(h_dst) + incoming.lerp(outgoing, self.alpha)
