"""The models that `gnngrid fit` leaves in a store. Each is one folder, which needs nothing outside it."""

from dataclasses import asdict, dataclass, field
from json import dumps
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from ..errors import UsageError
from . import store

FOLDER = "models"
FILE = "model.json"
REPORT = "report.html"


@dataclass(frozen=True)
class StoredBlend:
    """The model of the targets of one kind."""

    row: str
    """The leaderboard row that tested the same recipe."""
    data_checksum: str
    targets: list[str]
    members: list[str]
    """The folders of runs, within the model's."""
    pool: dict[str, Any]
    calibration: dict[str, Any]
    compounds: str | None
    """The file with the training compounds."""


@dataclass(frozen=True, kw_only=True)
class StoredModel:
    format: int = store.FORMAT
    task: str
    blends: list[StoredBlend]
    asked_for: str = field(default_factory=store.now)
    """When a command last ended with this model."""

    def to_json(self) -> bytes:
        return dumps(asdict(self), indent=1).encode()


def read_model(folder: Path) -> StoredModel:
    try:
        model = TypeAdapter(StoredModel).validate_json((folder / FILE).read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"{folder / FILE} is damaged: delete its folder, and fit again") from error
    if model.format != store.FORMAT:
        raise UsageError(f"{folder} has format {model.format}, which needs a later gnngrid")
    return model


def stored_models(results: Path) -> list[tuple[StoredModel, Path]]:
    """The latest first."""
    folders = (results / FOLDER / name for name in store.names_in(results / FOLDER))
    return sorted(((read_model(each), each) for each in folders), key=lambda each: each[0].asked_for)[::-1]
