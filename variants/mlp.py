from torch import Tensor

from .nn.linear import Projection
from .passing.graphs import Graph
from .passing.message_passing import MessagePassing, NodeInput, split_input


class MLP(MessagePassing):
    """The control that ignores edges: h'_i = W h_i + b. The stack puts activations between its layers."""

    takes_sparse = True
    receptive_field = "neighbours"

    def __init__(self, in_feats: int, out_feats: int, *, bias: bool = True) -> None:
        super().__init__()
        self.linear = Projection(in_feats, out_feats, bias)

    def forward(self, graph: Graph, h: NodeInput) -> Tensor:
        _, h_dst = split_input(graph, h)
        return self.linear(h_dst)
