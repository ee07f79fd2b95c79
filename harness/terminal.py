"""Tables of aligned text. rich's own take a second for a thousand rows, and cut numbers to fit a window."""

from collections.abc import Collection, Sequence

from rich.cells import cell_len


def aligned(lines: Sequence[Sequence[str]], numeric: Collection[int] = ()) -> list[str]:
    """The first line is the header. The `numeric` columns are aligned on the right."""
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def padded(column: int, text: str) -> str:
        padding = " " * (widths[column] - cell_len(text))
        return padding + text if column in numeric else text + padding

    header, *body = ("  ".join(padded(*cell) for cell in enumerate(line)) for line in lines)
    return [each.rstrip() for each in (header, "─" * cell_len(header), *body)]
