"""Tables of aligned text."""

from rich import box
from rich.console import Console, RenderableType
from rich.table import Column, Table


def new_table(*columns: Column | str) -> Table:
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)


def as_text(*parts: RenderableType) -> str:
    """Users' names are never read as markup, and no number is cut to fit a window."""
    console = Console(markup=False, emoji=False, highlight=False, width=10_000, color_system=None)
    with console.capture() as captured:
        for part in parts:
            console.print(part)
    return "".join(f"{line.rstrip()}\n" for line in captured.get().splitlines())
