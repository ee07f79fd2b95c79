from dataclasses import replace
from functools import cache

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gnngrid.harness import UsageError, leaderboard, load_task, run
from gnngrid.tasks.data.checks import CHECKS
from gnngrid.tasks.data.resplitting import split_anew, with_fewer_labels
from support import make_cell

QUICK = ("train.epochs=2", "model.hidden=8", "wandb.mode=disabled")


@cache
def data_of(task):
    return make_cell(f"task={task}").data


def test_so_many_labels_of_each_class_and_no_node_that_has_none(real_data):
    data = load_task("citeseer", "task.labels_per_class=20")
    features = data.graphs[0].ndata["feat"]
    assert len({tuple(each["train"].tolist()) for each in data.splits}) == 10
    for split in data.splits:
        assert [data.labels[split[part]].bincount().tolist() for part in ("train", "valid")] == [
            [20] * 6,
            [30] * 6,
        ]
        rows = torch.cat([*split.values()])
        # Sen et al. 2008 count 3,312 papers. The other 15 nodes are gaps in the files.
        assert (len(rows), len(rows.unique()), bool(features[rows].any(dim=1).all())) == (3312, 3312, True)


@given(train=st.integers(1, 7), size=st.integers(1, 4))
def test_shares_keep_groups_together(train, size):
    data = data_of("communities")
    count, shares = len(data.targets), [train / 10, 0.1, 0.9 - train / 10]
    anew = split_anew(replace(data, groups=(groups := torch.arange(count) // size)), shares=shares)
    assert not any(check(anew) for check in CHECKS.values())
    for split in anew.splits:
        assert [len(rows) for rows in split.values()] == pytest.approx(
            [count * each for each in shares], abs=2 * size
        )
        assert sum(len(groups[rows].unique()) for rows in split.values()) == len(groups.unique())


@given(seed=st.integers(0, 99))
def test_fractions_are_nested_and_keep_every_class_and_the_other_parts(seed):
    data = data_of("counting")
    whole = data.splits[2]
    least, half = (with_fewer_labels(data, 2, each, seed).splits[2] for each in (1e-4, 0.5))
    assert sorted(data.targets[least["train"]].tolist()) == list(range(data.classes))
    assert {*least["train"].tolist()} < {*half["train"].tolist()} < {*whole["train"].tolist()}
    assert len(half["train"]) == pytest.approx(len(whole["train"]) / 2, abs=data.classes)
    assert (half["valid"].equal(whole["valid"]), half["test"].equal(whole["test"])) == (True, True)
    assert not half["train"].equal(with_fewer_labels(data, 2, 0.5, seed + 1).splits[2]["train"])


def test_such_runs_have_tables_of_their_own():
    (public,) = run(*QUICK)
    half, whole = run("task.label_fraction=0.5,1", *QUICK)
    assert (whole.id, half.sizes["train"]) == (public.id, pytest.approx(public.sizes["train"] / 2, abs=1))
    run("task.labels_per_class=5", *QUICK)
    run("task.shares=[0.6,0.2,0.2]", *QUICK)
    assert {(row.version, row.rank) for row in leaderboard()} == {
        (each, 1)
        for each in ("", "task.label_fraction=0.5", "task.labels_per_class=5", "task.shares=[0.6,0.2,0.2]")
    }
    assert run("seed=1", like=half.row[:8])[0].row == half.row


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("task.shares=[0.6,0.2,0.1]", "add up to 1"),
        ("task.shares=[0.5,0.5]", "task.shares cannot be"),
        ("task.labels_per_class=5000", "one class has only"),
        ("task.labels_per_class=5 task.shares=[0.6,0.2,0.2]", "not both"),
        ("task.label_fraction=0", "task.label_fraction cannot be 0"),
        ("task=family_tree task.label_fraction=0.5", "has no key"),
    ],
)
def test_mistakes_are_named(words, message):
    with pytest.raises(UsageError, match=message):
        run(*words.split(), *QUICK)
