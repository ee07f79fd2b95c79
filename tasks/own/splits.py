"""A user's split: from a column, by date, by group, or ten drawn ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import torch

from ..data import DataError
from ..data.errors import abridged
from ..data.splits import SPLITS, by_rarity, rarest_in, split_of_masks
from .account import Account, Choice
from .dates import date_ranks
from .parts import TEST, TRAIN, UNUSED, VALID, mask_columns, parts_in, says_parts
from .table import Table, key_of

# With fewer groups, classes cannot be spread evenly.
FEWEST_TO_STRATIFY = 20
SPLIT = "split"
SPLIT_NAMES = ("split", "splits", "set", "subset", "partition", "part")


@dataclass(frozen=True)
class Splitting:
    """The keys under `task` that name a column for the split."""

    date: str | None = None
    group: str | None = None
    split_column: Choice = None
    given: tuple[int, ...] = ()
    """The columns that say each row's part, once `decided` has found them."""

    def decided(self, account: Account) -> "Splitting":
        """Give the split's columns their roles. One that says train and test is never a feature."""
        table = account.table
        keys = [f"task.{key}" for key in ("date", "group", "split_column") if getattr(self, key)]
        if len(keys) > 1:
            raise DataError(f"{' and '.join(keys)} each define the split: give one")
        if keys and table.parts is not None:
            raise DataError(f"{keys[0]} splits one file, and a folder is split already")
        account.optional("date", "date", self.date)
        account.optional("group", "group", self.group)
        account.optional(SPLIT, "split_column", self.split_column)
        masks = mask_columns(table)
        found = [
            column
            for column in account.free()
            if column in masks or key_of(table.header[column]) == "split" or says_parts(table, column)
        ]
        if not keys and self.split_column is None and table.parts is None:
            for column in _split_among(table, found):
                account.give(SPLIT, column)
        account.roles |= {column: "unused split" for column in found if column not in account.roles}
        return replace(self, given=tuple(account.columns(SPLIT)))


def _split_among(table: Table, found: list[int]) -> list[int]:
    """A column of another name may be some earlier model's split, which is seldom the one to train on."""
    found = [column for column in found if key_of(table.header[column]) == "split"] or found
    names = [table.header[column] for column in found]
    if set(found) <= mask_columns(table).keys():
        return found
    if len(found) > 1:
        raise DataError(
            f"{table.name} has several splits ({abridged(names)}): "
            "name one with task.split_column, or set that to false"
        )
    training = int((parts_in(table, found) == TRAIN).sum())
    if key_of(names[0]) not in SPLIT_NAMES and 2 * training < len(table):
        raise DataError(
            f"{table.name}: the column {names[0]} says train and test, and would leave {training:,} of "
            f"{len(table):,} rows to train on. Set task.split_column={names[0]} to split by it, "
            "or task.split_column=false to draw splits"
        )
    return found


@dataclass(frozen=True)
class Rows:
    """What is to be split."""

    is_used: np.ndarray
    strata: np.ndarray | None = None
    same: np.ndarray | None = None
    """Rows with one number here never lie in two parts."""
    related: np.ndarray | None = None
    """Nor do rows with one number here, in drawn splits, where no column says otherwise."""
    held_out: float = 0.1


def split_fields(
    rows: Rows, table: Table | None, splitting: Splitting, related_name: str = ""
) -> dict[str, Any]:
    """`splitting` is as `decided` returned it. `table` has a row for each of `rows`."""
    same = np.arange(len(rows.is_used)) if rows.same is None else rows.same
    if table is None and (splitting.date or splitting.group or splitting.split_column):
        raise DataError(
            "task.date, task.group and task.split_column name columns, which this file does not have"
        )
    if table is not None and table.parts is not None:
        return given_splits(rows, [table.parts], f"from {abridged(list(table.files.values()))}")
    if table is not None and splitting.date:
        parts = _by_date(date_ranks(table, table.column(splitting.date)), same, rows)
        return _fields([parts], "date", f"by the dates in {splitting.date}, the newest to test")
    if table is not None and splitting.group:
        column = table.column(splitting.group)
        codes, texts = table.distinct(column)
        table.refuse((texts == "")[codes] & rows.is_used, column, "the group is missing")
        return _drawn(rows, joined(same, codes), f"{key_of(splitting.group)} group", False)
    if table is not None and splitting.given:
        names = abridged([table.header[column] for column in splitting.given])
        origin = f"from the column{'s' * (len(splitting.given) > 1)} {names}"
        return given_splits(
            rows, [parts_in(table, list(splitting.given))], f"{origin} (task.split_column=false draws splits)"
        )
    if rows.related is not None:
        return _drawn(rows, joined(same, rows.related), related_name, True)
    return _drawn(rows, same, "random" if rows.strata is None else "stratified random", False)


