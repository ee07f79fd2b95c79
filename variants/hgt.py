import torch
from torch import Tensor, nn

from .nn.arguments import Count, Rate, head_shape
from .nn.dropout import Dropout
from .nn.linear import Projection
from .nn.typed import Typed, TypedLinear
from .passing.functions import DotAttention, SoftmaxSum
from .passing.graphs import Graph, structure_of
from .passing.message_passing import MessagePassing, edge_types, node_types, split_input
from .passing.ops import embedded


class HGT(MessagePassing):
    """Heterogeneous graph transformer (Hu et al. 2020). For an edge j → i of relation r, in each head:

        a_ij = softmax_j(μ_r (K h_j) W_r^att · Q h_i / √width),    z_i = Σ_j a_ij (V h_j) W_r^msg

    and h'_i = α A z_i + (1 − α) h_i. Each type of nodes has its own K, Q, V, A and gate α.
    """

    message = DotAttention()
    uses = ("node_type", "edge_type")
    receptive_field = "neighbours"

    def __init__(
        self,
        in_feats: int,
        out_feats: int,
        num_node_types: int = 1,
        num_relations: int = 1,
        *,
        heads: Count = 1,
        dropout: Rate = 0.0,
    ) -> None:
        super().__init__()
        self.num_node_types, self.num_relations = num_node_types, num_relations
        self.head_shape = head_shape(out_feats, heads)
        self.reduce = SoftmaxSum()
        self.key, self.query, self.value = (
            TypedLinear(in_feats, out_feats, num_node_types) for _ in range(3)
        )
        self.relation_key = TypedLinear(out_feats, out_feats, num_relations, heads)
        self.relation_value = TypedLinear(out_feats, out_feats, num_relations, heads)
        self.priority = nn.Parameter(torch.ones(num_relations, heads))
        self.output = TypedLinear(out_feats, out_feats, num_node_types)
        self.dropout = Dropout(dropout)
        self.gate = nn.Parameter(torch.ones(num_node_types, 1))
        self.residual = nn.Identity() if in_feats == out_feats else Projection(in_feats, out_feats)

    def forward(
        self, graph: Graph, h: Tensor, node_type: Tensor | None = None, edge_type: Tensor | None = None
    ) -> Tensor:
        structure, (h_src, h_dst) = structure_of(graph), split_input(graph, h)
        src_type, dst_type = split_input(graph, node_types(graph, node_type, self.num_node_types))
        sources = Typed.nodes(structure.src, src_type, self.num_node_types)
        targets = Typed.nodes(structure.dst, dst_type, self.num_node_types)
        # A source is mapped once for each relation that leaves it, and that pair then sends along the edges.
        pairs = Typed(structure, edge_types(graph, edge_type, self.num_relations), self.num_relations)
        grouped = sources.to_groups(h_src)
        k, v = (
            pairs.to_groups(sources.from_groups(each(grouped, sources))) for each in (self.key, self.value)
        )
        sent = {"key": self.relation_key(k, pairs, self.priority), "h": self.relation_value(v, pairs)}
        query = targets.from_groups(self.query(targets.to_groups(h_dst), targets))
        src = {name: values.unflatten(1, self.head_shape) for name, values in sent.items()}
        z = self.propagate(pairs.from_pairs, src, {"query": query.unflatten(1, self.head_shape)}).flatten(1)
        out = self.dropout(targets.from_groups(self.output(targets.to_groups(z), targets)))
        return self.residual(h_dst).lerp(out, embedded(dst_type, self.gate.sigmoid()))
