"""A table of nodes: their ids, which columns are features, and the features' values."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import torch

from ..data import DataError
from ..data.errors import abridged
from ..preprocessing import Column, Preprocessing
from .account import Account, is_named
from .cells import LARGEST, NOTHING, Numbers, Spelling, is_numeric, numbers_in
from .files import check_shape
from .graph_files import IDS, GraphFiles, id_column
from .table import category_of, key_of
from .vectors import has_vectors, vectors_in

NUMBERS, VECTORS, CATEGORIES = "numeric features", "vector features", "categorical features"
COUNTER = "row counters, which are no features (task.numeric takes them)"
NAMES, EMPTY = "names, which are no features", "empty"
TOTALS = ("total", "totals", "sum", "grand_total")
ROW_OF_SUMS = "{} has no edge, and looks like a row of sums: remove it"
COUNTER_NAMES = ("index", "idx", "level_0", "row", "row_id", "rowid", "row_number", "row_num", "#", *IDS)
# Such as customer_id, txId or order_no.
ID_NAME = re.compile(r"(?i:[\s_.:-](id|no|nr|key)\.?)$|[a-z](Id|ID)$")
UNIT_SIGNS = frozenset("%$€£¥")
# Fewer rows may count up by chance.
FEWEST_COUNTED = 10


def unique_ids(account: Account, column: int, hint: str = "") -> np.ndarray:
    codes, texts = account.table.ids(account.give("id", column))
    account.table.refuse((ids := texts[codes]) == "", column, "the id is missing")
    account.table.refuse(pd.Index(ids).duplicated(), column, "the id {} is repeated" + hint)
    return ids


def node_ids(account: Account, files: GraphFiles) -> np.ndarray:
    nodes, column = account.table, id_column(account.table, files.keys.id)
    ids = unique_ids(account, column, "; task.id can name another column")
    if key_of(ids[-1]) in TOTALS and not (files.edges.cells == ids[-1]).to_numpy().any():
        nodes[-1:].refuse(np.array([True]), column, ROW_OF_SUMS)
    return ids


class Features:
    """Gives the columns that are left their roles, and then reads by those."""

    def __init__(self, account: Account, spelling: Spelling, commas_part: bool) -> None:
        self.account, self.table, self.spelling = account, account.table, spelling
        self.commas_part = commas_part
        self.is_lenient = False
        self._numbers = cache(self._read_numbers)

    def _read_numbers(self, column: int) -> Numbers:
        """A sign such as $ or % is left out, if every number has that one."""
        found = numbers_in(self.table, column, self.spelling)
        if np.isnan(found.values).all():
            signs = UNIT_SIGNS.intersection("".join(self.table.distinct(column)[1]))
            if len(signs) == 1:
                bare = numbers_in(self.table, column, self.spelling, strip="".join(signs))
                return found if bare.is_other.any() else bare
        return found

    def name(self, categorical: Sequence[str], numeric: Sequence[str]) -> None:
        for name in categorical:
            if self.table.find(name) not in self.account.roles:
                self.account.named(CATEGORIES, "categorical", name)
        for name in numeric:
            self.take_numbers(name, "numeric")

    def decide(self) -> None:
        # A column named label is one, also where another is learned.
        self.account.optional("another label, which is no feature", "target", None, ["label"])
        for column in self.account.free():
            if is_named(name := self.table.header[column]):
                # By name, which refuses one that stands twice.
                self.account.give(self._role_of(column), self.table.column(name))
        # The features are read in the table's order, wherever keys name them.
        for column in sorted(self._chosen()):
            self.account.roles[column] = self.account.roles.pop(column)

    def take_numbers(self, name: str, key: str) -> None:
        column = self.table.find(name)
        are_vectors = column is not None and has_vectors(self.table, column, self.spelling, self.commas_part)
        self.account.named(VECTORS if are_vectors else NUMBERS, key, name)

    def _role_of(self, column: int) -> str:
        if has_vectors(self.table, column, self.spelling, self.commas_part):
            return VECTORS
        found = self._numbers(column)
        if not found.is_other.any() and np.isnan(found.values).all():
            return EMPTY
        if is_numeric(self.table, column, found):
            return COUNTER if _counts_rows(self.table.header[column], found.values) else NUMBERS
        codes, texts = self.table.distinct(column)
        are_unique = np.bincount(codes)[~self.spelling.means_nothing(texts, NOTHING)].max() == 1
        return NAMES if are_unique else CATEGORIES

    def as_trained(self, fitted: Preprocessing) -> None:
        """The roles that a model's columns had, in their order."""
        self.is_lenient = True
        for each in fitted.columns:
            name = each.name if self.table.find(each.name) is not None else each.vector or each.name
            if (column := self.table.find(name)) is None:
                raise DataError(
                    f"{self.table.name} has no column {name}, a feature of the model; "
                    f"it has {abridged(self.table.header)}"
                )
            self.account.give(
                VECTORS if name != each.name else CATEGORIES if each.categories else NUMBERS, column
            )

    def _chosen(self) -> dict[int, str]:
        return {
            column: role
            for column, role in self.account.roles.items()
            if role in (NUMBERS, VECTORS, CATEGORIES)
        }

    def read(self) -> dict[str, Any]:
        """A data set's fields. A category is its number, or NaN."""
        readers = {NUMBERS: self._number, VECTORS: self._vector, CATEGORIES: self._category}
        if not (chosen := self._chosen()):
            return {"features": None}
        blocks, columns = [], []
        check_shape(self.table.name, len(self.table), len(chosen))
        for column, role in chosen.items():
            values, described = readers[role](column)
            blocks.append(values.reshape(len(self.table), -1).T)
            columns += described
            if not self.is_lenient:
                self.table.refuse(
                    (np.abs(blocks[-1]) > LARGEST).any(axis=0), column, "{} is infinite, or too large"
                )
            check_shape(self.table.name, len(self.table), len(columns))
        return {"features": torch.from_numpy(np.concatenate(blocks).T), "columns": tuple(columns)}

    def _number(self, column: int) -> tuple[np.ndarray, list[Column]]:
        name = self.table.header[column]
        hint = f". List it in task.missing=[...], or for categories set task.categorical=[{name}]"
        values, is_other = self._numbers(column)
        if not self.is_lenient:
            self.table.refuse(is_other, column, "{} is no number" + hint)
        return np.where(is_other, np.inf, values), [Column(name)]

    def _vector(self, column: int) -> tuple[np.ndarray, list[Column]]:
        values = vectors_in(self.table, column, self.spelling)
        return values, [Column(f"{self.table.header[column]}[{place}]") for place in range(values.shape[1])]

    def _category(self, column: int) -> tuple[np.ndarray, list[Column]]:
        codes, texts = self.table.distinct(column)
        known = np.array([category_of(each) for each in texts], dtype=object)
        known[self.spelling.means_nothing(texts, NOTHING)] = None
        numbers, categories = pd.factorize(known, sort=True)
        values = np.where(numbers < 0, np.nan, numbers)[codes]
        return values, [Column(self.table.header[column], tuple(categories))]


def _counts_rows(name: str, values: np.ndarray) -> bool:
    """It would tell a model how the file was sorted. Rows may have been dropped or shuffled since."""
    is_known = ~np.isnan(values)
    values = values[is_known]
    if len(values) < FEWEST_COUNTED or is_known.mean() < 0.9 or (values != values.round()).any():
        return False
    steps = np.diff(values)
    if (step := np.median(steps)) and (steps == step).mean() > 0.9:
        return True
    span, is_sorted = np.ptp(values) + 1, (steps > 0).all() or (steps < 0).all()
    is_named_so = key_of(name) in COUNTER_NAMES or ID_NAME.search(name)
    is_likely = span == len(values) or (is_sorted and span < 10 * len(values)) or is_named_so
    return bool(is_likely) and pd.Index(values).is_unique
