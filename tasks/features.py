import pandas as pd
import torch
from torch import Tensor

from ..kernels import SparseRows, Structure
from ..variants.parts import Features
from ..variants.stack.inputs import Schema

# Below this share of non-zeros, dropout and the first product are faster on sparse rows.
SPARSE_DENSITY = 0.25


def compact(features: Tensor) -> Features:
    is_sparse = features.count_nonzero() < SPARSE_DENSITY * features.numel()
    return SparseRows.from_dense(features) if is_sparse else features


def identities(nodes: int) -> SparseRows:
    """A one-hot input, which gives each node an embedding of its own."""
    return SparseRows.one_hot(torch.arange(nodes)[:, None], [nodes])


def known_identities(names: tuple[str, ...], fitted: Schema) -> SparseRows:
    """A node that training did not have gets no embedding, and is known by its neighbours alone."""
    known = pd.Index(fitted.entities or [str(node) for node in range(fitted.node_feats)])
    codes = torch.from_numpy(known.get_indexer(list(names)))
    (rows,) = (codes >= 0).nonzero(as_tuple=True)
    return SparseRows(Structure.from_edges(codes[rows], rows, len(known), len(names)), torch.ones(len(rows)))
