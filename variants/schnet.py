from torch import Tensor

from .nn.arguments import Count, Positive
from .nn.geometry import pair_distances
from .nn.linear import Projection
from .passing.dgl_setup import fn
from .passing.graphs import Graph
from .passing.message_passing import MessagePassing, NodeInput, split_input, whole_graph
from .passing.ops import rows_of, shifted_softplus


class SchNet(MessagePassing):
    """SchNet's interaction (Schütt et al. 2017): h'_i = MLP(Σ_j W h_j ∘ filter(d_ij) · cutoff(d_ij)).

    The filter is an MLP of the distance's expansion in Gaussians. The stack's residual adds h_i.
    """

    message = fn.u_mul_e("h", "filter", "m")
    reduce = fn.sum("m", "h")
    needs = ("pos",)
    receptive_field = "graph"

    def __init__(
        self, in_feats: int, out_feats: int, *, cutoff: Positive = 5.0, num_gaussians: Count = 25
    ) -> None:
        super().__init__()
        self.cutoff = cutoff
        self.num_gaussians = num_gaussians
        self.linear = Projection(in_feats, out_feats)
        self.filter_hidden = Projection(num_gaussians, out_feats, bias=True)
        self.filter_output = Projection(out_feats, out_feats, bias=True)
        self.hidden = Projection(out_feats, out_feats, bias=True)
        self.output = Projection(out_feats, out_feats, bias=True)

    def forward(self, graph: Graph, h: NodeInput, pos: Tensor) -> Tensor:
        graph = whole_graph(graph, self)
        h_src, _ = split_input(graph, h)
        expanded, cutoffs, pair_of_edge = pair_distances(graph, pos, self.cutoff, self.num_gaussians)
        filters = self.filter_output(shifted_softplus(self.filter_hidden(expanded))) * cutoffs
        edge = {"filter": rows_of(filters, pair_of_edge)}
        sums = self.propagate(graph, src={"h": self.linear(h_src)}, edge=edge)
        return self.output(shifted_softplus(self.hidden(sums)))
