import json
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from gnngrid.harness import Record, leaderboard, store
from gnngrid.harness.cli import main

numbers = count()


def stored(variant, score, seed=0, config=None, **changes):
    number, scores = next(numbers), {} if score is None else {"score": score}
    fields = {
        "id": f"{number:04}",
        "started": f"2027-01-01T00:00:00.{number:06}",
        "grid": "grid",
        "task": "toy",
        "split": 0,
        "split_name": "public",
        "data_checksum": "aaaa",
        "metric": "score",
        "higher_is_better": True,
        "status": "failed" if score is None else "ok",
        "reason": "out of memory" if score is None else None,
        "parameters": 1234,
        "environment": {},
    }
    record = Record(
        variant=variant, seed=seed, test=scores, valid=scores, config=config or {}, **fields | changes
    )
    store.save(Path("results"), record, {})
    return record


def summary(*names):
    return [tuple(getattr(row, name) for name in names) for row in leaderboard()]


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


def test_a_repeated_seed_counts_once_and_a_later_failure_hides_nothing():
    stored("gcn", 0.1)
    stored("gcn", 0.5, config={"backend": "dgl", "results": "elsewhere"})
    stored("gcn", None)
    assert summary("n", "mean", "failed") == [(1, 0.5, 0)]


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
            stored(variant, score, seed=split, split=split)
    assert summary("variant", "rank") == [("gat", 1), ("gcn", 2), ("lucky", None)]
    main(["leaderboard"])
    assert "lucky: not ranked, as it was run on public split\n" in capsys.readouterr().out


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
    "damage", [lambda text: text[:40], lambda text: text.replace('"format": 1', '"format": 2')]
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
