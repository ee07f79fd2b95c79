import shlex
import shutil
from collections import Counter
from pathlib import Path

import optuna
import pytest

from gnngrid.harness import UsageError, leaderboard, run, tune
from gnngrid.harness.cli import main
from gnngrid.harness.config.request import Request
from gnngrid.harness.running.spec import RunSpec
from gnngrid.harness.storage import store
from gnngrid.harness.storage.store import TRIAL_SEEDS
from gnngrid.harness.tuning.search_space import search_space
from gnngrid.tasks import NodeClassification
from support import VARIANTS, write

QUICK = ("train.epochs=8", "model.hidden=8", "wandb.mode=disabled", "seed=0,1", "split=0", "reruns=0")


def test_equal_budgets_validation_alone_and_winners_on_fresh_seeds(monkeypatch):
    parts, predict = [], NodeClassification.predict
    monkeypatch.setattr(
        NodeClassification,
        "predict",
        lambda self, model, part, *more: parts.append(part) or predict(self, model, part, *more),
    )
    tuned = tune("variant=gcn,gat,schnet", "trials=12", *QUICK)
    trials = store.load("results/tuning")
    assert Counter(each.variant for each in trials) == {"gcn": 12, "gat": 12, "schnet": 4}
    assert any(each.status == "pruned" and each.epochs < 8 for each in trials)
    assert {(each.split, each.config["model"]["hidden"]) for each in trials} == {(0, 8)}
    assert (parts.count("test"), len(tuned.records)) == (4, 6)
    assert {each.seed for each in trials}.isdisjoint(each.seed for each in tuned.records)
    for final in tuned.records[:4]:
        finished = [each for each in trials if each.variant == final.variant and each.status == "tried"]
        assert (final.row, final.split) == (max(finished, key=lambda each: each.valid["accuracy"]).row, 0)
    for rows in (leaderboard(), leaderboard(experiment=tuned.experiment)):
        assert {(row.name, row.n) for row in rows} == {
            ("gcn (tuned)", 2),
            ("gat (tuned)", 2),
            ("schnet (tuned)", 0),
        }
    with pytest.raises(UsageError, match="no runs"):
        leaderboard("results/tuning")


def test_reruns_on_further_seeds_decide_among_the_best_trials_and_the_untuned_one(monkeypatch):
    def lucky_once(self, predictions, part):
        """Less dropout wins on the trials' own seed, and loses on every other."""
        sign = -1 if specs[-1].seed == TRIAL_SEEDS[0] else 1
        return {"accuracy": 0.5 + sign * specs[-1].config["model"]["dropout"] / 2}

    specs, new_estimator = [], RunSpec.new_estimator
    monkeypatch.setattr(RunSpec, "new_estimator", lambda spec: specs.append(spec) or new_estimator(spec))
    monkeypatch.setattr(NodeClassification, "score", lucky_once)
    words = ("trials=5", "train.epochs=1", *QUICK[1:5])
    assert tune(*words, "reruns=0").records[0].config["model"]["dropout"] < 0.3
    assert tune(*words).records[0].config["model"]["dropout"] == 0.3
    trials = store.load("results/tuning")
    assert Counter(each.seed for each in trials) == dict(zip(TRIAL_SEEDS, (5, 2, 2, 2), strict=False))
    assert not any(each.test for each in trials)
    tune(*words)
    assert store.load("results/tuning") == trials


def test_a_search_resumes_to_the_same_trials_and_winner():
    unbroken = tune("trials=11", *QUICK, "results=unbroken")
    tune("trials=7", *QUICK)
    before = store.load("results/tuning")
    shutil.rmtree(before[-1].folder("results/tuning"))
    tuned = tune("trials=11", *QUICK)
    after = store.load("results/tuning")
    assert after[:6] == before[:6]
    assert [(each.identity, each.status) for each in after] == [
        (each.identity, each.status) for each in store.load("unbroken/tuning")
    ]
    assert tuned.records[0].row == unbroken.records[0].row


def test_workers_give_the_same_search():
    words = ("variant=gcn,mlp", "trials=8", "at_once=2", "threads=1", *QUICK)
    tune(*words, "results=serial")
    tune(*words, "launcher=joblib", "hydra.launcher.n_jobs=2")
    found = [
        sorted((each.identity, each.status, each.epochs) for each in store.load(f"{name}/tuning"))
        for name in ("serial", "results")
    ]
    assert found[0] == found[1]


def test_lower_is_better_where_the_metric_says_so():
    tuned = tune("task=chembl", "task.metric=mae", "trials=3", *QUICK, "train.epochs=1", "seed=0")
    assert tuned.records[0].row == min(store.load("results/tuning"), key=lambda each: each.valid["mae"]).row


