"""Many graphs with a label each, as `dgl.save_graphs(path, graphs, {"label": labels})` writes them."""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from ...variants.stack.inputs import Schema
from ..data import DataError, GraphDataset
from ..data.errors import some
from ..data.from_dgl import packed, unread_notes
from .files import existing
from .node_arrays import load_dgl
from .splits import Rows, Splitting, split_fields
from .targets import Labelling, array_labels, is_labelled, strata_of, target_fields
from .unseen import Unseen, unseen_fields


def read_graphs(
    path: str | None,
    target: str = "label",
    kind: Literal["classes", "regression"] | None = None,
    log: bool = False,
    missing: list[str] | None = None,
) -> GraphDataset:
    (graphs, values), labelling = load_dgl(existing(path)), Labelling(kind, log)
    if target not in values:
        raise DataError(f"{path} has no labels named {target}; it has {some(list(values)) or 'none'}")
    labels, notes = array_labels({target: values[target].numpy()}, len(graphs), labelling, missing)
    targets, inference = target_fields(labels, labelling)
    splits = split_fields(Rows(is_labelled(labels), strata_of(labels)), None, Splitting())
    return GraphDataset(
        **packed(graphs), **targets, **splits, notes=(inference, *unread_notes(graphs), *notes)
    )


def unseen_graphs(path: Path, schema: Schema) -> Unseen:
    graphs, _ = load_dgl(path)
    data = GraphDataset(**packed(graphs), **unseen_fields(schema, len(graphs)))
    widths = data.features.shape[1], 0 if data.edge_feat is None else data.edge_feat.shape[1]
    if schema.node_vocabulary or widths != (schema.node_feats, schema.edge_feats):
        raise DataError(f"{path.name}'s graphs do not have the features that the model was trained with")
    return Unseen(pd.DataFrame({"graph": range(len(graphs))}), np.full(len(graphs), "", dtype=object), data)
