"""The order of a column's dates."""

import numpy as np
import pandas as pd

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
EARLIEST_YEAR, LATEST_YEAR = 1800, 2200


def date_ranks(table: Table, column: int) -> np.ndarray:
    """Numbers that order the rows as their dates do. What reads as no date may be numbers, such as times."""
    codes, texts = table.distinct(column)
    table.refuse((texts == "")[codes], column, "the date is missing")
    readings = [_dates(texts, form) for form in FORMS if _dates(texts[:1], form).notna().all()]
    if not any(each.notna().all() for each in readings):
        readings.append(pd.Series(pd.to_numeric(texts, errors="coerce")))
    unread = min((each.isna().to_numpy() for each in readings), key=np.sum)
    table.refuse(unread[codes], column, "{} is no date, or not like the others: write them as 2024-01-31")
    first, *others = (each.rank(method="dense").to_numpy() for each in readings if each.notna().all())
    for ranks in others:
        table.refuse((ranks != first)[codes], column, "day or month may come first in {}: write 2024-01-31")
    return first[codes].astype(np.int64)


def _dates(texts: np.ndarray, form: str) -> pd.Series:
    dates = pd.Series(pd.to_datetime(texts, format=form, errors="coerce", utc=True))
    return dates.where(dates.dt.year.between(EARLIEST_YEAR, LATEST_YEAR))
