"""How lists of nodes, edges and triples differ from a spreadsheet's tables: comments, and quotes in names."""

import re
from collections.abc import Callable, Collection
from itertools import zip_longest

from .table import key_of

# A name may begin with #, as a hashtag does, so a comment has a space or a second mark after it.
COMMENT = re.compile(r"^[#%](?:[ #%].*)?$", re.MULTILINE)
ANY_MARKED_LINE = re.compile(r"^[#%].*$", re.MULTILINE)
QUOTED = re.compile(r'"(?:[^"]|"")*+"')
NEEDLESSLY_QUOTED = re.compile(r'"[^",]+"')
# Programs that quote all text leave numbers, dates and these bare.
NO_TEXT = re.compile(r"[-+.,:\deET ]*|na|nan|null|true|false", re.IGNORECASE)


def without_comments(
    text: str, is_header: Callable[[list[str]], bool], known: Collection[str]
) -> tuple[str, list[int]]:
    """The text with its comments emptied, and their rows. NumPy writes a header as a comment, which stays."""
    if "#" not in text and "%" not in text:
        return text, []
    may_be_names = not len(known) or any(name.startswith(("#", "%")) for name in known)
    comment = COMMENT if may_be_names else ANY_MARKED_LINE
    lines = text.split("\n")
    places = [place for place, line in enumerate(lines) if line[:1] in "#%" and comment.match(line)]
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


def has_literal_quotes(text: str, first_row: int, known: Collection[str]) -> bool:
    """Whether quotes between tabs are letters of names, as no writer of CSV would have put them there.

    Such a writer quotes all of a column's text, or just the cells that need it. It never writes one name both
    with and without needless quotes.
    """
    if '"' not in text:
        return False
    rows = [line.split("\t") for line in text.split("\n")[first_row:] if line.strip()]
    all_cells = {cell.strip() for row in rows for cell in row}
    needless = {*filter(NEEDLESSLY_QUOTED.fullmatch, all_cells)}
    if not needless.isdisjoint(known) or any(
        each[1:-1] in all_cells and not NO_TEXT.fullmatch(each[1:-1]) for each in needless
    ):
        return True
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
