"""CSV in which users' text stays text."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain
from typing import Any

ROWS_AT_ONCE = 10_000
FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")
NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?( -?[\d.]+(e[-+]?\d+)?)*|[-+]", re.IGNORECASE)


def _inert(value: Any) -> Any:
    """Put a quote before a text that a spreadsheet would take for a formula."""
    is_formula = isinstance(value, str) and FORMULA.match(value) and not NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value


def csv_text(columns: Mapping[str, Any], digits: int | None = 8) -> str:
    """Write lists, arrays or a data frame's columns. NaN is left empty, and None for `digits` keeps all."""
    fields = []
    for name, values in columns.items():
        # Total energies differ only in their late digits.
        form = "" if digits is None else f".{12 if name == 'energy_pred' else digits}g"
        # The fields are made as they are written, since all of a long table's would take much memory.
        fields.append(chain([_inert(name)], map(partial(_field, form=form), _listed(values))))
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(zip(*fields, strict=True))
    return text.getvalue()


def _listed(values: Any) -> Iterator[Any]:
    for start in range(0, len(values), ROWS_AT_ONCE):
        piece = values[start : start + ROWS_AT_ONCE]
        yield from piece if isinstance(piece, list) else piece.tolist()


def _field(value: Any, form: str) -> Any:
    if not isinstance(value, float):
        return _inert(value)
    return "" if math.isnan(value) else format(value, form)
