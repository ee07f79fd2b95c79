import math

from torch import Tensor, nn

from .nn.arguments import Positive, Rate, check_same_width
from .nn.linear import Projection
from .passing.degrees import degree_norm
from .passing.dgl_setup import fn
from .passing.graphs import Graph, with_self_loops
from .passing.message_passing import MessagePassing, NodeInput, split_input


class GCNII(MessagePassing):
    """GCN for deep stacks (Chen et al. 2020): s = (1 − α) Â h + α h₀, and h' = (1 − β) s + β s W.

    Â is GCN's normalised adjacency, h₀ the stack's initial state, and β = ln(1 + λ / depth).
    """

    message = fn.u_mul_e("h", "weight", "m")
    reduce = fn.sum("m", "h")
    needs = ("initial",)
    uses = ("edge_weight",)
    receptive_field = "neighbours"

    def __init__(
        self, in_feats: int, out_feats: int, layer_index: int = 0, *, alpha: Rate = 0.1, lam: Positive = 0.5
    ) -> None:
        super().__init__()
        check_same_width(in_feats, out_feats)
        self.alpha = alpha
        self.beta = math.log(1 + lam / (layer_index + 1))
        self.linear = Projection(in_feats, out_feats)
        nn.init.uniform_(self.linear.weight, -(out_feats**-0.5), out_feats**-0.5)

    def forward(
        self, graph: Graph, h: NodeInput, initial: Tensor, edge_weight: Tensor | None = None
    ) -> Tensor:
        h_src, _ = split_input(graph, h)
        weight = degree_norm(graph, "symmetric", True, h_src.dtype, edge_weight)
        smoothed = self.propagate(with_self_loops(graph), src={"h": h_src}, edge={"weight": weight})
        support = smoothed.lerp(initial.to(smoothed.dtype), self.alpha)
        return support.lerp(self.linear(support).to(support.dtype), self.beta)
