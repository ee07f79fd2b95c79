"""A graph in one file of arrays: NumPy's, or DGL's. Neither is unpickled."""

import zipfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...variants.passing.dgl_setup import dgl
from ..data import DataError
from ..data.arrays import sparse_matrix
from ..data.errors import abridged
from ..data.from_dgl import edges_of, node_features_of, unread_notes
from ..preprocessing import Column
from .cells import LARGEST
from .files import check_shape, check_size
from .parts import MASKS, parts_of_masks


@dataclass
class Arrays:
    nodes: int
    edges: dict[str, Any]
    """A data set's fields."""
    features: np.ndarray | None
    labels: dict[str, np.ndarray]
    """By name, whatever could be the labels."""
    parts: list[np.ndarray]
    """For each split that the file gives."""
    class_names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def feature_fields(self, ignore: Collection[str]) -> dict[str, Any]:
        """A data set's. The features are named by their numbers, from 0."""
        width = 0 if self.features is None else self.features.shape[1]
        kept = [place for place in range(width) if str(place) not in ignore]
        if self.features is None or not kept:
            return {"features": None}
        values = self.features if len(kept) == width else self.features[:, kept]
        return {"features": torch.from_numpy(values), "columns": tuple(Column(str(place)) for place in kept)}


def load_dgl(path: Path) -> tuple[list[Any], dict[str, Any]]:
    check_size(path, path.stat().st_size)
    try:
        return dgl.load_graphs(str(path))
    except Exception as error:
        raise DataError(f"{path} is no file that dgl.save_graphs wrote") from error


def read_arrays(path: Path, may_be_infinite: bool = False) -> Arrays:
    try:
        found = _from_npz(path) if path.suffix.lower() == ".npz" else _from_dgl(path)
    except (OSError, ValueError, TypeError, IndexError, MemoryError, zipfile.BadZipFile) as error:
        raise DataError(f"{path} cannot be read: {error}") from error
    edges = found.edges["edges"]
    if (is_stray := ((edges < 0) | (edges >= found.nodes)).any(dim=0)).any():
        edge = int(is_stray.byte().argmax())
        raise DataError(
            f"{path.name}: edge {edge} joins {edges[:, edge].tolist()}, and there are {found.nodes:,} nodes"
        )
    if found.features is not None and not (is_finite := np.abs(found.features) <= LARGEST).all():
        if may_be_infinite:
            # Arrays have no missing values, so NaN is as bad as infinity.
            found.features = np.where(is_finite, found.features, np.inf)
            return found
        node, column = np.argwhere(~is_finite)[0]
        raise DataError(f"{path.name}: feature {column} of node {node} is {found.features[node, column]}")
    return found


def _from_npz(path: Path) -> Arrays:
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(each.file_size for each in archive.infolist()))
    arrays = np.load(path, allow_pickle=False)

    try:
        edges = (
            np.stack(sparse_matrix(arrays, "adj").nonzero(), axis=1)
            if "adj_data" in arrays
            else arrays["edges"]
        )
        if "attr_data" in arrays:
            check_shape(path, *arrays["attr_shape"].tolist())
        features = (
            sparse_matrix(arrays, "attr").toarray() if "attr_data" in arrays else arrays.get("node_features")
        )
    except KeyError as error:
        raise DataError(f"{path.name}: {error.args[0]}; it has {abridged(list(arrays))}") from error
    given = arrays.get("node_labels", arrays.get("labels"))
    labels = {} if given is None else {"label": given}
    if edges.ndim != 2 or 2 not in edges.shape or edges.dtype.kind not in "iu":
        raise DataError(
            f"{path.name}: edges must be whole numbers in two columns, not {edges.dtype} {edges.shape}"
        )
    if features is None and not labels:
        raise DataError(f"{path.name} has neither node_features nor node_labels")
    nodes, names = len(labels["label"] if features is None else features), ()
    if "class_names" in arrays:
        # Names that were pickled are not read.
        with suppress(ValueError):
            names = tuple(map(str, arrays["class_names"].tolist()))
    if features is not None:
        features = features.reshape(nodes, -1).astype(np.result_type(features.dtype, np.float32))
    return Arrays(
        nodes,
        {"edges": torch.from_numpy((edges.T if edges.shape[1] == 2 else edges).astype(np.int64))},
        features,
        labels,
        parts_of_masks(path.name, {name: arrays[name] for name in arrays if name in MASKS}, nodes),
        names,
    )


def _from_dgl(path: Path) -> Arrays:
    graphs, _ = load_dgl(path)
    if len(graphs) != 1:
        raise DataError(f"{path} has {len(graphs):,} graphs: for a label on each, use task=graphs")
    graph = graphs[0]
    edges, data = edges_of([graph]), graph.ndata
    if not data:
        raise DataError(f'{path.name} has neither ndata["feat"] nor ndata["label"]')
    masks = {
        name: values.reshape(graph.num_nodes(), -1).T.numpy()
        for name, values in data.items()
        if name in MASKS
    }
    features = node_features_of([graph]) if "feat" in data or "label" in data else None
    return Arrays(
        graph.num_nodes(),
        {name: values for name, values in edges.items() if values is not None},
        None if features is None else features.numpy(),
        {name: values.numpy() for name, values in data.items() if name not in ("feat", *MASKS)},
        parts_of_masks(path.name, masks, graph.num_nodes()),
        notes=unread_notes([graph], of_nodes=data),
    )
