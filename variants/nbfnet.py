import torch
from torch import Tensor, nn

from .nn.arguments import check_same_width
from .nn.linear import Projection
from .passing.dgl_setup import fn
from .passing.graphs import Graph
from .passing.message_passing import MessagePassing, NodeInput, split_input
from .passing.ops import copy_u, rows_of


class NBFNet(MessagePassing):
    """A step of Bellman-Ford's algorithm, learned for one query (Zhu et al. 2021):

        h'_i = W (h₀_i + Σ_j h_j ∘ w_r) + W_self h_i, over the edges j → i of relation r

    h₀ is the query's vector at the entity that is asked about, and zero elsewhere. Each graph of a batch is
    one query. With `by_query`, w_r has a part that is a linear map of that query's relation.
    """

    message = fn.u_mul_e("h", "relation", "m")
    reduce = fn.sum("m", "h")
    needs = ("query_type", "edge_type", "initial")
    uses = ("graph_ids", "edge_weight")
    receptive_field = "neighbours"

    def __init__(
        self, in_feats: int, out_feats: int, num_relations: int = 1, *, by_query: bool = True
    ) -> None:
        super().__init__()
        check_same_width(in_feats, out_feats)
        self.relations = nn.Parameter(torch.randn(num_relations, in_feats))
        self.queries = nn.Parameter(torch.randn(num_relations, in_feats)) if by_query else None
        if by_query:
            self.query_linear = Projection(in_feats, num_relations * in_feats)
        self.linear = Projection(in_feats, out_feats)
        self.self_linear = Projection(in_feats, out_feats)

    def forward(
        self,
        graph: Graph,
        h: NodeInput,
        query_type: Tensor,
        edge_type: Tensor,
        initial: Tensor,
        graph_ids: Tensor | None = None,
        edge_weight: Tensor | None = None,
    ) -> Tensor:
        h_src, h_dst = split_input(graph, h)
        table, rows = self.relations, edge_type
        if self.queries is not None:
            own = self.query_linear(rows_of(self.queries, query_type).to_dense())
            table = (own.view(-1, *table.shape) + table).flatten(0, 1)
            if graph_ids is not None:
                rows = copy_u(graph, graph_ids * len(self.relations)) + edge_type
        relation = rows_of(table, rows)
        if edge_weight is not None:
            relation = relation.to_dense() * edge_weight[:, None]
        sums = self.propagate(graph, src={"h": h_src}, edge={"relation": relation})
        return self.linear(sums + initial) + self.self_linear(h_dst)
