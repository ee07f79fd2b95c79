"""A plain graph whose missing edges are to be found: a list of edges, perhaps with a table of nodes."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from ..data import DataError, PairDataset
from ..data.pairs import pair_data, pair_keys, pair_splits
from .account import Account, Choice
from .cells import Decimal, Spelling
from .edge_tables import DESTINATION, SOURCE, edge_roles, read_edges
from .files import existing, file_in, files_in, is_graph_table, suffix_of, words_of
from .graph_files import (
    EDGE_FILES,
    GRAPHML,
    IDS,
    NODE_FILES,
    SOURCES,
    TARGETS,
    GraphKeys,
    edge_table,
    graph_files,
)
from .node_tables import Features, node_ids
from .parsing import naming, read_table
from .splits import Rows, Splitting, drop_repeats, split_fields
from .triple_roles import true_rows
from .unseen import typed_query


def read_links(
    path: str | None,
    date: str | None = None,
    split_column: Choice = None,
    truth: Choice = None,
    id: str | None = None,
    source: str | None = None,
    destination: str | None = None,
    categorical: list[str] | None = None,
    numeric: list[str] | None = None,
    ignore: list[str] | None = None,
    decimal: Decimal = None,
    missing: list[str] | None = None,
    header: bool = True,
) -> PairDataset:
    file, spelling = existing(path), Spelling(decimal, missing)
    keys = GraphKeys(id, source, destination, weight=False, edge_type=False, header=header)
    ignore, notes = ignore or [], []
    fields: dict[str, Any] = {"features": None}
    if _has_nodes(file):
        files = graph_files(file, keys)
        nodes = Account(files.nodes)
        ids = node_ids(nodes, files)
        nodes.ignore(name for name in ignore if files.edges.find(name) is None)
        (features := Features(nodes, spelling, files.is_dgls)).name(categorical or [], numeric or [])
        features.decide()
        fields, notes = features.read(), nodes.notes()
        edges = edge_roles(files.edges, replace(files.keys, weight=False, edge_type=False), ids, spelling)
        edges.ignore(name for name in ignore if files.edges.find(name) is not None)
    else:
        edges, ids = _bare_edges(file_in(file, EDGE_FILES) if file.is_dir() else file, keys, spelling)
        edges.ignore(ignore)
    splitting = Splitting(date, None, split_column).decided(edges)
    is_true = true_rows(edges, truth)
    pairs = read_edges(edges, ids, spelling)["edges"].T
    splits, repeats = _splits(edges, pairs.numpy(), len(ids), is_true, splitting)
    if fields["features"] is None:
        fields = {"features": torch.empty(len(ids), 0)}
    width = len(fields.get("columns", ()))
    summary = f"{len(ids):,} nodes, {sum(map(len, splits['splits'][0].values())):,} undirected edges, "
    summary += f"{width:,} features" if width else "no features, so each node gets an embedding"
    notes = (summary, *notes, *edges.notes(), *repeats)
    return pair_data(pairs, tuple(ids.tolist()), **splits, **fields, notes=notes)


def _has_nodes(path: Path) -> bool:
    if not (path.is_dir() or is_graph_table(path)):
        return suffix_of(path) == GRAPHML
    files = files_in(path if path.is_dir() else path.parent)
    return any(word in words_of(each) for each in files for word in NODE_FILES)


def _bare_edges(path: Path, keys: GraphKeys, spelling: Spelling) -> tuple[Account, np.ndarray]:
    """The nodes are those that the edges name."""
    table = edge_table(path, keys)
    # The first row may be a header, which is known by not looking like the others.
    below = np.concatenate([table[1:].ids(column)[1] for column in range(min(len(table.header), 2))])
    edges = edge_roles(table, keys, below, spelling)
    names = []
    for role in (SOURCE, DESTINATION):
        codes, texts = edges.table.ids(column := edges.columns(role)[0])
        edges.table.refuse((texts == "")[codes], column, "it is empty")
        names.append(texts)
    return edges, np.unique(np.concatenate(names))


def _splits(
    edges: Account, pairs: np.ndarray, nodes: int, is_true: np.ndarray, splitting: Splitting
) -> tuple[dict[str, Any], list[str]]:
    """A data set's fields, with each edge once whichever way it is listed; and notes."""
    table, same = edges.table, pd.factorize(pair_keys(pairs, nodes))[0]
    is_loop = pairs[:, 0] == pairs[:, 1]
    edges.leave_out(table[~is_true], "are false (task.truth=false takes them for edges)")
    edges.leave_out(table[is_true & is_loop], "are loops")
    is_used = is_true & ~is_loop
    if not is_used.any():
        raise DataError(f"{table.name} has no edge between two nodes")

    def firsts(rows: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(rows[~pd.Index(same[rows]).duplicated()])

    if not (splitting.date or splitting.given):
        splits = pair_splits(firsts(np.flatnonzero(is_used)))
        return {"splits": splits, "split_name": "random", "split_origin": "drawn, random"}, []
    fields = split_fields(Rows(is_used, same=same), table, splitting)
    notes = drop_repeats(fields, same, "edges", table.row_name)
    fields["splits"] = [
        {part: firsts(rows.numpy()) for part, rows in each.items()} for each in fields["splits"]
    ]
    return fields, notes


def read_pairs(
    source: str, settings: dict[str, Any], nodes: Collection[str]
) -> tuple[pd.DataFrame, np.ndarray]:
    """A table's columns, and its rows' two nodes, of which one may be open. `source` may itself be a pair."""
    if query := typed_query(source, ["source", "target"]):
        return query
    sources = [*filter(None, [settings.get("source")]), *SOURCES, *IDS]
    targets = [*filter(None, [settings.get("destination")]), *TARGETS]
    table = read_table(
        existing(source), naming(sources), "a column source", bare=1, of_names=True, known=nodes
    )
    first, second = (table.find(*sources), table.find(*targets)) if table.has_header else (0, table.find("2"))
    ends = [
        np.full(len(table), "", object) if each is None else table.texts(each) for each in (first, second)
    ]
    return table.as_frame(), np.stack(ends, axis=1)
