"""scikit-learn's fitted trees as plain arrays, since its own can be stored only as pickles."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse, vstack

from ..kernels.cpu.launch import serial

ROWS_AT_ONCE = 2048


def as_arrays(trees: Sequence[Any], to_outputs: np.ndarray) -> dict[str, np.ndarray]:
    """All nodes, numbered through. `to_outputs` maps a leaf's values to its share of the answer."""
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    # Most leaves hold one class, so their values are kept sparse.
    values = vstack([csr_array(tree.value[:, 0] * (tree.children_left < 0)[:, None]) for tree in trees])
    values = csr_array(values @ csr_array(to_outputs))

    def children(side: str) -> np.ndarray:
        own = [getattr(tree, f"children_{side}") for tree in trees]
        return np.concatenate(
            [np.where(each < 0, -1, each + root) for each, root in zip(own, roots, strict=True)]
        )

    numbers = {
        "roots": roots,
        "left": children("left"),
        "right": children("right"),
        "feature": np.concatenate([tree.feature for tree in trees]),
        "offsets": values.indptr,
        "columns": values.indices,
    }
    return {name: each.astype(np.int32) for name, each in numbers.items()} | {
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "values": values.data,
    }


def summed_leaves(groups: Sequence[Mapping[str, np.ndarray]], features: Any, outputs: int) -> np.ndarray:
    """For each row, the sum of its leaves' values over all trees of these results of `as_arrays`."""
    count, width = features.shape
    if any(group["feature"].max() >= width or group["columns"].max(initial=0) >= outputs for group in groups):
        raise ValueError("the trees were grown for other features or targets")
    sums = np.zeros((count, outputs))
    names = "roots", "left", "right", "feature", "threshold", "offsets", "columns", "values"
    for start in range(0, count, ROWS_AT_ONCE):
        rows = features[start : start + ROWS_AT_ONCE]
        rows = np.ascontiguousarray(rows.toarray() if issparse(rows) else rows, np.float32)
        for group in groups:
            _add_leaves(*(group[name] for name in names), rows, sums[start : start + ROWS_AT_ONCE])
    return sums


@serial
def _add_leaves(
    roots: Any,
    left: Any,
    right: Any,
    feature: Any,
    threshold: Any,
    offsets: Any,
    columns: Any,
    values: Any,
    rows: Any,
    sums: Any,
) -> None:
    for row in range(len(rows)):
        for node in roots:
            while left[node] >= 0:
                node = left[node] if rows[row, feature[node]] <= threshold[node] else right[node]
            for place in range(offsets[node], offsets[node + 1]):
                sums[row, columns[place]] += values[place]
