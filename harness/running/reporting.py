"""The lines that a command prints about its runs."""

import shlex
import sys
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..config.overrides import key_of
from ..storage.store import TRIAL_SEEDS, Record

type State = Literal["done", "not applicable", "running", "failed", "to run"]
MOST_FAILURES_SHOWN = 20


@dataclass(frozen=True)
class Preview:
    """One line of a dry run."""

    name: str
    state: State
    why: str


def swept_overrides(runs: Sequence[Sequence[str]]) -> frozenset[str]:
    """Given each run's overrides, return those that only some of the runs have."""
    return frozenset().union(*runs) - frozenset(runs[0]).intersection(*runs)


def run_name(
    variant: str, task: str, seed: int, label: str | None, overrides: Sequence[str], swept: Collection[str]
) -> str:
    if seed in TRIAL_SEEDS:
        return f"{label} on {task}"
    own = [each for each in overrides if each in swept and key_of(each) not in ("variant", "task", "seed")]
    return ", ".join([f"{label or variant} on {task}", *([] if label else own), f"seed {seed}"])


def name_of(record: Record, swept: Collection[str]) -> str:
    return run_name(record.variant, record.task, record.seed, record.label, record.overrides, swept)


def outcome_of(record: Record) -> str:
    metric = record.metric
    if record.status == "pruned":
        return f"pruned at epoch {record.epochs}"
    if record.status == "untested":
        return f"trained on all labelled rows ({record.seconds:.1f} s)"
    if record.status in ("queued", "running"):
        return record.status
    if record.status not in ("ok", "tried"):
        return f"{record.status}: {record.reason}"
    test = f"test {metric} {record.test[metric]:.4f}, validation" if record.test else f"validation {metric}"
    epoch = f"epoch {record.selected_epoch} of {record.epochs}, " if record.selected_epoch else ""
    return f"{test} {record.valid[metric]:.4f} ({epoch}{record.seconds:.1f} s)"


def print_summary(records: list[Record], grid: str, results: Path) -> None:
    swept = swept_overrides([record.overrides for record in records])
    words = {"ok": "trained", "missing": "not run"}
    counts = Counter(
        "stored before"
        if record.status == "ok" and record.grid != grid
        else words.get(record.status, record.status)
        for record in records
    )
    tally = ", ".join(f"{count} {what}" for what, count in counts.items())
    if counts.keys() & {"queued", "running"}:
        print(f"{tally}; `gnngrid status {shlex.quote(str(results))}` follows them")
    elif len(records) > 1:
        print(f"{len(records)} runs: {tally}")
    elif records[0].grid != grid:
        print(f"{name_of(records[0], swept)}: stored before: {outcome_of(records[0])}")
    if failed := [record for record in records if record.status == "failed"]:
        lines = [f"gnngrid: {len(failed)} of {len(records)} runs failed. The same command retries them."]
        for record in failed[:MOST_FAILURES_SHOWN]:
            lines.append(f"  {name_of(record, swept)}: {str(record.reason).splitlines()[0]}")
            lines.append(f"    {record.folder(results) / 'error.txt'}")
        if more := len(failed[MOST_FAILURES_SHOWN:]):
            lines.append(f"  and {more} more, which --dry-run lists")
        sys.stdout.flush()
        print("\n".join(lines), file=sys.stderr)
