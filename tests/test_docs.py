import json
import re
import shlex
from pathlib import Path

import pytest

from gnngrid.harness import leaderboard
from gnngrid.harness.cli import main
from support import ROOT, VARIANTS, make_cell, train, write


def blocks(page, *languages):
    found = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    return [text for language, text in found if language in languages]


@pytest.fixture
def own_folder():
    for text in blocks("extending.md", "python", "yaml"):
        name, content = text.removeprefix("# ").split("\n", 1)
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)


def test_the_commands_of_the_page_on_extending(own_folder):
    for line in "".join(blocks("extending.md", "sh")).splitlines():
        assert main(shlex.split(line)[1:]) == 0, line
    rows = {(row.variant, row.task): row for row in leaderboard()}
    assert (len(rows), {row.status for row in rows.values()}) == (17, {"ok"})
    assert (rows["gin", "rings"].metric, rows["gin", "rings"].mean) == ("f1", 1)
    assert rows["mlp", "rings"].mean < 0.5
    assert len(make_cell("task=rings", folder="own").new_model().head) == 3
    # Label smoothing puts a floor under the loss.
    assert rows["gin", "rings"].scores["loss"] > 0.19
    curves = json.loads(next(Path("results/runs").glob("communities-edge_conv*/curves.json")).read_text())
    assert curves[0]["diagnostic/neighbour_size"] > 0


def test_a_layers_term_is_part_of_the_loss(own_folder):
    cells = [
        make_cell("variant=edge_conv", f"variant.penalty={each}", "train.epochs=1", folder="own")
        for each in (0, 2)
    ]
    squares = sum(
        layer.difference.weight.square().sum().item() for layer in cells[0].new_model().encoder.layers
    )
    without, penalised = (train(cell)[1][0]["train/loss"] for cell in cells)
    assert penalised - without == pytest.approx(2 * squares, rel=1e-4)


@pytest.mark.parametrize("page", ["variants.md", "running.md"])
def test_python_examples_run(page):
    (code,) = blocks(page, "python")
    exec(code, names := {})
    assert "out" in names or {record.status for record in names["records"]} == {"ok"}


def test_every_variant_has_its_row():
    page = (ROOT / "docs/variants.md").read_text()
    assert [variant for variant in VARIANTS if f"\n| `{variant}` |" not in page] == []


def test_the_commands_of_the_page_on_experiments(monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "disabled")
    write("paper.yaml", blocks("experiments.md", "yaml")[0])
    for line in blocks("experiments.md", "sh")[0].splitlines():
        assert main(shlex.split(line)[1:]) == 0, line
    assert [row.n for row in leaderboard(experiment="paper.yaml")] == [3] * 7
    assert "GAT, one head" in Path("table.tex").read_text()
    assert [(row.label, row.n) for row in leaderboard(experiment="tuned.yaml")] == [("GCN", 3)]
