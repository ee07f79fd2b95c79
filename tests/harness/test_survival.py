"""Kills, crashes, rivals and full disks."""

import errno
import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from gnngrid.harness import UsageError, dry_run, leaderboard, run
from gnngrid.harness.cli import main
from gnngrid.harness.storage import store
from gnngrid.harness.training.progress import Progress
from held import held
from support import COMMAND, OWN_CONFIGS, write

TROUBLE = """
import os, torch
from pathlib import Path
from gnngrid.variants import MLP

class Killer(MLP):
    def forward(self, graph, h):
        os.kill(os.getpid(), 9)

class Unbuildable(MLP):
    def __init__(self, a, b):
        os.kill(os.getpid(), 9)

class Quitter(MLP):
    def forward(self, graph, h):
        raise SystemExit(0)

class Greedy(MLP):
    def forward(self, graph, h):
        return torch.empty(2**50)

class Flaky(MLP):
    def forward(self, graph, h):
        assert Path("mended").exists()
        return super().forward(graph, h)
"""


@pytest.fixture
def trouble():
    write("own/trouble.py", TROUBLE)
    for name in ("Killer", "Unbuildable", "Quitter", "Greedy", "Flaky"):
        write(f"own/variant/{name.lower()}.yaml", f"_target_: trouble.{name}\n")


def contents(results):
    """Of each stored run, all that does not depend on the clock."""
    return sorted(
        (
            each.identity,
            each.test,
            each.selected_epoch,
            *((each.folder(results) / name).read_bytes() for name in ("curves.json", "weights.safetensors")),
        )
        for each in store.load(results)
    )


def interrupt_at(monkeypatch, epoch):
    def update(self, row):
        if row["epoch"] == epoch:
            raise KeyboardInterrupt

    monkeypatch.setattr(Progress, "update", update)


