"""How far a long prediction has come: a bar on a terminal, and a line now and then in a log."""

import sys
from typing import Self

from tqdm import tqdm

from ..interval import Interval


class RowProgress:
    def __init__(self) -> None:
        self.bar = tqdm(desc="Predicting", unit="row", leave=False, delay=1, disable=None)
        self.done = 0
        self.between_lines = Interval()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.bar.close()

    def add(self, rows: int, total: int) -> None:
        self.done += rows
        self.bar.total = total
        self.bar.update(rows)
        if self.bar.disable and self.done < total and self.between_lines.has_passed():
            print(f"{self.done:,} of {total:,} rows are predicted", file=sys.stderr)
