"""Stores that earlier versions wrote. Their files are never regenerated."""

import pytest
import safetensors.torch
from omegaconf import OmegaConf

from gnngrid.harness import leaderboard, store
from gnngrid.harness.cell import Cell
from gnngrid.harness.training import evaluate
from gnngrid.variants import Schema
from support import ROOT


def test_format_1_opens_and_its_weights_give_its_score():
    path = ROOT / "tests/stores/format_1"
    (row,), (record,) = leaderboard(path), store.load(path)
    cell = Cell(OmegaConf.create(record.config), {"variant": record.variant, "task": record.task})
    model = cell.new_model()
    model.load_state_dict(safetensors.torch.load_file(record.folder(path) / "weights.safetensors"))
    assert evaluate(model, cell.task, "test") == pytest.approx(row.scores, rel=1e-4)
    assert Schema.from_json((record.folder(path) / "schema.json").read_text()) == cell.task.schema
