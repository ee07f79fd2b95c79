"""Columns that change what a label means: a qualifier such as >, its units, and what was measured."""

import re
import shlex
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from hydra.core.override_parser.types import Quote, QuotedString

from ..data import DataError
from ..data.errors import some
from .account import Account, Choice
from .cells import NO_NUMBER, Spelling
from .table import Table, category_of, folded
from .targets import BOUND_HINT, Labelling, is_labelled, read_labels

Keep: TypeAlias = str | list[str] | None
"""Each as COLUMN:VALUE. A row is used if it has one of the given values in each of those columns."""

QUALIFIER, UNITS, MEASUREMENT = "qualifier", "units", "measurement"
# A column is known by one of these words in its name, or by its cells.
NAMES = {
    QUALIFIER: {"qualifier", "relation", "operator", "modifier", "prefix", "sign", "censored"},
    UNITS: {"unit", "units", "uom"},
    MEASUREMENT: {"type", "endpoint", "measurement", "measure"},
}
ROLE_WORDS = set().union(*NAMES.values())
CELLS = {
    QUALIFIER: re.compile(r"[<>=≤≥~]+|[gl][te]|eq"),
    UNITS: re.compile(r"[pnum](m|mol/l)|%|[num]g[./ ][mdk]?[lg](-1)?"),
    MEASUREMENT: re.compile(r"p?((ic|ec|ac|gi|cc|lc|ld|ed)[59]0|ki|kd|mic)|inhibition|potency"),
}
# These words beside them tie a column to whatever is learned, as in ChEMBL's Standard Type.
GENERAL = {"standard", "activity", "value", "result", "affinity", "of"}
# The protein, or the method of a calculation.
SUBJECTS = ("target_chembl_id", "level_of_theory")
EXACT = frozenset({"=", "==", "eq", "0", "false", "no"})
INEXACT = re.compile(r"[<>≤≥~]+=?|=[<>]|[gl][te]|1|true|yes|left|right")
SAMPLED_ROWS = 200


@dataclass(frozen=True)
class Measuring:
    """The keys under `task` that name those columns, and the one that keeps rows by their values."""

    qualifier: Choice = None
    units: Choice = None
    measurement: Choice = None
    keep: Keep = None


class Honoured(NamedTuple):
    table: Table
    """With only the labels that are to be learned."""
    is_dropped: np.ndarray
    """The rows that were not kept, or that lost all their labels."""
    notes: list[str]


def honoured(
    account: Account,
    table: Table,
    targets: list[int],
    measuring: Measuring,
    labelling: Labelling,
    spelling: Spelling,
) -> Honoured:
    """Call it once the other keys have named their columns. It tells the account of roles and rows."""
    keep = [measuring.keep] if isinstance(measuring.keep, str) else measuring.keep or []
    columns, wanted = account.free(), _wanted(account, keep)
    is_kept, cells, notes = _kept(account, table, wanted), table.cells.copy(), []
    cells.iloc[np.flatnonzero(~is_kept), targets] = ""
    labels = read_labels(replace(table, cells=cells), targets, labelling, spelling)
    has_label = np.zeros(len(table), bool)
    for target, label in zip(targets, labels, strict=True):
        roles = _roles(account, table, columns, target, measuring, bool(label.classes))
        is_known = ~np.isnan(label.values)
        free = {column: role for column, role in roles.items() if role != QUALIFIER and column not in wanted}
        _refuse_mixtures(table[is_known], target, free, keep)
        for column in (each for each, role in roles.items() if role == QUALIFIER):
            is_bound = _bounds(table, column, is_known)
            if labelling.censored is None:
                problem = f"{{}} makes {label.name} a bound, as in {is_bound.sum():,} rows: {BOUND_HINT}"
                table.refuse(
                    is_bound, column, problem + ". If it is about something else, set task.qualifier=false"
                )
            elif labelling.censored == "drop":
                cells.iloc[np.flatnonzero(is_bound), target] = ""
                is_known &= ~is_bound
            if is_bound.any() and (labelling.censored == "bound" or len(targets) > 1):
                fate = "left out" if labelling.censored == "drop" else "taken as values"
                notes.append(f"{label.name}: {is_bound.sum():,} bounds are {fate}")
        has_label |= is_known
    is_lost = is_labelled(labels) & ~has_label
    if is_lost.any() and not has_label.any():
        raise DataError(f"{table.name} has only bounds for labels: task.censored=bound takes their numbers")
    account.leave_out(table[is_lost], "have a bound for their label (task.censored)")
    return Honoured(replace(table, cells=cells), ~is_kept | is_lost, notes)


def _word(cell: str) -> str:
    """ChEMBL writes '=' in quotes, lest a spreadsheet take it for a formula."""
    word = category_of(cell.strip().strip("'\"").strip()).replace("μ", "u")
    return "" if word in NO_NUMBER else word


def _words(table: Table, column: int) -> np.ndarray:
    codes, texts = table.distinct(column)
    return np.array([*map(_word, texts)], dtype=object)[codes]


def _wanted(account: Account, keep: list[str]) -> dict[int, list[str]]:
    """The values to keep, by column. A name may have a colon too, and a column another role."""
    wanted, table = {}, account.table
    for each in keep:
        cuts = ((table.find(each[: colon.start()]), each[colon.end() :]) for colon in re.finditer(":", each))
        column, value = next((cut for cut in cuts if cut[0] is not None), (None, ""))
        if column is None:
            raise DataError(
                f"task.keep takes COLUMN:VALUE, not {each}; {table.name} has {some(table.header)}"
            )
        if column in account.free():
            account.give("task.keep", column)
        wanted.setdefault(column, []).append(value)
    return wanted


