"""Positional encodings of nodes: Laplacian eigenvectors, and the chances that a random walk returns."""

from collections.abc import Callable
from importlib import import_module
from typing import Annotated, Any

import numpy as np
import scipy.sparse
import torch
from annotated_types import Ge, Le
from torch import Tensor

from ..data.cache import cached

type Width = Annotated[int, Ge(0), Le(256)]

DENSE_NODES = 300
WALK_COLUMNS = 64
# Nodes × edges × steps, in one graph.
MOST_WALK_WORK = 10**12


def positional_encodings(
    edges: Tensor, node_counts: list[int], edge_counts: list[int], laplacian: int, random_walk: int
) -> Tensor | None:
    """(nodes, laplacian + random_walk) for packed graphs, whose edges count as undirected and unrepeated."""
    if laplacian + random_walk == 0:
        return None
    if (
        max(nodes * count for nodes, count in zip(node_counts, edge_counts, strict=True)) * random_walk
        > MOST_WALK_WORK
    ):
        raise ValueError(
            f"task.random_walk={random_walk} needs nodes × edges × steps below {MOST_WALK_WORK:.0e}"
        )

    def compute() -> dict[str, Tensor]:
        rows = []
        for (src, dst), nodes in zip(edges.split(edge_counts, dim=1), node_counts, strict=True):
            adjacency, degrees = _normalised_adjacency(src.numpy(), dst.numpy(), nodes)
            rows.append(
                np.hstack([_eigenvectors(adjacency, degrees, laplacian), _returns(adjacency, random_walk)])
            )
        return {"encodings": torch.from_numpy(np.concatenate(rows)).float()}

    return cached(
        ["encodings 1", edges, tuple(node_counts), tuple(edge_counts), laplacian, random_walk], compute
    )["encodings"]


def _normalised_adjacency(src: np.ndarray, dst: np.ndarray, nodes: int) -> tuple[Any, np.ndarray]:
    """D^-½ A D^-½. Its eigenvectors are the Laplacian's, and its powers have the random walk's diagonal."""
    rows, columns = np.divmod(np.unique(np.concatenate([src * nodes + dst, dst * nodes + src])), nodes)
    degrees = np.bincount(rows, minlength=nodes)
    values = 1 / np.sqrt(degrees[rows] * degrees[columns])
    return scipy.sparse.csr_array((values, (rows, columns)), shape=(nodes, nodes)), degrees


def _eigenvectors(adjacency: Any, degrees: np.ndarray, count: int) -> np.ndarray:
    """Those of the smallest eigenvalues above zero, padded with zeros where the graph has too few."""
    # SciPy's graph and eigenvalue routines take long to import, and few runs need them.
    nodes, padded = len(degrees), np.zeros((len(degrees), count))
    components, labels = (
        import_module("scipy.sparse.csgraph").connected_components(adjacency) if count else (nodes, degrees)
    )
    count = min(count, nodes - components)
    if count == 0:
        return padded
    # Each component has an eigenvector that tells only which nodes are in it. Those are moved to the far end.
    mass = np.maximum(degrees, 1)
    trivial = scipy.sparse.csr_array(
        (np.sqrt(mass / np.bincount(labels, mass)[labels]), (np.arange(nodes), labels))
    )
    if nodes <= max(DENSE_NODES, 2 * count):
        _, vectors = np.linalg.eigh((adjacency - 3 * trivial @ trivial.T).toarray())
    else:
        vectors = _largest_eigenvectors(
            lambda x: adjacency @ x - 3 * (trivial @ (trivial.T @ x)), nodes, count
        )
    vectors = vectors[:, ::-1][:, :count]
    padded[:, :count] = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(count)])
    return padded


def _largest_eigenvectors(multiply: Callable[[Any], Any], size: int, count: int) -> np.ndarray:
    """In rising order of their eigenvalues, which lie above −1.

    One Lanczos run can miss copies of a repeated eigenvalue, as grids and trees have. So the search goes on
    beside what was found, until it finds nothing larger.
    """
    linalg, rng = import_module("scipy.sparse.linalg"), np.random.default_rng(0)
    values, vectors = np.empty(0), np.empty((size, 0))
    while True:
        rest = linalg.LinearOperator(
            (size, size), lambda x, found=vectors: multiply(x) - 3 * found @ (found.T @ x)
        )
        more_values, more = linalg.eigsh(rest, count, which="LA", v0=rng.standard_normal(size), tol=1e-10)
        if len(values) and more_values.max() <= values[0] + 1e-8:
            return vectors
        values, vectors = np.concatenate([values, more_values]), np.hstack([vectors, more])
        kept = values.argsort()[-count:]
        values, vectors = values[kept], vectors[:, kept]


def _returns(adjacency: Any, steps: int) -> np.ndarray:
    nodes = adjacency.shape[0]
    returns, width = np.zeros((nodes, steps)), nodes if nodes <= DENSE_NODES else WALK_COLUMNS
    for start in range(0, nodes if steps else 0, max(1, width)):
        walked = np.eye(nodes, min(width, nodes - start), -start)
        for step in range(steps):
            walked = adjacency @ walked
            returns[start : start + width, step] = walked.diagonal(-start)
    return returns
