import json

import pytest

from gnngrid.tasks.preprocessing import Column, Preprocessing
from gnngrid.variants.stack.inputs import Schema
from support import ROOT


def test_it_survives_json():
    fitted = Preprocessing(
        Schema(7, 2, node_vocabulary=(3, 4)),
        target_mean=(0.5, 1.0),
        entities=("007", "Ünal"),
        columns=(Column("age", shift=40.0, limit=5.0),),
    )
    assert Preprocessing.from_json(fitted.to_json()) == fitted


@pytest.mark.parametrize("file", sorted(ROOT.glob("tests/stores/format_1/runs/*/schema.json")))
def test_no_key_of_format_1_is_lost(file):
    written = json.loads(Preprocessing.from_json(file.read_text()).to_json())
    stored = json.loads(file.read_text())
    for column in stored.get("columns", ()):
        column.setdefault("limit", 0.0)
    assert {key: written[key] for key in stored} == stored
