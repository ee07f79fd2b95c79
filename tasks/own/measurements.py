"""Columns that change what a label means: a qualifier such as >, its units, and what was measured."""

import json
import re
import shlex
from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data import DataError
from ..data.errors import abridged
from .account import Account, Choice
from .cells import NO_NUMBER, Spelling
from .table import Table, category_of, folded, key_of
from .targets import BOUND_HINT, POSITIVE, Label, Labelling, is_labelled, read_labels

type Keep = str | list[str] | None
"""Each entry is COLUMN:VALUE. A row is used if it has one of the given values in each of those columns."""

QUALIFIER = "qualifier"
UNITS = "units"
MEASUREMENT = "measurement"
KEPT = "task.keep"
# A role's column is recognised by one of these words in its name, or else by most of its cells.
NAMES = {
    QUALIFIER: set("qualifier qual relation rel operator op modifier mod prefix sign censored".split()),  # noqa: SIM905
    UNITS: {"unit", "units", "uom"},
    MEASUREMENT: {"type", "endpoint", "measurement", "measure"},
}
CELLS = {
    QUALIFIER: re.compile(r"[<>=≤≥~]+|[gl][te]|eq"),
    UNITS: re.compile(r"[pnum](m|mol/l)|%|[num]g[./ ][mdk]?[lg](-1)?"),
    MEASUREMENT: re.compile(r"p?((ic|ec|ac|gi|cc|lc|ld|ed)[59]0|ki|kd|mic)|log ?[dps]|inhibition|potency"),
}
# These words in a name, as in ChEMBL's Standard Type, tie the column to no target in particular.
GENERAL = {"standard", "activity", "value", "result", "affinity", "of"}
# These columns name the protein of an assay, or the method of a calculation.
SUBJECTS = {"target_chembl_id", "target_id", "target_name", "target_pref_name", "target", "level_of_theory"}
# A pIC50 has no units, whatever those of the IC50, but it is a bound wherever the IC50 is one.
P_VALUE = re.compile(r"(?<![a-z])p.?(chembl|[ie]c50|k[id])(?![a-z])")
LOGARITHM = re.compile(r"(?<![a-z])(p|log|log10)(?=[ie]c50|k[id](?![a-z]))")
EXACT = frozenset({"", "=", "==", "eq", "0", "false", "no"})
INEXACT = re.compile(r"[<>≤≥~]+=?|=[<>]|[gl][te]|1|true|yes|left|right")
# A wide table is searched by a few words of each column, and by more where the name suggests a role.
FEW_WORDS = 8
MANY_WORDS = 200


@dataclass(frozen=True)
class Measuring:
    """The keys under `task` that name those columns, and the key that keeps rows by their values."""

    qualifier: Choice = None
    units: Choice = None
    measurement: Choice = None
    keep: Keep = None


class Measurements(NamedTuple):
    table: Table
    """It has all rows, but the labels that are not to be learned are blank."""
    is_dropped: np.ndarray
    """It marks the rows that `task.keep` left out, or whose labels were all bounds."""
    notes: list[str]
    conditions: set[int]
    """These are the columns of units and of what was measured."""


def read_measurements(
    account: Account,
    table: Table,
    targets: list[int],
    measuring: Measuring,
    labelling: Labelling,
    spelling: Spelling,
) -> Measurements:
    """Keep the labels that are comparable, or refuse the table. Give the other columns their roles first."""
    keep = [measuring.keep] if isinstance(measuring.keep, str) else measuring.keep or []
    candidates = _candidates(table, account.free())
    wanted = _wanted_values(account, keep)
    is_kept = _kept_rows(account, table, wanted)
    table = replace(table, cells=table.cells.copy())
    table.cells.iloc[np.flatnonzero(~is_kept), targets] = ""
    labels = read_labels(table, targets, labelling, spelling)

    notes, all_conditions = [], set()
    has_label = np.zeros(len(table), bool)
    for target, label in zip(targets, labels, strict=True):
        roles = _give_roles(account, candidates, target, measuring, bool(label.classes))
        conditions = [column for column, role in roles.items() if role != QUALIFIER]
        all_conditions.update(conditions)
        is_known = ~np.isnan(label.values)
        unchosen = {column: roles[column] for column in conditions if column not in wanted}
        _refuse_mixtures(table[is_known], target, unchosen, keep)
        for column in sorted(roles.keys() - conditions):
            is_bound = _bounds(table, column, is_known, label.name, labelling)
            if labelling.censored == "drop":
                table.cells.iloc[np.flatnonzero(is_bound), target] = ""
                is_known &= ~is_bound
            if is_bound.any() and (labelling.censored == "bound" or len(targets) > 1):
                notes.append(f"{label.name}: {labelling.bounds_note(is_bound.sum())}")
        has_label |= is_known
    is_lost = is_labelled(labels) & ~has_label
    if is_lost.any() and not has_label.any():
        raise DataError(f"{table.name} has only bounds for labels: task.censored=bound takes their numbers")
    account.leave_out(table[is_lost], "have a bound for their label (task.censored)")
    return Measurements(table, ~is_kept | is_lost, notes, all_conditions)


