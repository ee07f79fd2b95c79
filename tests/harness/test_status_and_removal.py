import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

from gnngrid.harness import UsageError, leaderboard, remove, run, status
from gnngrid.harness.cli import main
from gnngrid.harness.running import monitor
from gnngrid.harness.storage import store
from gnngrid.harness.training.progress import Progress
from support import write

QUICK = ("train.epochs=3", "model.hidden=8", "wandb.mode=disabled")


def test_a_grid_is_seen_running_then_missing_then_done(monkeypatch, capsys):
    seen = []

    def look(self, row):
        if row["epoch"] == 3:
            seen.extend([status(), leaderboard(), remove(variants="gcn", yes=True), main(["status"])])
            raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(monitor, "SECONDS_BETWEEN_NOTES", 0)
        patched.setattr(Progress, "update", look)
        run("seed=0,1", *QUICK)
    states, (row,), removed, _ = seen
    assert sorted((each.status, each.epoch, each.epochs) for each in states) == [
        ("queued", None, None),
        ("running", 2, 3),
    ]
    assert (row.status, row.running, row.queued, row.missing, removed) == ("running", 1, 1, 0, [])
    assert "epoch 2 of 3, up to " in capsys.readouterr().out
    assert [each.status for each in status()] == ["missing"] * 2
    run("seed=0,1", *QUICK)
    run("train.lr=1e30", "model.norm=none", *QUICK)
    assert main(["status"]) == 0
    assert "In all: 2 done, 1 failed" in capsys.readouterr().out


def test_removing_shows_asks_and_takes_only_what_was_chosen(monkeypatch, capsys):
    records = run("variant=gcn,mlp", "model.layers=1,2", "seed=0,1", *QUICK)
    (failed,) = run("train.lr=1e30", "model.norm=none", *QUICK)
    for answer in ("", "n\n"):
        monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
        assert (main(["remove", "--variant", "mlp"]), len(store.load("results"))) == (0, 9)
    assert "mlp model.layers=2" in capsys.readouterr().out
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    assert {each.id for each in remove(variants="mlp")} == {each.id for each in records[4:]}
    assert [each.id for each in remove(failed=True, yes=True)] == [failed.id]
    assert remove(superseded=True, yes=True) == []
    write("paper.yaml", "tasks: [communities]\nseeds: [1, 7]\nrows: {One: {variant: gcn, model.layers: 1}}")
    assert [each.id for each in remove(experiment="paper.yaml", overrides=QUICK, yes=True)] == [records[1].id]
    assert len(remove(rows=records[2].row[:8], yes=True)) == 2
    assert [(row.n, row.missing) for row in leaderboard()] == [(1, 0)]
    assert [path.name for path in Path("results/runs").iterdir()] == [records[0].folder("results").name]
    for filters, message in (
        ({}, "say what to remove"),
        ({"rows": "0"}, "no row 0"),
        ({"tasks": "cor"}, "no runs"),
    ):
        with pytest.raises(UsageError, match=message):
            remove(**filters, yes=True)


def test_a_slurm_grid_is_left_and_followed(monkeypatch):
    for name, line in {
        "sbatch": "echo >> submitted; echo Submitted batch job 7",
        "squeue": "cat queue",
        "srun": "",
    }.items():
        write(f"bin/{name}", f"#!/bin/sh\n{line}\n")
        Path("bin", name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').resolve()}:{os.environ['PATH']}")
    write("queue", "7_0\n7_1\n7_2\n")
    words = ["run", "-m", "seed=0,1,2", "launcher=slurm", "--detach", *QUICK]
    assert (main(words), main(words), Path("submitted").read_text()) == (0, 0, "\n")
    assert [each.status for each in status()] == ["queued"] * 3
    # Slurm runs the first job, and the second is cancelled.
    job = {
        "SLURM_JOB_ID": "7",
        "SLURM_ARRAY_JOB_ID": "7",
        "SLURM_ARRAY_TASK_ID": "0",
        "SUBMITIT_EXECUTOR": "slurm",
    }
    folder = f"{next(Path('results/grids').glob('*/.submitit')).resolve()}/%j"
    subprocess.run([sys.executable, "-m", "submitit.core._submit", folder], env=os.environ | job, check=True)
    write("queue", "7_2\n")
    assert {each.record.seed: each.status for each in status()} == {0: "ok", 1: "missing", 2: "queued"}
    with pytest.raises(UsageError, match="launcher=slurm"):
        run(*QUICK, detach=True)
