"""A grid's progress: one bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Hashable
from typing import Self

from tqdm import tqdm

from ..interval import Interval

LINE = "{desc}, {remaining} left{postfix}"
_first_to_say: dict[str, Hashable] = {}


class GridDisplay:
    def __init__(self, total: int) -> None:
        self.total = total
        self.done = self.failed = 0
        self.running: dict[str, float] = {}
        """The share of its epochs that each run has behind it."""
        self.started = time.monotonic()
        self.between_lines = Interval()
        # With None, tqdm draws only on a terminal.
        form = "{percentage:3.0f}%|{bar:20}| " + LINE
        self.bar = tqdm(total=total, bar_format=form, leave=False, miniters=0, smoothing=0, disable=None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.bar.close()

    def start(self, run: str) -> None:
        self.advance(run, 0, "")

    def advance(self, run: str, share: float, text: str) -> None:
        self.running[run] = share
        self._show(text if len(self.running) == 1 else "")

    def end(self, run: str, has_failed: bool) -> None:
        del self.running[run]
        self.failed += has_failed
        self.done += not has_failed
        self._show("")

    def retry(self, runs: int) -> None:
        """So many of the failed runs will start again."""
        self.failed -= runs

    def relay(self, stream: str, line: str, worker: Hashable) -> None:
        """Print a worker's line. A notice that every worker gives, such as the device, is printed once."""
        if stream == "stdout" or _first_to_say.setdefault(line, worker) is worker:
            print_above_bar(line, stream)

    def _show(self, detail: str) -> None:
        counts = f"{self.done} of {self.total} done, {len(self.running)} running, {self.failed} failed"
        progress = self.done + self.failed + sum(self.running.values())
        if not self.bar.disable:
            self.bar.set_description_str(counts, refresh=False)
            self.bar.set_postfix_str(detail, refresh=False)
            self.bar.update(progress - self.bar.n)
        elif self.between_lines.has_passed():
            elapsed = time.monotonic() - self.started
            line = tqdm.format_meter(
                progress, self.total, elapsed, prefix=counts, bar_format=LINE, postfix=detail
            )
            print(line, file=sys.stderr, flush=True)


def print_above_bar(line: str, stream: str = "stdout") -> None:
    file = getattr(sys, stream)
    tqdm.write(line, file)
    file.flush()


def forget_notices() -> None:
    _first_to_say.clear()
