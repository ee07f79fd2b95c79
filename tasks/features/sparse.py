from typing import Any

import torch
from scipy.sparse import csr_array
from torch import Tensor

from ...kernels import SparseRows, Structure
from ...variants.nn.linear import Features
from ..own.table import places_of
from ..preprocessing import Preprocessing

# Below this share of non-zeros, dropout and the first product are faster on sparse rows.
SPARSE_DENSITY = 0.25


def compact(features: Tensor) -> Features:
    is_sparse = features.count_nonzero() < SPARSE_DENSITY * features.numel()
    return SparseRows.from_dense(features) if is_sparse and not features.requires_grad else features


def as_matrix(features: Features) -> Any:
    """A NumPy array, or SciPy's sparse one with the 32-bit indices that scikit-learn needs."""
    if not isinstance(features, SparseRows):
        return features.to_dense().cpu().numpy()
    rows, columns = (ends.ids.int().cpu().numpy() for ends in (features.entries.dst, features.entries.src))
    return csr_array((features.values.float().cpu().numpy(), (rows, columns)), tuple(features.shape))


def identities(nodes: int) -> SparseRows:
    """A one-hot input, which gives each node an embedding of its own."""
    return SparseRows.one_hot(torch.arange(nodes)[:, None], [nodes])


def embedding_places(names: tuple[str, ...], fitted: Preprocessing) -> Tensor:
    """Each node's embedding, or −1 for one that training did not have."""
    return torch.from_numpy(places_of(names, fitted.entities or [*map(str, range(fitted.schema.node_feats))]))


def known_identities(names: tuple[str, ...], fitted: Preprocessing) -> SparseRows:
    """A node without an embedding is known by its neighbours alone."""
    codes = embedding_places(names, fitted)
    (rows,) = (codes >= 0).nonzero(as_tuple=True)
    return SparseRows(
        Structure.from_edges(codes[rows], rows, fitted.schema.node_feats, len(names)), torch.ones(len(rows))
    )