def _kept(account: Account, table: Table, wanted: dict[int, list[str]]) -> np.ndarray:
    is_kept = np.ones(len(table), bool)
    for column, values in wanted.items():
        name, words = table.header[column], _words(table, column)
        for value in values:
            if _word(value) not in words:
                has = some(pd.unique(table.texts(column)).tolist())
                raise DataError(f"task.keep: no row of {table.name} has {value} as its {name}, only {has}")
        is_wanted = pd.Series(words).isin([*map(_word, values)]).to_numpy()
        account.leave_out(table[is_kept & ~is_wanted], f"have another {name} (task.keep)")
        is_kept &= is_wanted
    if not is_kept.any():
        raise DataError(f"task.keep: no row of {table.name} has all of these values")
    return is_kept


def _roles(
    account: Account, table: Table, columns: list[int], target: int, measuring: Measuring, is_class: bool
) -> dict[int, str]:
    """A class that was derived from a measurement holds whatever that one's qualifier and units."""
    roles = {}
    for role in NAMES:
        if isinstance(choice := getattr(measuring, role), str):
            named = table.find(choice)
            found = [named if named in columns else account.named(role, role, choice)]
        elif choice is False or (is_class and role != MEASUREMENT):
            found = []
        else:
            found = _closest(table, [each for each in columns if each not in roles], target, role)
            subjects = map(table.find, SUBJECTS if role == MEASUREMENT else ())
            found += [each for each in subjects if each in columns]
        roles |= dict.fromkeys(found, role)
    for column in roles.keys() & account.free():
        account.give(roles[column], column)
    return roles


def _name_words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", folded(re.sub(r"(?<=[a-z0-9])(?=[A-Z][a-z]{2})", " ", name))))


def _closest(table: Table, columns: list[int], target: int, role: str) -> list[int]:
    """Of the columns that look like the role, those whose name is most like the target's.

    Ki Qualifier is not about IC50 where the table has a Ki too.
    """
    names, closeness = [*map(_name_words, table.header)], {}
    for column in columns:
        stem = names[column] - NAMES[role] - GENERAL
        is_own = stem <= names[target]
        if _looks_like(table, column, role, names[column], is_own) and (
            is_own
            or not any(
                stem <= name and not name & ROLE_WORDS for name in names[:column] + names[column + 1 :]
            )
        ):
            # ChEMBL has both units, which go with value, and standard_units.
            rest = names[column] - NAMES[role]
            closeness[column] = is_own, len(rest & names[target]), -len(rest - names[target])
    return [column for column, each in closeness.items() if each == max(closeness.values())]


def _looks_like(table: Table, column: int, role: str, name: set[str], is_own: bool) -> bool:
    is_named = bool(name & NAMES[role])
    cells = table.cells[column]
    sample = [
        *filter(None, map(_word, pd.unique(cells if is_named else cells.head(SAMPLED_ROWS))[:SAMPLED_ROWS]))
    ]
    fitting = sum(bool(CELLS[role].fullmatch(each)) for each in sample)
    if not is_named:
        return 2 * fitting > len(sample)
    if role == QUALIFIER:
        return fitting > 0 or "censored" in name
    # A type may be anything's, and a measurement may be the number itself.
    has_words = any(re.match(r"[^\d\W]|%", each) for each in sample)
    return has_words and (role == UNITS or fitting > 0 or (is_own and name != {"type"}))


def _bounds(table: Table, column: int, is_known: np.ndarray) -> np.ndarray:
    codes, words = pd.factorize(_words(table, column))
    is_bound = np.array([bool(INEXACT.fullmatch(each)) for each in words], bool)[codes]
    is_exact = np.array([not each or each in EXACT for each in words], bool)[codes]
    problem = "{} is no qualifier such as = or >: task.qualifier names their column, or is false"
    table.refuse(is_known & ~is_bound & ~is_exact, column, problem)
    return is_known & is_bound


def _refuse_mixtures(table: Table, target: int, roles: dict[int, str], keep: list[str]) -> None:
    words = pd.DataFrame({column: _words(table, column) for column in roles})
    if not (mixed := [column for column in roles if words[column].nunique() > 1]):
        return
    shown, commonest = [], words[mixed].value_counts().index[0]
    suggested = list(keep)
    for column, word in zip(mixed, commonest, strict=True):
        texts = pd.Series(table.texts(column)).groupby(words[column])
        spelled, sizes = texts.first(), texts.size().sort_values(ascending=False, kind="stable")
        listed = [f"{size:,} {spelled[each] or 'empty'}" for each, size in sizes.items()]
        shown.append(f"{table.header[column]} has {some(listed, 8)}")
        suggested.append(f"{table.header[column]}:{spelled[word]}")
    entries = ",".join(map(_for_hydra, suggested))
    cancelled = " ".join(f"task.{role}=false" for role in dict.fromkeys(map(roles.get, mixed)))
    raise DataError(
        f"{table.name}: the values of {table.header[target]} are not comparable, as {'; '.join(shown)}. "
        f"Keep one kind, as with {shlex.quote(f'task.keep=[{entries}]')}; or pool them with {cancelled}"
    )


def _for_hydra(text: str) -> str:
    return (
        text
        if re.fullmatch(r"[\w :.%/+-]+", text, re.ASCII)
        else QuotedString(text, Quote.double).with_quotes()
    )
