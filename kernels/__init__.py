"""Fast message and reduce steps on plain tensors."""

from .attention import additive_softmax, edge_softmax, head_dot, leaky_dot
from .cpu.launch import is_on_host
from .factors import Factors
from .finish import BatchNormFinish, LayerNormFinish, dropout, finish
from .full_attention import full_attention
from .gpu import triton_kernels
from .lookup import Lookup, embedded
from .masked_norm import MaskedBatchNormFinish
from .product_sum import product_sum
from .ranges import concatenated_ranges, starts_of
from .relations import relation_sum, typed_edges
from .relu_sum import relu_sum
from .sampling import sample_neighbours
from .segments import divide_by_degree, gather_dst, gather_src, mean_weights, neighbour_max, segment_sum
from .softmax_sum import softmax_sum
from .softplus import shifted_softplus
from .sparse_rows import SparseRows
from .structure import Ends, Structure, constant, is_constant, prepared, take_rows
from .walks import most_visited, walk_step
from .weighted_sum import edge_dot, weighted_sum

__all__ = [
    "BatchNormFinish",
    "Ends",
    "Factors",
    "LayerNormFinish",
    "Lookup",
    "MaskedBatchNormFinish",
    "SparseRows",
    "Structure",
    "additive_softmax",
    "concatenated_ranges",
    "constant",
    "divide_by_degree",
    "dropout",
    "edge_dot",
    "edge_softmax",
    "embedded",
    "finish",
    "full_attention",
    "gather_dst",
    "gather_src",
    "head_dot",
    "is_constant",
    "is_on_host",
    "leaky_dot",
    "mean_weights",
    "most_visited",
    "neighbour_max",
    "prepared",
    "product_sum",
    "relation_sum",
    "relu_sum",
    "sample_neighbours",
    "segment_sum",
    "shifted_softplus",
    "softmax_sum",
    "starts_of",
    "take_rows",
    "triton_kernels",
    "typed_edges",
    "walk_step",
    "weighted_sum",
]
