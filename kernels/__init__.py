"""Fast message and reduce steps on plain tensors."""

from .dropout import dropout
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
from .structure import Ends, Structure, prepared
from .weighted_sum import edge_dot, weighted_sum

__all__ = [
    "Ends",
    "SparseRows",
    "Structure",
    "divide_by_degree",
    "dropout",
    "edge_dot",
    "edge_softmax",
    "gather_dst",
    "gather_src",
    "neighbour_max",
    "prepared",
    "relation_sum",
    "relu_sum",
    "segment_sum",
    "typed_edges",
    "weighted_sum",
]
