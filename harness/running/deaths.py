"""Finding the runs whose process died, and storing them as failed."""

from pathlib import Path

from ..storage import store
from ..storage.pending import Pending, all_pending
from ..storage.store import Record
from .display import print_above_bar
from .monitor import CURVES
from .reporting import name_of, outcome_of


def interrupted_runs(results: Path, grid: str) -> list[Record]:
    """The runs that this grid started, and that nothing is working on."""
    return [record for pending in all_pending(results) if (record := cut_off_run(pending, grid))]


def cut_off_run(pending: Pending, grid: str) -> Record | None:
    record = pending.started()
    if not record or record.grid != grid or record.folder(pending.results).exists() or pending.is_running():
        return None
    return record


def death_of(how: str) -> str:
    return f"process {how}, as when memory runs out" if how.endswith("SIGKILL") else f"process {how}"


def record_death(results: Path, record: Record, reason: str, details: str = "") -> None:
    pending = Pending(results, record.identity)
    with store.writing_to(results), pending.claimed() as is_mine:
        if is_mine:
            # A run that ended its own process has left the reason.
            reason = record.reason if record.status == "failed" and record.reason else reason
            record.status, record.reason = "failed", reason
            pending.store(record, {"error.txt": f"{reason}\n{details}".encode(), CURVES: b"[]"})
            pending.clear(record)
            print_above_bar(f"{name_of(record, ())}: {outcome_of(record)}")
