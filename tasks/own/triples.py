"""A knowledge graph: one file of triples, or a folder with one for each part."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data import TripleDataset
from ..data.inductive import with_test_graph
from ..data.pairs import pair_keys
from ..data.triples import fact_numbers, number_triples
from .account import Account, Choice
from .files import existing, suffix_of, unread_files
from .parts import joined_tables, part_files
from .splits import Rows, Splitting, drop_repeats, split_fields
from .table import Table, folded, one_spelling, places_of
from .triple_files import HEADER, is_rdf, triple_table
from .triple_roles import Endpoints, refuse_lists, refuse_unknown_header, refuse_wrong_order, true_rows
from .unseen import typed_query


def read_triples(
    path: str | None,
    date: str | None = None,
    group: str | None = None,
    head: str | None = None,
    relation: str | None = None,
    tail: str | None = None,
    truth: Choice = None,
    split_column: Choice = None,
    ignore: list[str] | None = None,
    header: bool = True,
    test_path: str | None = None,
) -> TripleDataset:
    if test_path is not None:
        keys = date, group, head, relation, tail, truth, split_column, ignore, header
        data, other = read_triples(path, *keys), read_triples(test_path, *keys)
        other = spelled_as(other, data.relations)
        notes = (*data.notes, *(f"task.test_path: {note}" for note in other.notes))
        origin = f"{data.split_origin}; the test is of task.test_path's validation and test triples"
        return replace(with_test_graph(data, other), notes=notes, split_origin=origin)
    ends = Endpoints(head, relation, tail)
    source = existing(path)
    table = _table_in(source, ends, header)
    unread = unread_files(source, part_files(source).values()) if source.is_dir() else []
    account = Account(table, ignore)
    ends.name(account)
    splitting = Splitting(date, group, split_column).decided(account)
    is_true = true_rows(account, truth)
    columns = ends.columns(account)

    table = _facts(account, is_true, columns)
    triples = _names(table, columns)
    if header and not table.has_header:
        refuse_lists(table, columns)
        refuse_unknown_header(table, triples)
    if not is_rdf(table.file_of(0)):
        if relation is None:
            refuse_wrong_order(table, columns, triples)
        codes, texts = pd.factorize(triples[:, 1])
        triples[:, 1] = one_spelling(codes, np.asarray(texts))[codes]
    numbered = number_triples(triples, [], "")
    splits, repeats = _splits(account, table, numbered, splitting)
    facts = sum(map(len, splits["splits"][0].values()))
    counts = f"{facts:,} triples, {len(numbered.entities):,} entities, {len(numbered.relations):,} relations"
    return TripleDataset(
        triples=numbered.triples,
        entities=numbered.entities,
        relations=numbered.relations,
        **splits,
        notes=(counts, *account.notes(), *unread, *repeats),
    )


def spelled_as(data: TripleDataset, relations: tuple[str, ...]) -> TripleDataset:
    """With those names for its relations, where only the letter case differs."""
    places = places_of(data.relations, relations, folded)
    names = (
        relations[place] if place >= 0 else own for own, place in zip(data.relations, places, strict=True)
    )
    return replace(data, relations=tuple(names))


def read_whole_graph(path: str, settings: Mapping[str, Any], relations: tuple[str, ...]) -> TripleDataset:
    """A graph to answer over, without a split. `settings` hold for a file that has such columns."""
    trained, usual = Endpoints(*map(settings.get, HEADER)), Endpoints()
    source = existing(path)
    table = _table_in(source, trained, True) if source.is_dir() else _table_with(source, trained)
    (ends := trained if _has_columns(table, trained) else usual).name(account := Account(table))
    is_true = true_rows(account, None)
    columns = ends.columns(account)
    graph = number_triples(_names(_facts(account, is_true, columns), columns), [], "")
    return spelled_as(replace(graph, triples=graph.triples.unique(dim=0)), relations)


def _table_with(path: Path, trained: Endpoints, entities: Collection[str] = ()) -> Table:
    return triple_table(path, lambda cells: trained.match(cells) or Endpoints().match(cells), known=entities)


def _has_columns(table: Table, ends: Endpoints) -> bool:
    return all(name is None or table.find(name) is not None for name in ends)


def _table_in(path: Path, ends: Endpoints, header: bool) -> Table:
    if not path.is_dir():
        return triple_table(path, ends.match, header)
    tables = {part: triple_table(file, ends.match, header) for part, file in part_files(path).items()}
    if ends == Endpoints() and len({(*each.header[:3], each.has_header) for each in tables.values()}) > 1:
        # The files name the three differently, or only some name them.
        for part, table in tables.items():
            ends.name(account := Account(table))
            roles = dict(zip(ends.columns(account), HEADER, strict=True))
            names = [roles.get(column, name) for column, name in enumerate(table.header)]
            tables[part] = replace(table, header=names, has_header=True)
    return joined_tables(path.resolve().name, tables)


def _facts(account: Account, is_true: np.ndarray, columns: list[int]) -> Table:
    """The rows that join two entities."""
    table, file = account.table, account.table.file_of(0)
    reasons = {"are false (task.truth=false takes them for facts)": ~is_true}
    if is_rdf(file):
        reasons["give a literal, which is no entity"] = table.cells[2].str.startswith('"').to_numpy(bool)
    if suffix_of(file) == ".sif":
        reasons["name a node without an edge"] = (table.cells[columns[2]] == "").to_numpy(bool)
    for reason, is_such in reasons.items():
        account.leave_out(table[is_such], reason)
    is_left_out = np.any(list(reasons.values()), axis=0)
    table.refuse(np.full(len(table), is_left_out.all()), columns[2], "no row joins two entities")
    return table[~is_left_out] if is_left_out.any() else table


def _names(table: Table, columns: list[int], may_be_open: bool = False) -> np.ndarray:
    """Rows of head, relation and tail."""
    names = []
    for column in columns:
        codes, texts = table.distinct(column) if may_be_open else table.ids(column)
        if not may_be_open:
            table.refuse((texts == "")[codes], column, "it is empty")
        runs_on = np.array(["\n" in each for each in texts])
        table.refuse(runs_on[codes], column, "a quote in {} runs on into the next row")
        names.append(texts[codes])
    return np.stack(names, axis=1)


def _splits(
    account: Account, table: Table, numbered: TripleDataset, splitting: Splitting
) -> tuple[dict[str, Any], list[str]]:
    """A data set's fields, with each triple once; and notes."""
    forwards, facts, _ = fact_numbers(numbered)
    # In drawn splits, all triples between two entities lie in one part: one would give its reverse away.
    pairs = pd.factorize(pair_keys(numbered.triples[:, ::2].numpy(), len(numbered.entities)))[0]
    splits = split_fields(
        Rows(np.ones(len(facts), bool), same=facts, related=pairs), table, splitting, "random"
    )
    notes, is_repeat = drop_repeats(splits, facts, "triples", table.row_name), pd.Index(forwards).duplicated()
    if splits["split_name"] == "given":
        # The row that counts is the first of those that are left.
        left, is_repeat = np.concatenate(list(splits["splits"][0].values())), np.zeros(len(facts), bool)
        is_repeat[left] = pd.Index(forwards[left]).duplicated()
    for split in splits["splits"]:
        split |= {part: members[~is_repeat[members.numpy()]] for part, members in split.items()}
    account.leave_out(table[is_repeat], "repeat a triple")
    return splits, notes


def read_queries(
    source: str, settings: Mapping[str, Any], entities: Collection[str] = ()
) -> tuple[pd.DataFrame, np.ndarray]:
    """A table's columns, and its heads, relations and tails. The "path" may itself be one query.

    `settings` are the keys that the model's data was read with. They hold for a file that has such columns.
    """
    if query := typed_query(source, HEADER):
        return query
    trained, usual = Endpoints(*map(settings.get, HEADER)), Endpoints()
    table = _table_with(existing(source), trained, entities)
    ends = trained if _has_columns(table, trained) else usual
    ends.name(account := Account(table))
    columns = ends.columns(account)
    shown = table.as_frame()
    if not table.has_header:
        shown = shown.rename(columns={table.header[column]: account.roles[column] for column in columns})
    return shown, _names(table, columns, may_be_open=True)
