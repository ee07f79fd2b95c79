"""Metrics of predictions against targets. A missing label counts in none of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from .data.ogb_evaluator import graph_evaluator


@dataclass(frozen=True)
class Metric:
    name: str
    higher_is_better: bool
    compute: Callable[[Tensor, Tensor], float] | None = None
    """Takes the predictions (logits, or numbers in the targets' units) and the targets, on the CPU."""


def hits(logits: Tensor, classes: Tensor) -> Tensor:
    return (logits.argmax(dim=1) == classes).sum()


def _accuracy(logits: Tensor, targets: Tensor) -> float:
    if targets.dim() == 1:
        return hits(logits, targets).item() / len(targets)
    return ((logits > 0) == targets)[~targets.isnan()].double().mean().item()


def _area_under_roc(truth: np.ndarray, scores: np.ndarray) -> float:
    """The share of (positive, negative) pairs that are in the right order, with ties as halves.

    scikit-learn's takes a second to import, and a tenth of an epoch on a graph of middling size.
    """
    positives, negatives = np.sort(scores[truth == 1]), np.sort(scores[truth != 1])
    below = sum(int(negatives.searchsorted(positives, side).sum()) for side in ("left", "right"))
    return below / (2 * len(positives) * len(negatives))


def _average_precision(truth: np.ndarray, scores: np.ndarray) -> float:
    return import_module("sklearn.metrics").average_precision_score(truth, scores)


def _ranking_score(
    score: Callable[[np.ndarray, np.ndarray], float], logits: Tensor, targets: Tensor
) -> float:
    """The mean over the tasks that have both classes."""
    if targets.dim() == 1:
        logits, targets = logits[:, 1:] - logits[:, :1], targets[:, None].float()
    columns = (
        (truth[~np.isnan(truth)], column[~np.isnan(truth)])
        for truth, column in zip(targets.T.numpy(), logits.T.numpy(), strict=True)
    )
    return fmean(score(truth, column) for truth, column in columns if 0 < truth.sum() < len(truth))


def _mean_error(power: int, predictions: Tensor, targets: Tensor) -> float:
    return torch.nanmean((predictions - targets).abs() ** power, dim=0).pow(1 / power).mean().item()


METRICS = {
    "accuracy": Metric("accuracy", True, _accuracy),
    "rocauc": Metric("rocauc", True, partial(_ranking_score, _area_under_roc)),
    "ap": Metric("ap", True, partial(_ranking_score, _average_precision)),
    "rmse": Metric("rmse", False, partial(_mean_error, 2)),
    "mae": Metric("mae", False, partial(_mean_error, 1)),
}


def named_metric(name: str) -> Metric:
    """One of `METRICS`, or OGB's evaluator for the set of that name."""
    if name in METRICS:
        return METRICS[name]
    evaluator = graph_evaluator(name)

    def compute(predictions: Tensor, targets: Tensor) -> float:
        return float(evaluator.eval({"y_true": targets, "y_pred": predictions})[evaluator.eval_metric])

    return Metric(evaluator.eval_metric, METRICS[evaluator.eval_metric].higher_is_better, compute)
