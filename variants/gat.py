from functools import partial

import torch
from torch import Tensor, nn

from .nn.arguments import Count, Positive, Rate, Widths, head_shape, pair_of
from .nn.dropout import Dropout
from .nn.linear import Projection, glorot
from .passing.attention import attention_weights, join_heads, project_heads
from .passing.degrees import sampling_prior
from .passing.functions import AdditiveAttention, SoftmaxSum, WeightedAttention
from .passing.graphs import Graph, with_self_loops
from .passing.message_passing import MessagePassing, NodeInput, check_edge_feat, split_input
from .passing.ops import head_dot


class GAT(MessagePassing):
    """Graph attention (Veličković et al. 2018): h'_i = Σ_j α_ij W h_j + b, over i's neighbours and i,
    where α_ij = softmax_j LeakyReLU(a_src · W h_j + a_dst · W h_i) / temperature, separately in each head.

    The heads share `out_feats` between them and are concatenated, or have that width each and are averaged.
    With edge features, E e_ij is added to the message and a_edge · E e_ij to the score.
    `input_dropout` is drawn anew for each head, and `value_dropout` acts on the W h_j that are summed.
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
        temperature: Positive = 1.0,
        bias: bool = True,
        input_dropout: Rate = 0.0,
        value_dropout: Rate = 0.0,
    ) -> None:
        super().__init__()
        src_feats, dst_feats = pair_of(in_feats)
        self.concat = concat
        self.edge_feats = edge_feats
        self.head_shape = head_shape(out_feats, heads, concat)
        self.message = AdditiveAttention(negative_slope, temperature)
        self.reduce = SoftmaxSum(attention_dropout)
        self.input_dropout = Dropout(input_dropout)
        self.value_dropout = Dropout(value_dropout)
        self.linear = Projection(src_feats, heads * self.head_shape[1])
        # As in DGL, the destinations have a map of their own only if a pair of widths is given.
        is_pair = isinstance(in_feats, tuple | list)
        self.dst_linear = Projection(dst_feats, heads * self.head_shape[1]) if is_pair else None
        self.src_attention = glorot(*self.head_shape)
        self.dst_attention = glorot(*self.head_shape)
        self.bias = nn.Parameter(torch.zeros(out_feats)) if bias else 0.0
        if edge_feats:
            self.edge_linear = Projection(edge_feats, heads * self.head_shape[1])
            self.edge_attention = glorot(*self.head_shape)

    def forward(
        self, graph: Graph, h: NodeInput, edge_feat: Tensor | None = None, edge_weight: Tensor | None = None
    ) -> Tensor:
        check_edge_feat(edge_feat, self.edge_feats)
        looped = with_self_loops(graph)
        project = partial(project_heads, shape=self.head_shape, dropout=self.input_dropout)
        if self.dst_linear is None:
            z_src, z_dst = split_input(graph, project(h, self.linear))
        else:
            z_src, z_dst = map(project, split_input(graph, h), (self.linear, self.dst_linear))
        src = {"h": self.value_dropout(z_src), "score": head_dot(z_src, self.src_attention)}
        dst = {"score": head_dot(z_dst, self.dst_attention)}
        edge = sampling_prior(graph)
        if edge_feat is not None:
            edge["e"] = self.edge_linear(looped.carry(edge_feat)).unflatten(1, self.head_shape)
            edge["score"] = head_dot(edge["e"], self.edge_attention)
        message = self.message
        if edge_weight is not None:
            edge["weight"] = looped.carry(edge_weight.flatten(), edge_weight.new_ones(()))
            message = WeightedAttention(message)
        return join_heads(self.propagate(looped, src, dst, edge, message=message), self.concat) + self.bias

    def attention(self, graph: Graph, h: NodeInput, edge_feat: Tensor | None = None) -> Tensor:
        """α as (edges, heads), for the edges of `with_self_loops(graph)`."""
        [(_, weights)] = attention_weights(self, lambda: GAT.forward(self, graph, h, edge_feat))
        return weights
