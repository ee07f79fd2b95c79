"""Extended XYZ files, as ASE's structures and as a table of their keys."""

from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data import DataError
from .files import text_of
from .table import Table

# All pairs of a structure's atoms are compared.
MOST_ATOMS = 2000


def read_frames(path: Path) -> tuple[list[Any], list[int]]:
    """Each structure, and the line that it starts at. ASE alone would stop at the first empty line."""
    from ase.io import read

    lines, frames, starts, at = text_of(path).splitlines(), [], [], 0
    while at < len(lines):
        if not (count := lines[at].strip()):
            at += 1
            continue
        where = f"{path.name}, line {at + 1}"
        if not count.isdecimal() or len(count) > 9 or not 0 < int(count) <= MOST_ATOMS:
            wanted = f"its number of atoms, from 1 to {MOST_ATOMS:,}"
            raise DataError(f"{where}: a structure starts with {wanted}, not {count[:40]!r}")
        try:
            frames.append(read(StringIO("\n".join(lines[at : at + 2 + int(count)]) + "\n"), 0, "extxyz"))
        except Exception as error:
            raise DataError(
                f"{where}: the structure cannot be read ({type(error).__name__}: {error})"
            ) from error
        starts.append(at + 1)
        at += 2 + int(count)
    if not frames:
        raise DataError(f"{path} is empty")
    return frames, starts


def values_of(frame: Any) -> dict[str, Any]:
    arrays = {key: each for key, each in frame.arrays.items() if key not in ("numbers", "positions")}
    return frame.info | arrays | (frame.calc.results if frame.calc else {})


def table_of(name: str, frames: list[Any]) -> Table:
    """A row for each structure, numbered from 1, with the single values on its second line."""
    scalars = [
        {key: str(each) for key, each in values_of(frame).items() if not np.ndim(each)} for frame in frames
    ]
    cells = pd.DataFrame(scalars, range(1, len(frames) + 1), dtype=object).fillna("")
    return Table(name, list(cells.columns), cells.set_axis(range(cells.shape[1]), axis=1))
