import torch
from torch import Tensor, nn

from .nn.arguments import Count, Rate, Widths, head_shape, pair_of
from .nn.linear import Projection
from .passing.attention import join_heads
from .passing.degrees import sampling_prior
from .passing.functions import DynamicAttention, SoftmaxSum
from .passing.graphs import Graph, with_self_loops
from .passing.message_passing import MessagePassing, NodeInput, check_edge_feat, split_input


class GATv2(MessagePassing):
    """Dynamic attention (Brody et al. 2022): h'_i = Σ_j α_ij W h_j + b, over i's neighbours and i,
    where α_ij = softmax_j a · LeakyReLU(W h_j + W_dst h_i), separately in each head.

    Heads are joined as in GAT. With edge features, W h_j + E e_ij takes the place of W h_j.
    """

    uses = ("edge_feat",)
    takes_sparse = True
    receptive_field = "neighbours"

    def __init__(
        self,
        in_feats: Widths,
        out_feats: int,
        *,
        edge_feats: int = 0,
        heads: Count = 1,
        concat: bool = True,
        attention_dropout: Rate = 0.0,
        negative_slope: float = 0.2,
        bias: bool = True,
    ) -> None:
        super().__init__()
        src_feats, dst_feats = pair_of(in_feats)
        self.concat = concat
        self.edge_feats = edge_feats
        self.head_shape = head_shape(out_feats, heads, concat)
        self.message = DynamicAttention(self.head_shape, negative_slope)
        self.reduce = SoftmaxSum(attention_dropout)
        self.linear = Projection(src_feats, heads * self.head_shape[1])
        self.dst_linear = Projection(dst_feats, heads * self.head_shape[1])
        self.bias = nn.Parameter(torch.zeros(out_feats)) if bias else 0.0
        if edge_feats:
            self.edge_linear = Projection(edge_feats, heads * self.head_shape[1])

    def forward(self, graph: Graph, h: NodeInput, edge_feat: Tensor | None = None) -> Tensor:
        check_edge_feat(edge_feat, self.edge_feats)
        looped = with_self_loops(graph)
        h_src, h_dst = split_input(graph, h)
        src = {"h": self.linear(h_src).unflatten(1, self.head_shape)}
        dst = {"h": self.dst_linear(h_dst).unflatten(1, self.head_shape)}
        edge = sampling_prior(graph)
        if edge_feat is not None:
            edge["e"] = self.edge_linear(looped.carry(edge_feat)).unflatten(1, self.head_shape)
        return join_heads(self.propagate(looped, src, dst, edge), self.concat) + self.bias
