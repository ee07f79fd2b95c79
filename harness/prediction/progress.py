"""How far a long prediction has come: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from typing import Self

from tqdm import tqdm

from ..training.progress import SECONDS_BETWEEN_LINES


class RowProgress:
    def __init__(self) -> None:
        self.bar = tqdm(desc="Predicting", unit="row", leave=False, delay=1, disable=None)
        self.done = 0
        self.next_line = time.monotonic() + SECONDS_BETWEEN_LINES

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.bar.close()

    def add(self, rows: int, total: int) -> None:
        self.done += rows
        self.bar.total = total
        self.bar.update(rows)
        if self.bar.disable and self.done < total and time.monotonic() >= self.next_line:
            self.next_line = time.monotonic() + SECONDS_BETWEEN_LINES
            print(f"{self.done:,} of {total:,} rows are predicted", file=sys.stderr)
