"""The results store: a folder of plain files for each run. docs/store.md describes the format."""

import hashlib
import json
import math
import os
import re
import secrets
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from annotated_types import Gt, Len
from pydantic import TypeAdapter, ValidationError

from ..errors import StoreError

FORMAT = 1
# Trials have seeds of their own, so that the luck that picked a winner does not reach its final runs.
TRIAL_SEEDS = range(2**31 - 1, 2**31 - 22, -1)

type Part = Literal["train", "valid", "test"]
type Status = Literal[
    "ok", "untested", "tried", "pruned", "not applicable", "running", "queued", "failed", "missing"
]
# Of several records of one run, the one that counts is the earliest here. A trial is "tried" or "pruned".
# A model of all labelled rows is "untested". "running" and "queued" are seen when reading, and never stored.
PRECEDENCE: tuple[Status, ...] = get_args(Status.__value__)


def new_id() -> str:
    return secrets.token_hex(6)


def as_file_name(name: str) -> str:
    return re.sub(r"[^\w.-]|^\.", "_", name)[:60]


@dataclass(kw_only=True)
class Record:
    format: int = FORMAT
    id: str = field(default_factory=new_id)
    """The id of this attempt at the run, here and in W&B."""
    identity: str
    """A digest of the run's row, seed and split."""
    row: str
    """A digest of the names, settings, code and data."""
    grid: str
    variant: str
    task: str
    label: str | None = None
    tuned: bool | None = None
    """Whether its defaults were those of this variant on this task. Version 0.1.0 did not note that."""
    seed: int
    split: int
    splits: int
    """How many splits the task has."""
    split_name: str
    sizes: Annotated[dict[Part, Annotated[int, Gt(0)]], Len(3)]
    """The number of rows in each part of the split."""
    data_checksum: str
    code: dict[str, str]
    metric: str
    higher_is_better: bool
    status: Status = "missing"
    reason: str | None = None
    """Why the run failed or was not applicable."""
    test: dict[str, float] = field(default_factory=dict)
    valid: dict[str, float] = field(default_factory=dict)
    selected_epoch: int | None = None
    epochs: int = 0
    parameters: int | None = None
    seconds: float = 0.0
    started: str = field(default_factory=lambda: now())
    options: list[str] = field(default_factory=list)
    """The command's --config-dir and --config-name."""
    overrides: list[str] = field(default_factory=list)
    config: dict[str, Any]
    environment: dict[str, Any] = field(default_factory=dict)

    @property
    def is_blend(self) -> bool:
        """Whether it is the score of `gnngrid fit`, whose models are its members'."""
        return "members" in self.config

    def folder(self, store: str | Path) -> Path:
        name = as_file_name(f"{self.task}-{self.variant}")
        return Path(store) / "runs" / f"{name}-seed{self.seed}-{self.identity}-{self.id}"

    def curves(self, store: Path) -> list[dict[str, Any]] | None:
        """Return a row for each epoch, or None if the file is damaged."""
        return _read_curves(self.folder(store))

    def validation_curve(self, folder: Path) -> dict[int, float]:
        """Return the metric at each validated epoch, from the run's folder. A damaged file gives none."""
        key = f"valid/{self.metric}"
        return {row["epoch"]: row[key] for row in _read_curves(folder) or [] if row.get(key) is not None}

    def to_json(self) -> bytes:
        return json.dumps(asdict(self), indent=1, default=repr).encode()


def _read_curves(folder: Path) -> list[dict[str, Any]] | None:
    with suppress(OSError, ValueError):
        curves = json.loads((folder / "curves.json").read_bytes())
        if isinstance(curves, list) and all(isinstance(row, dict) and "epoch" in row for row in curves):
            return curves
    return None


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


@contextmanager
def writing_to(store: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"results={store} cannot be written to: {error.strerror or error}") from error


