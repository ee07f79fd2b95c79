import json

import numpy as np
import pytest

from gnngrid.harness import UsageError, leaderboard
from gnngrid.harness.board.matrix import matrix_of
from gnngrid.harness.cli import main
from made_up import stored


def summary(*names, **options):
    return [tuple(getattr(row, name) for name in names) for row in leaderboard(**options)]


def test_json_has_mean_and_sample_deviation_over_seeds(capsys):
    scores = [0.80, 0.83, 0.79]
    for seed, score in enumerate(scores):
        stored("gcn", score, seed)
    stored("gat", 0.9)
    assert main(["leaderboard", "--format", "json"]) == 0
    gat, gcn = json.loads(capsys.readouterr().out)
    assert (gcn["mean"], gcn["std"]) == pytest.approx((np.mean(scores), np.std(scores, ddof=1)))
    expected = {
        "variant": "gcn",
        "task": "toy",
        "metric": "score",
        "n": 3,
        "parameters": 1234,
        "status": "ok",
        "rank": 2,
    }
    assert expected.items() <= gcn.items()
    assert (gat["rank"], gat["std"]) == (1, None)


def test_lower_is_better_where_the_metric_says_so_and_ties_share_a_rank():
    for variant, score in {"a": 2.0, "b": 1.0, "c": 1.0, "d": None}.items():
        stored(variant, score, higher_is_better=False)
    assert summary("variant", "rank") == [("b", 1), ("c", 1), ("a", 3), ("d", None)]


def test_a_repeated_seed_counts_once_by_its_first_result_and_a_later_failure_hides_nothing():
    stored("gcn", 0.1)
    stored("gcn", 0.5, config={"backend": "dgl", "results": "elsewhere"})
    stored("gcn", None)
    assert summary("n", "mean", "failed") == [(1, 0.1, 0)]


def test_other_settings_are_other_rows_labelled_by_what_differs():
    stored("gcn", 0.5, config={"train": {"lr": 0.1, "epochs": 5}})
    stored("gcn", 0.7, seed=1, config={"train": {"lr": 0.2, "epochs": 5}})
    assert summary("settings", "n") == [("train.lr=0.2", 1), ("train.lr=0.1", 1)]


@pytest.mark.parametrize(
    "difference",
    [
        {"data_checksum": "bbbb"},
        {"task": "other"},
        {"higher_is_better": False},
        {"config": {"task": {"inductive": True}}},
        {"config": {"task": {"metric": {"k": 3}}}},
    ],
)
def test_other_data_metrics_or_protocols_are_not_ranked_together(difference):
    stored("gcn", 0.5)
    stored("gat", 0.7, **difference)
    assert summary("rank") == [(1,), (1,)]


def test_versions_of_a_task_are_named_by_what_differs():
    for checksum, homophily in (("aaaa", 0.1), ("bbbb", 0.9), ("cccc", 0.9)):
        stored("gcn", 0.5, config={"task": {"data": {"homophily": homophily}}}, data_checksum=checksum)
    assert [row.version for row in leaderboard()] == [
        "task.data.homophily=0.1",
        "task.data.homophily=0.9 score data=bbbb",
        "task.data.homophily=0.9 score data=cccc",
    ]


def test_an_inductive_table_says_so():
    stored("gcn", 0.5, config={"task": {"inductive": True}})
    assert summary("version") == [("task.inductive=true",)]


def test_a_row_on_other_splits_is_shown_but_not_ranked(capsys):
    for variant, score, splits in (("gcn", 0.5, 2), ("gat", 0.6, 2), ("lucky", 0.9, 1)):
        for split in range(splits):
            stored(variant, score, seed=split, split=split, splits=2)
    assert summary("variant", "rank") == [("gat", 1), ("gcn", 2), ("lucky", None)]
    main(["leaderboard"])
    assert (
        "lucky: not ranked, as it was run on public split 0 alone, with 1,000 test rows"
        in capsys.readouterr().out
    )


def test_an_override_that_not_all_rows_share_is_shown():
    for variant, epochs in (("gcn", 1), ("mlp", 100)):
        overrides = ["train.lr=0.1", *["train.epochs=1"] * (epochs == 1)]
        stored(variant, 0.5, config={"train": {"epochs": epochs, "lr": 0.1}}, overrides=overrides)
    assert summary("variant", "settings") == [("gcn", "train.epochs=1"), ("mlp", "")]


def test_the_table_shows_scores_lost_seeds_and_names_as_text(capsys):
    for seed, score in enumerate([0.5, 0.7, None]):
        stored("[red]gcn:smile:", score, seed)
    assert main(["leaderboard", "results"]) == 0
    text = capsys.readouterr().out
    assert "toy: test score, higher is better; public split" in text
    assert "0.6000 ± 0.1414" in text
    assert "[red]gcn:smile:: 1 of 3 runs failed: out of memory" in text


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:40],
        lambda text: "[]",
        lambda text: text.replace('"format": 1', '"format": 2'),
        lambda text: text.replace("0.7", "NaN"),
        lambda text: text.replace('"train": 8000', '"train": 0'),
    ],
)
def test_an_unreadable_run_is_named_and_skipped(damage, capsys):
    stored("gcn", 0.5)
    path = stored("gat", 0.7).folder("results") / "run.json"
    path.write_text(damage(path.read_text()))
    assert summary("variant") == [("gcn",)]
    assert path.parent.name in capsys.readouterr().err


