"""What a variant may compute beside `propagate`. Where `dgl.ops` has the operation, it has that name.

Each runs on a kernel on the fused back end, and in ordinary torch on the "dgl" one.
"""

from torch import Tensor

from ...kernels import (
    Endpoints,
    Lookup,
    Structure,
    gather_dst,
    gather_src,
    opposite_sum,
    segment_sum,
    typed_edges,
)
from ...kernels import embedded as embedded
from ...kernels import head_dot as head_dot
from ...kernels import most_visited as most_visited
from ...kernels import shifted_softplus as shifted_softplus
from .graphs import Graph, structure_of


def copy_u(graph: Graph, x: Tensor) -> Tensor:
    """x_j for each edge j → i."""
    return gather_src(structure_of(graph), x)


def copy_v(graph: Graph, y: Tensor) -> Tensor:
    """y_i for each edge j → i."""
    return gather_dst(structure_of(graph), y)


def u_add_v(graph: Graph, x: Tensor, y: Tensor) -> Tensor:
    """x_j + y_i for each edge j → i."""
    return copy_v(graph, y).add_(copy_u(graph, x))


def copy_e_sum(graph: Graph, e: Tensor) -> Tensor:
    """Σ_j e_ij for each node i."""
    return segment_sum(structure_of(graph), e)


def opposite_e_sum(graph: Graph, e: Tensor) -> Tensor:
    """For each edge j → i, Σ e over the edges i → j."""
    return opposite_sum(structure_of(graph), e)


def rows_of(table: Tensor, ids: Tensor | Endpoints) -> Lookup:
    """`table[ids]` as an edge field for `propagate`, which reads the rows where they are."""
    return Lookup(table, Endpoints(ids.long(), len(table)) if isinstance(ids, Tensor) else ids)


def type_degrees(graph: Graph, edge_type: Tensor) -> Tensor:
    """For each edge, how many in-edges of its type its destination has."""
    return typed_edges(structure_of(graph), edge_type).same_type_degrees()


def split_destinations(graph: Graph, group_of_edge: Tensor, groups: int) -> Structure:
    """The graph with `groups` consecutive copies of each destination, so that each group is reduced apart."""
    src, dst = structure_of(graph).src, structure_of(graph).dst
    return Structure(src, Endpoints(groups * dst.ids + group_of_edge, groups * dst.size))
