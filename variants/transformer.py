from typing import Literal

from torch import Tensor, nn

from .nn.arguments import Count, Rate, Widths, check_choice, head_shape, pair_of
from .nn.linear import Linear, Projection
from .passing.attention import attend_to_all
from .passing.functions import DotAttention, SoftmaxSum
from .passing.graphs import Graph
from .passing.message_passing import MessagePassing, NodeInput, check_edge_feat, split_input

type Scope = Literal["neighbours", "full"]
type EdgeUse = Literal["bias", "gate"]


class Transformer(MessagePassing):
    """Graph transformer: z_i = W_self h_i + Σ_j softmax_j(q_i · k_j / √width) v_j in each head, and then
    h'_i = z_i + MLP(LayerNorm(z_i)).

    j runs over i's neighbours (Shi et al. 2021) or, with `attention="full"`, over all nodes of i's graph.
    An edge's features add a bias to its score (Ying et al. 2021), or gate the terms of q_i · k_j
    (Dwivedi & Bresson 2021). `expansion` is the MLP's relative width; 0 leaves the MLP out.
    """

    message = DotAttention()
    uses = ("edge_feat", "graph_ids")
    receptive_field = "neighbours"

    def __init__(
        self,
        in_feats: Widths,
        out_feats: int,
        *,
        edge_feats: int = 0,
        heads: Count = 1,
        attention: Scope = "neighbours",
        edges: EdgeUse = "bias",
        attention_dropout: Rate = 0.0,
        expansion: int = 2,
    ) -> None:
        super().__init__()
        src_feats, dst_feats = pair_of(in_feats)
        check_choice("attention", attention, Scope)
        check_choice("edges", edges, EdgeUse)
        if attention == "full":
            self.receptive_field = "graph"
        self.attention = attention
        self.edge_use = edges
        self.edge_feats = edge_feats
        self.head_shape = head_shape(out_feats, heads)
        self.reduce = SoftmaxSum(attention_dropout)
        self.query = Projection(dst_feats, out_feats, bias=True)
        self.value = Projection(src_feats, out_feats, bias=True)
        self.self_linear = Projection(dst_feats, out_feats, bias=True)
        self.key = Projection(src_feats, out_feats)
        self.mlp = None
        if expansion:
            wide = expansion * out_feats
            self.mlp = nn.Sequential(
                nn.LayerNorm(out_feats), Linear(out_feats, wide), nn.ReLU(), Linear(wide, out_feats)
            )
        if edge_feats:
            self.edge_linear = Projection(edge_feats, heads if edges == "bias" else out_feats)

    def forward(
        self, graph: Graph, h: NodeInput, edge_feat: Tensor | None = None, graph_ids: Tensor | None = None
    ) -> Tensor:
        check_edge_feat(edge_feat, self.edge_feats)
        h_src, h_dst = split_input(graph, h)
        shape = self.head_shape
        src = {"key": self.key(h_src).unflatten(1, shape), "h": self.value(h_src).unflatten(1, shape)}
        dst = {"query": self.query(h_dst).unflatten(1, shape)}
        edge = {}
        if edge_feat is not None:
            e = self.edge_linear(edge_feat)
            edge = {"bias": e} if self.edge_use == "bias" else {"gate": 1 + e.unflatten(1, shape)}
        if self.attention == "neighbours":
            attended = self.propagate(graph, src, dst, edge)
        else:
            attended = attend_to_all(self, graph, graph_ids, src, dst, edge)
        z = self.self_linear(h_dst) + attended.flatten(1)
        return z if self.mlp is None else z + self.mlp(z)
