"""Many graphs with a label each, as `dgl.save_graphs(path, graphs, {"label": labels})` writes them."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..data import DataError, GraphDataset
from ..data.errors import abridged
from ..data.from_dgl import codes_as_trained, packed, unread_notes
from ..preprocessing import Preprocessing
from .dgl_csv import graphs_in, meta_of
from .files import existing
from .node_arrays import load_dgl
from .parts import TRAIN, part_files
from .splits import Rows, Splitting, given_splits, split_fields
from .targets import Labelling, array_labels, is_labelled, strata_of, target_fields
from .unseen import Unseen, edges_as_trained, unseen_fields


def read_graphs(
    path: str | None,
    target: str = "label",
    kind: Literal["classes", "regression"] | None = None,
    log: bool = False,
    missing: list[str] | None = None,
    positive: str | int | bool | None = None,
) -> GraphDataset:
    place, labelling = existing(path), Labelling(kind, log, positive=positive)
    is_split = place.is_dir() and meta_of(place) is None
    files = part_files(place) if is_split else {TRAIN: place}
    loaded = [_load(file) for file in files.values()]
    for file, (own, values) in zip(files.values(), loaded, strict=True):
        if target not in values:
            has = abridged(list(values)) or "none"
            raise DataError(f"{file} has no labels named {target}; it has {has}: see task.target")
        if len(values[target]) != len(own) or values[target].shape[1:] != loaded[0][1][target].shape[1:]:
            raise DataError(
                f"{file}: {target} must have a row for each of {len(own):,} graphs, all of one width"
            )
    graphs = [graph for own, _ in loaded for graph in own]
    given = np.concatenate([values[target].numpy() for _, values in loaded])
    labels = array_labels({target: given}, len(graphs), labelling, missing)
    notes = []
    rows = Rows(is_labelled(labels), strata_of(labels))
    if is_split:
        parts = np.repeat(list(files), [len(own) for own, _ in loaded])
        splits = given_splits(rows, [parts], f"from {abridged([file.name for file in files.values()])}")
    else:
        splits = split_fields(rows, None, Splitting())
    if unlabelled := np.flatnonzero(~rows.is_used).tolist():
        notes.append(
            f"{len(unlabelled):,} graphs have no label, and are left out: from 0, {abridged(unlabelled)}"
        )
    targets, inference = target_fields(labels, labelling, splits["splits"])
    return GraphDataset(
        **packed(graphs), **targets, **splits, notes=(inference, *unread_notes(graphs), *notes)
    )


def _load(path: Path) -> tuple[list[Any], dict[str, Any]]:
    return graphs_in(path, meta) if path.is_dir() and (meta := meta_of(path)) else load_dgl(path)


def unseen_graphs(path: Path, fitted: Preprocessing) -> Unseen:
    graphs, _ = _load(path)
    fields, schema = packed(graphs), fitted.schema
    widths = [0 if fields[name] is None else fields[name].shape[1] for name in ("features", "edge_feat")]
    if widths != [
        len(schema.node_vocabulary) or schema.node_feats,
        len(schema.edge_vocabulary) or schema.edge_feats,
    ]:
        raise DataError(f"{path.name}'s graphs do not have the features that the model was trained with")
    fields["features"] = codes_as_trained(fields["features"], 'ndata["feat"]', schema.node_vocabulary)
    fields["node_vocabulary"] = schema.node_vocabulary or None
    data = GraphDataset(**edges_as_trained(fields, fitted), **unseen_fields(fitted, len(graphs)))
    return Unseen(pd.DataFrame({"graph": range(len(graphs))}), np.full(len(graphs), "", dtype=object), data)