def test_an_empty_store_is_an_error(capsys):
    assert main(["leaderboard", "nowhere"]) == 2
    assert "no runs in" in capsys.readouterr().err


def test_best_keeps_each_variants_best_on_validation_and_counts_the_tried():
    for rate, test, valid in ((0.1, 0.9, 0.5), (0.2, 0.6, 0.8), (0.3, None, None)):
        stored("gcn", test, config={"train": {"lr": rate}}, valid=valid)
    stored("gat", 0.7)
    assert summary("name", "rank", "tried", best=True) == [("gat", 1, 1), ("gcn train.lr=0.2", 2, 3)]


def test_filters_rank_what_they_keep_and_name_a_typo():
    for task in "ab":
        for variant, score in {"gcn": 0.5, "gat": 0.6, "gin": 0.7}.items():
            stored(variant, score, task=task)
    assert summary("task", "variant", "rank", variants="gcn,gat", tasks=["b"]) == [
        ("b", "gat", 1),
        ("b", "gcn", 2),
    ]
    with pytest.raises(UsageError, match="Did you mean gat"):
        leaderboard(variants="gta")


def test_superseded_code_is_hidden_on_every_task_and_never_ranked(capsys):
    for task in "ab":
        stored("mine", 0.9, task=task, code={"variant mine: a.B": "old"})
    stored("mine", 0.5, task="a", code={"variant mine: a.B": "new"})
    assert summary("task", "mean") == [("a", 0.5)]
    assert "superseded code are hidden (2 of 3)" in capsys.readouterr().err
    assert summary("mean", "rank", superseded=True) == [(0.5, 1), (0.9, None), (0.9, None)]


def test_mean_ranks_are_over_the_tasks_that_all_finished():
    scores = {
        "a": {"gcn": 0.9, "gat": 0.8, "gin": 0.8},
        "lower": {"gcn": 3.0, "gat": 1.0, "gin": 2.0},
        "one is absent": {"gcn": 0.1, "gat": 0.2},
        "one lost a seed": {"gcn": 0.1, "gat": 0.2, "gin": 0.3},
    }
    for task, variants in scores.items():
        stored("schnet", None, task=task, status="not applicable", higher_is_better=task != "lower")
        for variant, score in variants.items():
            stored(variant, score, task=task, higher_is_better=task != "lower")
    stored("gin", None, seed=1, task="one lost a seed")
    matrix = matrix_of(leaderboard())
    assert matrix.common_tasks == ["a", "lower"]
    assert [(line.name, line.mean_rank) for line in matrix.lines] == [
        ("gat", 1.75),
        ("gcn", 2),
        ("gin", 2.25),
        ("schnet", None),
    ]


def test_a_line_of_the_matrix_follows_what_was_typed_and_not_a_tasks_defaults():
    stored("gcn", 0.5, task="a", config={"train": {"lr": 0.1}})
    stored("gcn", 0.6, task="a", config={"train": {"lr": 0.2}}, overrides=["train.lr=0.2"])
    stored("gcn", 0.7, task="b", config={"train": {"lr": 0.3}})
    lines = {line.name: [row and row.mean for row in line.rows] for line in matrix_of(leaderboard()).lines}
    assert lines == {"gcn": [0.5, 0.7], "gcn train.lr=0.2": [0.6, None]}


def test_a_swept_and_a_typed_truth_value_are_one_line_of_the_matrix():
    for task, typed in (("a", "False"), ("b", "false")):
        stored("gcn", 0.5, task=task)
        stored("gcn", 0.6, task=task, config={"model": {"skip": False}}, overrides=[f"model.skip={typed}"])
    assert {line.name for line in matrix_of(leaderboard()).lines} == {"gcn", "gcn model.skip=false"}


def on_splits(variant, scores, **changes):
    for split, score in enumerate(scores):
        stored(variant, score, seed=split, split=split, splits=10, **changes)


def test_more_seeds_or_a_lost_one_cost_no_rank(capsys):
    on_splits("more", [0.9, 0.9, 0.9, 0.9, 0.1, 0.1])
    on_splits("usual", [0.8] * 5)
    on_splits("lost", [0.7] * 4 + [None])
    assert summary("variant", "rank", "ranked_mean") == [
        ("more", 1, 0.9),
        ("usual", 2, 0.8),
        ("lost", 3, 0.7),
    ]
    main(["leaderboard"])
    assert (
        "more: its mean is over public splits 0 to 5; it is ranked by its 0.9000" in capsys.readouterr().out
    )


def test_a_split_with_more_seeds_weighs_no_more():
    on_splits("gcn", [0.9, 0.5])
    stored("gcn", 0.9, seed=7, split=0, splits=10)
    assert summary("n", "mean") == [(3, pytest.approx(0.7))]


def test_best_keeps_a_row_that_it_cannot_compare():
    for variant in ("gcn", "gat"):
        on_splits(variant, [0.5] * 3)
    on_splits("gcn", [0.9], config={"train": {"lr": 1}})
    assert summary("mean", "rank", "tried", best=True) == [(0.5, 1, 1), (0.5, 1, 1), (0.9, None, 1)]


def test_columns_can_be_chosen(capsys):
    stored("gcn", 0.5)
    assert main(["leaderboard", "--columns", "n,parameters"]) == 0
    assert capsys.readouterr().out.splitlines()[1].split() == [
        "variant",
        "score",
        "±",
        "std",
        "n",
        "parameters",
    ]
