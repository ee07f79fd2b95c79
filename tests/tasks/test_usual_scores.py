"""The scores that every run stores, against scikit-learn's and SciPy's; and balanced class weights."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn import metrics
from sklearn.utils.class_weight import compute_sample_weight

from gnngrid.harness import run
from gnngrid.harness.board.rescoring import LOWER_IS_BETTER
from gnngrid.tasks.metrics import METRICS, usual_scores
from support import make_cell

SEEDS = st.integers(0, 10**6)


def coarse(rng, *shape):
    """With many ties."""
    return torch.from_numpy(rng.integers(-3, 4, shape) / 2)


@given(seed=SEEDS, classes=st.integers(2, 4))
def test_classes(seed, classes):
    rng = np.random.default_rng(seed)
    truth = np.concatenate([np.arange(classes), rng.integers(classes, size=30)])
    logits = (
        coarse(rng, len(truth), 2)
        if classes == 2
        else torch.from_numpy(rng.normal(size=(len(truth), classes)))
    )
    chances, called = logits.softmax(dim=1).numpy(), logits.argmax(dim=1)
    ranked = (truth, logits[:, 1] - logits[:, 0]) if classes == 2 else (np.eye(classes)[truth], chances)
    assert usual_scores("classes", logits, torch.from_numpy(truth), ("y",), "accuracy") == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, called),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, called),
            "macro_f1": metrics.f1_score(truth, called, average="macro"),
            "rocauc": metrics.roc_auc_score(*ranked),
            "ap": metrics.average_precision_score(*ranked),
        }
    )


@given(seed=SEEDS)
def test_several_yes_no_targets_with_missing_labels(seed):
    rng = np.random.default_rng(seed)
    truth = np.concatenate([[[0, 0], [1, 1]], rng.choice([0, 1, np.nan], (30, 2))])
    logits = coarse(rng, *truth.shape)
    scores = usual_scores("binary", logits, torch.from_numpy(truth), ("a", "b"), "rocauc")
    for name, labels, own in zip("ab", truth.T, logits.T.numpy(), strict=True):
        labels, own = labels[~np.isnan(labels)], own[~np.isnan(labels)]
        assert scores[f"ap/{name}"] == pytest.approx(metrics.average_precision_score(labels, own))
        assert scores[f"f1/{name}"] == pytest.approx(metrics.f1_score(labels, own > 0))
        assert scores[f"balanced_accuracy/{name}"] == pytest.approx(
            metrics.balanced_accuracy_score(labels, own > 0)
        )
    for whole, part in (("macro_f1", "f1"), ("rocauc", "rocauc")):
        assert scores[whole] == pytest.approx((scores[f"{part}/a"] + scores[f"{part}/b"]) / 2)


@given(seed=SEEDS)
def test_numbers(seed):
    rng = np.random.default_rng(seed)
    truth, predicted = coarse(rng, 2, 30, 1)
    assert usual_scores("regression", predicted, truth, ("y",), "rmse") == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(truth, predicted),
            "mae": metrics.mean_absolute_error(truth, predicted),
            "r2": metrics.r2_score(truth, predicted),
            "spearman": spearmanr(truth, predicted).statistic,
        }
    )


def test_a_score_that_is_not_defined_is_left_out_and_many_targets_keep_one_each():
    assert usual_scores("regression", torch.rand(4, 1), torch.ones(4, 1), ("y",), "rmse").keys() == {
        "rmse",
        "mae",
    }
    assert usual_scores("regression", torch.ones(4, 1), torch.rand(4, 1), ("y",), "rmse")["spearman"] == 0
    scores = usual_scores("regression", *torch.rand(2, 5, 40), tuple(map(str, range(40))), "mae")
    assert (len(scores), "mae/39" in scores) == (44, True)


def test_the_leaderboard_knows_each_metrics_direction():
    assert all(metric.higher_is_better != (name in LOWER_IS_BETTER) for name, metric in METRICS.items())


def test_balanced_weights_are_scikit_learns():
    task = make_cell("task=counting", "task.class_weights=balanced", "task.label_fraction=0.3").task
    truth = task.targets[task.parts["train"]]
    logits = torch.randn(len(truth), task.outputs)
    weights = compute_sample_weight("balanced", truth)
    assert np.ptp(weights) > 0
    expected = metrics.log_loss(truth, logits.double().softmax(dim=1), sample_weight=weights)
    assert task._loss(logits, truth).item() == pytest.approx(expected, rel=1e-5)


def test_balanced_weights_of_a_yes_no_target(real_data):
    task = make_cell("task=molbace", "task.class_weights=balanced").task
    truth = task.targets[task.parts["train"]]
    logits = torch.randn_like(truth)
    losses = [
        metrics.log_loss(labels, own.sigmoid(), sample_weight=compute_sample_weight("balanced", labels))
        for labels, own in ((a[~a.isnan()], b[~a.isnan()]) for a, b in zip(truth.T, logits.T, strict=True))
    ]
    expected = np.average(losses, weights=(~truth.isnan()).sum(dim=0))
    assert task._loss(logits, truth).item() == pytest.approx(expected, rel=1e-5)


def test_a_control_takes_the_weights_or_says_that_it_cannot():
    words = "variant=svm,constant", "task.class_weights=null,balanced", "wandb.mode=disabled"
    plain, weighted, _, constant = run(*words)
    assert plain.test["loss"] != weighted.test["loss"]
    assert constant.status == "not applicable"
