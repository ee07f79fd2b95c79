import torch.nn.functional as F
from torch import Tensor

from .nn.arguments import Count
from .nn.linear import Projection
from .passing.dgl_setup import fn
from .passing.graphs import Graph
from .passing.message_passing import MessagePassing, NodeInput, split_input, whole_graph
from .passing.ops import most_visited


class PinSAGE(MessagePassing):
    """PinSage's convolution (Ying et al. 2018): h'_i = W_self h_i + W Σ_j α_ij ReLU(Q h_j + q) + b.

    j runs over the `neighbours` nodes that `walks` random walks of `walk_length` steps from i visit most,
    and α_ij is j's share of those visits. `normalize` scales h' to length 1.
    """

    message = fn.u_mul_e("h", "importance", "m")
    reduce = fn.sum("m", "h")
    takes_sparse = True
    receptive_field = "graph"

    def __init__(
        self,
        in_feats: int,
        out_feats: int,
        *,
        neighbours: Count = 10,
        walks: Count = 32,
        walk_length: Count = 2,
        normalize: bool = False,
    ) -> None:
        super().__init__()
        self.sampling = walks, walk_length, neighbours
        self.normalize = normalize
        self.exempt = {
            "permutation equivariance": "which neighbour a walk's draw picks depends on their order"
        }
        self.neighbour_linear = Projection(in_feats, out_feats, bias=True)
        self.self_linear = Projection(in_feats, out_feats, bias=True)
        self.linear = Projection(out_feats, out_feats)

    def forward(self, graph: Graph, h: NodeInput) -> Tensor:
        h_src, h_dst = split_input(graph, h)
        visited, importance = most_visited(whole_graph(graph, self), *self.sampling)
        z = self.neighbour_linear(h_src).relu()
        pooled = self.propagate(visited, src={"h": z}, edge={"importance": importance.to(z.dtype)})
        out = self.self_linear(h_dst) + self.linear(pooled)
        return F.normalize(out) if self.normalize else out
