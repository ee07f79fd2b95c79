"""What has become of the runs that were asked for and have not ended: running, queued, or left behind."""

import json
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

from .pending import all_pending, is_locked
from .store import Record, write_whole

LOCK, SLURM_JOBS = "command.lock", "slurm.json"
SQUEUE = ("squeue", "--noheader", "--array", "--all", "--format=%i")
SQUEUE_SECONDS = 10


def command_lock(results: Path, grid: str) -> FileLock:
    """A command holds it while it means to start its runs."""
    return FileLock(results / "grids" / grid / LOCK)


def note_slurm_jobs(results: Path, grid: str, jobs: Mapping[str, str]) -> None:
    """`jobs` has Slurm's id for each run's identity."""
    content = json.dumps(_slurm_jobs(results, grid) | dict(jobs))
    write_whole(results / "grids" / grid / SLURM_JOBS, content.encode())


def _slurm_jobs(results: Path, grid: str) -> dict[str, str]:
    with suppress(OSError, ValueError):
        return json.loads((results / "grids" / grid / SLURM_JOBS).read_bytes())
    return {}


def _slurm_queue() -> set[str]:
    try:
        listed = subprocess.run(SQUEUE, capture_output=True, text=True, check=True, timeout=SQUEUE_SECONDS)
    except (OSError, subprocess.SubprocessError):
        print(
            "squeue gives no answer here, so runs that wait in Slurm's queue count as missing",
            file=sys.stderr,
        )
        return set()
    return set(listed.stdout.split())


def unended_runs(results: Path) -> Iterator[Record]:
    """Each has the status "running", "queued" or "missing"."""
    queue = cache(_slurm_queue)
    jobs_of = cache(lambda grid: _slurm_jobs(results, grid))
    is_alive = cache(lambda grid: is_locked(results / "grids" / grid / LOCK))

    def waits_in(grid: str, identity: str) -> bool:
        return is_alive(grid) or (identity in jobs_of(grid) and jobs_of(grid)[identity] in queue())

    for pending in all_pending(results):
        if not (grids := pending.grids()) or (record := pending.announced(grids[-1])) is None:
            continue
        if pending.is_running():
            record = pending.started() or record
            record.status = "running"
        elif any(waits_in(grid, record.identity) for grid in grids):
            record.status = "queued"
        yield record
