"""Keeping what a user's code edits in place from reaching other runs, or its own run's later steps."""

from ...variants.passing.edits import Snapshot
from ..identity.digests import runs_foreign_code
from .spec import RunSpec

# An edit shows after the first epoch, or after the second if it is of something that the first prepared.
WATCHED_EPOCHS = 2


class Isolation:
    """Built-in parts edit nothing, so their runs share one task and are not watched."""

    def __init__(self, spec: RunSpec) -> None:
        self._snapshot = None
        if runs_foreign_code(spec.config):
            spec.stop_sharing()
            self._snapshot = Snapshot(spec.task)
        self._epochs = 0

    def after_epoch(self) -> None:
        self._epochs += 1
        if self._epochs <= WATCHED_EPOCHS:
            self.check()

    def check(self) -> None:
        if self._snapshot is not None and (edited := self._snapshot.edited()):
            raise ValueError(
                f"your code changes {' and '.join(edited)} in place, which every later step would get: "
                "edit a clone(), or write h = h + x for h += x"
            )
