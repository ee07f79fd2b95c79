"""A progress bar on a terminal, and plain lines in a log."""

import sys
from collections.abc import Callable
from typing import ClassVar

from tqdm import tqdm

from ..interval import Interval


class Progress:
    between_lines = Interval(starts_due=True)
    """In a log. All runs share it, so that short ones do not each add a line."""
    listener: ClassVar[Callable[[float, str], None] | None] = None
    """A grid shows the progress itself. This tells it the share of the epochs that are done, and a line."""

    def __init__(self, label: str, epochs: int, metric: str, done: int, has_bar: bool) -> None:
        self.label = label
        self.epochs = epochs
        self.shown = ("train/loss", f"valid/{metric}")
        # With None, tqdm draws only on a terminal.
        disable = None if has_bar and epochs and not Progress.listener else True
        self.bar = tqdm(desc=label, total=epochs, initial=done, unit="epoch", leave=False, disable=disable)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self.bar.close()

    def update(self, row: dict[str, float]) -> None:
        scores = ", ".join(f"{key} {row[key]:.4f}" for key in self.shown if key in row)
        line = f"{self.label}: epoch {row['epoch']}/{self.epochs}, {scores}"
        if Progress.listener:
            Progress.listener(row["epoch"] / max(self.epochs, row["epoch"]), line)
        elif not self.bar.disable:
            self.bar.set_postfix_str(scores, refresh=False)
            self.bar.update()
        elif Progress.between_lines.has_passed():
            print(line, file=sys.stderr, flush=True)