@pytest.mark.parametrize(
    "overrides",
    [
        "variant=gat train.patience=3 train.lr=0.1 train.epochs=40",
        "variant=ggnn train.schedule=cosine train.warmup=2 train.select=last",
        "variant=sage task.sampling=true task.batch_size=64 train.eval_every=4",
        "variant=gin task=chembl train.epochs=4",
        "variant=rgcn task=family_tree",
        "variant=pinsage task=tiny_items",
        "variant=schnet task=tiny_atoms train.epochs=4",
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(overrides, monkeypatch, capsys):
    words = ["train.epochs=6", "checkpoint_seconds=0", "wandb.mode=disabled", *overrides.split()]
    run(*words, "results=unbroken", config_dir=OWN_CONFIGS)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_at(patch, 4)
        run(*words, config_dir=OWN_CONFIGS)
    assert "resumes from its checkpoint" in dry_run(*words, config_dir=OWN_CONFIGS)[0].why
    assert [(row.status, row.missing) for row in leaderboard()] == [("missing", 1)]
    capsys.readouterr()
    run(*words, config_dir=OWN_CONFIGS)
    assert "resuming after epoch 3" in capsys.readouterr().err
    assert contents("results") == contents("unbroken")
    assert not list(Path("results/pending").iterdir())


def test_a_damaged_checkpoint_costs_only_time(monkeypatch, capsys):
    words = ["train.epochs=5", "checkpoint_seconds=0", "wandb.mode=disabled"]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_at(patch, 4)
        run(*words)
    next(Path("results").rglob("checkpoint.pt")).write_bytes(b"half")
    assert run(*words)[0].test == run(*words, "results=unbroken")[0].test
    assert "checkpoint.pt is damaged" in capsys.readouterr().err


def killed_and_restarted(words, points):
    """Kill the command at each of these points in turn, then let it end. Gives all its output."""
    output = ""
    for pattern, count in points:
        with held(pattern, count, *words) as process:
            process.kill()
            # This returns only when the training process has ended too.
            output += process.communicate()[0]
    return output + subprocess.check_output([*COMMAND, *words], text=True)


def trained(output):
    return Counter(line.split(":")[0] for line in output.splitlines() if ": test " in line)


def test_a_grid_that_is_killed_again_and_again_ends_like_an_unbroken_one():
    words = ["variant=gcn,gat", "seed=range(2)", "train.epochs=6", "checkpoint_seconds=0", "threads=1"]
    run(*words, "results=unbroken")
    # Before a checkpoint takes its place, while a run is stored, just before it appears, and just after.
    points = [("checkpoint.part", 6), ("stage/curves", 4), ("stage$", 4), (r"pending/\w+\.lock", 3)]
    counts = trained(killed_and_restarted(["run", "-m", *words], points))
    assert list(counts.values()) == [1] * 4
    assert contents("results") == contents("unbroken")
    ids = sorted(path.name.rpartition("-")[2] for path in Path("results/wandb").glob("offline-run-*"))
    assert ids == sorted(record.id for record in store.load("results"))


def test_two_copies_of_a_command_share_the_work():
    words = ["variant=gcn,gat", "seed=range(5)", "train.epochs=40", "threads=1", "wandb.mode=disabled"]
    run(*words, "results=unbroken")
    copies = [
        subprocess.Popen([*COMMAND, "run", "-m", *words], stdout=subprocess.PIPE, text=True) for _ in "ab"
    ]
    counts = trained("".join(each.communicate()[0] for each in copies))
    assert ([each.returncode for each in copies], list(counts.values())) == ([0, 0], [1] * 10)
    assert contents("results") == contents("unbroken")


def test_a_run_is_shown_as_running_and_taken_over_when_its_process_dies():
    words = ["train.epochs=3", "checkpoint_seconds=0", "wandb.mode=disabled"]
    with held("checkpoint", 1, "run", *words):
        assert dry_run(*words)[0].state == "running"
        second = subprocess.Popen([*COMMAND, "run", *words], stderr=subprocess.PIPE)
        assert second.stderr.readline().startswith(b"waiting for another")
    second.communicate()
    assert (second.returncode, leaderboard()[0].n) == (0, 1)


@pytest.mark.parametrize("launcher", [[], ["launcher=joblib", "hydra.launcher.n_jobs=2"]])
def test_a_run_that_kills_its_process_fails_alone(trouble, launcher):
    words = [
        "run",
        "-m",
        "-cd",
        "own",
        "variant=greedy,quitter,killer,unbuildable,mlp",
        "wandb.mode=disabled",
        *launcher,
    ]
    done = subprocess.run([*COMMAND, *words], capture_output=True, text=True)
    assert (done.returncode, "4 of 5 runs failed" in done.stderr) == (1, True), done.stderr
    rows = {row.variant: row for row in leaderboard()}
    assert (rows["mlp"].status, len(store.load("results"))) == ("ok", 5)
    assert rows["greedy"].reason.startswith("out of memory")
    assert all("as when memory runs out" in rows[name].reason for name in ("killer", "unbuildable"))


def test_the_next_call_retries_a_failed_run(trouble):
    words = ["run", "-m", "-cd", "own", "variant=flaky,mlp", "train.epochs=1", "wandb.mode=disabled"]
    assert main(words) == 1
    write("mended", "")
    assert main(words) == 0
    assert [(row.n, row.failed, row.reason) for row in leaderboard()] == [(1, 0, None)] * 2


def test_a_full_disk_stops_the_grid_before_a_run_that_could_not_be_kept(monkeypatch):
    words = ["seed=range(3)", "train.epochs=3", "wandb.mode=disabled", "checkpoint_seconds=0"]
    real_open, real_update, is_full = os.open, Progress.update, []

    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def open_on_a_full_disk(path, flags, *rest, **options):
        is_new = flags & os.O_CREAT and not Path(path).exists()
        return (
            refuse()
            if is_new and not str(path).endswith(".lock")
            else real_open(path, flags, *rest, **options)
        )

    def fill_the_disk(self, row):
        is_full.append(row["epoch"])
        patch.setattr(os, "open", open_on_a_full_disk)
        patch.setattr(Path, "write_bytes", refuse)
        real_update(self, row)

    with monkeypatch.context() as patch, pytest.raises(UsageError, match="No space left"):
        patch.setattr(Progress, "update", fill_the_disk)
        run(*words)
    assert is_full == [1, 2, 3]
    (first,) = store.load("results")
    assert len(json.loads((first.folder("results") / "curves.json").read_text())) == 3
    assert run(*words)[0].id == first.id
    run(*words, "results=unbroken")
    assert contents("results") == contents("unbroken")
