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
    spec: RunSpec
    stored: list[Record]
    """Every attempt at it so far."""
    must_rerun: bool = False
    """Whether those do not serve, whatever they say."""

    @property
    def result(self) -> Record | None:
        """The record that makes running it needless. Another version may find more things applicable."""
        record = store.decisive(self.stored) if self.stored else None
        if record is None or record.status == "failed" or self.must_rerun:
            return None
        if record.status != "not applicable":
            return record
        return record if record.environment.get("versions", {}).get("gnngrid") == version("gnngrid") else None


def plan(request: Request, configs: Iterable[Composed], results: Path, on_cpu: bool = False) -> list[Planned]:
    """Each config's spec, with its data fetched and its stored records."""
    # Every key is checked first: a typo should not wait for a download.
    specs = [RunSpec(config) for config in configs]
    for spec in specs:
        check_device_name(spec.config["device"])
        if on_cpu or not request.runs_here:
            spec.device = CPU
        with build_errors(spec):
            _ = spec.identity, spec.parts
        if (model := request.template_run) is not None:
            _require_same_code_and_data(spec, model)
    stored = store.find(results, (spec.identity for spec in specs))
    return [Planned(spec, stored[spec.identity]) for spec in specs]


def distinct(planned: list[Planned]) -> list[Planned]:
    """Cells can be the same run, as when a variant lacks the key that is swept."""
    first: dict[str, Planned] = {}
    return [each for each in planned if first.setdefault(each.spec.identity, each) is each]


def plan_grid(request: Request) -> list[Planned]:
    """The request's own specs. Two that ask for different things must not be taken for one run."""
    planned, first = plan(request, request.configs, request.results), {}
    for spec in (each.spec for each in planned):
        if (twin := first.setdefault(spec.identity, spec)) is not spec:
            own, other = _asked_of(spec), _asked_of(twin)
            for key in (key for key in own if own[key] != other.get(key)):
                if key == "model.hidden" and own["model.params"] is not None:
                    raise UsageError("model.params sets model.hidden: sweep model.params, or set it to null")
                if is_execution(key):
                    raise UsageError(
                        f"{key} does not make another run, so only one of its values would be tried: give it "
                        "one value, and to compare them give each a command with its own results=FOLDER"
                    )
    return planned


def _asked_of(spec: RunSpec) -> dict[str, Any]:
    """The launcher is chosen by an override, and leaves no key in the config."""
    launchers = [each for each in spec.composed.overrides if key_of(each) == "launcher"]
    return dotted(spec.config) | {"launcher": launchers}


def _require_same_code_and_data(spec: RunSpec, model: Record) -> None:
    changed = changed_code(model.code, spec.code)
    if (
        model.config["task"]["data"] == spec.config["task"]["data"]
        and model.data_checksum != spec.data.checksum
    ):
        changed.append("its data")
    if changed:
        raise UsageError(
            f"new runs would not join row {model.row[:8]}: {' and '.join(changed)} changed since"
        )


def new_records(specs: list[RunSpec], request: Request, grid: str) -> list[Record]:
    """The specs' records as they stand before training."""
    metrics: dict[str, Metric] = {}
    options = [] if request.config_dir is None else ["--config-dir", str(request.config_dir)]
    if request.composer.config_name != PRIMARY_CONFIG:
        options += ["--config-name", request.composer.config_name]
    for spec in specs:
        if spec.row not in metrics:
            with build_errors(spec):
                metrics[spec.row] = spec.task.metric
    return [
        Record(
            identity=spec.identity,
            row=spec.row,
            grid=grid,
            variant=spec.variant_name,
            task=spec.task_name,
            label=spec.composed.label,
            tuned=spec.composed.has_task_defaults,
            seed=spec.seed,
            split=spec.split,
            splits=len(spec.data.splits),
            split_name=spec.data.split_name,
            sizes={part: len(rows) for part, rows in spec.parts.items()},
            data_checksum=spec.data.checksum,
            code=spec.code,
            metric=metrics[spec.row].name,
            higher_is_better=metrics[spec.row].higher_is_better,
            options=options,
            overrides=spec.composed.overrides,
            config=spec.config,
        )
        for spec in specs
    ]
