from torch import Tensor

from .dgl_setup import fn
from .functions import ReluOfSum
from .graphs import Graph
from .message_passing import MessagePassing, NodeInput, check_edge_feat, split_input
from .parts import Projection


class SAGE(MessagePassing):
    """GraphSAGE (Hamilton et al. 2017): h'_i = W_self h_i + mean_j W h_j + b, over i's neighbours.

    With edge features the message is ReLU(W h_j + E e_ij). The paper's final L2 normalisation is left out.
    """

    message = fn.copy_u("h", "m")
    reduce = fn.mean("m", "h")
    uses = ("edge_feat",)
    takes_sparse = True

    def __init__(self, in_feats: int, out_feats: int, edge_feats: int = 0, bias: bool = True) -> None:
        super().__init__()
        self.self_linear = Projection(in_feats, out_feats, bias)
        self.linear = Projection(in_feats, out_feats)
        self.edge_feats = edge_feats
        if edge_feats:
            self.message = ReluOfSum()
            self.edge_linear = Projection(edge_feats, out_feats)

    def forward(self, graph: Graph, h: NodeInput, edge_feat: Tensor | None = None) -> Tensor:
        check_edge_feat(edge_feat, self.edge_feats)
        h_src, h_dst = split_input(graph, h)
        edge = {} if edge_feat is None else {"e": self.edge_linear(edge_feat)}
        return self.self_linear(h_dst) + self.propagate(graph, src={"h": self.linear(h_src)}, edge=edge)