def _word(cell: str) -> str:
    """Return one spelling for a cell. ChEMBL quotes '=', so that no spreadsheet takes it for a formula."""
    word = category_of(cell.strip().strip("'\"").strip().removesuffix(".")).replace("μ", "u")
    return "" if word in NO_NUMBER else word


def _words(table: Table, column: int) -> np.ndarray:
    codes, texts = table.distinct(column)
    return np.array([*map(_word, texts)], dtype=object)[codes]


def _wanted_values(account: Account, keep: list[str]) -> dict[int, list[str]]:
    """A column's name may have a colon too, so each colon of an entry is tried."""
    table = account.table
    wanted = {}
    for entry in keep:
        cuts = ((table.find(entry[: each.start()]), entry[each.end() :]) for each in re.finditer(":", entry))
        column, value = next((cut for cut in cuts if cut[0] is not None), (None, ""))
        if column is None:
            has = abridged(table.header)
            raise DataError(f"task.keep takes COLUMN:VALUE, not {entry}; {table.name} has {has}")
        if column in account.free():
            account.give(KEPT, column)
        wanted.setdefault(column, []).append(value)
    return wanted


def _kept_rows(account: Account, table: Table, wanted: dict[int, list[str]]) -> np.ndarray:
    is_kept = np.ones(len(table), bool)
    for column, values in wanted.items():
        name = table.header[column]
        words = _words(table, column)
        for value in values:
            if _word(value) not in words:
                has = abridged(pd.unique(table.texts(column)).tolist())
                raise DataError(f"task.keep: no row of {table.name} has {value} as its {name}, only {has}")
        is_wanted = np.isin(words, [*map(_word, values)])
        account.leave_out(table[is_kept & ~is_wanted], f"have another {name} (task.keep)")
        is_kept &= is_wanted
    if not is_kept.any():
        raise DataError(f"task.keep: no row of {table.name} has all of these values")
    return is_kept


def _candidates(table: Table, columns: list[int]) -> dict[int, list[str]]:
    """Return the columns whose name or cells suggest a role, each with a sample of its distinct words."""
    found = {}
    for column in columns:
        name = table.header[column]
        cells = table.cells[column].to_numpy()
        is_named = key_of(name) in SUBJECTS or any(_name_words(name) & each for each in NAMES.values())
        sample = cells if is_named else cells[cells != ""][:MANY_WORDS]
        words = [*filter(None, map(_word, pd.unique(sample)[: MANY_WORDS if is_named else FEW_WORDS]))]
        if is_named or any(_share_that_fits(words, role) > 0.5 for role in CELLS):
            found[column] = words
    return found


def _share_that_fits(words: list[str], role: str) -> float:
    return sum(bool(CELLS[role].fullmatch(each)) for each in words) / max(len(words), 1)


@lru_cache(2**14)
def _name_words(name: str) -> frozenset[str]:
    spaced = folded(re.sub(r"(?<=[a-z0-9])(?=[A-Z][a-z]{2})", " ", name))
    return frozenset(re.findall(r"[^\W_]+", LOGARITHM.sub(r"\1 ", spaced)))


