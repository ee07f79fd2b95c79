"""Numbers and dates from a column's text."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from .table import Table

Decimal: TypeAlias = Literal["point", "comma"] | None

NOTHING = frozenset({"", "nan", "n/a", "#n/a", "#nv", "<na>", "null"})
# Among words these could be names.
NO_NUMBER = NOTHING | {"na", "none", "-", "–", "—", "?"}
WITH_COMMA = re.compile(r"[+-]?[\d.]*,[\d,.]*(e[+-]?\d+)?", re.IGNORECASE)
GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{other}\d*)?") for mark, other in (",.", ".,")
}
DAYS = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y")
WITH_MONTH_NAMES = ("%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")


@dataclass(frozen=True)
class Spelling:
    """What a user says about a file, where it alone would be ambiguous."""

    decimal: Decimal = None
    missing: list[str] | None = None

    def means_nothing(self, texts: np.ndarray, usual: frozenset[str]) -> np.ndarray:
        words = usual | {each.casefold() for each in self.missing or ()}
        return np.array([each.casefold() in words for each in texts], dtype=bool)


class Numbers(NamedTuple):
    values: np.ndarray
    """NaN where a cell is empty or holds no number."""
    is_other: np.ndarray
    """Where it holds something else."""

    @property
    def are_most(self) -> bool:
        return self.is_other.sum() <= (~np.isnan(self.values)).sum()


def numbers_in(table: Table, column: int, spelling: Spelling, strip: str = "") -> Numbers:
    """`strip` has the signs that may stand before a number, and are then left out."""
    codes, texts = table.distinct(column)
    is_missing = spelling.means_nothing(texts, NO_NUMBER) if spelling.missing else np.zeros(len(texts), bool)
    values = np.asarray(pd.to_numeric(texts, errors="coerce"), dtype=np.float64)
    if (unread := np.isnan(values) & ~is_missing).any():
        is_missing[unread] = spelling.means_nothing(texts[unread], NO_NUMBER)
    if (np.isnan(values) & ~is_missing).any() or spelling.decimal == "comma":
        plain = [
            re.sub(r"(?<=\d)[\s'’](?=\d{3}\b)", "", each.lstrip(strip).replace("−", "-")) for each in texts
        ]
        plain = _with_points(table, column, codes, plain, spelling.decimal)
        values = np.asarray(pd.to_numeric(np.array(plain, dtype=object), errors="coerce"), dtype=np.float64)
    values[is_missing] = np.nan
    return Numbers(values[codes], (np.isnan(values) & ~is_missing)[codes])


def _with_points(
    table: Table, column: int, codes: np.ndarray, texts: list[str], decimal: Decimal
) -> list[str]:
    has_comma = np.array([bool(WITH_COMMA.fullmatch(each)) for each in texts])
    if decimal is None and has_comma.any():
        with_commas = [each for each, has in zip(texts, has_comma, strict=True) if has]
        if not all(map(GROUPED[","].fullmatch, with_commas)) or table.separator == ";":
            decimal = "comma"
        elif not any("." in each or each.count(",") > 1 for each in with_commas):
            table.refuse(
                has_comma[codes],
                column,
                "the comma in {} may mark decimals or thousands: set task.decimal=comma or point",
            )
    thousands = "." if decimal == "comma" else ","
    texts = [each.replace(thousands, "") if GROUPED[thousands].fullmatch(each) else each for each in texts]
    if decimal != "comma":
        return texts
    has_point = np.array(
        [bool(re.fullmatch(r"[+-]?\d*\.\d+(e[+-]?\d+)?", each, re.IGNORECASE)) for each in texts]
    )
    table.refuse(has_point[codes], column, "{} has a decimal point, and other numbers have a decimal comma")
    return [each.replace(",", ".") for each in texts]


def finite_numbers(table: Table, column: int, found: Numbers, hint: str = "") -> np.ndarray:
    table.refuse(found.is_other, column, "{} is no number" + hint)
    table.refuse(np.abs(found.values) > np.finfo(np.float32).max, column, "{} is infinite, or too large")
    return found.values


def date_ranks(table: Table, column: int) -> np.ndarray:
    """Numbers that order the rows as their dates, or their years, do."""
    codes, texts = table.distinct(column)
    table.refuse((texts == "")[codes], column, "the date is missing")
    readings = [pd.Series(pd.to_numeric(texts, errors="coerce"))]
    for form in (
        "ISO8601",
        *WITH_MONTH_NAMES,
        *DAYS,
        *(f"{day} %H:%M{end}" for day in DAYS for end in ("", ":%S")),
    ):
        if pd.notna(pd.to_datetime(texts[0], format=form, errors="coerce")):
            readings.append(pd.Series(pd.to_datetime(texts, format=form, errors="coerce", utc=True)))
    best = min(readings, key=lambda each: each.isna().sum())
    table.refuse(
        best.isna().to_numpy()[codes], column, "{} is no date like the others: write them as 2024-01-31"
    )
    ranks = [each.rank(method="dense").to_numpy() for each in readings if each.notna().all()]
    for other in ranks[1:]:
        table.refuse(
            (other != ranks[0])[codes], column, "day or month may come first in {}: write dates as 2024-01-31"
        )
    return ranks[0][codes].astype(np.int64)
