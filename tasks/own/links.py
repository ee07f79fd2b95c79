"""A plain graph whose missing edges are to be found: a list of edges, perhaps with a table of nodes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from ..data import DataError, PairDataset
from ..data.errors import abridged
from ..data.pairs import pair_data
from ..data.typed import parts_of_title
from ..preprocessing import Preprocessing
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
from .link_splits import link_splits
from .node_tables import Features, node_ids
from .parsing import naming, read_table
from .splits import Splitting
from .targets import Labelling
from .triple_roles import true_rows
from .type_names import mention_in, type_key
from .typed_columns import Asked
from .typed_files import has_typed_tables
from .typed_links import typed_links
from .typed_sheets import TypeKeys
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
    target: str | None = None,
    types: list[str] | None = None,
    edge_date: Choice = None,
) -> PairDataset:
    file, spelling = existing(path), Spelling(decimal, missing)
    chosen: dict[str, Any] = {
        "categorical": categorical or (),
        "numeric": numeric or (),
        "ignore": ignore or (),
    }
    asked = Asked(
        [], Labelling(), Splitting(date, None, split_column), spelling, edge_date=edge_date, **chosen
    )
    type_keys = TypeKeys(source, destination, types, asked.no_nodes)
    is_plain = _has_nodes(file) and not has_typed_tables(file)
    if not is_plain and (data := typed_links(file, type_keys, asked, target, truth)):
        return data
    if target or types:
        raise DataError(f"task.target and task.types are for several types of nodes, and {file.name} has one")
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
    splits, repeats = link_splits(edges, pairs.numpy(), len(ids), is_true, splitting)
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


def read_pairs(
    source: str, settings: dict[str, Any], fitted: Preprocessing
) -> tuple[pd.DataFrame, np.ndarray]:
    """A table's columns, and its rows' two nodes, of which one may be open. `source` may itself be a pair."""
    if query := typed_query(source, ["source", "target"]):
        return query
    sources = [*filter(None, [settings.get("source")]), *SOURCES, *IDS]
    targets = [*filter(None, [settings.get("destination")]), *TARGETS]
    kinds = [*map(type_key, parts_of_title(fitted.relations[0])[::2])] if fitted.node_types else []

    def match(cells: list[str]) -> int:
        return naming(sources)(cells) or any(type_key(mention_in(each).kind) in kinds for each in cells)

    table = read_table(
        existing(source), match, "a column source", bare=1, of_names=True, known=fitted.entities
    )
    first, second = (table.find(*sources), table.find(*targets)) if table.has_header else (0, table.find("2"))
    named = [type_key(mention_in(each).kind) for each in table.header]
    if len({*kinds}) == 2 and {*kinds} & {*named}:
        first, second = (named.index(each) if each in named else None for each in kinds)
    if first is None and second is None:
        raise DataError(f"{table.name} has no column source; it has {abridged(table.header)}")
    ends = [
        np.full(len(table), "", object) if each is None else table.texts(each) for each in (first, second)
    ]
    return table.as_frame(), np.stack(ends, axis=1)