def test_an_experiments_rows_keep_their_settings_and_a_typed_sweep_is_searched():
    write("paper.yaml", "tasks: [communities]\nrows:\n  Shallow: {variant: gat, model.layers: 1}")
    write("mine.yaml", "not the winners")
    tuned = tune(
        "paper.yaml",
        "trials=5",
        "model.input_dropout=interval(0.1,0.2)",
        "variant.heads=2,3",
        *QUICK,
        output="mine.yaml",
    )
    trials = store.load("results/tuning")
    assert {each.config["model"]["layers"] for each in trials} == {1}
    assert all(0.1 <= each.config["model"]["input_dropout"] <= 0.2 for each in trials)
    assert {each.status for each in trials if each.config["variant"]["heads"] == 3} == {"failed"}
    assert {each.label for each in tuned.records} == {"Shallow"}
    assert Path("mine.yaml").read_text() == "not the winners"


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("model.layers=interval(1,3)", "write int"),
        ("trials=0", "trials cannot be 0"),
        ("trails=3", "no key trails"),
        ("train.rl=0.1,0.2", "no key train.rl"),
        ("task.data.signal=1,2", "not a setting to search"),
        ("train.lr=tag(log,interval(0,1))", "cannot be searched"),
    ],
)
def test_a_mistake_is_named_before_any_trial(word, message):
    with pytest.raises(UsageError, match=message):
        tune(word, *QUICK)
    assert not Path("results").exists()


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_built_in_search_space_holds_valid_settings(variant):
    request = Request([f"variant={variant}"])
    space = search_space(request.configs[0], [], request.composer.parse)
    assert space.keys() > request.configs[0].config["search"].keys()
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    for _ in range(6):
        overrides = [f"{key}={value}" for key, value in study.ask(space).params.items()]
        composed = request.composer.compose([f"variant={variant}", *overrides])
        assert not composed.absent_keys
        assert RunSpec(composed).config["train"]["lr"] == composed.config["train"]["lr"]


def test_a_trial_that_another_search_pruned_or_that_is_damaged_is_run_again():
    tune("trials=8", "at_once=1", *QUICK)
    trials = store.load("results/tuning")
    (trials[0].folder("results/tuning") / "curves.json").write_text("[")
    assert tune("trials=1", *QUICK).records[0].row == trials[0].row
    pruned = next(each for each in trials if each.status == "pruned")
    fixed = [each for each in pruned.overrides if not each.startswith("seed=")]
    assert tune("trials=1", *fixed, *QUICK).records[0].row == pruned.row


def test_the_winners_keep_a_split_that_was_given():
    tuned = tune("variant=mlp", "trials=1", *QUICK, "split=3")
    assert [each.split for each in [*store.load("results/tuning"), *tuned.records]] == [3, 3, 3]


def test_each_split_has_a_winner_of_its_own_and_all_make_one_row():
    words = "trials=10", "reruns=0", "train.epochs=3", "model.hidden=4,8,16", "wandb.mode=disabled"
    tuned = tune("split=1,2,5", *words)
    trials = store.load("results/tuning")
    assert Counter(each.split for each in trials) == {1: 4, 2: 3, 5: 3}
    assert [(each.seed, each.split) for each in tuned.records] == [(1, 1), (2, 2), (5, 5)]
    for final in tuned.records:
        best = max(
            (each for each in trials if each.split == final.split), key=lambda each: each.valid["accuracy"]
        )
        assert [final.config[group] for group in ("model", "train")] == [
            best.config["model"],
            best.config["train"],
        ]
    assert len({each.config["train"]["lr"] for each in tuned.records}) > 1
    for (row,) in (leaderboard(), leaderboard(experiment=tuned.experiment)):
        assert (row.name, row.splits, row.tuned) == ("gcn (tuned)", [1, 2, 5], "yes")
    assert main(shlex.split(row.command)[1:]) == 0
    (more,) = run("seed=15", like=row.id)
    assert (more.row, more.config["train"], len(store.load("results"))) == (
        final.row,
        final.config["train"],
        4,
    )
    with pytest.raises(UsageError, match="none for split 3"):
        run("seed=3", like=row.id)


def test_all_splits_are_covered_by_default():
    with pytest.raises(UsageError, match="shared by 10 splits"):
        tune("trials=19", *QUICK[:3])
    with pytest.raises(UsageError, match="none falls on split 2"):
        tune("split=range(10)", *QUICK[:4])
