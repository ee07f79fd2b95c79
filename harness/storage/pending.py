"""A run on its way into the store: announced, locked, started, checkpointed and at last moved into runs/."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from . import store
from .store import Record

# Beyond the size of a record before training: its overall scores, or the reason for its failure.
RECORD_ROOM = 2**14
# A process that only looks holds a lock for a moment, which must not make a job give its run up.
PROBE_SECONDS = 0.1


def is_locked(path: Path) -> bool:
    try:
        if path.exists():
            with FileLock(path, timeout=0):
                pass
    except OSError as error:
        return isinstance(error, Timeout)
    return False


class Epochs(NamedTuple):
    """How far a run has come."""

    done: int
    most: int
    seconds: float


class Pending:
    def __init__(self, results: Path, identity: str) -> None:
        self.results, self.folder = results, results / "pending" / identity
        self.checkpoint = self.folder / "checkpoint.pt"
        self._lock = self.folder.with_suffix(".lock")
        self._started, self._stage = self.folder / "started.json", self.folder / "stage"

    @contextmanager
    def claimed(self, wait: bool = False) -> Iterator[bool]:
        """Whether this process has the run to itself. The system frees the lock of a process that dies."""
        lock = FileLock(self._lock, timeout=-1 if wait else PROBE_SECONDS)
        try:
            lock.acquire()
        except Timeout:
            yield False
            return
        try:
            yield True
        finally:
            lock.release()

    def is_running(self) -> bool:
        return is_locked(self._lock)

    def announce(self, record: Record) -> None:
        """Each grid has a file of its own, since another may ask for the same run on another device."""
        self.folder.mkdir(parents=True, exist_ok=True)
        # Another command removes the folder when it has finished the run.
        with suppress(FileNotFoundError):
            store.write_whole(self._announcement(record.grid), record.to_json())

    def announced(self, grid: str) -> Record | None:
        return store.read(self._announcement(grid), quiet=True)

    def grids(self) -> list[str]:
        """Those that have asked for the run, oldest first."""
        return sorted(path.stem.removeprefix("grid-") for path in self.folder.glob("grid-*.json"))

    def last_announced(self) -> Record | None:
        return self.announced(grids[-1]) if (grids := self.grids()) else None

    def _announcement(self, grid: str) -> Path:
        return self.folder / f"grid-{grid}.json"

    def start(self, record: Record) -> None:
        store.write_whole(self._started, record.to_json())

    def started(self) -> Record | None:
        """The attempt that is under way, or that was when its process ended."""
        return store.read(self._started, quiet=True)

    def note_epochs(self, epochs: Epochs) -> None:
        with suppress(OSError):
            store.write_whole(self.folder / "epochs.json", json.dumps(epochs).encode())

    def epochs(self) -> Epochs | None:
        with suppress(OSError, ValueError, TypeError):
            return Epochs(*json.loads((self.folder / "epochs.json").read_bytes()))
        return None

    def reserve(self, record: Record, sizes: Mapping[str, int], for_scores: int) -> None:
        """Take the space for the run's files now, so that a disk that fills up cannot cost its result."""
        self.release_space()
        self._stage.mkdir(parents=True)
        (self.results / "runs").mkdir(exist_ok=True)
        for name, size in {**sizes, "run.json": len(record.to_json()) + RECORD_ROOM + for_scores}.items():
            (self._stage / name).write_bytes(bytes(size))

    def store(self, record: Record, files: Mapping[str, bytes]) -> None:
        """The run's folder appears whole or not at all."""
        files = {"run.json": record.to_json(), **files}
        self._stage.mkdir(parents=True, exist_ok=True)
        for path in self._stage.iterdir():
            if path.name not in files:
                path.unlink()
        for name, content in files.items():
            store.write_through(self._stage / name, content)
        (self.results / "runs").mkdir(exist_ok=True)
        self._stage.rename(record.folder(self.results))

    def release_space(self) -> None:
        shutil.rmtree(self._stage, ignore_errors=True)

    def clear(self, record: Record) -> None:
        """After the record is stored. A failed run keeps its checkpoint for the next attempt."""
        with suppress(OSError):
            if record.status == "failed":
                self._started.unlink(missing_ok=True)
                self._announcement(record.grid).unlink(missing_ok=True)
            else:
                shutil.rmtree(self.folder, ignore_errors=True)
                self._lock.unlink(missing_ok=True)


def all_pending(results: Path) -> list[Pending]:
    return [Pending(results, identity) for identity in store.names_in(results / "pending")]
