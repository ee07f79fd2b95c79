from typing import Literal

from torch import Tensor

from .nn.arguments import Count, Widths, check_choice, pair_of
from .nn.linear import Projection
from .passing.degrees import for_all_neighbours
from .passing.dgl_setup import fn
from .passing.functions import RelationLinear
from .passing.graphs import Graph
from .passing.message_passing import MessagePassing, NodeInput, edge_types, split_input
from .passing.ops import type_degrees

type Norm = Literal["relation", "degree", "none"]


class RGCN(MessagePassing):
    """Relational GCN (Schlichtkrull et al. 2018): h'_i = W_self h_i + Σ_r Σ_{j ∈ N_r(i)} W_r h_j / c_ir + b.

    W_r is a full matrix, a mix of `bases` shared ones, or block-diagonal with `blocks` blocks. c_ir counts
    i's in-edges of relation r (`norm="relation"`), all its in-edges (`"degree"`), or is 1 (`"none"`).
    A sampled block lacks some relations altogether: `type_degree` gives each edge's c_ir in the whole graph.
    """

    uses = ("edge_type", "type_degree")
    takes_sparse = True
    receptive_field = "neighbours"

    def __init__(
        self,
        in_feats: Widths,
        out_feats: int,
        num_relations: int = 1,
        *,
        bases: Count | None = None,
        blocks: Count = 1,
        norm: Norm = "relation",
        bias: bool = True,
    ) -> None:
        super().__init__()
        src_feats, dst_feats = pair_of(in_feats)
        check_choice("norm", norm, Norm)
        self.num_relations = num_relations
        self.norm = norm
        self.message = RelationLinear(src_feats, out_feats, num_relations, bases, blocks)
        self.reduce = fn.mean("m", "h") if norm == "degree" else fn.sum("m", "h")
        self.self_linear = Projection(dst_feats, out_feats, bias)

    def forward(
        self, graph: Graph, h: NodeInput, edge_type: Tensor | None = None, type_degree: Tensor | None = None
    ) -> Tensor:
        h_src, h_dst = split_input(graph, h)
        edge_type = edge_types(graph, edge_type, self.num_relations)
        edge = {"type": edge_type}
        if self.norm == "relation":
            counts = type_degrees(graph, edge_type) if type_degree is None else type_degree
            edge["weight"] = 1 / counts.to(self.self_linear.weight.dtype)
        sums = self.propagate(graph, src={"h": h_src}, edge=edge)
        # A mean over the sampled edges themselves already stands for all of them.
        if self.norm == "none" or (self.norm == "relation" and type_degree is not None):
            sums = for_all_neighbours(graph, sums)
        return self.self_linear(h_dst) + sums
