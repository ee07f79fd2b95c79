from torch import Tensor

from .nn.arguments import Count, Rate
from .nn.dropout import Dropout
from .nn.linear import Projection
from .passing.dgl_setup import fn
from .passing.graphs import Graph
from .passing.message_passing import MessagePassing, NodeInput, check_edge_feat, split_input, whole_graph
from .passing.ops import copy_u, opposite_e_sum


class DMPNN(MessagePassing):
    """Chemprop's directed bonds (Yang et al. 2019). An edge j → i has the state, and hears the edges k → j:

        b_ji = W h_j + E e_ji        m_ji = ReLU(b_ji)        m_ji ← ReLU(b_ji + U Σ_{k ≠ i} m_kj)

    The update is made `layers` − 1 times. Then h'_i = W_self h_i + V Σ_j m_ji + b.
    """

    message = fn.copy_e("m", "m")
    reduce = fn.sum("m", "h")
    uses = ("edge_feat",)
    whole_stack = True
    takes_sparse = True
    receptive_field = "graph"

    def __init__(
        self, in_feats: int, out_feats: int, *, edge_feats: int = 0, layers: Count = 3, dropout: Rate = 0.0
    ) -> None:
        super().__init__()
        self.edge_feats = edge_feats
        self.updates = layers - 1
        self.dropout = Dropout(dropout)
        self.linear = Projection(in_feats, out_feats)
        self.self_linear = Projection(in_feats, out_feats, bias=True)
        self.output = Projection(out_feats, out_feats)
        if edge_feats:
            self.edge_linear = Projection(edge_feats, out_feats)
        if self.updates:
            self.update = Projection(out_feats, out_feats)

    def forward(self, graph: Graph, h: NodeInput, edge_feat: Tensor | None = None) -> Tensor:
        check_edge_feat(edge_feat, self.edge_feats)
        graph = whole_graph(graph, self)
        h_src, _ = split_input(graph, h)
        bonds = copy_u(graph, self.linear(h_src))
        if edge_feat is not None:
            bonds = bonds + self.edge_linear(edge_feat)
        m = bonds.relu()
        for _ in range(self.updates):
            heard = copy_u(graph, self.propagate(graph, edge={"m": m})) - opposite_e_sum(graph, m)
            m = self.dropout((bonds + self.update(heard)).relu_())
        return self.self_linear(h_src) + self.output(self.propagate(graph, edge={"m": m}))