def write_through(path: Path, content: bytes) -> None:
    """Write to the disk itself, into the space that the file already has."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
        file.write(content)
        file.truncate()
        file.flush()
        os.fsync(file.fileno())


def write_whole(path: Path, content: bytes) -> None:
    """Write atomically: the file appears whole or not at all."""
    partial = path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@cache
def _reader() -> TypeAdapter[Record]:
    return TypeAdapter(Record)


def read(path: Path | str, quiet: bool = False) -> Record | None:
    """Read a record. If that fails, say why on standard error and return None."""
    problem = "is damaged (then delete its folder), or from a later gnngrid"
    try:
        with open(path, "rb") as file:  # noqa: PTH123 (a Path for each of 10,000 runs takes its time)
            record = _reader().validate_json(file.read())
        scores = [part.get(record.metric, math.nan) for part in (record.test, record.valid)]
        if record.format != FORMAT:
            problem = f"has format {record.format}, which needs a later gnngrid"
        elif record.status != "ok" or all(map(math.isfinite, scores)):
            return record
    except OSError as error:
        problem = f"cannot be read ({error.strerror})"
    except ValidationError:
        pass
    if not quiet:
        print(f"skipping {path}: it {problem}", file=sys.stderr)
    return None


def names_in(folder: Path) -> list[str]:
    with suppress(FileNotFoundError, NotADirectoryError):
        return [each.name for each in os.scandir(folder) if each.is_dir() and not each.name.startswith(".")]
    return []


def load(store: str | Path, quiet: bool = False) -> list[Record]:
    """Every run in the store, oldest first."""
    runs = Path(store).expanduser() / "runs"
    records = filter(None, (read(f"{runs}/{name}/run.json", quiet) for name in names_in(runs)))
    return sorted(records, key=lambda record: record.started)


def find(store: Path, identities: Iterable[str], quiet: bool = False) -> dict[str, list[Record]]:
    """The records of these runs. Only their folders are opened."""
    wanted = set(identities)
    found = defaultdict(list)
    for name in names_in(store / "runs"):
        is_wanted = not wanted.isdisjoint(name.split("-"))
        if is_wanted and (record := read(f"{store}/runs/{name}/run.json", quiet)):
            found[record.identity].append(record)
    return found


def decisive(records: Iterable[Record]) -> Record:
    """Choose among one run's records: the first result, so that no repeat picks a score, else the newest."""
    newest_first = sorted(records, key=lambda record: record.started, reverse=True)
    results = [record for record in newest_first if record.status == "ok"]
    return results[-1] if results else min(newest_first, key=lambda each: PRECEDENCE.index(each.status))


@dataclass(frozen=True)
class Grid:
    """What a command asked for. Even one that trains nothing tells which code, labels and data count."""

    started: str
    code: dict[str, str]
    labels: dict[str, str] = field(default_factory=dict)
    place: str = ""
    """A digest of the store's path, by which a copy from another store is known."""
    data: dict[str, str] = field(default_factory=dict)
    """Each task's checksum."""


def _place(store: Path) -> str:
    return hashlib.sha256(os.fsencode(store.resolve())).hexdigest()[:16]


def note_grid(
    store: Path, grid: str, code: dict[str, str], labels: dict[str, str], data: dict[str, str]
) -> None:
    folder = store / "grids" / grid
    folder.mkdir(parents=True, exist_ok=True)
    noted = Grid(now(), code, labels, _place(store), data)
    write_whole(folder / "grid.json", json.dumps(asdict(noted), indent=1).encode())


def is_superseded(record: Record, latest: Grid) -> bool:
    return any(latest.code.get(key, value) != value for key, value in record.code.items())


def current(store: Path, records: Iterable[Record]) -> Grid:
    """Return the latest code, labels and data. The store's own commands win over copies from other stores."""
    latest = {record.row: record for record in records}.values()
    grids = [Grid(each.started, each.code, data={each.task: each.data_checksum}) for each in latest]
    reader = TypeAdapter(Grid)
    here = _place(store)
    for name in names_in(store / "grids"):
        with suppress(OSError, ValidationError):
            grids.append(reader.validate_json((store / "grids" / name / "grid.json").read_bytes()))
    merged = Grid("", {})
    for grid in sorted(grids, key=lambda grid: (grid.place == here, grid.started)):
        merged.code.update(grid.code)
        merged.labels.update(grid.labels)
        merged.data.update(grid.data)
    return merged
