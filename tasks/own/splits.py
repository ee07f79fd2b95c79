"""A user's split: from a column, by date, by group, or ten drawn ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import torch

from ..data import DataError
from ..data.errors import some
from ..data.splits import SPLITS, split_of_masks
from .dates import date_ranks
from .roles import TEST, TRAIN, UNUSED, VALID, role_columns, roles_in
from .table import Table, key_of

# With fewer groups, classes cannot be spread evenly.
FEWEST_TO_STRATIFY = 20


@dataclass(frozen=True)
class Splitting:
    """The keys under `task` that name a column for the split."""

    date: str | None = None
    group: str | None = None

    def columns(self, table: Table) -> list[int]:
        named = [table.column(name) for name in (self.date, self.group) if name is not None]
        return named + role_columns(table)


@dataclass(frozen=True)
class Rows:
    """What is to be split."""

    is_used: np.ndarray
    strata: np.ndarray | None = None
    same: np.ndarray | None = None
    """Rows with one number here never lie in two parts."""
    kin: np.ndarray | None = None
    """Nor do rows with one number here, in drawn splits, where no column says otherwise."""
    held_out: float = 0.1


def split_fields(rows: Rows, table: Table | None, splitting: Splitting, kin_name: str = "") -> dict[str, Any]:
    same = np.arange(len(rows.is_used)) if rows.same is None else rows.same
    if splitting.date and splitting.group:
        raise DataError("task.date and task.group each define the split: give one")
    if table is None and (splitting.date or splitting.group):
        raise DataError("task.date and task.group name columns, which this file does not have")
    if table is not None and splitting.date:
        return _fields([_by_date(date_ranks(table, table.column(splitting.date)), same, rows)], "date")
    if table is not None and splitting.group:
        column = table.column(splitting.group)
        codes, texts = table.distinct(column)
        table.refuse((texts == "")[codes] & rows.is_used, column, "the group is missing")
        return _drawn(rows, joined(same, codes), f"{key_of(splitting.group)} group", False)
    if table is not None and (roles := roles_in(table)) is not None:
        return given_splits(rows, [roles])
    if rows.kin is not None:
        return _drawn(rows, joined(same, rows.kin), kin_name, True)
    return _drawn(rows, same, "random" if rows.strata is None else "stratified random", False)


def given_splits(rows: Rows, given: list[np.ndarray]) -> dict[str, Any]:
    """A validation part that one lacks is drawn from its training part."""
    all_roles = [np.where(rows.is_used, roles, UNUSED) for roles in given]
    same = np.arange(len(rows.is_used)) if rows.same is None else rows.same
    for roles in all_roles:
        for groups in (same,) if rows.kin is None else (joined(same, rows.kin), same):
            if not (roles == VALID).any():
                roles[next(_draws(Rows(roles == TRAIN, rows.strata), groups, 1, True)) == VALID] = VALID
    return _fields(all_roles, "given")


def drop_repeats(
    fields: dict[str, Any], same: np.ndarray, what: str, name: Callable[[int], Any]
) -> list[str]:
    """Take the rows that repeat one of an earlier part out of a given split, and say which."""
    if fields["split_name"] != "given":
        return []
    (split,), seen, dropped = fields["splits"], np.zeros(same.max() + 1, bool), []
    for part, members in split.items():
        is_repeat = torch.from_numpy(seen[same[members.numpy()]])
        split[part] = members[~is_repeat]
        dropped += members[is_repeat].tolist()
        seen[same[members.numpy()]] = True
    listed = some([name(row) for row in sorted(dropped)])
    return [
        f"{len(dropped):,} held-out {what} stand in an earlier part too, and are not scored: {listed}"
    ] * bool(dropped)


def _fields(all_roles: list[np.ndarray], name: str) -> dict[str, Any]:
    """Splits that came out alike are one."""
    distinct = {roles.tobytes(): torch.from_numpy(roles) for roles in all_roles}.values()
    return {
        "splits": [split_of_masks(*(roles == role for role in (TRAIN, VALID, TEST))) for roles in distinct],
        "split_name": name,
    }


def _by_date(ranks: np.ndarray, same: np.ndarray, rows: Rows) -> np.ndarray:
    """The oldest rows train and the newest test. A repeat has the date of its first, and no date is cut."""
    firsts = pd.Series(np.where(rows.is_used, ranks, ranks.max())).groupby(same).transform("min").to_numpy()
    dates, counts = np.unique(firsts[rows.is_used], return_counts=True)
    if len(dates) < 3:
        raise DataError("a split by date needs three different dates or more")
    roles = _first_held_out(counts[::-1], rows.held_out * counts.sum())[::-1]
    return np.where(rows.is_used, roles[dates.searchsorted(firsts).clip(max=len(dates) - 1)], UNUSED)


def _first_held_out(sizes: np.ndarray, quota: float) -> np.ndarray:
    """Of three groups or more, the first test and the next validate, with about `quota` rows each."""
    roles, start = np.full(len(sizes), TRAIN), 0
    for role, spared in ((TEST, 2), (VALID, 1)):
        rest = sizes[start : len(sizes) - spared]
        count = max(1, int((rest.cumsum() - rest / 2 < quota).sum()))
        roles[start : start + count], start = role, start + count
    return roles


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The groups of rows that share either number."""
    from scipy.sparse.csgraph import connected_components

    size = int(first.max() + second.max()) + 2
    links = scipy.sparse.coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), (size, size))
    return connected_components(links, directed=False)[1][first]


def _drawn(rows: Rows, groups: np.ndarray, name: str, large_ones_train: bool) -> dict[str, Any]:
    if (count := np.count_nonzero(np.bincount(groups[rows.is_used]))) < 3:
        hint = ". For one series of compounds, set task.scaffold=false" * (name == "scaffold")
        raise DataError(
            f"a {name} split needs three groups of labelled rows or more, and there are {count}{hint}"
        )
    return _fields(list(_draws(rows, groups, SPLITS, large_ones_train)), name)


def _draws(rows: Rows, groups: np.ndarray, count: int, large_ones_train: bool) -> Iterator[np.ndarray]:
    """Each class is split by itself. A group counts for the rarest class in it."""
    # Numbered as they first appear, so that the draw does not depend on how they were found.
    numbers = pd.factorize(groups[rows.is_used])[0]
    sizes = np.bincount(numbers)
    strata = np.zeros(len(sizes), np.int16)
    if rows.strata is not None and len(sizes) >= FEWEST_TO_STRATIFY:
        classes = rows.strata[rows.is_used]
        np.maximum.at(strata, numbers, (-np.bincount(classes)).argsort(kind="stable").argsort()[classes])
    is_large = large_ones_train & (sizes > max(1, rows.held_out * len(numbers) / 2))
    for seed in range(count):
        order = np.random.default_rng(seed).permutation(len(sizes))
        roles = np.full(len(sizes), TRAIN, np.int8)
        order = order[(2 * strata + is_large)[order].argsort(kind="stable")]
        for members in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
            if len(members) >= 3:
                roles[members] = _first_held_out(sizes[members], rows.held_out * sizes[members].sum())
        found = np.full(len(groups), UNUSED, np.int8)
        found[rows.is_used] = roles[numbers]
        yield found
