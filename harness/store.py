"""The results store: a folder of plain files for each run. docs/leaderboard.md describes the format."""

import json
import re
import shutil
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from .errors import UsageError

FORMAT = 1

Status = Literal["ok", "failed", "not applicable"]


@dataclass(kw_only=True)
class Record:
    format: int = FORMAT
    id: str
    grid: str
    variant: str
    task: str
    seed: int
    split: int
    split_name: str
    data_checksum: str
    metric: str
    higher_is_better: bool
    status: Status = "ok"
    reason: str | None = None
    """Why the run failed or was not applicable."""
    test: dict[str, float] = field(default_factory=dict)
    valid: dict[str, float] = field(default_factory=dict)
    selected_epoch: int | None = None
    epochs: int = 0
    parameters: int | None = None
    seconds: float = 0.0
    started: str
    overrides: list[str] = field(default_factory=list)
    config: dict[str, Any]
    environment: dict[str, Any]

    def folder(self, store: str | Path) -> Path:
        name = f"{self.task}-{self.variant}-seed{self.seed}-{self.id}"
        return Path(store) / "runs" / re.sub(r"[^\w.-]", "_", name)


def save(store: Path, record: Record, files: Mapping[str, bytes]) -> None:
    """Write a run's folder under a hidden name and then rename it, so that it appears whole or not at all."""
    folder = record.folder(store)
    hidden = folder.with_name(f".{folder.name}")
    hidden.mkdir(parents=True)
    try:
        for name, content in {**files, "run.json": json.dumps(asdict(record), indent=1).encode()}.items():
            (hidden / name).write_bytes(content)
        hidden.rename(folder)
    finally:
        shutil.rmtree(hidden, ignore_errors=True)


def load(store: str | Path) -> list[Record]:
    """Every run in the store, oldest first. An unreadable one is named on standard error and skipped."""
    reader, records = TypeAdapter(Record), []
    for folder in (Path(store).expanduser() / "runs").glob("[!.]*/"):
        try:
            record = reader.validate_json((folder / "run.json").read_bytes())
        except (OSError, ValidationError):
            record = None
        if record is None or (
            record.status == "ok" and record.metric not in record.test.keys() & record.valid
        ):
            print(f"skipping {folder}: its run.json is damaged, or from a later gnngrid", file=sys.stderr)
        elif record.format != FORMAT:
            print(f"skipping {folder}: format {record.format} needs a later gnngrid", file=sys.stderr)
        else:
            records.append(record)
    if not records:
        raise UsageError(f"there are no runs in {Path(store).resolve()}; `gnngrid run` makes some")
    return sorted(records, key=lambda record: record.started)
