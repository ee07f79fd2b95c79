"""W&B's offline files, read back."""

import json
import struct
from pathlib import Path
from types import SimpleNamespace

import pytest
import wandb
from wandb.proto.wandb_internal_pb2 import Record

from gnngrid.harness import UsageError, run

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
    (path,) = Path("results/wandb").glob(f"offline-run-*/run-{record.id}.wandb")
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
def fresh_wandb():
    """W&B reads its environment variables once for a process."""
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
    found = logged(run("train.epochs=1", "wandb.mode=offline")[0]).run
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
