"""How lists of nodes, edges and triples differ from a spreadsheet's tables: comments, and quotes in names."""

import re
from collections.abc import Callable
from itertools import zip_longest

from .table import key_of

# A name may begin with #, as a hashtag does, so a comment has a space or a second mark after it.
COMMENT = re.compile(r"^[#%](?:[ #%].*)?$", re.MULTILINE)
QUOTED = re.compile(r'"(?:[^"]|"")*+"')
NEEDLESSLY_QUOTED = re.compile(r'"[^",]+"')
# Programs that quote all text leave numbers, dates and these bare.
NO_TEXT = re.compile(r"[-+.,:\deET ]*|na|nan|null|true|false", re.IGNORECASE)


def without_comments(text: str, is_header: Callable[[list[str]], bool]) -> tuple[str, list[int]]:
    """The text with its comments emptied, and their rows. NumPy writes a header as a comment, which stays."""
    if not (("#" in text or "%" in text) and COMMENT.search(text)):
        return text, []
    lines = text.split("\n")
    places = [place for place, line in enumerate(lines) if line[:1] in "#%" and COMMENT.match(line)]
    comments = {place: lines[place].lstrip("#% ") for place in places}
    for place in places:
        lines[place] = ""
    first = next((place for place, line in enumerate(lines) if line.strip()), 0)
    for separator in ("\t", ";", ",", None) if first - 1 in comments else ():
        cells = comments[first - 1].split(separator)
        if len(cells) == len(lines[first].split(separator)) and is_header([*map(key_of, cells)]):
            lines[first - 1] = (separator or ("\t" if "\t" in lines[first] else " ")).join(cells)
            places.remove(first - 1)
            break
    return "\n".join(lines), [place + 1 for place in places]


def has_literal_quotes(text: str, first_row: int) -> bool:
    """Whether quotes between tabs are letters of names, as no writer of CSV would have put them there.

    Such a writer quotes all of a column's text, or just the cells that need it.
    """
    if '"' not in text:
        return False
    rows = [line.split("\t") for line in text.split("\n")[first_row:] if line.strip()]
    # Then no cell holds a tab or a line break.
    is_regular = len(set(map(len, rows))) == 1
    for column in zip_longest(*(row for row in rows if len(row) > 1), fillvalue=""):
        cells = set(map(str.strip, column))
        opened = {cell for cell in cells if cell.startswith('"')}
        if any(not QUOTED.fullmatch(cell) and (is_regular or QUOTED.match(cell)) for cell in opened):
            return True
        if any(map(NEEDLESSLY_QUOTED.fullmatch, opened)) and not all(
            cell.endswith('"') or NO_TEXT.fullmatch(cell) for cell in cells - opened
        ):
            return all(map(QUOTED.fullmatch, opened))
    return False
