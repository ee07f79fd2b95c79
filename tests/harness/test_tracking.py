"""W&B's offline files, read back."""

import json
import re
import struct
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import wandb
from wandb.proto.wandb_internal_pb2 import Record

from gnngrid.harness import UsageError, run
from gnngrid.harness.cli import main
from gnngrid.harness.config.wandb_settings import WandbSettings
from gnngrid.harness.running import tracking
from gnngrid.harness.training.progress import Progress
from stand_in import StandIn
from support import ROOT, write

BLOCK, HEADER = 32768, 7
WHOLE, LAST = 1, 4


def records(path):
    """The file is a LevelDB log after a header: blocks of fragments, each (checksum, length, type, bytes)."""
    data, position, message = path.read_bytes(), HEADER, b""
    while position + HEADER <= len(data):
        if (left := BLOCK - position % BLOCK) < HEADER:
            position += left
            continue
        _, length, kind = struct.unpack_from("<IHB", data, position)
        message += data[position + HEADER : position + HEADER + length]
        position += HEADER + length
        if kind in (WHOLE, LAST):
            yield Record.FromString(message)
            message = b""


def values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def logged(record):
    (path,) = Path("results/wandb").glob(f"*run-*/run-{record.id}.wandb")
    everything = list(records(path))

    def of(kind):
        return [getattr(each, kind) for each in everything if each.HasField(kind)]

    return SimpleNamespace(
        run=of("run")[0],
        history=[values(row.item) for row in of("history")],
        summary={key: value for each in of("summary") for key, value in values(each.update).items()},
        exit_code=of("exit")[0].exit_code,
    )


@pytest.fixture(autouse=True)
def fresh_wandb(monkeypatch):
    """W&B reads its environment variables once for a process. It gets all the time that it needs."""
    finish = tracking.Tracker.finish
    monkeypatch.setattr(tracking.Tracker, "finish", lambda self, seconds=None: finish(self, None))
    monkeypatch.setattr(tracking, "CONNECT_SECONDS", 3600)
    monkeypatch.setattr(tracking, "UPLOAD_SECONDS", 3600)
    wandb.teardown()
    yield
    wandb.teardown()


def test_each_cell_is_one_offline_run_with_config_curves_and_summary():
    settings = (
        "wandb.project=study",
        "wandb.entity=lab",
        "wandb.tags=[first,2]",
        "train.epochs=150",
        "train.patience=null",
    )
    grid = run("variant=gcn,mlp", *settings)
    assert len(list(Path("results/wandb").glob("*run-*"))) == 2
    for record in grid:
        found, curves = logged(record), json.loads((record.folder("results") / "curves.json").read_text())
        config = values(found.run.config.update)
        assert (found.run.project, found.run.entity, list(found.run.tags)) == ("study", "lab", ["first", "2"])
        assert found.run.run_group == grid[0].grid
        assert (config["variant"]["name"], config["train"]) == (record.variant, record.config["train"])
        assert [{key: row[key] for key in curves[0]} for row in found.history] == curves
        assert found.summary["test/accuracy"] == record.test["accuracy"]
        assert found.summary["valid/accuracy"] == record.valid["accuracy"]
        assert found.exit_code == 0
    assert logged(run("train.epochs=1")[0]).run.run_group != grid[0].grid


def test_wandbs_environment_variables_count_unless_a_key_is_set(monkeypatch):
    for name, value in {
        "PROJECT": "p",
        "ENTITY": "e",
        "TAGS": "a,b",
        "RUN_GROUP": "g",
        "MODE": "disabled",
    }.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    assert run("train.epochs=1")[0].status == "ok"
    assert not list(Path("results").rglob("*.wandb"))
    found = logged(run("train.epochs=2", "wandb.mode=offline")[0]).run
    assert (found.project, found.entity, list(found.tags), found.run_group) == ("p", "e", ["a", "b"], "g")


def test_a_failed_run_is_failed_there_too():
    found = logged(run("train.lr=1e30")[0])
    assert (found.exit_code, found.summary["status"]) == (1, "failed")


def test_online_without_a_key_is_one_error_and_trains_nothing(monkeypatch, tmp_path, closed_port):
    monkeypatch.setenv("WANDB_MODE", "online")
    monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{closed_port}")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with pytest.raises(UsageError, match=r"online mode.*(?i:key)"):
        run("train.epochs=1")
    assert not Path("results/runs").exists()


@pytest.fixture
def server(monkeypatch, tmp_path):
    stand_in = StandIn()
    settings = {"BASE_URL": stand_in.url, "API_KEY": "k" * 40, "ERROR_REPORTING": "false"}
    for name, value in settings.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setattr(tracking, "_offline_until", 0.0)
    yield stand_in
    wandb.teardown()
    stand_in.stop()


def interrupted_and_resumed(monkeypatch, mode):
    def update(self, row):
        if row["epoch"] == 5:
            raise KeyboardInterrupt

    words = ("train.epochs=8", "checkpoint_seconds=0", f"wandb.mode={mode}")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Progress, "update", update)
        run(*words)
    return run(*words)[0]


