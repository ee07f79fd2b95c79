"""The order of a column's dates."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from ..data import DataError
from .cells import floats_of
from .table import Table

DAYS = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y")
TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
MONTHS = ("%m.%Y", "%m/%Y", "%m-%Y", "%b %Y", "%B %Y")
WITH_MONTH_NAMES = ("%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
FORMS = (
    "ISO8601",
    "%d%m%Y",
    "%m%d%Y",
    *MONTHS,
    *WITH_MONTH_NAMES,
    *(day + time for day in DAYS for time in TIMES),
)
NUMBER, UNIX_TIME = "number", "Unix time"
EARLIEST_YEAR, LATEST_YEAR = 1800, 2200


def date_ranks(table: Table, column: int) -> np.ndarray:
    """Numbers that order the rows as their dates do. What reads as no date may be numbers, such as times."""
    return joint_date_ranks([(table, column)])[0]


def joint_date_ranks(columns: Sequence[tuple[Table, int]]) -> list[np.ndarray]:
    """For several tables' dates on one scale. They are read in one form, where one fits them all."""
    codes, readings = zip(*(_readings(*each) for each in columns), strict=True)
    forms = (*FORMS, UNIX_TIME)
    ways = [[each[form] for each in readings] for form in forms if all(form in each for each in readings)]
    ways = ways or list(product(*([each[form] for form in forms if form in each] for each in readings)))
    if not ways and not all(NUMBER in each for each in readings):
        named = " and ".join(f"{table.name}'s {table.header[column]}" for table, column in columns)
        raise DataError(
            f"{named} are not both dates or both numbers: write them alike, or see task.edge_date"
        )
    ways = ways or [[each[NUMBER] for each in readings]]
    ends = np.cumsum([len(each) for each in ways[0]])[:-1]
    first, *others = (np.split(pd.concat(way).rank(method="dense").to_numpy(), ends) for way in ways)
    for other in others:
        for (table, column), rows, ranks, own in zip(columns, codes, other, first, strict=True):
            table.refuse((ranks != own)[rows], column, "day or month may come first in {}: write 2024-01-31")
    return [ranks[rows].astype(np.int64) for ranks, rows in zip(first, codes, strict=True)]


def looks_like_dates(table: Table, column: int) -> bool:
    """Whether its first cell is a date and no number."""
    first = table[:1].texts(column)
    return bool(np.isnan(floats_of(first)[0])) and any(_dates(first, form).notna().all() for form in FORMS)


def _readings(table: Table, column: int) -> tuple[np.ndarray, dict[str, pd.Series]]:
    """For each row, a number into the distinct texts; and those in each form that fits them all."""
    codes, texts = table.distinct(column)
    table.refuse((texts == "")[codes], column, "the date is missing")
    readings = {form: _dates(texts, form) for form in FORMS if _dates(texts[:1], form).notna().all()}
    readings[NUMBER] = pd.Series(pd.to_numeric(texts, errors="coerce"))
    for unit, second in (("s", 1), ("ms", 1000)):
        # From 1973 to 2096. Smaller numbers are as likely to count days or steps.
        if readings[NUMBER].between(1e8 * second, 4e9 * second).all():
            readings[UNIX_TIME] = pd.to_datetime(readings[NUMBER], unit=unit, utc=True)
    unread = min((each.isna().to_numpy() for each in readings.values()), key=np.sum)
    table.refuse(unread[codes], column, "{} is no date, or not like the others: write them as 2024-01-31")
    return codes, {form: each for form, each in readings.items() if each.notna().all()}


def _dates(texts: np.ndarray, form: str) -> pd.Series:
    dates = pd.Series(pd.to_datetime(texts, format=form, errors="coerce", utc=True))
    return dates.where(dates.dt.year.between(EARLIEST_YEAR, LATEST_YEAR))
