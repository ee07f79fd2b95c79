"""The leaderboard's formats. A new one is a line in `FORMATS`."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import UsageError, suggestion
from ..terminal import aligned
from .export import flat_csv, json_text
from .latex import latex
from .markdown import markdown
from .rows import Row
from .sheets import COLUMNS, Look, Sheet, one_line, sheets_of

MOST_DIGITS = 16


class Format(NamedTuple):
    suffix: str
    write: Callable[[Any], str]
    takes_rows: bool = False
    """For programs. A format for people takes sheets."""
    left_out: tuple[str, ...] = ()
    """Columns that it has only on request."""


def format_of(path: Path) -> str:
    by_suffix = {each.suffix: name for name, each in FORMATS.items()}
    if (suffix := path.suffix.lower() or ".txt") not in by_suffix:
        raise UsageError(f"{path} names no format: give --format, or end it in {', '.join(by_suffix)}")
    return by_suffix[suffix]


def render(
    rows: list[Row],
    format: str = "table",
    columns: Collection[str] | None = None,
    *,
    digits: int | None = None,
    percent: bool = False,
    across: bool = False,
) -> str:
    """The arguments after `format` are for the formats for people."""
    for kind, names, known in (("format", [format], FORMATS), ("column", columns or (), COLUMNS)):
        for name in set(names) - set(known):
            raise UsageError(f"there is no {kind} {name}. {suggestion(name, known)}")
    if (chosen := FORMATS[format]).takes_rows:
        return chosen.write(rows)
    if digits is not None and not 0 <= digits <= MOST_DIGITS:
        raise UsageError(f"digits cannot be {digits}: give 0 to {MOST_DIGITS}")
    shown = COLUMNS.keys() - chosen.left_out if columns is None else columns
    return chosen.write(sheets_of(rows, Look(shown, digits, percent, across)))


def _table(sheets: list[Sheet]) -> str:
    parts = []
    for sheet in sheets:
        lines = [sheet.columns, *([entry.text for entry in line] for line in sheet.lines)]
        numeric = {column for column, name in enumerate(sheet.columns) if name not in sheet.text_columns}
        table = aligned([list(map(one_line, line)) for line in lines], numeric)
        parts += [one_line(sheet.title), *table, *map(one_line, sheet.notes), ""]
    return "\n".join(parts)


def _html(sheets: list[Sheet]) -> str:
    # matplotlib takes half a second to import.
    from .page import page

    return page(sheets)


FORMATS = {
    "table": Format(".txt", _table),
    "md": Format(".md", markdown),
    # All columns would not fit a page.
    "latex": Format(".tex", latex, left_out=("row", "hits")),
    "html": Format(".html", _html),
    "json": Format(".json", json_text, takes_rows=True),
    "csv": Format(".csv", flat_csv, takes_rows=True),
}
