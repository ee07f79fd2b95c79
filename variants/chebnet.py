import torch
from torch import Tensor, nn

from .nn.arguments import Count, Positive
from .nn.linear import Projection
from .passing.degrees import degree_norm
from .passing.dgl_setup import fn
from .passing.graphs import Graph
from .passing.message_passing import MessagePassing, NodeInput, split_input, whole_graph


class ChebNet(MessagePassing):
    """Chebyshev convolution (Defferrard et al. 2016): H' = Σ_k T_k(L̃) H W_k + b, for k = 0 … `order`.

    L̃ = 2 L / λ_max − I rescales the normalised Laplacian L. The default λ_max is its upper bound.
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
        order: Count = 2,
        lambda_max: Positive = 2.0,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.lambda_max = lambda_max
        self.linears = nn.ModuleList(Projection(in_feats, out_feats) for _ in range(order + 1))
        self.bias = nn.Parameter(torch.zeros(out_feats)) if bias else 0.0

    def forward(self, graph: Graph, h: NodeInput, edge_weight: Tensor | None = None) -> Tensor:
        graph = whole_graph(graph, self)
        h_src, _ = split_input(graph, h)
        terms = [linear(h_src) for linear in self.linears]
        weight = degree_norm(graph, "symmetric", False, terms[0].dtype, edge_weight)

        def rescaled_laplacian(x: Tensor) -> Tensor:
            laplacian = x - self.propagate(graph, src={"h": x}, edge={"weight": weight})
            return 2 / self.lambda_max * laplacian - x

        # Clenshaw's recurrence sums the series from its end, so that only projected features are sent.
        current, previous = terms[-1], 0
        for term in reversed(terms[1:-1]):
            current, previous = term + 2 * rescaled_laplacian(current) - previous, current
        return terms[0] + rescaled_laplacian(current) - previous + self.bias
