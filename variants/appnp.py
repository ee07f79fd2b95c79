from torch import Tensor

from .nn.arguments import Count, Rate
from .nn.dropout import Dropout
from .nn.linear import Projection
from .passing.degrees import degree_norm
from .passing.dgl_setup import fn
from .passing.graphs import Graph, with_self_loops
from .passing.message_passing import MessagePassing, NodeInput, split_input, whole_graph


class APPNP(MessagePassing):
    """Predict, then propagate by personalised PageRank (Gasteiger et al. 2019): z₀ = W h + b, and
    z ← (1 − α) Â z + α z₀, `hops` times.

    Â is GCN's normalised adjacency. `weight_dropout` acts on its entries, and is drawn anew at each hop.
    """

    message = fn.u_mul_e("h", "weight", "m")
    reduce = fn.sum("m", "h")
    uses = ("edge_weight",)
    takes_sparse = True
    receptive_field = "graph"

    def __init__(
        self,
        in_feats: int,
        out_feats: int,
        *,
        hops: Count = 10,
        alpha: Rate = 0.1,
        weight_dropout: Rate = 0.0,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.hops = hops
        self.alpha = alpha
        self.weight_dropout = Dropout(weight_dropout)
        self.linear = Projection(in_feats, out_feats, bias)

    def forward(self, graph: Graph, h: NodeInput, edge_weight: Tensor | None = None) -> Tensor:
        graph = whole_graph(graph, self)
        z = predicted = self.linear(split_input(graph, h)[0])
        looped = with_self_loops(graph)
        weight = degree_norm(graph, "symmetric", True, z.dtype, edge_weight)
        for _ in range(self.hops):
            smoothed = self.propagate(looped, src={"h": z}, edge={"weight": self.weight_dropout(weight)})
            z = smoothed.lerp(predicted.to(smoothed.dtype), self.alpha)
        return z
