"""Following a run while its estimator is fitted: curves, checkpoints, progress, pruning and edited inputs."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from ...tasks.estimator import Estimator
from ...variants.passing.edits import Snapshot
from ..interval import Interval
from ..storage.pending import Epochs, Pending
from ..storage.store import Record
from ..training.checkpoint import Checkpoint
from ..training.progress import Progress
from .tracking import Tracker

type ShouldPrune = Callable[[int, float], bool]
"""Whether to give a trial up at this epoch and validation score."""

CURVES = "curves.json"
BYTES_PER_EPOCH = 256
MOST_CURVE_BYTES = 2**22
# An edit shows after the first epoch, or after the second if it is of something that the first prepared.
WATCHED_EPOCHS = 2
# For `gnngrid status`.
SECONDS_BETWEEN_NOTES = 2


class PrunedError(Exception):
    """A trial is given up."""


@dataclass
class Monitor:
    record: Record
    checkpoint: Checkpoint
    tracker: Tracker
    should_prune: ShouldPrune | None
    has_bar: bool
    pending: Pending

    def fit(self, estimator: Estimator, snapshot: Snapshot | None) -> None:
        """`snapshot` is of the task's tensors, if a user's code might edit them in place."""
        name = self.tracker.name
        curves = self.checkpoint.curves
        between_notes = Interval(SECONDS_BETWEEN_NOTES)
        if done := len(curves):
            print(f"{name}: resuming after epoch {done}", file=sys.stderr)

        def report(row: dict[str, float]) -> None:
            if len(curves) < done + WATCHED_EPOCHS:
                _refuse_edits(snapshot)
            curves.append(row)
            progress.update(row)
            if between_notes.has_passed():
                self.pending.note_epochs(Epochs(len(curves), estimator.most_epochs, self.checkpoint.seconds))
            self._publish(row)

        with Progress(name, estimator.most_epochs, self.record.metric, done, self.has_bar) as progress:
            for row in curves:
                self._publish(row)
            estimator.fit(report, self.checkpoint)
        _refuse_edits(snapshot)
        self.record.selected_epoch = estimator.selected_epoch

    def _publish(self, row: dict[str, Any]) -> None:
        self.tracker.log(row)
        score = row.get(f"valid/{self.record.metric}")
        if self.should_prune and score is not None and self.should_prune(row["epoch"], score):
            raise PrunedError

    def close(self) -> dict[str, bytes]:
        """Put the run's length into its record, however it ended, and return the file with its curves."""
        self.record.seconds = self.checkpoint.seconds
        self.record.epochs = len(self.checkpoint.curves)
        return {CURVES: to_json(self.checkpoint.curves, inf_nan_mode="null")}


def curve_bytes(estimator: Estimator) -> int:
    return min(BYTES_PER_EPOCH * (estimator.most_epochs + 1), MOST_CURVE_BYTES)


def _refuse_edits(snapshot: Snapshot | None) -> None:
    if snapshot is not None and (edited := snapshot.edited()):
        raise ValueError(
            f"your code changes {' and '.join(edited)} in place, which every later step would get: "
            "edit a clone(), or write h = h + x for h += x"
        )
