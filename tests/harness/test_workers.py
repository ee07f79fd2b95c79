"""Grids without a launcher, shared among worker processes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import torch

from gnngrid.harness import dry_run, run
from gnngrid.harness.running import display, pool, sharing, spec
from gnngrid.harness.storage import store
from support import COMMAND, make_cell, write

QUICK = ("train.epochs=3", "wandb.mode=disabled")
LAYERS = """
import os, signal, sys, time
from pathlib import Path
from gnngrid.variants import GCN

class Noting(GCN):
    def forward(self, graph, h):
        Path(f"pid-{os.getpid()}").touch()
        return super().forward(graph, h)

class Crashing(GCN):
    def forward(self, graph, h):
        os.kill(os.getpid(), signal.SIGSEGV)

class Crowded(GCN):
    def forward(self, graph, h):
        if not Path("killed").exists():
            Path("killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if not Path("refused").exists() and Path("refuse").exists():
            Path("refused").touch()
            raise MemoryError
        return super().forward(graph, h)

class Held(GCN):
    def forward(self, graph, h):
        while not Path("go").exists():
            print("held", os.getpid())
            time.sleep(0.2)
        return super().forward(graph, h)
"""


@pytest.fixture
def own():
    write("own/shared_layers.py", LAYERS)
    for name in ("Noting", "Crashing", "Crowded", "Held"):
        write(f"own/variant/{name.lower()}.yaml", f"_target_: shared_layers.{name}")


def pids():
    return {int(path.name[4:]) for path in Path().glob("pid-*")}


def test_workers_stay_warm_score_as_one_process_does_and_end(own, capsys):
    words = "variant=noting,gat", "seed=range(3)", "train.epochs=3"
    records = run(*words, "workers=2", config_dir="own")
    assert len(pids()) == 2 and os.getpid() not in pids()
    assert not any(map(psutil.pid_exists, pids()))
    printed = capsys.readouterr()
    assert (printed.out.count("test accuracy"), printed.err.count("device: cpu")) == (6, 1)
    assert len(list(Path("results/wandb").glob("offline-run-*"))) == 6
    alone = run(*words, "workers=1", "results=alone", "wandb.mode=disabled", config_dir="own")
    assert [(each.status, each.valid) for each in records] == [("ok", each.valid) for each in alone]


def test_a_crash_fails_one_run_and_a_lack_of_memory_gets_a_try_alone(own):
    records = run("variant=crashing,crowded,gcn", "workers=2", *QUICK, config_dir="own")
    assert [each.status for each in records] == ["failed", "ok", "ok"]
    assert records[0].reason == "its process was killed by SIGSEGV"
    Path("refuse").touch()
    records = run("variant=crowded,gcn", "seed=1", "workers=2", *QUICK, config_dir="own")
    assert Path("refused").exists() and [each.status for each in records] == ["ok", "ok"]


def test_no_second_run_starts_without_memory_for_it(own, monkeypatch):
    monkeypatch.setattr(pool, "free_memory", lambda: 0)
    records = run("variant=noting", "seed=range(3)", "workers=2", *QUICK, config_dir="own")
    assert (len(pids()), {each.status for each in records}) == (1, {"ok"})


def test_a_script_needs_no_guard_and_keeps_its_own_classes():
    script = """
import os
from gnngrid.harness import run
from gnngrid.variants import GCN
print("started")
class Mine(GCN):
    def forward(self, graph, h):
        pids.add(os.getpid())
        return super().forward(graph, h)
pids = set()
words = "variant=mine,gcn", "seed=0,1", "workers=2", "train.epochs=1", "wandb.mode=disabled"
records = run(*words, config_dir="own")
print({each.status for each in records}, pids == {os.getpid()})
"""
    write("script.py", script)
    write("own/variant/mine.yaml", "_target_: __main__.Mine")
    output = subprocess.check_output([sys.executable, "script.py"], text=True)
    assert (output.count("started"), output.splitlines()[-1]) == (1, "{'ok'} True")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_the_command_ends_its_workers_and_leaves_the_runs_to_resume(stop, own):
    words = "variant=held", "seed=0,1", "workers=2", *QUICK

    def as_in_a_terminal():
        os.setsid()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        [*COMMAND, "run", "-m", "--config-dir=own", *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=as_in_a_terminal,
    ) as command:
        assert command.stdout.readline().startswith("held")
        (os.killpg if stop == signal.SIGINT else os.kill)(command.pid, stop)
        # The workers hold these pipes too, so this returns only when they have ended.
        _, errors = command.communicate()
    assert "Traceback" not in errors and "Warning" not in errors
    assert command.returncode == (130 if stop == signal.SIGINT else -stop)
    assert {each.state for each in dry_run(*words, config_dir="own")} == {"to run"}
    Path("go").touch()
    run(*words[:2], *QUICK, config_dir="own")
    assert [each.status for each in store.load("results")] == ["ok", "ok"]


@pytest.mark.parametrize(
    ("words", "runs", "gigabytes", "gpus", "expected"),
    [
        ("", 40, 64, 0, (16, 1)),
        ("", 4, 64, 0, (4, 4)),
        ("", 1, 64, 0, (1, 16)),
        ("", 40, 2, 0, (2, 8)),
        ("threads=4", 40, 64, 0, (4, 4)),
        ("workers=1", 40, 64, 0, (1, 16)),
        ("", 40, 64, 2, (6, 2)),
        ("task.data.nodes=600", 40, 64, 0, (1, 16)),
        ("task.data.nodes=600", 40, 64, 2, (2, 8)),
    ],
)
def test_workers_and_threads_follow_the_machine(words, runs, gigabytes, gpus, expected, monkeypatch):
    monkeypatch.setattr(sharing, "usable_cores", lambda: 16)
    monkeypatch.setattr(sharing, "free_memory", lambda: gigabytes * 2**30)
    monkeypatch.setattr(sharing, "LARGE_NODES", 500)
    monkeypatch.setattr("torch.cuda.device_count", lambda: gpus)
    cell = make_cell("task.data.nodes=100", *words.split())
    cell.device = torch.device("cuda" if gpus else "cpu")
    [share] = sharing.shares([cell] * runs)
    assert (share.workers, share.threads) == expected


def test_each_of_ten_splits_is_prepared_once(monkeypatch):
    splits, new_task = [], spec.new_task
    monkeypatch.setattr(spec, "new_task", lambda *given: splits.append(given[2]) or new_task(*given))
    run(
        "variant=mlp,gcn,sage",
        "seed=range(10)",
        "task.data.nodes=100",
        "train.epochs=1",
        QUICK[1],
        "device=cpu",
    )
    assert sorted(splits) == list(range(10))


def test_a_log_gets_the_grids_counts_and_the_time_left(capsys, monkeypatch):
    monkeypatch.setattr(display.Interval, "has_passed", lambda _: True)
    with display.GridDisplay(4) as shown:
        for name in "abc":
            shown.start(name)
        shown.end("a", has_failed=False)
        shown.end("b", has_failed=True)
    line = capsys.readouterr().err.splitlines()[-1]
    assert line.startswith("1 of 4 done, 1 running, 1 failed, ") and line.endswith(" left")
