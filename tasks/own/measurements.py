"""Columns that change what a label means: a qualifier such as >, its units, and what was measured."""

import json
import re
import shlex
from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from ..data import DataError
from ..data.errors import abridged
from .account import Account, Choice
from .cells import NO_NUMBER, Spelling
from .table import Table, category_of, folded, key_of
from .targets import BOUND_HINT, POSITIVE, Labelling, is_labelled, read_labels

Keep: TypeAlias = str | list[str] | None
"""Each as COLUMN:VALUE. A row is used if it has one of the given values in each of those columns."""

QUALIFIER, UNITS, MEASUREMENT, KEPT = "qualifier", "units", "measurement", "task.keep"
# A column is known by one of these words in its name, or by its cells.
NAMES = {
    QUALIFIER: {
        "qualifier",
        "qual",
        "relation",
        "rel",
        "operator",
        "op",
        "modifier",
        "mod",
        "prefix",
        "sign",
        "censored",
    },
    UNITS: {"unit", "units", "uom"},
    MEASUREMENT: {"type", "endpoint", "measurement", "measure"},
}
ROLE_WORDS = set().union(*NAMES.values())
CELLS = {
    QUALIFIER: re.compile(r"[<>=≤≥~]+|[gl][te]|eq"),
    UNITS: re.compile(r"[pnum](m|mol/l)|%|[num]g[./ ][mdk]?[lg](-1)?"),
    MEASUREMENT: re.compile(r"p?((ic|ec|ac|gi|cc|lc|ld|ed)[59]0|ki|kd|mic)|log ?[dps]|inhibition|potency"),
}
# These words beside them tie a column to whatever is learned, as in ChEMBL's Standard Type.
GENERAL = {"standard", "activity", "value", "result", "affinity", "of"}
# The protein, or the method of a calculation.
SUBJECTS = ("target_chembl_id", "target_id", "target_name", "target_pref_name", "target", "level_of_theory")
# Such a logarithm has no units, whatever those of the values that it was computed from.
P_VALUE = re.compile(r"(?<![a-z])p.?(chembl|[ie]c50|k[id])(?![a-z])")
LOGARITHM = re.compile(r"(?<![a-z])(p|log|log10)(?=[ie]c50|k[id](?![a-z]))")
EXACT = frozenset({"=", "==", "eq", "0", "false", "no"})
INEXACT = re.compile(r"[<>≤≥~]+=?|=[<>]|[gl][te]|1|true|yes|left|right")
# So many of a column's words are looked at, with and without a name that suggests a role.
MANY_WORDS, FEW_WORDS = 200, 8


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
    conditions: set[int]
    """The columns of units, and of what was measured."""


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
    candidates, wanted = _candidates(table, account.free()), _wanted(account, keep)
    is_kept, cells, notes = _kept(account, table, wanted), table.cells.copy(), []
    cells.iloc[np.flatnonzero(~is_kept), targets] = ""
    labels = read_labels(replace(table, cells=cells), targets, labelling, spelling)
    has_label, conditions = np.zeros(len(table), bool), set()
    for target, label in zip(targets, labels, strict=True):
        roles = _roles(account, candidates, target, measuring, bool(label.classes))
        is_known = ~np.isnan(label.values)
        conditions |= {column for column, role in roles.items() if role != QUALIFIER}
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
    return Honoured(replace(table, cells=cells), ~is_kept | is_lost, notes, conditions)


def _word(cell: str) -> str:
    """ChEMBL writes '=' in quotes, lest a spreadsheet take it for a formula."""
    word = category_of(cell.strip().strip("'\"").strip().removesuffix(".")).replace("μ", "u")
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
                f"task.keep takes COLUMN:VALUE, not {each}; {table.name} has {abridged(table.header)}"
            )
        if column in account.free():
            account.give(KEPT, column)
        wanted.setdefault(column, []).append(value)
    return wanted


def _kept(account: Account, table: Table, wanted: dict[int, list[str]]) -> np.ndarray:
    is_kept = np.ones(len(table), bool)
    for column, values in wanted.items():
        name, words = table.header[column], _words(table, column)
        for value in values:
            if _word(value) not in words:
                has = abridged(pd.unique(table.texts(column)).tolist())
                raise DataError(f"task.keep: no row of {table.name} has {value} as its {name}, only {has}")
        is_wanted = pd.Series(words).isin([*map(_word, values)]).to_numpy()
        account.leave_out(table[is_kept & ~is_wanted], f"have another {name} (task.keep)")
        is_kept &= is_wanted
    if not is_kept.any():
        raise DataError(f"task.keep: no row of {table.name} has all of these values")
    return is_kept


def _candidates(table: Table, columns: list[int]) -> dict[int, list[str]]:
    """The columns that may have such a role, by their name or their cells, each with some of its words."""
    found = {}
    for column in columns:
        cells = table.cells[column].to_numpy()
        is_named = _name_words(table.header[column]) & ROLE_WORDS or key_of(table.header[column]) in SUBJECTS
        texts = (
            pd.unique(cells)[:MANY_WORDS]
            if is_named
            else pd.unique(cells[cells != ""][:MANY_WORDS])[:FEW_WORDS]
        )
        words = [*filter(None, map(_word, texts))]
        if is_named or any(2 * _fitting(words, role) > len(words) for role in CELLS):
            found[column] = words
    return found


