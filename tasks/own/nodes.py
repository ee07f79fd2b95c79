"""One graph with labels on its nodes: a folder of tables, an .npz file, or a file of DGL's."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
import torch
from annotated_types import Len

from ...variants.stack.inputs import Column, Schema
from ..data import DataError, NodeDataset
from ..data.errors import some
from . import node_tables
from .account import Account
from .cells import Decimal, Spelling
from .files import ARRAY_SUFFIXES, existing, is_graph_table
from .node_arrays import Arrays, read_arrays
from .splits import Rows, Splitting, given_splits, split_fields
from .targets import Labelling, array_labels, is_labelled, read_labels, strata_of, target_fields
from .unseen import Unseen, unseen_fields

HELD_OUT = 0.2


def read_nodes(
    path: str | None,
    target: str | Annotated[list[str], Len(1)] = "label",
    kind: Literal["classes", "regression"] | None = None,
    log: bool = False,
    censored: Literal["drop", "bound"] | None = None,
    categorical: list[str] | None = None,
    ignore: list[str] | None = None,
    directed: bool = False,
    date: str | None = None,
    group: str | None = None,
    decimal: Decimal = None,
    missing: list[str] | None = None,
) -> NodeDataset:
    file, names, notes = existing(path), [target] if isinstance(target, str) else target, []
    labelling = Labelling(kind, log, censored)
    splitting = Splitting(date, group)
    spelling = Spelling(decimal, missing)
    if _is_tables(file):
        table, edge_table, ids = node_tables.read_tables(file)
        columns, roles = [table.column(name) for name in names], []
        labels = read_labels(table, columns, labelling, spelling)
        # A column named label is one, also where another is learned.
        splitting = splitting.decided(account := Account(table, ignore))
        others = [*columns, table.find("label"), *account.roles]
        chosen = set(map(table.column, categorical or ()))
        kinds = {each: each in chosen or None for each in node_tables.feature_columns(table, others)}
        inputs = node_tables.read_features(table, kinds, spelling) | node_tables.read_edges(
            edge_table, ids, spelling, None
        )
        if unread := node_tables.unread_columns(edge_table):
            notes.append(f"{edge_table.name}'s other columns are not used: {some(unread)}")
    else:
        if categorical or ignore:
            raise DataError("task.categorical and task.ignore name columns, which this file does not have")
        arrays, table = read_arrays(file), None
        for name in set(names) - arrays.labels.keys():
            raise DataError(
                f"{file.name} has no labels named {name}; it has {some(list(arrays.labels)) or 'none'}"
            )
        given = {name: arrays.labels[name] for name in names}
        labels, notes = array_labels(given, arrays.nodes, labelling, missing, arrays.class_names)
        notes += arrays.notes
        if unread := sorted(name for name in arrays.labels.keys() - {*names, "label"} if name[:1] != "_"):
            notes.append(f"these fields of ndata are not used: {some(unread)}")
        ids, roles, inputs = np.arange(arrays.nodes).astype(str), arrays.parts, _inputs_of(arrays)
    targets, inference = target_fields(labels, labelling)
    rows = Rows(is_labelled(labels), strata_of(labels), held_out=HELD_OUT)
    splits = (
        given_splits(rows, roles) if roles and not (date or group) else split_fields(rows, table, splitting)
    )
    return NodeDataset(
        **(inputs if directed else _both_ways(inputs, len(ids))),
        **targets,
        **splits,
        node_names=tuple(ids.tolist()) if inputs["features"] is None else (),
        reading=("directed",) * directed,
        row_names={"id": ids},
        notes=(inference, _features_note(inputs.get("columns", ())), *notes),
    )


def unseen_nodes(path: Path, schema: Schema, settings: dict[str, Any]) -> Unseen:
    """`settings` are the keys that the model's data was read with."""
    if _is_tables(path):
        table, edge_table, ids = node_tables.read_tables(path)
        kinds: dict[int, bool | None] = {
            table.column(each.name): bool(each.categories) for each in schema.columns
        }
        if not (schema.columns or schema.node_vocabulary):
            Splitting(split_column=False).decided(account := Account(table))
            kinds = dict.fromkeys(
                node_tables.feature_columns(table, [table.find("label"), *account.roles]), False
            )
        spelling, shown = Spelling(settings.get("decimal"), settings.get("missing")), table.as_frame()
        inputs = node_tables.read_features(table, kinds, spelling)
        inputs |= node_tables.read_edges(edge_table, ids, spelling, schema.relations)
    else:
        if any(each.categories for each in schema.columns):
            raise DataError(f"the model has categorical features, which {path.name} cannot name: give tables")
        arrays = read_arrays(path)
        inputs, ids = _inputs_of(arrays), np.arange(arrays.nodes).astype(str)
        shown = pd.DataFrame({"id": ids})
    expected = 0 if schema.node_vocabulary else len(schema.columns) or schema.node_feats
    if (width := len(inputs.get("columns", ()))) != expected:
        raise DataError(f"{path.name} has {width:,} features, and the model takes {expected:,}")
    for name in ("edge_feat", "edge_type", "edge_weight"):
        if name not in schema.inputs:
            inputs.pop(name, None)
        elif name not in inputs:
            raise DataError(
                f"{path.name} has no {name.replace('_', ' ')}s, and the model was trained with them"
            )
    data = NodeDataset(
        **(inputs if settings.get("directed") else _both_ways(inputs, len(ids))),
        **unseen_fields(schema, len(ids)),
        node_names=tuple(ids.tolist()),
        notes=tuple(_new_categories(inputs, schema)),
    )
    return Unseen(shown, np.full(len(ids), "", dtype=object), data)


