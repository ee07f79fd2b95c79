import re
from statistics import fmean

import pytest

from gnngrid.harness import Published, UsageError, leaderboard, presets, render, reproduce, run
from gnngrid.harness.cli import main
from support import ROOT, make_cell, write

EXAMPLE = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/reproducing.md").read_text(), re.DOTALL)[0]
PRESETS = sorted(path.stem for path in (ROOT / "conf/paper").glob("*.yaml"))


@pytest.fixture(autouse=True)
def own_presets(monkeypatch, isolated):
    monkeypatch.setenv("WANDB_MODE", "disabled")
    on_one_split = EXAMPLE.replace("epochs: 20", "epochs: 3") + "split: 0\n"
    for name, score in (("low", 0.01), ("high", 2)):
        write(f"own/paper/{name}.yaml", on_one_split.replace("score: 0.9", f"score: {score}"))
    write("own/paper/splits.yaml", EXAMPLE.replace("epochs: 20", "epochs: 2"))


@pytest.mark.parametrize(
    ("mean", "std", "runs", "higher_is_better", "verdict"),
    [
        # The margin is 3 · √(3² / 9 + 4² / 16) + 0.5 = 4.743.
        (54.7, 3, 9, True, "reproduced"),
        (45.3, 3, 9, True, "reproduced"),
        (54.8, 3, 9, True, "above"),
        (45.2, 3, 9, True, "below"),
        (45.2, 3, 9, False, "above"),
        (54.8, 3, 9, False, "below"),
        (10, 0.1, 2, True, "too few runs to tell"),
    ],
)
def test_the_rule(mean, std, runs, higher_is_better, verdict):
    published = Published(50, "", 1, std=4, runs=16, rounding=0.5)
    assert published.verdict(mean, std, runs, higher_is_better) == verdict


def test_below_ends_with_status_1_and_a_report_trains_nothing(capsys):
    assert main(["reproduce", "low", "-cd", "own"]) == 0
    assert " above " in capsys.readouterr().out
    assert main(["reproduce", "high", "seed=3,4,5", "results=other", "-cd", "own"]) == 1
    found = {each.published.preset: each for each in reproduce(config_dir="own", train=False)}
    assert (found["low"].verdict, found["low"].n, found["gcn_cora"].verdict) == ("above", 3, "not run")
    (row,) = leaderboard()
    assert (row.published, row.mean) == (0.01, found["low"].mean)
    assert "published in The paper, and its table" in render([row])


@pytest.mark.parametrize("change", ["train.epochs=1", "split=1", "task.data.nodes=50", "published.score=0"])
def test_a_changed_preset_claims_nothing(change):
    (found,) = reproduce("low", change, config_dir="own")
    assert found.verdict == f"no verdict: changed by {change}"
    assert [row.published for row in leaderboard()] == [None]


def test_another_task_or_variant_claims_nothing():
    run("paper=low", "variant=gcn,sage", "task=communities,counting", "train.epochs=3", config_dir="own")
    assert [(row.variant, row.task) for row in leaderboard() if row.published] == [("sage", "communities")]


def test_a_figure_needs_the_papers_splits():
    assert reproduce("splits", "seed=0,1", config_dir="own")[0].verdict == "too few runs to tell"
    assert leaderboard()[0].published is None
    assert reproduce("splits", config_dir="own")[0].n == 3
    assert leaderboard()[0].published == 0.9
    assert reproduce("splits", "seed=range(4)", config_dir="own")[0].verdict == "no verdict: other splits"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["gcn_corra"], "gcn_cora"),
        (["low", "train.lr=0.1,0.2"], "cannot take train.lr"),
        (["low", "variant=gat"], "cannot take variant"),
        (["seed=1"], "name a preset"),
    ],
)
def test_mistakes(words, message):
    with pytest.raises(UsageError, match=message):
        reproduce(*words, config_dir="own")


def test_the_gin_papers_protocol_takes_one_epoch_for_all_folds(real_data):
    (found,) = reproduce("gin_mutag", "train.epochs=3", "task.batches_per_epoch=2", "seed=range(3)")
    curves = [[epoch["valid/accuracy"] for epoch in run.curves(found.row.store)] for run in found.row.runs]
    assert found.mean == pytest.approx(max(fmean(curve[epoch] for curve in curves) for epoch in range(3)))
    assert found.row.runs[0].sizes == {"train": 169, "valid": 19, "test": 19}
    assert "no test set" in render(leaderboard())


def test_every_preset_is_listed_and_named_for_its_cell():
    assert sorted(each.preset for each in presets()) == PRESETS
    for name in PRESETS:
        cell = make_cell(f"paper={name}")
        assert name.startswith(f"{cell.variant_name}_{cell.task_name}")


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("gcn_molhiv", 527_701),
        ("gin_molhiv", 1_885_206),
        ("gcn_molhiv_virtual", 1_978_801),
        ("gin_molhiv_virtual", 3_336_306),
        ("gcn_cora", 1433 * 16 + 16 * 7),
        ("rgcn_aifb", 91 * (8285 * 16 + 16 * 4)),
    ],
)
def test_parameter_counts_are_the_published_ones(name, parameters, real_data):
    assert make_cell(f"paper={name}").new_model().count_parameters() == parameters


@pytest.mark.parametrize(("name", "seeds"), [("gcn_cora", 3), ("gat_cora", 1)])
def test_cora_is_reproduced(name, seeds, real_data):
    (found,) = reproduce(name, f"seed=range({seeds})")
    assert found.mean == pytest.approx(found.published.score, abs=0.015)
