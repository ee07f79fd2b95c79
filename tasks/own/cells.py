"""Numbers from a column's text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from .table import Table, category_of

type Decimal = Literal["point", "comma"] | None

NOTHING = frozenset({"", "nan", "n/a", "#n/a", "#nv", "<na>", "null"})
# Among words these could be names.
NO_NUMBER = NOTHING | {"na", "none", "-", "–", "—", "?"}
LARGEST = float(np.finfo(np.float32).max)
BOUNDS = "<>=≤≥~ "
QUANTITY = re.compile(
    rf"[{BOUNDS}]*[-+−]?[.,]?\d[\d.,]*(e[-+]?\d+)?\s*(\D{{0,8}}|(±|\+/?-).*)", re.IGNORECASE
)
# So many different numbers are no names of classes.
MANY_NUMBERS = 10
# By the decimal mark: numbers with the other mark between their thousands, and plain ones.
GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{other}\d{{3}})+(\{mark}\d*)?") for mark, other in (",.", ".,")
}
PLAIN = {mark: re.compile(rf"[+-]?\d*\{mark}\d+(e[+-]?\d+)?", re.IGNORECASE) for mark in ".,"}
EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
# The other columns' decimal mark is looked for in so many rows.
SAMPLED_ROWS = 100


@dataclass(frozen=True)
class Spelling:
    """What a user says about a file, where it alone would be ambiguous."""

    decimal: Decimal = None
    missing: list[str] | None = None

    def means_nothing(self, texts: np.ndarray, usual: frozenset[str]) -> np.ndarray:
        words = usual | set(map(category_of, self.missing or ()))
        return np.array([category_of(each) in words for each in texts], dtype=bool)


class Numbers(NamedTuple):
    values: np.ndarray
    """NaN where a cell is empty or holds no number."""
    is_other: np.ndarray
    """Where it holds something else."""


def is_numeric(table: Table, column: int, found: Numbers) -> bool:
    """Whether the column means numbers, whatever bounds, units and words stand among them."""
    if not found.is_other.any():
        return True
    codes, texts = table.distinct(column)
    is_quantity = np.array([bool(QUANTITY.fullmatch(each)) for each in texts])
    has_bound = any(each[0] in BOUNDS for each in texts[is_quantity])
    numbers = is_quantity[codes] | ~np.isnan(found.values)
    return bool(
        has_bound or is_quantity.sum() >= MANY_NUMBERS or numbers.sum() >= (found.is_other & ~numbers).sum()
    )


def numbers_in(table: Table, column: int, spelling: Spelling, strip: str = "") -> Numbers:
    """`strip` has the signs that may stand beside a number, and are then left out."""
    codes, texts = table.distinct(column)
    is_missing = spelling.means_nothing(texts, NO_NUMBER) if spelling.missing else np.zeros(len(texts), bool)
    values = floats_of(texts)
    if (unread := np.isnan(values) & ~is_missing).any():
        is_missing[unread] = spelling.means_nothing(texts[unread], NO_NUMBER)
    if has_others := bool((np.isnan(values) & ~is_missing).any()):
        plain = (each.strip(strip).strip().replace("−", "-") for each in texts)
        texts = np.array([re.sub(r"(?<=\d)[\s'’](?=\d{3}\b)", "", each) for each in plain], dtype=object)
    mark = {"point": ".", "comma": ","}.get(spelling.decimal or "") or _decimal_mark(
        table, column, codes, texts, has_others
    )
    if has_others or mark == ",":
        values = floats_of(_with_points(table, column, codes, texts, mark))
    is_missing |= np.isin(values, floats_of(spelling.missing or []))
    values[is_missing] = np.nan
    return Numbers(values[codes], (np.isnan(values) & ~is_missing)[codes])


def floats_of(texts: np.ndarray | list[str]) -> np.ndarray:
    return np.asarray(pd.to_numeric(np.array(texts, dtype=object), errors="coerce"), dtype=np.float64)


def _shows(mark: str, texts: Iterable[str]) -> bool:
    """Whether any of the numbers can only be read with this decimal mark."""
    marked = (each for each in texts if "." in each or "," in each)
    return any(
        (PLAIN[mark].fullmatch(each) or GROUPED[mark].fullmatch(each)) and not EITHER.fullmatch(each)
        for each in marked
    )


def _decimal_mark(table: Table, column: int, codes: np.ndarray, texts: np.ndarray, has_others: bool) -> str:
    """The column's own; or, where it has only numbers like 1.234, the file's."""
    for mark in ",." if has_others else ".":
        if _shows(mark, texts):
            return mark
    is_unclear = np.array([("." in each or "," in each) and bool(EITHER.fullmatch(each)) for each in texts])
    if not (marks := {each[-4] for each in texts[is_unclear]}):
        return "."
    sample = [each.strip() for each in table.cells.head(SAMPLED_ROWS).to_numpy().flat]
    shown = {mark for mark in ".," if table.separator and _shows(mark, sample)}
    if "." in shown or not (shown or table.separator == ";"):
        shown = {"."}
    problem = "the mark in {} may stand before decimals or thousands: set task.decimal=comma or point"
    table.refuse(is_unclear[codes] & (marks != shown), column, problem)
    return marks.pop()


def _with_points(table: Table, column: int, codes: np.ndarray, texts: np.ndarray, mark: str) -> list[str]:
    if mark == ".":
        return [each.replace(",", "") if GROUPED[mark].fullmatch(each) else each for each in texts]
    # A workbook's own numbers come with a decimal point.
    is_grouped = [GROUPED[mark].fullmatch(each) and (table.separator or "," in each) for each in texts]
    plain = [
        each.replace(".", "") if grouped else each for each, grouped in zip(texts, is_grouped, strict=True)
    ]
    has_point = np.array([bool(PLAIN["."].fullmatch(each)) for each in plain])
    table.refuse(has_point[codes], column, "{} has a decimal point, and other numbers have a decimal comma")
    return [each.replace(",", ".") for each in plain]


def finite_numbers(table: Table, column: int, found: Numbers, hint: str = "") -> np.ndarray:
    table.refuse(found.is_other, column, "{} is no number" + hint)
    table.refuse(np.abs(found.values) > LARGEST, column, "{} is infinite, or too large")
    return found.values
