"""Fast message and reduce steps on plain tensors."""

from .cpu.launch import is_on_host
from .gpu import triton_kernels
from .lazy.factors import Factors
from .lazy.lookup import Lookup, embedded
from .lazy.sparse_rows import SparseRows
from .ops.attention import additive_softmax, edge_softmax, head_dot, leaky_dot
from .ops.dense import Precision, in_precision, is_left_to_torch, linear, product
from .ops.epilogue import FusedBatchNorm, FusedLayerNorm, apply_epilogue, dropout
from .ops.full_attention import full_attention
from .ops.masked_norm import MaskedBatchNorm
from .ops.opposites import opposite_sum
from .ops.product_sum import product_sum
from .ops.relations import grouped_linear, relation_sum, typed_edges
from .ops.relu_sum import relu_sum
from .ops.sampling import sample_neighbours
from .ops.segments import divide_by_degree, gather_dst, gather_src, mean_weights, neighbour_max, segment_sum
from .ops.self_loops import first_loops, one_loop_each
from .ops.softmax_sum import softmax_sum
from .ops.softplus import shifted_softplus
from .ops.statistics import neighbour_statistics
from .ops.walks import most_visited, walk_step
from .ops.weighted_sum import edge_dot, weighted_sum
from .ranges import concatenated_ranges, starts_of
from .sending import sent
from .structure import Endpoints, Structure, constant, is_constant, prepared, take_rows
from .switch import is_plain_torch, plain_torch

__all__ = [
    "Endpoints",
    "Factors",
    "FusedBatchNorm",
    "FusedLayerNorm",
    "Lookup",
    "MaskedBatchNorm",
    "Precision",
    "SparseRows",
    "Structure",
    "additive_softmax",
    "apply_epilogue",
    "concatenated_ranges",
    "constant",
    "divide_by_degree",
    "dropout",
    "edge_dot",
    "edge_softmax",
    "embedded",
    "first_loops",
    "full_attention",
    "gather_dst",
    "gather_src",
    "grouped_linear",
    "head_dot",
    "in_precision",
    "is_constant",
    "is_left_to_torch",
    "is_on_host",
    "is_plain_torch",
    "leaky_dot",
    "linear",
    "mean_weights",
    "most_visited",
    "neighbour_max",
    "neighbour_statistics",
    "one_loop_each",
    "opposite_sum",
    "plain_torch",
    "prepared",
    "product",
    "product_sum",
    "relation_sum",
    "relu_sum",
    "sample_neighbours",
    "segment_sum",
    "sent",
    "shifted_softplus",
    "softmax_sum",
    "starts_of",
    "take_rows",
    "triton_kernels",
    "typed_edges",
    "walk_step",
    "weighted_sum",
]
