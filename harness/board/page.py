"""The leaderboard as one HTML page that needs no other file."""

from base64 import b64encode
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from .plots import MOST_ROWS, picture
from .sheets import NAME, Sheet


def page(sheets: list[Sheet]) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(files(str(__package__)).joinpath("page.html.jinja").read_text("utf-8"))
    # The matrix is the overview, and comes first.
    sheets = sorted(sheets, key=lambda sheet: bool(sheet.rows))
    names = list(dict.fromkeys(row.name for sheet in sheets for row in sheet.rows if row.rank))
    pictures = [b64encode(picture(sheet.rows, names) or b"").decode() for sheet in sheets]
    return template.render(sections=zip(sheets, pictures, strict=True), name_column=NAME, most_rows=MOST_ROWS)
