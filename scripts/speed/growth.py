"""How time and memory grow with a task's size, and memory with the number of runs in a process."""

import os

os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from unittest.mock import patch

from turns import CONFIGS, gnngrid_turn, resident

from gnngrid.harness import run
from gnngrid.harness.running.tracking import Tracker

SIZES = {
    f"hubs-{name}": [
        f"task=hubs task.data.nodes={170_000 * k} task.data.edges={2_600_000 * k} {settings}" for k in (1, 10)
    ]
    for name, settings in (
        ("gcn", "variant=gcn"),
        ("gat", "variant=gat +model.last_layer.heads=1"),
        ("sage-sampled", "variant=sage task.sampling=true"),
    )
} | {"long_range-gin": [f"task=long_range variant=gin task.data.graphs={count}" for count in (4000, 40_000)]}


def by_size() -> None:
    print("| An epoch | s | at ten times the size | MB | at ten times the size |\n|---|--:|--:|--:|--:|")
    for name in sys.argv[1:] or SIZES:
        sizes = SIZES[name]
        usual, large = (gnngrid_turn(overrides, 1, False) for overrides in sizes)
        print(
            f"| {name} | {usual.seconds:.2f} | {large.seconds / usual.seconds:.1f}× "
            f"| {usual.megabytes:,.0f} | {large.megabytes / usual.megabytes:.1f}× |",
            flush=True,
        )


def by_runs() -> None:
    megabytes, finish = [], Tracker.finish

    def finish_and_measure(tracker: Tracker) -> None:
        finish(tracker)
        megabytes.append(resident("VmRSS"))

    grid = "seed=range(50)", "variant=gcn,sage,gat,gin", "task=cora", "train.epochs=20", "wandb.mode=offline"
    with (
        tempfile.TemporaryDirectory() as store,
        patch.object(Tracker, "finish", finish_and_measure),
        redirect_stdout(StringIO()),
        redirect_stderr(StringIO()),
    ):
        run(*grid, "workers=1", f"results='{store}'", config_dir=CONFIGS)
    print(
        "Resident MB after run", ", ".join(f"{k}: {megabytes[k - 1]:,.0f}" for k in (20, 60, 110, 160, 200))
    )


if __name__ == "__main__":
    if not sys.argv[1:]:
        by_runs()
    by_size()
