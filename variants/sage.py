from typing import Any, Literal

from torch import Tensor, nn

from .nn.arguments import Widths, check_choice, pair_of
from .nn.linear import Projection
from .passing.dgl_setup import fn
from .passing.functions import ReluOfSum, with_weights
from .passing.graphs import Graph
from .passing.message_passing import MessagePassing, NodeInput, check_edge_feat, split_input

type Aggregator = Literal["mean", "max", "lstm"]


class SAGE(MessagePassing):
    """GraphSAGE (Hamilton et al. 2017): h'_i = W_self h_i + AGG_j W h_j + b, over i's neighbours.

    AGG is the mean; or U max ReLU(· + b_pool); or U times an LSTM's last state, in the order of the edges.
    With edge features, ReLU(W h_j + E e_ij) takes the place of W h_j.
    """

    message = fn.copy_u("h", "m")
    uses = ("edge_feat",)
    takes_sparse = True
    takes_embedded = True
    receptive_field = "neighbours"

    def __init__(
        self,
        in_feats: Widths,
        out_feats: int,
        *,
        edge_feats: int = 0,
        aggregator: Aggregator = "mean",
        bias: bool = True,
    ) -> None:
        super().__init__()
        src_feats, dst_feats = pair_of(in_feats)
        check_choice("aggregator", aggregator, Aggregator)
        self.aggregator = aggregator
        self.edge_feats = edge_feats
        self.self_linear = Projection(dst_feats, out_feats, bias)
        self.linear = Projection(src_feats, out_feats, bias=aggregator == "max")
        self.output = nn.Identity() if aggregator == "mean" else Projection(out_feats, out_feats)
        self.reduce = LastState(out_feats) if aggregator == "lstm" else getattr(fn, aggregator)("m", "h")
        if aggregator == "lstm":
            self.exempt = {"permutation equivariance": "an LSTM reads its neighbours in order"}
        if edge_feats:
            self.message = ReluOfSum()
            self.edge_linear = Projection(edge_feats, out_feats)

    def forward(
        self, graph: Graph, h: NodeInput, edge_feat: Tensor | None = None, edge_weight: Tensor | None = None
    ) -> Tensor:
        check_edge_feat(edge_feat, self.edge_feats)
        h_src, h_dst = split_input(graph, h)
        edge = {} if edge_feat is None else {"e": self.edge_linear.deferred(edge_feat)}
        weighted = with_weights(self.message, edge, edge_weight)
        neighbours = self.propagate(graph, src={"h": h_src}, linear=self.linear, **weighted)
        if self.aggregator == "max":
            # The ReLU of the maximum is the maximum of the ReLUs.
            neighbours = neighbours.relu()
        return self.self_linear(h_dst) + self.output(neighbours)


class LastState(nn.Module):
    """The reduce function that runs an LSTM over a node's messages."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, width, batch_first=True)

    def forward(self, nodes: Any) -> dict[str, Tensor]:
        return {"h": self.lstm(nodes.mailbox["m"])[0][:, -1]}
