from pathlib import Path

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import given
from hypothesis import strategies as st

from gnngrid.harness import UsageError, dry_run, leaderboard, run
from gnngrid.harness.cli import main
from gnngrid.harness.config.overrides import as_override
from gnngrid.harness.config.request import Request
from support import VARIANTS, write

PAPER = """
tasks: [communities, family_tree]
seeds: 2
settings:
  train: {epochs: 2}
  variant.heads: 2
  wandb.mode: disabled
rows:
  GCN:
    variant: gcn
    train.lr: 1e-3
    per_task:
      family_tree: {train.lr: 0.05}
  GAT, narrow & shallow:
    variant: gat
    tasks: [communities]
    seeds: [5]
    model: {hidden: 8, layers: 1}
"""


def test_rows_have_their_own_settings_tasks_and_seeds():
    write("paper.yaml", PAPER)
    found = [
        (each.label, each.task, each.seed, each.config["train"]["lr"], each.config["variant"].get("heads"))
        for each in run("paper.yaml")
    ]
    assert found == [
        ("GCN", "communities", 0, 0.001, None),
        ("GCN", "communities", 1, 0.001, None),
        ("GCN", "family_tree", 0, 0.05, None),
        ("GCN", "family_tree", 1, 0.05, None),
        ("GAT, narrow & shallow", "communities", 5, 0.01, 2),
    ]
    assert dry_run("train.lr=0.001", "train.epochs=2")[0].state == "done"


def test_the_leaderboard_shows_the_files_rows_and_what_they_lack(capsys):
    write("paper.yaml", PAPER)
    run("variant=mlp", "train.epochs=1", "wandb.mode=disabled")
    assert main(["run", "paper.yaml", "task=communities", "variant=gcn", "seed=0,7"]) == 0
    write("paper.yaml", PAPER.replace("GCN:", "Ours:"))
    assert [
        (row.task, row.name, row.status, row.seeds, row.missing)
        for row in leaderboard(experiment="paper.yaml")
    ] == [
        ("communities", "Ours", "ok", [0], 1),
        ("communities", "GAT, narrow & shallow", "missing", [], 1),
        ("family_tree", "Ours", "missing", [], 2),
    ]
    assert main(["leaderboard", "results", "paper.yaml", "seed=0,7", "--format", "md"]) == 0
    run("paper.yaml", "task=communities", "variant=gcn", "seed=0")
    assert {row.name.split()[0] for row in leaderboard()} == {"Ours", "mlp"}
    assert "| 1 | Ours | **0." in capsys.readouterr().out


def test_the_command_line_wins_and_a_folder_is_relative_to_the_file():
    write("study/own/variant/mine.yaml", "_target_: gnngrid.variants.MLP")
    write(
        "study/paper.yml",
        "config_dir: own\ntasks: [communities]\nrows: {1.10: {variant: mine, train.lr: 0.5}}",
    )
    (cell,) = Request(["study/paper.yml", "train.lr=0.25"]).configs
    assert (cell.label, cell.config["train"]["lr"]) == ("1.10", 0.25)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(encoding):
    write("plain.yaml", PAPER)
    Path("saved.YAML").write_text(PAPER, encoding, newline="\r\n")
    assert Request(["saved.YAML"]).configs == Request(["plain.yaml"]).configs


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds: 2", "seed: 2", "Did you mean seeds?"),
        ("seeds: 2", "seeds: 0-4", "a list such as"),
        ("per_task", "per-task", "Did you mean per_task?"),
        ("rows:", "rows:\n  MLP: mlp", "as in `GCN: {variant: gcn}`"),
        ("train.lr: 1e-3", "train.patience: None", "GCN: train.patience cannot be None"),
        ("seeds: 2", "seeds: 0", "seeds cannot be 0"),
        ("variant: gcn", "variant: gcnn", "Did you mean gcn?"),
        ("    variant: gcn\n", "", "the row GCN names no variant"),
        ("train.lr: 1e-3", "variant.heads: 3", "the row GCN has no key variant.heads"),
        ("variant.heads: 2", "variant.head: 2", "Did you mean variant.heads?"),
        ("family_tree: {", "family_three: {", "Did you mean family_tree?"),
        ("tasks: [communities]", "task: communities", "task is no setting here"),
        ("GAT, narrow & shallow", "GCN", "duplicate key GCN"),
        ("  GCN:", "\tGCN:", "paper.yaml"),
        (PAPER, "", "needs the keys rows and tasks"),
    ],
)
def test_a_mistake_in_the_file_is_one_message(old, new, message):
    write("paper.yaml", PAPER.replace(old, new))
    with pytest.raises(UsageError) as error:
        run("paper.yaml")
    assert message in str(error.value)
    assert not Path("results").exists()


scalars = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text()
    | st.sampled_from(["true", "1e3", "null", "a,b", "x\\"])
)


@given(scalars | st.lists(scalars, max_size=3))
def test_hydra_reads_back_any_value(value):
    parsed = OverridesParser.create().parse_override(as_override("key", value)).value()
    assert repr(parsed) == repr(value)


@pytest.mark.parametrize("task", ["cora", "molhiv", "fb15k237", "rmd17_ethanol"])
def test_a_grids_configs_are_those_that_hydra_composes(task):
    from hydra.types import RunMode
    from omegaconf import OmegaConf

    request = Request([f"variant={','.join(VARIANTS[::3])}", f"task={task}", "train.lr=0.5", "seed=3"])
    for cell in request.configs:
        expected = request.composer.hydra.compose_config("gnngrid", cell.overrides, RunMode.RUN)
        expected = OmegaConf.to_container(expected)
        del expected["hydra"]
        for unused in ("labels_per_class", "shares", "label_fraction"):
            assert expected["task"].pop(unused, None) is None
        assert cell.config == expected
