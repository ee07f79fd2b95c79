"""Before anything trains: finding the mistakes in a grid's data, models and W&B settings."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakSet

from ...tasks.data import DataError, Dataset
from ...tasks.data.checks import CHECKS
from ...tasks.data.errors import abridged
from ...tasks.data.leaks import label_copies, repeats
from ...tasks.supervised.base import Supervised
from ...variants.stack.settings import NotApplicableError
from ..causes import explained, is_out_of_memory
from ..config.wandb_settings import WandbSettings
from ..errors import UsageError
from ..training.loop import Training, decayed_parameters
from .spec import RunSpec

_introduced: WeakSet[Dataset] = WeakSet()


@contextmanager
def build_errors(cell: RunSpec) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise UsageError(f"{cell.task_name}: {error}") from error
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"{cell}: {explained(error)}") from error


@contextmanager
def input_errors() -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise UsageError(str(error)) from error


def print_notes(cell: RunSpec) -> None:
    data, notes = cell.data, list(cell.data.notes)
    if data.split_origin:
        sizes = ", ".join(f"{len(rows):,} {part}" for part, rows in data.splits[cell.split].items())
        which = f" {cell.split} (of 0 to {len(data.splits) - 1})" * (len(data.splits) > 1)
        notes.append(f"split{which}, {data.split_origin}: {sizes}")
    for note in notes:
        print(f"{cell.task_name}: {note}", file=sys.stderr)


def preflight(cells: list[RunSpec], builds_models: bool = True) -> dict[str, str]:
    """Check what could otherwise stop the cells later: their data, models and W&B settings.

    Returns the rows that are not applicable, each with the reason.
    """
    checked_data, checked, inapplicable = set(), set(), {}
    for cell in cells:
        WandbSettings(**cell.config["wandb"]).check(len(cells))
        with build_errors(cell):
            if cell.data not in checked_data:
                checked_data.add(cell.data)
                if cell.data not in _introduced:
                    print_notes(cell)
                if problem := next(filter(None, (check(cell.data) for check in CHECKS.values())), None):
                    raise DataError(problem)
                if cell.data not in _introduced:
                    _check_leaks(cell)
                    _introduced.add(cell.data)
            if builds_models and (key := (cell.row, cell.config["backend"], cell.device)) not in checked:
                checked.add(key)
                try:
                    _build(cell)
                except NotApplicableError as error:
                    inapplicable[cell.row] = str(error)
    return inapplicable


def _check_leaks(cell: RunSpec) -> None:
    """A published set is taken as it is, and `gnngrid inspect` tells of its leaks."""
    if cell.config["task"]["data"]["_target_"].startswith("gnngrid.tasks.data."):
        return
    parts = cell.data.splits[cell.split]
    if copies := label_copies(cell.data, parts):
        names = ",".join(name if name.isalnum() else f'"{name}"' for name in copies)
        ignore, allow = (shlex.quote(f"task.{key}=[{names}]") for key in ("ignore", "allow_leak"))
        raise DataError(
            f"{abridged(list(copies.values()), 3)}. Leave it out with {ignore}, or, if it is known before "
            f"the label is, keep it with {allow}"
        )
    for sign in repeats(cell.data, parts):
        print(f"{cell.task_name}: a sign of leakage: {sign}", file=sys.stderr)


def _build(cell: RunSpec) -> None:
    try:
        cell.meet_budget()
        model, settings = cell.new_model(), Training(**cell.config["train"])
        decayed_parameters(model, settings)
        if settings.needs_loss and not isinstance(cell.task, Supervised):
            raise ValueError(
                "this kind of task has no validation loss for train.loss_window, watch or select to use"
            )
    except Exception as error:
        # That is recorded for the cell, and stops no others.
        if not is_out_of_memory(error):
            raise
