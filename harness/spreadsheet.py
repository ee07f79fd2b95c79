"""CSV in which users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from typing import Any

FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")
NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?( -?[\d.]+(e[-+]?\d+)?)*|[-+]", re.IGNORECASE)


def _inert(value: Any) -> Any:
    """A spreadsheet would take these for the start of a formula."""
    return (
        f"'{value}"
        if isinstance(value, str) and FORMULA.match(value) and not NUMBER.fullmatch(value)
        else value
    )


def csv_text(lines: Iterable[Iterable[Any]]) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(map(_inert, line) for line in lines)
    return text.getvalue()


def columns_text(columns: Mapping[str, Any]) -> str:
    """Of arrays or a data frame. NaN is an empty cell."""
    names, cells = [], []
    for name, values in columns.items():
        names.append(name)
        # Total energies differ only in their late digits.
        form = ".12g" if name == "energy_pred" else ".8g"
        listed = values if isinstance(values, list) else values.tolist()
        cells.append(
            [
                ("" if each != each else format(each, form)) if isinstance(each, float) else each
                for each in listed
            ]
        )
    return csv_text([names, *zip(*cells, strict=True)])
