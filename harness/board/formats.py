"""The leaderboard as text, data, Markdown and LaTeX. In each of them, users' names stay text."""

import json
import re
import sys
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from ..errors import UsageError, suggestion
from ..spreadsheet import csv_text
from ..terminal import aligned
from .rows import Row
from .sheets import COLUMNS, Entry, Sheet, sheets_of

if TYPE_CHECKING:
    import pandas as pd


def render(rows: list[Row], format: str = "table", columns: Collection[str] | None = None) -> str:
    """`columns` chooses among those of the formats for people."""
    for kind, names, known in (("format", [format], FORMATS), ("column", columns or (), COLUMNS)):
        for name in set(names) - set(known):
            raise UsageError(f"there is no {kind} {name}. {suggestion(name, known)}")
    if format in FOR_PROGRAMS:
        return FOR_PROGRAMS[format](rows)
    if columns is None:
        # All of them would not fit a page.
        columns = COLUMNS.keys() - ({"row", "hits"} if format == "latex" else set())
    return FOR_PEOPLE[format](sheets_of(rows, columns))


def dataframe(rows: list[Row]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(_flat(rows))


def log_to_wandb(rows: list[Row], mode: Any = None) -> None:
    """As the table `leaderboard` of a run of its own, in the project of the newest run."""
    import wandb

    from ..tracking import Tracking

    if not rows:
        raise UsageError("there are no rows to log")
    newest = max((run for row in rows for run in row.runs), key=lambda run: run.started).config.get(
        "wandb", {}
    )
    settings, flat = Tracking(mode, newest.get("project"), newest.get("entity")), _flat(rows)
    settings.check()
    try:
        with settings.open(
            settings.chosen_mode, rows[0].store, name="leaderboard", job_type="leaderboard"
        ) as run:
            run.log({"leaderboard": wandb.Table(list(flat[0]), [list(each.values()) for each in flat])})
    except (wandb.Error, TimeoutError) as error:
        raise UsageError(f"W&B did not take the table: {error}") from error
    print(
        f"The table is logged to W&B's project {settings.chosen_project}, {settings.chosen_mode}",
        file=sys.stderr,
    )


def _flat(rows: list[Row]) -> list[dict[str, Any]]:
    """Every value is a number, a text or None."""
    names = dict.fromkeys(name for row in rows for name in row.scores)
    flat = []
    for row in rows:
        values = {}
        for key, value in row.to_dict().items():
            if key == "interval":
                values["interval_low"], values["interval_high"] = value or (None, None)
            elif key == "scores":
                values |= {f"test/{name}": value.get(name) for name in names}
            else:
                values[key] = " ".join(map(str, value)) if isinstance(value, list) else value
        flat.append(values)
    return flat


def _json(rows: list[Row]) -> str:
    return json.dumps([row.to_dict() for row in rows], indent=1) + "\n"


def _csv(rows: list[Row]) -> str:
    flat = _flat(rows)
    return csv_text([*flat[:1], *(each.values() for each in flat)])


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)


def _table(sheets: list[Sheet]) -> str:
    parts = []
    for sheet in sheets:
        lines = [sheet.columns, *([entry.text for entry in line] for line in sheet.lines)]
        numeric = {column for column, name in enumerate(sheet.columns) if name not in sheet.text_columns}
        table = aligned([list(map(_one_line, line)) for line in lines], numeric)
        parts += [_one_line(sheet.title), *table, *map(_one_line, sheet.notes), ""]
    return "\n".join(parts)


def _markdown(sheets: list[Sheet]) -> str:
    def escaped(text: str) -> str:
        text = re.sub(r"[\\`*_\[\]|~$#!]", r"\\\g<0>", _one_line(text))
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    def cell(entry: Entry) -> str:
        return f"**{escaped(entry.text)}**" if entry.is_best else escaped(entry.text)

    parts = []
    for sheet in sheets:
        rules = ["---" if name in sheet.text_columns else "--:" for name in sheet.columns]
        lines = [map(escaped, sheet.columns), rules, *(map(cell, line) for line in sheet.lines)]
        parts += [f"### {escaped(sheet.title)}", "\n".join(f"| {' | '.join(line)} |" for line in lines)]
        # A note starts with a name, which must not start a list of its own.
        notes = [re.sub(r"^(\d*)([-+.)])", r"\1\\\2", escaped(note).lstrip()) for note in sheet.notes]
        parts += ["\n".join(f"- {note}" for note in notes)] * bool(notes)
    return "\n\n".join(parts) + "\n"


def _latex(sheets: list[Sheet]) -> str:
    return "% Needs \\usepackage{booktabs} and \\usepackage{graphicx}.\n" + "\n".join(
        map(_latex_table, sheets)
    )


def _latex_table(sheet: Sheet) -> str:
    from pylatexenc.latexencode import UnicodeToLatexEncoder

    encoder = UnicodeToLatexEncoder(
        replacement_latex_protection="braces-all", unknown_char_policy="unihex", unknown_char_warning=False
    )

    def escaped(text: str) -> str:
        text = "".join(LATEX.get(each) or encoder.unicode_to_latex(each) for each in _one_line(text))
        # TeX would join these into dashes and quotes, or take a bracket for an argument of the line before.
        return re.sub(r"^(?=\s*[\[*])|(?<=[-`'!?,])(?=[-`',])", "{}", text)

    def line(entries: list[Entry]) -> str:
        cells = (
            rf"\textbf{{{escaped(entry.text)}}}" if entry.is_best else escaped(entry.text)
            for entry in entries
        )
        return " & ".join(cells) + r" \\"

    name = f"{sheet.rows[0].task} {sheet.rows[0].version}" if sheet.rows else sheet.title.lower()
    alignment = "".join("l" if name in sheet.text_columns else "r" for name in sheet.columns)
    lines = [
        r"\begin{table}[ht]",
        r"\centering\setlength{\tabcolsep}{4pt}\small",
        rf"\caption{{{escaped('. '.join([sheet.title, *sheet.notes]))}.}}",
        rf"\label{{tab:{re.sub('[^A-Za-z0-9]+', '-', name).strip('-')}}}",
        r"\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        line([Entry(name) for name in sheet.columns]),
        r"\midrule",
        *map(line, sheet.lines),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _html(sheets: list[Sheet]) -> str:
    # matplotlib takes half a second to import.
    from .page import page

    return page(sheets)


# Shorter than the library's forms, or right in LaTeX's default font where those are not.
LATEX = {
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "|": r"\textbar{}",
    '"': "''",
    **{each: f"\\{each}" for each in "_&%#$"},
}
FOR_PROGRAMS = {"json": _json, "csv": _csv}
FOR_PEOPLE = {"table": _table, "md": _markdown, "latex": _latex, "html": _html}
FORMATS = [*FOR_PEOPLE, *FOR_PROGRAMS]
