"""A vector of numbers in each cell, as DGL's CSV files and pandas' columns of lists or arrays have them."""

import re

import numpy as np
import pandas as pd

from .cells import GROUPED, NO_NUMBER, PLAIN, Spelling, floats_of
from .files import check_shape
from .table import Table

NUMBER = r"(?:[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|nan|NaN)"
BRACKETED = re.compile(r"(?:tensor|array)\(\[+(.*?)\]+[^]]*\)|\[+(.*?)\]+|c?\((.*)\)|\{(.*)\}", re.DOTALL)
BEGINS_WITH_NUMBER = re.compile(rf"[\s\[]*(?:np\.\w+\()?{NUMBER}(?![\w/-])")
SEVERAL = re.compile(rf"{NUMBER}(?:[\s,;|]++{NUMBER})++")
SPACED = re.compile(r"[+-]?\d{1,3}(\s\d{3})+([.,]\d*)?")
# So many different cells tell whether a column has vectors.
SAMPLED_CELLS = 100


def has_vectors(table: Table, column: int, spelling: Spelling, commas_part: bool = False) -> bool:
    """1,5 is one number, unless `commas_part`."""
    texts = np.array(
        [each.strip() for each in pd.unique(table.cells[column].to_numpy())[:SAMPLED_CELLS]], object
    )
    texts = texts[~spelling.means_nothing(texts, NO_NUMBER)]
    if 2 * len(bracketed := [*filter(BRACKETED.fullmatch, texts)]) > len(texts):
        return any(BEGINS_WITH_NUMBER.match(_inside(each)) for each in bracketed)
    several = [each for each in texts if SEVERAL.fullmatch(each) and (commas_part or not _is_one(each))]
    return 2 * len(several) > sum(not _is_one(each) or each in several for each in texts) and bool(several)


def _is_one(text: str) -> bool:
    return any(each.fullmatch(text) for each in (SPACED, PLAIN[","], *GROUPED.values()))


def _inside(text: str) -> str:
    found = BRACKETED.fullmatch(text)
    return next(each for each in found.groups() if each is not None) if found else text


def _entries(text: str) -> list[str]:
    """Where semicolons or bars stand between the numbers, a comma is a decimal mark."""
    inside = re.sub(r"np\.\w+\(([^)]*)\)", r"\1", _inside(text)).strip()
    if mark := next((each for each in ";|" if each in inside), None):
        return inside.replace(",", ".").split(mark)
    return inside.split("," if "," in inside else None)


def vectors_in(table: Table, column: int, spelling: Spelling) -> np.ndarray:
    """A row for each cell, with NaN for what is missing."""
    codes, texts = table.distinct(column)
    is_missing = spelling.means_nothing(texts, NO_NUMBER | {"[]"})
    name = table.header[column]
    hint = f". If these are no vectors, set task.categorical=[{name}] or task.ignore=[{name}]"
    width = len(_entries(texts[is_missing.argmin()]))
    check_shape(table.name, len(table), width)
    values = np.full((len(texts), width), np.nan)
    for place in np.flatnonzero(~is_missing):
        entries, problem = _entries(texts[place]), ""
        if len(entries) != width:
            problem = f"{{}} has {len(entries):,} numbers, and the first vector {width:,}"
        else:
            try:
                values[place] = entries
            except ValueError:
                problem = "{} is no vector of numbers"
        if problem:
            table.refuse(codes == place, column, problem + hint)
    values[np.isin(values, floats_of(spelling.missing or []))] = np.nan
    return values[codes]
