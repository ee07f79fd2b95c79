"""Show what is running, queued and failed in a store.

examples:
  gnngrid status
  gnngrid status elsewhere
"""

from argparse import Namespace
from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from ..board.rows import grouped
from ..board.sheets import one_line
from ..errors import UsageError
from ..running.grid import TRIALS_FOLDER
from ..running.reporting import name_of, swept_overrides
from ..storage import store
from ..storage.activity import unended_runs
from ..storage.pending import Pending
from ..storage.store import Record, Status
from . import AddArgument

MOST_SHOWN = 20
UNFINISHED = ("running", "queued", "failed", "missing")


@dataclass(frozen=True)
class RunState:
    name: str
    status: Status
    record: Record = field(repr=False)
    epoch: int | None = None
    epochs: int | None = None
    seconds_left: float | None = None
    """At the pace so far, if it does not stop early, and without its final scoring."""

    def __str__(self) -> str:
        details = {
            "failed": str(self.record.reason).partition("\n")[0],
            "running": f"on {self.record.environment.get('host')}",
        }
        text = ": ".join(filter(None, [self.name, details.get(self.status)]))
        if self.epoch is not None:
            text += f", epoch {self.epoch} of {self.epochs}"
        if self.seconds_left is not None:
            text += f", up to {timedelta(seconds=round(self.seconds_left))} left"
        return one_line(text)


def status(results: str | Path = "results") -> list[RunState]:
    """Return every run of the store and its searches, but those of superseded code."""
    folder = Path(results).expanduser()
    states = [*_states(folder), *_states(folder / TRIALS_FOLDER)]
    if not states:
        raise UsageError(f"there are no runs in {folder.resolve()}; `gnngrid run` makes some")
    return states


def _states(results: Path) -> list[RunState]:
    records = [*unended_runs(results), *store.load(results)]
    latest = store.current(results, records)
    runs = map(store.decisive, grouped(records, lambda record: record.identity))
    runs = [run for run in runs if run.status == "running" or not store.is_superseded(run, latest)]
    swept = swept_overrides([run.overrides for run in runs] or [[]])
    return [_state(run, name_of(run, swept), results) for run in runs]


def _state(run: Record, name: str, results: Path) -> RunState:
    if run.status not in ("running", "missing") or not (epochs := Pending(results, run.identity).epochs()):
        return RunState(name, run.status, run)
    left = epochs.seconds / epochs.done * (epochs.most - epochs.done) if run.status == "running" else None
    return RunState(name, run.status, run, epochs.done, epochs.most, left)


def add_arguments(add: AddArgument) -> None:
    add("results", nargs="?", default="results", metavar="DIR", help="the store (results)")
    add("--all", action="store_true", help=f"list more than {MOST_SHOWN} runs of each kind")


def execute(arguments: Namespace) -> None:
    states = status(arguments.results)
    for kind in UNFINISHED:
        own = sorted((each for each in states if each.status == kind), key=lambda each: each.record.started)
        shown = own if arguments.all else own[:MOST_SHOWN]
        for each in shown:
            print(f"{kind:<9}{each}")
        if more := len(own) - len(shown):
            print(f"{kind:<9}and {more:,} more, which --all lists")
    counts = Counter(
        each.status if each.status in (*UNFINISHED, "not applicable") else "done" for each in states
    )
    print("In all: " + ", ".join(f"{count:,} {kind}" for kind, count in counts.most_common()))
    if counts["missing"] or counts["failed"]:
        print("Nothing is working on failed or missing runs. Their command, given again, takes them up.")
