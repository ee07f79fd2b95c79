import json
import os
import pty
import signal
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
import safetensors.torch

from gnngrid.harness import interval, leaderboard, run
from gnngrid.harness.cli import main
from gnngrid.harness.training import progress
from gnngrid.tasks.preprocessing import Preprocessing
from held import held
from support import COMMAND, make_cell

OWN_LAYERS = """
from gnngrid.variants import MLP

class Geometric(MLP):
    needs = ("pos",)

class Broken(MLP):
    def forward(self, graph, h):
        raise RuntimeError("no good")

class NaNInEvaluation(MLP):
    def forward(self, graph, h):
        return super().forward(graph, h) * (1 if self.training else float("nan"))
"""


@pytest.fixture
def own_variants():
    Path("own/variant").mkdir(parents=True)
    Path("own/own_layers.py").write_text(OWN_LAYERS)
    for name in ("Geometric", "Broken", "NaNInEvaluation"):
        Path(f"own/variant/{name.lower()}.yaml").write_text(f"_target_: own_layers.{name}\n")


@pytest.mark.parametrize("task", ["communities", "chembl", "family_tree"])
def test_a_stored_run_holds_what_gives_its_score_again(task):
    overrides = (f"task={task}", "variant=gin", "train.epochs=3", "device=cpu")
    (record,) = run(*overrides, multirun=False)
    folder, cell = record.folder("results"), make_cell(*overrides)
    stored, curves = (json.loads((folder / name).read_text()) for name in ("run.json", "curves.json"))
    model = cell.new_model()
    model.load_state_dict(safetensors.torch.load_file(folder / "weights.safetensors"))

    assert cell.task.all_scores(cell.task.predict(model.eval(), "test"), "test") == stored["test"]
    assert stored["valid"][record.metric] == curves[stored["selected_epoch"] - 1][f"valid/{record.metric}"]
    assert stored["config"] == cell.config
    assert Preprocessing.from_json((folder / "schema.json").read_text()) == cell.task.preprocessing
    assert {"torch", "dgl", "gnngrid"} < set(stored["environment"]["versions"])
    assert stored["seconds"] > 0
    assert [row["epoch"] for row in curves] == [1, 2, 3]


def test_a_run_scores_the_same_alone_in_a_grid_and_in_another_process():
    in_grid = run("variant=gcn,gat", "seed=0,1", "train.epochs=5", "results=grid")[-1]
    subprocess.run([*COMMAND, "run", "variant=gat", "seed=1", "train.epochs=5"], check=True)
    assert leaderboard()[0].scores == in_grid.test


def test_a_grids_lines_say_what_was_swept(capsys):
    run("model.hidden=4,8", "train.epochs=1", "seed=0")
    labels = [line.split(":")[0] for line in capsys.readouterr().out.splitlines()[:-1]]
    assert labels == [f"gcn on communities, model.hidden={width}, seed 0" for width in (4, 8)]


def test_a_failed_cell_is_recorded_and_the_rest_go_on(own_variants, capsys):
    status = main(["run", "variant=broken,geometric", "-m", "train.epochs=1", "-cd", "own", "seed=0,1"])
    assert status == 1
    assert "2 of 4 runs failed" in capsys.readouterr().err
    assert [(row.variant, row.status, row.reason, row.mean) for row in leaderboard()] == [
        ("broken", "failed", "RuntimeError: no good (own_layers.py, line 9)", None),
        ("geometric", "not applicable", "needs coordinates", None),
    ]
    assert 'raise RuntimeError("no good")' in next(Path("results").rglob("error.txt")).read_text()


def test_not_applicable_is_no_failure(own_variants):
    assert main(["run", "variant=geometric", "-cd", "own"]) == 0


def test_a_model_that_gives_nan_gets_no_score(own_variants):
    records = run(
        "variant=naninevaluation", "task=communities,chembl,family_tree", "train.epochs=1", config_dir="own"
    )
    records += run("train.lr=1e30", "train.epochs=5")
    assert [(record.status, record.test) for record in records] == [("failed", {})] * 4
    assert all("DivergedError" in record.reason for record in records)


def test_a_log_gets_plain_lines_and_the_home_folder_stays_clean(tmp_path):
    environment = {key: value for key, value in os.environ.items() if key != "DGLBACKEND"} | {
        "HOME": str(tmp_path)
    }
    done = subprocess.run(
        [*COMMAND, "run", "train.epochs=3"], env=environment, capture_output=True, check=True
    )
    assert done.stdout.decode().startswith("gcn on communities, seed 0: test accuracy 0.")
    device, *progress = done.stderr.decode().splitlines()
    assert device.startswith("device: ")
    assert progress[0].startswith("gcn on communities, seed 0: epoch 1/3, train/loss")
    assert all(line.startswith("gcn on communities, seed 0: epoch") for line in progress)
    assert (done.stdout.count(b"\n"), done.stderr.count(b"\r")) == (1, 0)
    assert not (tmp_path / ".dgl").exists()


def test_a_log_gets_a_line_every_ten_seconds_however_many_runs_that_is(monkeypatch, capsys):
    monkeypatch.setattr(interval, "time", SimpleNamespace(monotonic=lambda: now))
    monkeypatch.setattr(progress.Progress.between_lines, "next_time", 0.0)
    for now in (0, 4, 9, 11, 20, 22):
        progress.Progress(str(now), 1, "accuracy", 0, False).update({"epoch": 1})
    assert [line.split(":")[0] for line in capsys.readouterr().err.splitlines()] == ["0", "11", "22"]


def test_a_terminal_gets_a_progress_bar():
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 120))
    subprocess.run([*COMMAND, "run", "train.epochs=3"], stderr=terminal, check=True)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert b"0%|" in shown
    assert b"epoch 1/3" not in shown


def test_ctrl_c_keeps_finished_runs_and_prints_no_traceback():
    # A run of one epoch writes no checkpoint, so the first one is the second run's.
    with held("checkpoint", 1, "run", "-m", "train.epochs=1,3", "checkpoint_seconds=0") as process:
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (
            "gnngrid: interrupted; finished runs are stored\n",
            130,
        )
    assert [(row.n, row.missing) for row in leaderboard()] == [(1, 0), (0, 1)]


def test_tables_survive_an_ascii_terminal():
    output = subprocess.check_output([*COMMAND, "list"], env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert b"Veli?kovi?" in output


def test_the_light_commands_import_no_torch():
    run("train.epochs=1")
    code = "from gnngrid.harness.cli import main, sys; main(['list']); main(['leaderboard'])"
    code += "; print(*sys.modules)"
    assert "torch" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
