import torch
from torch import Tensor, nn

from .nn.arguments import Count
from .nn.linear import Linear, Projection
from .nn.norms import BatchNorm, Epilogue
from .passing.degrees import for_all_neighbours
from .passing.dgl_setup import fn
from .passing.functions import ReluOfSum, with_weights
from .passing.graphs import Graph
from .passing.message_passing import MessagePassing, NodeInput, check_edge_feat, split_input


class GIN(MessagePassing):
    """Graph isomorphism network (Xu et al. 2019): h'_i = MLP((1 + ε) h_i + Σ_j h_j), over i's neighbours.

    The MLP has one hidden layer, `expansion` times as wide as the output. With edge features it is OGB's
    form (Hu et al. 2020): the message is ReLU(h_j + E e_ij).
    """

    message = fn.copy_u("h", "m")
    reduce = fn.sum("m", "h")
    uses = ("edge_feat",)
    takes_embedded = True
    receptive_field = "neighbours"

    def __init__(
        self,
        in_feats: int,
        out_feats: int,
        *,
        edge_feats: int = 0,
        learn_eps: bool = True,
        expansion: Count = 1,
        batch_norm: bool = True,
    ) -> None:
        super().__init__()
        self.edge_feats = edge_feats
        self.eps = nn.Parameter(torch.zeros(())) if learn_eps else None
        self.hidden = Linear(in_feats, expansion * out_feats)
        self.norm: nn.Module | None = BatchNorm(expansion * out_feats) if batch_norm else None
        self.output = Linear(expansion * out_feats, out_feats)
        if edge_feats:
            self.message = ReluOfSum()
            self.edge_linear = Projection(edge_feats, in_feats)

    def forward(
        self, graph: Graph, h: NodeInput, edge_feat: Tensor | None = None, edge_weight: Tensor | None = None
    ) -> Tensor:
        check_edge_feat(edge_feat, self.edge_feats)
        h_src, h_dst = split_input(graph, h)
        edge = {} if edge_feat is None else {"e": self.edge_linear.deferred(edge_feat)}
        sums = for_all_neighbours(
            graph, self.propagate(graph, src={"h": h_src}, **with_weights(self.message, edge, edge_weight))
        )
        z = self.hidden(sums + h_dst if self.eps is None else sums.addcmul(h_dst, 1 + self.eps))
        if isinstance(self.norm, BatchNorm):
            return self.output(self.norm(z, graph, Epilogue(relu=True)))
        # A script may have put another norm in its place, such as SyncBatchNorm.
        return self.output(z.relu_() if self.norm is None else self.norm(z).relu())