def _fitting(words: list[str], role: str) -> int:
    return sum(bool(CELLS[role].fullmatch(each)) for each in words)


def _roles(
    account: Account, candidates: dict[int, list[str]], target: int, measuring: Measuring, is_class: bool
) -> dict[int, str]:
    """A class that was derived from a measurement holds whatever that one's qualifier and units."""
    roles, table = {}, account.table
    is_p_value = P_VALUE.search(folded(table.header[target]))
    for role in NAMES:
        if isinstance(choice := getattr(measuring, role), str):
            named = table.find(choice)
            is_kept = named is not None and account.roles.get(named) == KEPT
            found = [named if is_kept else account.named(role, role, choice)]
        elif choice is False or (is_class and role != MEASUREMENT) or (role == UNITS and is_p_value):
            found = []
        else:
            others = {column: words for column, words in candidates.items() if column not in roles}
            found = _closest(table, others, target, role)
            found += [
                each
                for each in others
                if role == MEASUREMENT and _is_subject(table.header[each], others[each])
            ]
        roles |= dict.fromkeys(found, role)
    for column in roles.keys() & account.free():
        account.give(roles[column], column)
    return roles


def _is_subject(name: str, words: list[str]) -> bool:
    """A column named target may also hold labels, which are numbers or words such as active."""
    if key_of(name) == "target":
        return any(each[0].isalpha() for each in words) and POSITIVE.isdisjoint(words)
    return key_of(name) in SUBJECTS


@lru_cache(2**14)
def _name_words(name: str) -> frozenset[str]:
    spaced = folded(re.sub(r"(?<=[a-z0-9])(?=[A-Z][a-z]{2})", " ", name))
    return frozenset(re.findall(r"[^\W_]+", LOGARITHM.sub(r"\1 ", spaced)))


def _closest(table: Table, candidates: dict[int, list[str]], target: int, role: str) -> list[int]:
    """Of the columns that look like the role, those whose name is most like the target's."""
    names, closeness = [*map(_name_words, table.header)], {}
    for column, words in candidates.items():
        rest = names[column] - NAMES[role]
        is_own = (stem := rest - GENERAL) <= names[target]
        if not _looks_like(role, names[column], words, is_own):
            continue
        # Ki Qualifier is not about IC50 where the table has a Ki too.
        named = [place for place, name in enumerate(names) if stem <= name and place not in candidates]
        owners = (table.cells[place].str.match(r"\W*\d").any() for place in named)
        if is_own or role == MEASUREMENT or not any(owners):
            # ChEMBL has both units, which go with value, and standard_units.
            closeness[column] = is_own, len(rest & names[target]), -len(rest - names[target])
    return [column for column, each in closeness.items() if each == max(closeness.values())]


def _looks_like(role: str, name: frozenset[str], words: list[str], is_own: bool) -> bool:
    fitting = _fitting(words, role)
    if not name & NAMES[role]:
        return 2 * fitting > len(words)
    if role == QUALIFIER:
        return fitting > 0 or "censored" in name
    # A type may be anything's, and a measurement may be the number itself.
    has_letters = any(re.match(r"[^\d\W]|%", each) for each in words)
    return has_letters and (role == UNITS or fitting > 0 or (is_own and name != {"type"}))


def _bounds(table: Table, column: int, is_known: np.ndarray) -> np.ndarray:
    codes, words = pd.factorize(_words(table, column))
    is_bound = np.array([bool(INEXACT.fullmatch(each)) for each in words], bool)[codes]
    is_exact = np.array([not each or each in EXACT for each in words], bool)[codes]
    problem = "{} is no qualifier such as = or >: task.qualifier names their column, or is false"
    table.refuse(is_known & ~is_bound & ~is_exact, column, problem)
    return is_known & is_bound


def _refuse_mixtures(table: Table, target: int, roles: dict[int, str], keep: list[str]) -> None:
    mixed = {column: words for column in roles if len(set(words := _words(table, column))) > 1}
    if not mixed:
        return
    ((commonest, _),) = Counter(zip(*mixed.values(), strict=True)).most_common(1)
    shown, suggested = [], list(keep)
    for (column, words), word in zip(mixed.items(), commonest, strict=True):
        spelled = dict(zip(words, table.texts(column), strict=True))
        listed = [f"{size:,} {spelled[each] or 'empty'}" for each, size in Counter(words).most_common()]
        shown.append(f"{table.header[column]} has {abridged(listed, 8)}")
        suggested.append(f"{table.header[column]}:{spelled[word]}")
    entries = ",".join(map(_quoted_if_needed, suggested))
    cancelled = " ".join(f"task.{role}=false" for role in dict.fromkeys(map(roles.get, mixed)))
    raise DataError(
        f"{table.name}: the values of {table.header[target]} are not comparable, as {'; '.join(shown)}. "
        f"Keep one kind, as with {shlex.quote(f'task.keep=[{entries}]')}; or pool them with {cancelled}"
    )


def _quoted_if_needed(text: str) -> str:
    is_plain = re.fullmatch(r"[\w :.%/+-]+", text, re.ASCII)
    return text if is_plain else json.dumps(text, ensure_ascii=False)
