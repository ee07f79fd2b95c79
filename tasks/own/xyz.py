"""Reading extended XYZ files with ASE, as structures and as a table of their keys."""

from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..data import DataError
from .files import text_of
from .table import Table, key_of

# The search for neighbours compares all pairs of a structure's atoms.
MOST_ATOMS = 2000


class Frame(NamedTuple):
    atoms: Any
    where: str
    """The file and line at which the structure starts."""

    @property
    def values(self) -> dict[str, Any]:
        """ASE keeps a structure's keys and its atoms' columns in three places."""
        arrays = {key: each for key, each in self.atoms.arrays.items() if key not in ("numbers", "positions")}
        return self.atoms.info | arrays | (self.atoms.calc.results if self.atoms.calc else {})

    def get(self, name: str) -> Any:
        return {key_of(key): each for key, each in self.values.items()}.get(key_of(name))


def read_frames(path: Path) -> list[Frame]:
    """ASE is given one structure at a time, as it would silently stop at the first empty line."""
    from ase.io import read

    lines = text_of(path).splitlines()
    frames = []
    start = 0
    while start < len(lines):
        if not (count := lines[start].strip()):
            start += 1
            continue
        where = f"{path.name}, line {start + 1}"
        if not count.isdecimal() or len(count) > 9 or not 0 < int(count) <= MOST_ATOMS:
            wanted = f"its number of atoms, from 1 to {MOST_ATOMS:,}"
            raise DataError(f"{where}: a structure starts with {wanted}, not {count[:40]!r}")
        end = start + 2 + int(count)
        try:
            frames.append(Frame(read(StringIO("\n".join(lines[start:end]) + "\n"), 0, "extxyz"), where))
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise DataError(f"{where}: the structure cannot be read ({cause})") from error
        start = end
    if not frames:
        raise DataError(f"{path} is empty")
    return frames


def table_of(name: str, frames: list[Frame]) -> Table:
    """The table has a row for each structure, numbered from 1, with the scalars on its second line."""
    rows = [{key: str(each) for key, each in frame.values.items() if not np.ndim(each)} for frame in frames]
    cells = pd.DataFrame(rows, range(1, len(frames) + 1), dtype=object).fillna("")
    return Table(name, list(cells.columns), cells.set_axis(range(cells.shape[1]), axis=1))
