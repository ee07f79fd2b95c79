"""A graph in NumPy's arrays, or DGL's graphs side by side as one. Neither is unpickled."""

import zipfile
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...kernels import starts_of
from ...variants.passing.dgl_setup import dgl
from ..data import DataError
from ..data.arrays import sparse_matrix
from ..data.errors import abridged
from ..data.from_dgl import array_features, edges_of, joined_field, node_features_of, unread_notes
from ..preprocessing import Column
from .cells import LARGEST
from .dgl_csv import graphs_in, meta_of
from .files import DGL_SUFFIXES, check_shape, check_size
from .parts import MASKS, UNUSED, has_part_files, part_files, parts_of_masks

type Stored = list[tuple[Any, int]]
"""DGL's graphs, each with the part whose file it is from."""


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
    node_counts: torch.Tensor | None = None
    """If there are many graphs."""
    parts_from: str = "the masks"

    def row_names(self) -> dict[str, np.ndarray]:
        if self.node_counts is None:
            return {"id": np.arange(self.nodes).astype(str)}
        graphs = np.repeat(np.arange(len(self.node_counts)), self.node_counts)
        return {"graph": graphs, "id": np.arange(self.nodes) - starts_of(self.node_counts).numpy()[graphs]}

    def feature_fields(
        self, ignore: Collection[str], fitted: Sequence[Column] | None = None
    ) -> dict[str, Any]:
        """A data set's. The features are named by their numbers, from 0."""
        width = 0 if self.features is None else self.features.shape[1]
        kept = [place for place in range(width) if str(place) not in ignore]
        if self.features is None or not kept:
            return {"features": None}
        values = self.features if len(kept) == width else self.features[:, kept]
        fields = {"features": torch.from_numpy(values), "columns": [Column("")] * len(kept)}
        if any(each.categories for each in fitted or ()) or (fitted is None and values.dtype.kind == "i"):
            fields = array_features(fields["features"], "the nodes'", fitted)
        elif values.dtype.kind == "i":
            fields["features"] = fields["features"].float()
        named = zip(kept, fields["columns"], strict=True)
        return fields | {"columns": tuple(replace(each, name=str(place)) for place, each in named)}


def load_dgl(path: Path) -> tuple[list[Any], dict[str, Any]]:
    check_size(path, path.stat().st_size)
    try:
        return dgl.load_graphs(str(path))
    except Exception as error:
        raise DataError(f"{path} is no file that dgl.save_graphs wrote") from error


def dgl_graphs_in(path: Path) -> Stored:
    """From a file, a folder with a file for each part, or DGL's CSV files of many graphs. Else none."""
    if not path.is_dir():
        return (
            [(each, UNUSED) for each in load_dgl(path)[0]]
            if path.suffix.lower() in (*DGL_SUFFIXES, "")
            else []
        )
    if (meta := meta_of(path)) is not None:
        return [(each, UNUSED) for each in graphs_in(path, meta)[0]] if meta.graph_data else []
    files = part_files(path) if has_part_files(path) else {}
    if not all(each.suffix.lower() in DGL_SUFFIXES for each in files.values()):
        return []
    return [(each, part) for part, file in files.items() for each in load_dgl(file)[0]]


def read_arrays(path: Path, stored: Stored, may_be_infinite: bool = False) -> Arrays:
    try:
        found = _from_npz(path) if path.suffix.lower() == ".npz" else _from_dgl(path, stored)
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


def _from_dgl(path: Path, stored: Stored) -> Arrays:
    graphs = [graph for graph, _ in stored]
    if not graphs:
        raise DataError(f"{path} has no graphs")
    edges, names = edges_of(graphs), list(dict.fromkeys(name for each in graphs for name in each.ndata))
    if not names:
        hint = ": for a label on each graph, use task=graphs" * (len(graphs) > 1)
        raise DataError(f'{path.name} has neither ndata["feat"] nor ndata["label"]{hint}')
    counts = torch.tensor([each.num_nodes() for each in graphs])
    nodes = int(counts.sum())
    edges["edges"] += starts_of(counts).repeat_interleave(torch.tensor([each.num_edges() for each in graphs]))
    data: dict[str, Any] = {name: joined_field(graphs, "ndata", name) for name in names if name != "feat"}
    masks = {name: data.pop(name).reshape(nodes, -1).T.numpy() for name in names if name in MASKS}
    features = node_features_of(graphs) if "feat" in names or "label" in names else None
    found = Arrays(
        nodes,
        {name: values for name, values in edges.items() if values is not None},
        None if features is None else features.numpy(),
        {name: values.numpy() for name, values in data.items()},
        parts_of_masks(path.name, masks, nodes),
        notes=unread_notes(graphs, of_nodes=names),
    )
    if len(graphs) > 1:
        # An embedding would mean nothing in another graph.
        found.features = np.ones((nodes, 1), np.float32) if features is None else found.features
        found.node_counts = counts
    if stored[0][1] != UNUSED:
        found.parts, found.parts_from = [np.repeat([part for _, part in stored], counts)], "the files"
    return found
