"""The leaderboard as one HTML page that needs no other file."""

from base64 import b64encode
from contextlib import suppress
from functools import partial
from importlib.resources import files

from jinja2 import Environment, StrictUndefined, Template

from ..errors import UsageError
from .figures import line_figure, rendered
from .plots import MOST_ROWS, picture
from .rows import Row
from .sheets import NAME, Sheet
from .sweeps import panels_of, swept_keys

MOST_SWEEPS = 3


def template(package: str, name: str) -> Template:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["svg"] = lambda text: f"data:image/svg+xml;base64,{b64encode(text.encode()).decode()}"
    return environment.from_string(files(package).joinpath(name).read_text("utf-8"))


def page(sheets: list[Sheet]) -> str:
    # The matrix is the overview, and comes first.
    sheets = sorted(sheets, key=lambda sheet: bool(sheet.rows))
    names = list(dict.fromkeys(row.name for sheet in sheets for row in sheet.rows if row.rank))
    pictures = [b64encode(picture(sheet.rows, names) or b"").decode() for sheet in sheets]
    return template(str(__package__), "page.html.jinja").render(
        sections=zip(sheets, pictures, strict=True),
        name_column=NAME,
        most_rows=MOST_ROWS,
        sweeps=_sweeps([row for sheet in sheets for row in sheet.rows]),
    )


def _sweeps(rows: list[Row]) -> dict[str, str]:
    """A figure for each swept key, unless it would be too crowded."""
    figures = {}
    for key in list(swept_keys(rows))[:MOST_SWEEPS]:
        with suppress(UsageError):
            figures[key] = rendered(
                partial(line_figure, panels_of(rows, [key]), key, columns=3), "svg"
            ).decode()
    return figures