def test_online_a_resumed_run_is_one_run_with_each_epoch_once(server, monkeypatch):
    record = interrupted_and_resumed(monkeypatch, "online")
    assert (list(server.runs), server.exit_codes) == ([record.id], {record.id: 0})
    assert server.epochs(record.id) == [*range(1, 9)]
    assert server.summaries[record.id]["test/accuracy"] == record.test["accuracy"]


def test_the_documented_command_uploads_a_resumed_offline_run_once(server, monkeypatch):
    record = interrupted_and_resumed(monkeypatch, "offline")
    assert not server.runs
    (command,) = re.findall(r"^wandb sync .*", (ROOT / "docs/wandb.md").read_text(), re.MULTILINE)
    subprocess.run(
        [Path(sys.executable).with_name("wandb"), *command.split()[1:]], check=True, stdin=subprocess.DEVNULL
    )
    assert (list(server.runs), server.epochs(record.id)) == ([record.id], [*range(1, 9)])


@pytest.mark.parametrize("silent_part", [".", "file_stream"])
def test_in_an_outage_runs_finish_and_are_logged_on_disk(server, silent_part, monkeypatch, capsys):
    server.hangs_on = silent_part
    monkeypatch.setattr(tracking, "CONNECT_SECONDS", 2)
    monkeypatch.setattr(tracking, "UPLOAD_SECONDS", 1)
    records = run("seed=0,1", "train.epochs=3", "wandb.mode=online")
    assert [record.status for record in records] == ["ok"] * 2
    assert [len(logged(record).history) for record in records] == [3, 3]
    assert capsys.readouterr().err.count("W&B did not take a run") == 1


def test_a_wandb_that_raises_fails_no_run(monkeypatch, capsys):
    monkeypatch.setattr(wandb, "init", lambda **_: 1 / 0)
    assert run("train.epochs=3")[0].status == "ok"
    assert "W&B failed (division by zero)" in capsys.readouterr().err


def test_a_run_that_was_stored_but_not_closed_in_wandb_is_logged_by_the_next_command(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(tracking.Tracker, "_work", lambda self: None)
        patch.setattr(tracking.Tracker, "finish", lambda self: sys.exit())
        run("train.epochs=3")
    (record,) = run("train.epochs=3")
    assert (len(logged(record).history), logged(record).summary["status"]) == (3, "ok")


def test_the_leaderboard_goes_to_wandb_as_a_table(monkeypatch, tmp_path):
    monkeypatch.setenv("WANDB_DATA_DIR", str(tmp_path))
    records = run("variant=gcn,mlp", "train.epochs=1", "wandb.mode=disabled")
    assert main(["leaderboard", "--wandb", "offline"]) == 0
    table = json.loads(next(Path("results/wandb").glob("offline-run-*/files/media/table/*")).read_text())
    rows = [dict(zip(table["columns"], line, strict=True)) for line in table["data"]]
    assert {row["variant"]: row["mean"] for row in rows} == {
        each.variant: each.test["accuracy"] for each in records
    }


@pytest.mark.parametrize(("mode", "files"), [("disabled", 0), ("online", 1)])
def test_a_settings_file_names_the_project_and_can_switch_off_but_not_upload(mode, files):
    write("wandb/settings", f"[default]\nmode = {mode}\nproject = filed\n")
    (record,) = run("train.epochs=1")
    assert len(list(Path("results/wandb").glob("offline-run-*"))) == files
    assert not files or logged(record).run.project == "filed"


def test_the_leaderboard_goes_to_its_runs_project_under_an_id_of_its_own(monkeypatch):
    monkeypatch.setenv("WANDB_PROJECT", "mine")
    run("train.epochs=1")
    monkeypatch.delenv("WANDB_PROJECT")
    monkeypatch.setenv("WANDB_RUN_ID", "taken")
    wandb.teardown()
    assert main(["leaderboard", "--wandb", "offline"]) == 0
    found = [
        each.run
        for path in Path("results").rglob("*.wandb")
        for each in records(path)
        if each.HasField("run")
    ]
    assert {(each.project, each.run_id == "taken") for each in found} == {("mine", False)}
    assert "leaderboard" in {each.display_name for each in found}


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("MODE", "shared", "cannot be shared"), ("TAGS", "x" * 70, "WANDB_TAGS"), ("SWEEP_ID", "s", "as one")],
)
def test_an_environment_in_which_runs_would_be_lost_is_refused(monkeypatch, name, value, message):
    monkeypatch.setenv(f"WANDB_{name}", value)
    with pytest.raises(UsageError, match=message):
        run("seed=0,1")


@pytest.mark.parametrize(("old", "mode"), [("run", "online"), ("dryrun", "offline")])
def test_wandbs_old_names_for_its_modes(monkeypatch, old, mode):
    monkeypatch.setenv("WANDB_MODE", old)
    assert WandbSettings().chosen_mode == mode
