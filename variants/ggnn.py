from torch import Tensor

from .nn.arguments import Count, check_same_width
from .nn.linear import GRUCell
from .passing.degrees import for_all_neighbours
from .passing.dgl_setup import fn
from .passing.functions import RelationLinear
from .passing.graphs import Graph
from .passing.message_passing import MessagePassing, NodeInput, edge_types, split_input


class GGNN(MessagePassing):
    """One step of a gated graph network (Li et al. 2016): h'_i = GRU(Σ_j W_r h_j, h_i), for j → i of type r.

    The stack repeats the step with the same weights. W_r may be block-diagonal, as in R-GCN.
    """

    reduce = fn.sum("m", "h")
    uses = ("edge_type",)
    tied = True
    receptive_field = "neighbours"

    def __init__(self, in_feats: int, out_feats: int, num_relations: int = 1, *, blocks: Count = 1) -> None:
        super().__init__()
        check_same_width(in_feats, out_feats)
        self.num_relations = num_relations
        self.message = RelationLinear(in_feats, in_feats, num_relations, blocks=blocks)
        self.gru = GRUCell(in_feats, in_feats)

    def forward(self, graph: Graph, h: NodeInput, edge_type: Tensor | None = None) -> Tensor:
        h_src, h_dst = split_input(graph, h)
        edge = {"type": edge_types(graph, edge_type, self.num_relations)}
        return self.gru(for_all_neighbours(graph, self.propagate(graph, src={"h": h_src}, edge=edge)), h_dst)
