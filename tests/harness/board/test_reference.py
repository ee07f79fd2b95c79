"""The rows that ship with the package."""

import json
import re
import runpy
from dataclasses import replace

import pytest

from gnngrid.harness import leaderboard, render, run
from gnngrid.harness.board import reference
from gnngrid.harness.config.composition import Composer
from gnngrid.harness.identity.digests import digest, essential_settings
from gnngrid.harness.running.spec import RunSpec
from support import ROOT, write

SCRIPT = ROOT / "scripts" / "records" / "reference.py"


def test_no_shipped_row_is_outdated_by_a_default_or_a_revision():
    composer, outdated = Composer(), []
    for first, *_ in reference.shipped_records():
        spec = RunSpec(composer.compose(first.overrides))
        row = digest(
            (first.variant, first.task), essential_settings(spec.config), spec.code, first.data_checksum
        )
        outdated += [first.overrides] * (row != first.row)
    assert outdated == [], "run these again, and give their store to scripts/reference"


def test_the_page_of_results_is_that_of_the_shipped_rows():
    assert runpy.run_path(str(SCRIPT))["page"]() == (ROOT / "docs" / "results.md").read_text("utf-8")


def test_they_name_no_host_path_or_date():
    text = "".join(path.read_text("utf-8") for path in reference.SHIPPED.glob("*.jsonl"))
    assert text and not re.search(r'"/|://|"(host|environment|results|started)"', text)


def test_a_users_layer_is_ranked_and_tested_against_ten_rows_on_cora(real_data):
    write("own/variant/mine.yaml", "_target_: dgl.nn.TAGConv\n")
    run("variant=mine", "task=cora", "seed=0,1,2", "train.epochs=1", "wandb.mode=disabled", config_dir="own")
    rows = leaderboard(reference=True)
    (mine,) = (row for row in rows if not row.reference)
    assert len(rows) > 10 and {row.task for row in rows} == {"cora"} and all(row.rank for row in rows)
    assert (mine.tuned, mine.versus_best is not None) == ("by hand", True)
    assert {row.tuned for row in rows if row.reference} == {"yes", "no", "paper"}
    assert "best published: 0.8550, GCNII" in render(rows)
    assert "gcn (reference)" in render(rows, "html")
    assert [row.variant for row in leaderboard(reference=True, best=True)].count("gcn") == 1
    assert [row.variant for row in leaderboard()] == ["mine"]


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    """The constant control on three splits of a small task, as the script would ship it."""
    run("variant=constant", "task=chembl", "seed=1000,1001,1002", "results=ours", "wandb.mode=disabled")
    (row,) = leaderboard("ours")
    write("shipped/chembl.jsonl", json.dumps((line_of := runpy.run_path(str(SCRIPT))["line_of"])(row)))
    write("shipped/published.json", "{}")
    monkeypatch.setattr(reference, "SHIPPED", tmp_path / "shipped")
    with pytest.raises(SystemExit, match="seeds outside"):
        line_of(replace(row, seeds=[0]))
    return row


def test_shipped_rows_are_cut_down_to_the_users_splits(shipped):
    assert [(row.mean, row.n) for row in leaderboard(reference=True)] == [(pytest.approx(shipped.mean), 3)]
    run("variant=constant", "task=chembl", "seed=0,2", "wandb.mode=disabled")
    rows = leaderboard(reference=True)
    assert [(row.splits, row.mean) for row in rows] == [([0, 2], pytest.approx(rows[0].mean))] * 2


@pytest.mark.parametrize("words", ["task=chembl seed=0,5", "task=chembl task.metric=mae", "task=counting"])
def test_other_splits_metrics_and_data_get_none(shipped, words, capsys):
    run("variant=constant", *words.split(), "wandb.mode=disabled")
    assert [row.reference for row in leaderboard(reference=True)] == [False]
    assert "no reference row" in capsys.readouterr().err
