"""Before anything trains: finding a grid's mistakes and missing data, and what the store already has."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...tasks import Metric
from ...tasks.task import CPU
from ..config.composition import PRIMARY_CONFIG, Composed
from ..config.overrides import dotted, is_execution, key_of
from ..config.request import Request
from ..errors import UsageError
from ..identity.digests import changed_code
from ..storage import store
from ..storage.store import Record
from .devices import check_device_name
from .preflight import build_errors
from .spec import RunSpec


@dataclass
class Planned:
    cell: RunSpec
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


def plan(request: Request, configs: Iterable[Composed], results: Path, on_cpu: bool = False) -> list[Planned]:
    """Each config's cell, with its data fetched and its stored records."""
    # Every key is checked first: a typo should not wait for a download.
    cells = [RunSpec(config) for config in configs]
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


def plan_grid(request: Request) -> list[Planned]:
    """The request's own cells. Two that ask for different things must not be taken for one run."""
    planned, first = plan(request, request.configs, request.results), {}
    for cell in (each.cell for each in planned):
        if (twin := first.setdefault(cell.identity, cell)) is not cell:
            own, other = _asked_of(cell), _asked_of(twin)
            for key in (key for key in own if own[key] != other.get(key)):
                if key == "model.hidden":
                    raise UsageError("model.params sets model.hidden: sweep model.params, or set it to null")
                if is_execution(key):
                    raise UsageError(
                        f"{key} does not make another run, so only one of its values would be tried: give it "
                        "one value, and to compare them give each a command with its own results=FOLDER"
                    )
    return planned


def _asked_of(cell: RunSpec) -> dict[str, Any]:
    """The launcher is chosen by an override, and leaves no key in the config."""
    launchers = [each for each in cell.composed.overrides if key_of(each) == "launcher"]
    return dotted(cell.config) | {"launcher": launchers}


def _require_same_code_and_data(cell: RunSpec, model: Record) -> None:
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


def new_records(cells: list[RunSpec], request: Request, grid: str) -> list[Record]:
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