def _give_roles(
    account: Account, candidates: dict[int, list[str]], target: int, measuring: Measuring, is_class: bool
) -> dict[int, str]:
    """Find one target's columns. A class stays valid whatever the units or bounds that it was made from."""
    table = account.table
    applies = {
        QUALIFIER: not is_class,
        UNITS: not is_class and not P_VALUE.search(folded(table.header[target])),
        MEASUREMENT: True,
    }
    roles = {}
    for role in NAMES:
        choice = getattr(measuring, role)
        if isinstance(choice, str):
            column = table.find(choice)
            is_kept = column is not None and account.roles.get(column) == KEPT
            roles[column if is_kept else account.named(role, role, choice)] = role
        elif choice is None and applies[role]:
            unused = {column: words for column, words in candidates.items() if column not in roles}
            roles |= dict.fromkeys(_closest_to_target(table, unused, target, role), role)
            if role == MEASUREMENT:
                roles |= {each: role for each in unused if _is_subject(table.header[each], unused[each])}
    for column in roles.keys() & account.free():
        account.give(roles[column], column)
    return roles


def _is_subject(name: str, words: list[str]) -> bool:
    """A column named target may also hold labels, which are numbers or words such as active."""
    if key_of(name) == "target":
        return any(each[0].isalpha() for each in words) and POSITIVE.isdisjoint(words)
    return key_of(name) in SUBJECTS


def _closest_to_target(table: Table, candidates: dict[int, list[str]], target: int, role: str) -> list[int]:
    """Of the columns that look like the role, return those whose name is most like the target's."""
    names = [*map(_name_words, table.header)]
    closeness = {}
    for column, words in candidates.items():
        rest = names[column] - NAMES[role]
        stem = rest - GENERAL
        is_about_target = stem <= names[target]
        if not _looks_like(role, names[column], words, is_about_target):
            continue
        if not is_about_target and role != MEASUREMENT:
            # Ki Qualifier is not about IC50 where the table also has a column of numbers named Ki.
            alike = [place for place, name in enumerate(names) if stem <= name and place not in candidates]
            if any(table.cells[place].str.match(r"\W*\d").any() for place in alike):
                continue
        # ChEMBL has both units, which go with value, and standard_units, which go with standard_value.
        closeness[column] = is_about_target, len(rest & names[target]), -len(rest - names[target])
    return [column for column, each in closeness.items() if each == max(closeness.values())]


def _looks_like(role: str, name: frozenset[str], words: list[str], is_about_target: bool) -> bool:
    share = _share_that_fits(words, role)
    if not name & NAMES[role]:
        return share > 0.5
    if role == QUALIFIER:
        return share > 0 or "censored" in name
    # A column named measurement may hold the numbers themselves, and one named type may be about anything.
    has_letters = any(re.match(r"[^\d\W]|%", each) for each in words)
    return has_letters and (role == UNITS or share > 0 or (is_about_target and name != {"type"}))


def _bounds(table: Table, column: int, is_known: np.ndarray, target: str, labelling: Labelling) -> np.ndarray:
    """Mark the labels that this qualifier makes bounds. They are refused until `task.censored` is set."""
    codes, words = pd.factorize(_words(table, column))
    is_bound = is_known & np.array([bool(INEXACT.fullmatch(each)) for each in words])[codes]
    is_exact = np.array([each in EXACT for each in words])[codes]
    problem = "{} is no qualifier such as = or >: task.qualifier names their column, or is false"
    table.refuse(is_known & ~is_bound & ~is_exact, column, problem)
    if labelling.censored is None:
        problem = f"{{}} makes {target} a bound, as in {is_bound.sum():,} rows: {BOUND_HINT}"
        table.refuse(is_bound, column, problem + ". If it is about something else, set task.qualifier=false")
    return is_bound


def _refuse_mixtures(table: Table, target: int, roles: dict[int, str], keep: list[str]) -> None:
    """The message counts each kind, and gives the `task.keep` that selects the commonest."""
    mixed = {column: words for column in roles if len(set(words := _words(table, column))) > 1}
    if not mixed:
        return
    ((commonest, _),) = Counter(zip(*mixed.values(), strict=True)).most_common(1)
    shown = []
    suggested = list(keep)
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
    return text if re.fullmatch(r"[\w :.%/+-]+", text, re.ASCII) else json.dumps(text, ensure_ascii=False)


def node_labels(
    nodes: Account, targets: list[int], labelling: Labelling, measuring: Measuring, spelling: Spelling
) -> tuple[list[Label], list[str]]:
    """And notes. Beside classes, a column such as type or unit is a feature like any other."""
    if (
        measuring == Measuring()
        and (labels := read_labels(nodes.table, targets, labelling, spelling))[0].classes
    ):
        return labels, []
    table, _, notes, _ = read_measurements(nodes, nodes.table, targets, measuring, labelling, spelling)
    return read_labels(table, targets, labelling, spelling), notes