def _new_categories(inputs: dict[str, Any], schema: Schema) -> Iterator[str]:
    for place, (column, fitted) in enumerate(zip(inputs.get("columns", ()), schema.columns, strict=False)):
        if new := [code for code, name in enumerate(column.categories) if name not in fitted.categories]:
            count = np.isin(inputs["features"][:, place], new).sum()
            names = some([column.categories[code] for code in new], 5)
            yield f"{column.name}: the categories of {count:,} nodes are new, and count as none: {names}"


def _is_tables(path: Path) -> bool:
    has_arrays = not path.is_dir() and path.suffix.lower() in (*ARRAY_SUFFIXES, "")
    if not (has_arrays or path.is_dir() or is_graph_table(path)):
        raise DataError(
            f"{path} is no folder with nodes.csv and edges.csv, no .npz file and no .bin file of DGL's"
        )
    return not has_arrays


def _inputs_of(arrays: Arrays) -> dict[str, Any]:
    if arrays.features is None:
        return arrays.edges | {"features": None}
    columns = tuple(Column(str(place)) for place in range(arrays.features.shape[1]))
    return arrays.edges | {"features": torch.from_numpy(arrays.features), "columns": columns}


def _features_note(columns: tuple[Column, ...]) -> str:
    kinds = {
        kind: names
        for kind, wanted in (("numeric", False), ("categorical", True))
        if (names := [each.name for each in columns if bool(each.categories) == wanted])
    }
    listed = "; ".join(f"{len(names):,} {kind} ({some(names, 8)})" for kind, names in kinds.items())
    return f"features: {listed or 'none, so each node gets an embedding'}"


def _both_ways(fields: dict[str, Any], nodes: int) -> dict[str, Any]:
    """Each edge both ways, once for each type, with its listings' mean values. Loops are left out."""
    (src, dst), types = fields["edges"], fields.get("edge_type")
    kept = (src != dst).nonzero().flatten().repeat(2)
    keys = torch.cat([(a * nodes + b)[src != dst] for a, b in ((dst, src), (src, dst))])
    count = 1 if types is None else int(types.max()) + 1 if len(types) else 1
    keys, places = np.unique(
        (keys if types is None else keys * count + types[kept]).numpy(), return_inverse=True
    )
    keys, places = torch.from_numpy(keys), torch.from_numpy(places)
    merged = {"edges": torch.stack([keys // count % nodes, keys // count // nodes])}
    if types is not None:
        merged["edge_type"] = keys % count
    for name in fields.keys() & {"edge_weight", "edge_feat"}:
        values = fields[name][kept].double()
        sums = values.new_zeros(len(keys), *values.shape[1:]).index_add_(0, places, values)
        merged[name] = (sums.movedim(0, -1) / places.bincount()).movedim(-1, 0).float().contiguous()
    return fields | merged
