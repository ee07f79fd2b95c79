import torch
from torch import Tensor

from ..kernels import SparseRows
from ..variants.parts import Features

# Below this share of non-zeros, dropout and the first product are faster on sparse rows.
SPARSE_DENSITY = 0.25


def compact(features: Tensor) -> Features:
    is_sparse = features.count_nonzero() < SPARSE_DENSITY * features.numel()
    return SparseRows.from_dense(features) if is_sparse else features


def identities(nodes: int) -> SparseRows:
    """A one-hot input, which gives each node an embedding of its own."""
    return SparseRows.one_hot(torch.arange(nodes)[:, None], [nodes])
