import torch
from torch import Tensor, nn

from ..kernels import edge_softmax, head_dot
from .nn.arguments import Count, Positive, Rate, head_shape
from .nn.dropout import Dropout
from .nn.linear import Features, Projection, glorot
from .passing.degrees import sampling_prior
from .passing.functions import AdditiveAttention, SoftmaxSum, with_prior
from .passing.fused import Fields
from .passing.graphs import Graph, Looped, with_self_loops
from .passing.message_passing import (
    MessagePassing,
    NodeInput,
    check_edge_feat,
    edges_with_fields,
    split_input,
)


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
        in_feats: int,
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
        self.concat, self.edge_feats = concat, edge_feats
        self.head_shape = head_shape(out_feats, heads, concat)
        self.message = AdditiveAttention(negative_slope, temperature)
        self.reduce = SoftmaxSum(attention_dropout)
        self.input_dropout, self.value_dropout = Dropout(input_dropout), Dropout(value_dropout)
        self.linear = Projection(in_feats, heads * self.head_shape[1])
        self.src_attention, self.dst_attention = glorot(*self.head_shape), glorot(*self.head_shape)
        self.bias = nn.Parameter(torch.zeros(out_feats)) if bias else 0.0
        if edge_feats:
            self.edge_linear = Projection(edge_feats, heads * self.head_shape[1])
            self.edge_attention = glorot(*self.head_shape)

    def forward(self, graph: Graph, h: NodeInput, edge_feat: Tensor | None = None) -> Tensor:
        heads = self.propagate(*self._fields(graph, h, edge_feat))
        return (heads.flatten(1) if self.concat else heads.mean(dim=1)) + self.bias

    def attention(self, graph: Graph, h: NodeInput, edge_feat: Tensor | None = None) -> Tensor:
        """α as (edges, heads), for the edges of `with_self_loops(graph)`."""
        edges = edges_with_fields(*self._fields(graph, h, edge_feat))
        return edge_softmax(edges.structure, with_prior(self.message.score(edges), edges))

    def _fields(
        self, graph: Graph, h: NodeInput, edge_feat: Tensor | None
    ) -> tuple[Looped, Fields, Fields, Fields]:
        check_edge_feat(edge_feat, self.edge_feats)
        looped = with_self_loops(graph)
        z = (self._project(h[0]), self._project(h[1])) if isinstance(h, tuple) else self._project(h)
        z_src, z_dst = split_input(graph, z)
        src = {"h": self.value_dropout(z_src), "score": head_dot(z_src, self.src_attention)}
        dst = {"score": head_dot(z_dst, self.dst_attention)}
        edge = sampling_prior(graph)
        if edge_feat is not None:
            e = self.edge_linear(looped.carry(edge_feat)).unflatten(1, self.head_shape)
            edge |= {"e": e, "score": head_dot(e, self.edge_attention)}
        return looped, src, dst, edge

    def _project(self, h: Features) -> Tensor:
        if not (self.training and self.input_dropout.rate):
            return self.linear(h).unflatten(1, self.head_shape)
        if not self.linear.is_plain:
            heads, _ = self.head_shape
            whole = (self.linear(self.input_dropout(h)).unflatten(1, self.head_shape) for _ in range(heads))
            return torch.stack([each[:, head] for head, each in enumerate(whole)], dim=1)
        maps = self.linear.weight.unflatten(1, self.head_shape).unbind(1)
        return torch.stack([self.input_dropout(h) @ each for each in maps], dim=1)
