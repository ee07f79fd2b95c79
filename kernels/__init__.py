"""Fast message and reduce steps on plain tensors."""

from .dropout import dropout
from .full_attention import full_attention
from .ranges import concatenated_ranges, starts_of
from .relations import relation_sum, typed_edges
from .segments import (
    divide_by_degree,
    edge_softmax,
    gather_dst,
    gather_src,
    neighbour_max,
    relu_sum,
    segment_sum,
)
from .sparse_rows import SparseRows
from .structure import Ends, Structure, prepared, take_rows
from .walks import most_visited, walk_step
from .weighted_sum import edge_dot, weighted_sum

__all__ = [
    "Ends",
    "SparseRows",
    "Structure",
    "concatenated_ranges",
    "divide_by_degree",
    "dropout",
    "edge_dot",
    "edge_softmax",
    "full_attention",
    "gather_dst",
    "gather_src",
    "most_visited",
    "neighbour_max",
    "prepared",
    "relation_sum",
    "relu_sum",
    "segment_sum",
    "starts_of",
    "take_rows",
    "typed_edges",
    "walk_step",
    "weighted_sum",
]
