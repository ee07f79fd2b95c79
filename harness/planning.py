"""Before anything trains: finding a grid's mistakes and missing data, and what the store already has."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from weakref import WeakSet

from ..tasks import Metric
from ..tasks.data import DataError, Dataset
from ..tasks.data.checks import CHECKS
from ..tasks.supervised import Supervised
from ..tasks.task import CPU
from ..variants import NotApplicableError
from . import store
from .cell import Cell
from .composition import PRIMARY_CONFIG, Composed
from .errors import UsageError
from .hardware import check_device_name
from .request import Request
from .store import Record
from .tracking import Tracking
from .training import Training, decayed_parameters
from .user_code import explained, is_out_of_memory

_introduced: WeakSet[Dataset] = WeakSet()


@dataclass
class Planned:
    cell: Cell
    stored: list[Record]
    """Every attempt at it so far."""
    is_refused: bool = False
    """Whether those do not serve, whatever they say."""

    @property
    def result(self) -> Record | None:
        """The record that makes running it needless. Another version may find more things applicable."""
        record = store.counting(self.stored) if self.stored else None
        if record is None or record.status == "failed" or self.is_refused:
            return None
        if record.status != "not applicable":
            return record
        return record if record.environment.get("versions", {}).get("gnngrid") == version("gnngrid") else None


@contextmanager
def build_errors(cell: Cell) -> Iterator[None]:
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


def print_notes(cell: Cell) -> None:
    for note in cell.data.notes:
        print(f"{cell.task_name}: {note}", file=sys.stderr)


def plan(request: Request, configs: Iterable[Composed], results: Path, on_cpu: bool = False) -> list[Planned]:
    """Each config's cell, with its data fetched and its stored records."""
    # Every key is checked first: a typo should not wait for a download.
    cells = [Cell(config) for config in configs]
    for cell in cells:
        check_device_name(cell.config["device"])
        if on_cpu or not request.runs_here:
            cell.device = CPU
        with build_errors(cell):
            _ = cell.identity
        if (model := request.model_run) is not None:
            _require_same_code_and_data(cell, model)
    stored = store.find(results, (cell.identity for cell in cells))
    return [Planned(cell, stored[cell.identity]) for cell in cells]


def distinct(planned: list[Planned]) -> list[Planned]:
    """Cells can be the same run, as when a variant lacks the key that is swept."""
    first: dict[str, Planned] = {}
    return [each for each in planned if first.setdefault(each.cell.identity, each) is each]


def _require_same_code_and_data(cell: Cell, model: Record) -> None:
    changed = changed_code(model.code, cell.code)
    if (
        model.config["task"]["data"] == cell.config["task"]["data"]
        and model.data_checksum != cell.data.checksum
    ):
        changed.append("its data")
    if changed:
        raise UsageError(
            f"new runs would not join row {model.row[:8]}: {' and '.join(changed)} changed since"
        )


def changed_code(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return [key.rpartition(": ")[2] for key, value in after.items() if before.get(key, value) != value]


def preflight(cells: list[Cell], builds_models: bool = True) -> None:
    """Check what could otherwise stop the cells later: their data, models and W&B settings."""
    checked_data, checked = set(), set()
    for cell in cells:
        Tracking(**cell.config["wandb"]).check()
        with build_errors(cell):
            if cell.data not in checked_data:
                checked_data.add(cell.data)
                if cell.data not in _introduced:
                    _introduced.add(cell.data)
                    print_notes(cell)
                if problem := next(filter(None, (check(cell.data) for check in CHECKS.values())), None):
                    raise DataError(problem)
            if builds_models and (key := (cell.row, cell.config["backend"], cell.device)) not in checked:
                checked.add(key)
                _build(cell)


def _build(cell: Cell) -> None:
    try:
        cell.meet_budget()
        model, settings = cell.new_model(), Training(**cell.config["train"])
        decayed_parameters(model, settings)
        if settings.needs_loss and not isinstance(cell.task, Supervised):
            raise ValueError(
                "this kind of task has no validation loss for train.loss_window, watch or select to use"
            )
    except Exception as error:
        # These are recorded for the cell, and stop no others.
        if not (isinstance(error, NotApplicableError) or is_out_of_memory(error)):
            raise


def new_records(cells: list[Cell], request: Request, grid: str) -> list[Record]:
    """The cells' records as they stand before training."""
    metrics: dict[str, Metric] = {}
    options = [] if request.config_dir is None else ["--config-dir", str(request.config_dir)]
    if request.composer.config_name != PRIMARY_CONFIG:
        options += ["--config-name", request.composer.config_name]
    for cell in cells:
        if cell.row not in metrics:
            with build_errors(cell):
                metrics[cell.row] = cell.task.metric
    return [
        Record(
            identity=cell.identity,
            row=cell.row,
            grid=grid,
            variant=cell.variant_name,
            task=cell.task_name,
            label=cell.composed.label,
            seed=cell.seed,
            split=cell.split,
            splits=len(cell.data.splits),
            split_name=cell.data.split_name,
            sizes={part: len(rows) for part, rows in cell.data.splits[cell.split].items()},
            data_checksum=cell.data.checksum,
            code=cell.code,
            metric=metrics[cell.row].name,
            higher_is_better=metrics[cell.row].higher_is_better,
            options=options,
            overrides=cell.composed.overrides,
            config=cell.config,
        )
        for cell in cells
    ]
