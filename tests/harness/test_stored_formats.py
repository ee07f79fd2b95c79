"""Stores that earlier versions wrote. Their files are never regenerated."""

import re
import shutil
from dataclasses import fields
from pathlib import Path

import pytest
import safetensors.torch
from hydra.utils import get_object

from gnngrid.harness import Record, leaderboard, predict, run
from gnngrid.harness.config.request import Request
from gnngrid.harness.running.spec import RunSpec
from gnngrid.harness.storage import store
from gnngrid.tasks.preprocessing import Column, Preprocessing
from gnngrid.variants.stack.inputs import Schema
from support import ROOT

OWN = ROOT / "tests/stores/own"


@pytest.fixture(autouse=True)
def format_1():
    shutil.copytree(ROOT / "tests/stores/format_1", "results")
    shutil.copytree(OWN / "data", ".", dirs_exist_ok=True)


def test_format_1_opens_whole():
    rows = {row.variant: (row.status, row.n) for row in leaderboard()}
    once = dict.fromkeys(("squashed", "gin", "rgcn"), ("ok", 1))
    assert rows == {"gcn": ("ok", 2), "schnet": ("not applicable", 0), **once}


@pytest.mark.parametrize(("task", "column"), [("assay", "active_pred_p(yes)"), ("facts", "tail_pred_rank")])
def test_its_models_predict_what_they_did(task, column):
    (folder,) = Path("results/runs").glob(f"{task}-*")
    found = predict(folder, folder / "test_predictions.csv")
    assert found[column].tolist() == pytest.approx(
        found[f"{column} (input)"].astype(float).tolist(), rel=1e-4
    )


def test_its_weights_give_its_scores_and_none_of_its_runs_is_trained_again():
    for record in [each for each in store.load("results") if each.status == "ok"]:
        folder = record.folder("results")
        cell = RunSpec(Request([], config_dir=OWN, like=folder).configs[0])
        model = cell.new_model()
        model.load_state_dict(safetensors.torch.load_file(folder / "weights.safetensors"))
        assert cell.task.evaluate(model.eval(), "test") == pytest.approx(record.test, rel=1e-4)
        assert Preprocessing.from_json((folder / "schema.json").read_text()) == cell.task.preprocessing
        assert run(like=folder, config_dir=OWN) == [record]


def test_every_name_that_a_stored_config_may_hold_still_works():
    """Lines are added to the list, and never removed."""
    listed = (ROOT / "tests/stores/targets.txt").read_text().split()
    assert all(callable(get_object(name)) for name in listed)
    configs = "".join(path.read_text() for path in ROOT.glob("conf/**/*.yaml"))
    assert set(re.findall(r"_target_: (gnngrid\S+)", configs)) <= set(listed)


def test_the_docs_name_every_stored_key():
    page = (ROOT / "docs/store.md").read_text()
    keys = [each.name for stored in (Record, Schema, Preprocessing, Column) for each in fields(stored)]
    keys.remove("schema")
    assert [key for key in keys if f"`{key}`" not in page] == []
