"""A knowledge graph: one table of triples, or a folder with one for each part."""

import csv
import os
from pathlib import Path

import numpy as np
import pandas as pd

from ..data import DataError, TripleDataset
from ..data.triples import fact_numbers, number_triples
from .account import Account
from .files import existing
from .parsing import naming, read_table
from .parts import TRAIN, part_files
from .splits import Rows, Splitting, drop_repeats, given_splits, split_fields
from .table import Table, one_spelling

WORDS = (
    ("head", "subject", "source", "from", "entity1", "h", "s"),
    ("relation", "predicate", "type", "rel", "r", "p"),
    ("tail", "object", "target", "to", "entity2", "t", "o"),
)
NAMES = tuple([f"{name}{end}" for name in names for end in ("", "_id", "_name")] for names in WORDS)
HEADER = [names[0] for names in NAMES]


def _triples_table(path: Path, may_be_open: bool = False) -> tuple[Table, np.ndarray]:
    """The table, and its rows of head, relation and tail."""
    table = read_table(path, naming(*NAMES), "head, relation and tail, nor just three columns", HEADER)
    names = []
    for aliases in NAMES:
        codes, texts = table.distinct(column := table.column(*aliases))
        if not may_be_open:
            table.refuse((texts == "")[codes], column, "it is empty")
        runs_on = np.array(["\n" in each for each in texts])
        table.refuse(runs_on[codes], column, "a quote in {} runs on into the next row")
        names.append(texts[codes])
    return table, np.stack(names, axis=1)


def _refuse_unknown_header(tables: list[Table], triples: np.ndarray) -> None:
    """No triple has three names that stand nowhere else."""
    firsts = np.cumsum([0, *map(len, tables[:-1])])
    for table, first in zip(tables, triples[firsts], strict=True):
        if not (table.has_header or np.delete(np.isin(triples, first), firsts, axis=0).any()):
            row = f"{table.name}, row {table.rows[0]}: {', '.join(first)}"
            raise DataError(f"{row} looks like a header, whose columns must be named head, relation and tail")


def read_triples(path: str | None, date: str | None = None, group: str | None = None) -> TripleDataset:
    place, roles = existing(path), None
    if place.is_dir():
        if date or group:
            raise DataError("task.date and task.group split one file, and a folder is split already")
        files = part_files(place)
        parts = {role: _triples_table(file) for role, file in files.items() if file}
        roles = np.concatenate([np.full(len(table), role) for role, (table, _) in parts.items()])
    else:
        parts = {TRAIN: _triples_table(place)}
    tables = [table for table, _ in parts.values()]
    triples = np.concatenate([names for _, names in parts.values()])
    _refuse_unknown_header(tables, triples)
    codes, texts = pd.factorize(triples[:, 1])
    triples[:, 1] = one_spelling(codes, np.asarray(texts))[codes]
    numbered = number_triples(triples, [], "")
    (heads, _, tails), size = numbered.triples.T.numpy(), len(numbered.entities)
    forwards, facts, _ = fact_numbers(numbered)
    # In drawn splits, all triples between two entities lie in one part: one would give its reverse away.
    pairs = pd.factorize(np.minimum(heads, tails) * size + np.maximum(heads, tails))[0]
    rows = Rows(np.ones(len(facts), bool), same=facts, kin=pairs)
    splits = (
        split_fields(rows, tables[0], Splitting(date, group).decided(Account(tables[0])), "random")
        if roles is None
        else given_splits(rows, [roles])
    )
    starts = np.cumsum([0, *map(len, tables)])

    def where(row: int) -> str:
        file = starts.searchsorted(row, "right") - 1
        return f"{tables[file].name} row {tables[file].rows[row - starts[file]]}"

    notes, is_repeat = drop_repeats(splits, facts, "triples", where), pd.Index(forwards).duplicated()
    if splits["split_name"] == "given":
        # The row that counts is the first of those that are left.
        left, is_repeat = np.concatenate(list(splits["splits"][0].values())), np.ones(len(facts), bool)
        is_repeat[left] = pd.Index(forwards[left]).duplicated()
    for split in splits["splits"]:
        split |= {part: members[~is_repeat[members.numpy()]] for part, members in split.items()}
    counts = f"{(~is_repeat).sum():,} triples, {size:,} entities, {len(numbered.relations):,} relations"
    return TripleDataset(
        triples=numbered.triples,
        entities=numbered.entities,
        relations=numbered.relations,
        **splits,
        notes=(counts, *notes),
    )


def read_queries(source: str) -> tuple[pd.DataFrame, np.ndarray]:
    """A table's columns, and its heads, relations and tails. The "path" may itself be one query."""
    cells = [each.strip() for each in next(csv.reader([source]))]
    if len(cells) == len(HEADER) and not os.path.exists(source):  # noqa: PTH110 (a long query is no valid path)
        return pd.DataFrame([cells], columns=HEADER), np.array([cells], dtype=object)
    table, names = _triples_table(existing(source), may_be_open=True)
    return table.as_frame(), names
