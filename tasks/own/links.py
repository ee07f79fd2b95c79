"""A plain graph whose missing edges are to be found: a list of edges, perhaps with a table of nodes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from ..data import DataError, PairDataset
from ..data.errors import abridged
from ..data.from_dgl import pair_dataset
from ..data.pairs import pair_data, pair_keys, pair_splits
from ..data.typed import parts_of_title
from ..preprocessing import Preprocessing
from .account import Account, Choice
from .cells import Decimal, Spelling
from .edge_tables import DESTINATION, SOURCE, edge_roles, read_edges
from .files import DGL_SUFFIXES, existing, file_in, files_in, is_graph_table, suffix_of, words_of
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
from .parts import MASKS
from .splits import Rows, Splitting, drop_repeats, split_fields
from .targets import Labelling
from .triple_roles import true_rows
from .type_names import mention_in, type_key
from .typed_columns import Asked, dates_of, edge_dates, node_types_of, notes_on
from .typed_files import has_typed_tables, typed_graph
from .typed_graph import Relation, TypedGraph
from .typed_tables import NoEndsError, TypeKeys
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
    if file.suffix.lower() in DGL_SUFFIXES or has_typed_tables(file):
        return _typed_links(typed_graph(file, type_keys, spelling, lambda *_: True), asked, target, truth)
    if not _has_nodes(file) and (graph := _two_types(file, type_keys, spelling)):
        return _typed_links(graph, asked, target, truth)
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
    splits, repeats = _splits(edges, pairs.numpy(), len(ids), is_true, splitting)
    if fields["features"] is None:
        fields = {"features": torch.empty(len(ids), 0)}
    width = len(fields.get("columns", ()))
    summary = f"{len(ids):,} nodes, {sum(map(len, splits['splits'][0].values())):,} undirected edges, "
    summary += f"{width:,} features" if width else "no features, so each node gets an embedding"
    notes = (summary, *notes, *edges.notes(), *repeats)
    return pair_data(pairs, tuple(ids.tolist()), **splits, **fields, notes=notes)


def loaded_links(loaded: Any) -> PairDataset:
    """The data set for the graph that a user's function has returned."""
    if getattr(loaded, "is_homogeneous", True):
        return pair_dataset(loaded)
    graph = typed_graph(loaded, TypeKeys(), Spelling(), lambda *_: True)
    return _typed_links(graph, Asked([], Labelling(), Splitting(), Spelling()), None, None)


def _two_types(path: Path, keys: TypeKeys, spelling: Spelling) -> TypedGraph | None:
    """The graph of a lone table whose columns name two types, as user_id and item_id do."""
    try:
        graph = typed_graph(
            file_in(path, EDGE_FILES) if path.is_dir() else path, keys, spelling, lambda *_: True
        )
    except NoEndsError:
        return None
    return graph if len(graph.nodes) > 1 else None


def _typed_links(graph: TypedGraph, asked: Asked, target: str | None, truth: Choice) -> PairDataset:
    def is_target(relation: Relation) -> bool:
        return target is not None and type_key(relation.name) == type_key(target)

    graph.relations.sort(key=lambda each: not is_target(each))
    asked.check_names(graph)
    graph.without_mirrors()
    listed = [each for each in graph.relations if each.account is not None]
    if len(found := [each for each in listed if target is None or is_target(each)]) != 1:
        raise DataError(
            f"name the edges to predict with task.target: one of {abridged([each.name for each in listed])}"
        )
    graph.put_first(links := found[0])
    if (edges := links.account) is None or MASKS.keys() & (links.arrays or {}):
        raise DataError("plain link prediction makes its own splits of a DGL graph, so it takes no masks")
    edges.ignore(name for name in asked.ignore if edges.table.find(name) is not None)
    splitting, is_true = asked.splitting.decided(edges), true_rows(edges, truth)
    dates = dates_of(graph, links, asked) if splitting.date else None
    triples, types = graph.triples(), node_types_of(graph, asked)
    names = tuple(name for each in types for name in each.ids)
    pairs, others = triples[: len(links.pairs), ::2], triples[len(links.pairs) :]
    splits, notes = _splits(edges, pairs.numpy(), len(names), is_true, splitting)
    if dates:
        last = dates[links][splits["splits"][0]["train"]].max()
        others = others[edge_dates(graph, links, dates)[len(pairs) :] <= last]
    # Such an edge would give a held-out one away, as a rating does a purchase.
    sides, asked_for = (pair_keys(each.numpy(), len(names)) for each in (others[:, ::2], pairs))
    is_linked = torch.from_numpy(np.isin(sides, asked_for))
    if is_linked.any():
        notes.append(
            f"{int(is_linked.sum()):,} edges of other relations join a pair of {links.name}, and are left out"
        )
    return pair_data(
        pairs,
        names,
        **splits,
        features=torch.empty(len(names), 0),
        relations=tuple(each.title for each in graph.relations),
        node_types=types,
        other_edges=others[~is_linked],
        notes=(*notes_on(graph, types), *notes),
    )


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