def given_splits(rows: Rows, given: list[np.ndarray], origin: str = "from the file") -> dict[str, Any]:
    """A validation part that one lacks is drawn from its training part."""
    all_parts = [np.where(rows.is_used, parts, UNUSED) for parts in given]
    same = np.arange(len(rows.is_used)) if rows.same is None else rows.same
    if not (all_parts[0] == VALID).any():
        origin += ", with valid drawn from train"
    if unplaced := int((rows.is_used & (given[0] == UNUSED)).sum()):
        origin += f", which puts {unplaced:,} labelled rows in no part"
    groupings = (same,) if rows.related is None else (joined(same, rows.related), same)
    for parts in all_parts:
        for groups in groupings:
            if (parts == TRAIN).any() and not (parts == VALID).any():
                parts[next(_draws(Rows(parts == TRAIN, rows.strata), groups, 1, True)) == VALID] = VALID
    # Folds would mix a given validation part with the others, though it may be the newer rows.
    is_drawn = not (given[0] == VALID).any()
    return _fields(all_parts, "given", origin, groupings[0] if is_drawn else None)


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
    listed = abridged([name(row) for row in sorted(dropped)])
    return [
        f"{len(dropped):,} held-out {what} stand in an earlier part too, and are not scored: {listed}"
    ] * bool(dropped)


def _fields(
    all_parts: list[np.ndarray], name: str, origin: str, groups: np.ndarray | None = None
) -> dict[str, Any]:
    """Splits that came out alike are one."""
    distinct = {parts.tobytes(): torch.from_numpy(parts) for parts in all_parts}.values()
    return {
        "splits": [split_of_masks(*(parts == role for role in (TRAIN, VALID, TEST))) for parts in distinct],
        "split_name": name,
        "split_origin": origin,
        "groups": None if groups is None else torch.tensor(groups),
    }


def _by_date(ranks: np.ndarray, same: np.ndarray, rows: Rows) -> np.ndarray:
    """The oldest rows train and the newest test. A repeat has the date of its first, and no date is cut."""
    firsts = pd.Series(np.where(rows.is_used, ranks, ranks.max())).groupby(same).transform("min").to_numpy()
    dates, counts = np.unique(firsts[rows.is_used], return_counts=True)
    if len(dates) < 3:
        raise DataError("a split by date needs three different dates or more")
    parts = _first_held_out(counts[::-1], rows.held_out * counts.sum())[::-1]
    return np.where(rows.is_used, parts[dates.searchsorted(firsts).clip(max=len(dates) - 1)], UNUSED)


def _first_held_out(sizes: np.ndarray, quota: float) -> np.ndarray:
    """Of three groups or more, the first test and the next validate, with about `quota` rows each."""
    parts, start = np.full(len(sizes), TRAIN), 0
    for role, spared in ((TEST, 2), (VALID, 1)):
        rest = sizes[start : len(sizes) - spared]
        count = max(1, int((rest.cumsum() - rest / 2 < quota).sum()))
        parts[start : start + count], start = role, start + count
    return parts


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
    return _fields(list(_draws(rows, groups, SPLITS, large_ones_train)), name, f"drawn, {name}", groups)


def _draws(rows: Rows, groups: np.ndarray, count: int, large_ones_train: bool) -> Iterator[np.ndarray]:
    """Each class is split by itself. A group counts for the rarest class in it."""
    # Numbered as they first appear, so that the draw does not depend on how they were found.
    numbers = pd.factorize(groups[rows.is_used])[0]
    sizes = np.bincount(numbers)
    strata = np.zeros(len(sizes), np.int16)
    if rows.strata is not None and len(sizes) >= FEWEST_TO_STRATIFY:
        strata = rarest_in(numbers, by_rarity(rows.strata[rows.is_used])).astype(np.int16)
    is_large = large_ones_train & (sizes > max(1, rows.held_out * len(numbers) / 2))
    for seed in range(count):
        order = np.random.default_rng(seed).permutation(len(sizes))
        parts = np.full(len(sizes), TRAIN, np.int8)
        order = order[(2 * strata + is_large)[order].argsort(kind="stable")]
        for members in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
            if len(members) >= 3:
                parts[members] = _first_held_out(sizes[members], rows.held_out * sizes[members].sum())
        found = np.full(len(groups), UNUSED, np.int8)
        found[rows.is_used] = parts[numbers]
        yield found
