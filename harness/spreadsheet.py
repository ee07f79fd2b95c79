"""CSV in which users' text stays text."""

import csv
import io
import math
import re
from collections.abc import Mapping
from typing import Any

FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")
NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?( -?[\d.]+(e[-+]?\d+)?)*|[-+]", re.IGNORECASE)


def _inert(value: Any) -> Any:
    """Put a quote before a text that a spreadsheet would take for a formula."""
    is_formula = isinstance(value, str) and FORMULA.match(value) and not NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value


def csv_text(columns: Mapping[str, Any], digits: int | None = 8) -> str:
    """Write lists, arrays or a data frame's columns. NaN is left empty, and None for `digits` keeps all."""
    written = []
    for name, values in columns.items():
        # Total energies differ only in their late digits.
        form = "" if digits is None else f".{12 if name == 'energy_pred' else digits}g"
        listed = values if isinstance(values, list) else values.tolist()
        written.append([_inert(name), *(_field(each, form) for each in listed)])
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(zip(*written, strict=True))
    return text.getvalue()


def _field(value: Any, form: str) -> Any:
    if not isinstance(value, float):
        return _inert(value)
    return "" if math.isnan(value) else format(value, form)
