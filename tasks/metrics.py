"""Metrics of predictions against targets. A missing label counts in none of them.

They equal scikit-learn's, which take a second to import, and a tenth of an epoch on a graph of middling size.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .data.ogb_evaluator import graph_evaluator

type ColumnScore = Callable[[np.ndarray, np.ndarray], float]
"""Of one target's labels and predictions."""

POSITIVE = slice(1, None)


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
    """The share of (positive, negative) pairs that are in the right order, with ties as halves."""
    positives, negatives = np.sort(scores[truth == 1]), np.sort(scores[truth != 1])
    below = sum(int(negatives.searchsorted(positives, side).sum()) for side in ("left", "right"))
    return below / (2 * len(positives) * len(negatives))


def _average_precision(truth: np.ndarray, scores: np.ndarray) -> float:
    """The mean over the positives of the precision among all rows that score at least as high."""
    positives = np.sort(scores[truth == 1])
    right, found = (len(each) - each.searchsorted(positives) for each in (positives, np.sort(scores)))
    return float((right / found).mean())


def _labelled_columns(predictions: Tensor, targets: Tensor) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for truth, column in zip(targets.T.numpy(), predictions.T.numpy(), strict=True):
        if (is_labelled := ~np.isnan(truth)).any():
            yield truth[is_labelled], column[is_labelled]


def _mean(scores: Iterable[float]) -> float:
    return fmean(list(scores) or [math.nan])


def _ranking_score(score: ColumnScore, logits: Tensor, targets: Tensor) -> float:
    """The mean over the targets that have both classes. Of many classes, each stands against the rest."""
    if targets.dim() == 1 and logits.shape[1] == 2:
        logits, targets = logits[:, 1:] - logits[:, :1], targets[:, None].float()
    elif targets.dim() == 1:
        is_class = targets[:, None] == torch.arange(logits.shape[1])
        logits, targets = logits.double().log_softmax(dim=1), is_class.float()
    columns = _labelled_columns(logits, targets)
    return _mean(score(truth, column) for truth, column in columns if 0 < truth.sum() < len(truth))


def _class_counts(logits: Tensor, targets: Tensor) -> Iterator[list[np.ndarray]]:
    """For each target: each class's hits, its true rows, and its predicted rows."""
    if targets.dim() == 1:
        columns, classes = [(targets.numpy(), logits.argmax(dim=1).numpy())], logits.shape[1]
    else:
        columns, classes = _labelled_columns(logits > 0, targets), 2
    for truth, predicted in columns:
        counted = truth[truth == predicted], truth, predicted
        yield [np.bincount(each.astype(int), minlength=classes) for each in counted]


def _balanced_accuracy(logits: Tensor, targets: Tensor) -> float:
    counts = _class_counts(logits, targets)
    return _mean((right[true > 0] / true[true > 0]).mean() for right, true, _ in counts)


def _f1(classes: slice, logits: Tensor, targets: Tensor) -> float:
    """The mean over those of the classes that occur or are predicted."""
    return _mean(
        2 * hit / total
        for right, true, predicted in _class_counts(logits, targets)
        for hit, total in zip(right[classes], (true + predicted)[classes], strict=True)
        if total
    )


def _macro_f1(logits: Tensor, targets: Tensor) -> float:
    """Several yes/no targets are themselves the classes."""
    return _f1(POSITIVE if targets.shape[1:].numel() > 1 else slice(None), logits, targets)


def _fit_score(score: ColumnScore, predictions: Tensor, targets: Tensor) -> float:
    """The mean over the targets that vary."""
    columns = _labelled_columns(predictions.double(), targets.double())
    return _mean(score(truth, column) for truth, column in columns if np.ptp(truth))


def _r2(truth: np.ndarray, predicted: np.ndarray) -> float:
    return float(1 - np.square(truth - predicted).mean() / truth.var())


def _spearman(truth: np.ndarray, predicted: np.ndarray) -> float:
    """A constant prediction puts nothing in order, and scores 0."""

    def ranks(values: np.ndarray) -> np.ndarray:
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        return (counts.cumsum() - counts / 2)[places]

    return float(np.corrcoef(ranks(truth), ranks(predicted))[0, 1]) if np.ptp(predicted) else 0.0


def _mean_error(power: int, predictions: Tensor, targets: Tensor) -> float:
    return torch.nanmean((predictions - targets).abs() ** power, dim=0).pow(1 / power).mean().item()


METRICS = {
    "accuracy": Metric("accuracy", True, _accuracy),
    "balanced_accuracy": Metric("balanced_accuracy", True, _balanced_accuracy),
    "macro_f1": Metric("macro_f1", True, _macro_f1),
    "rocauc": Metric("rocauc", True, partial(_ranking_score, _area_under_roc)),
    "ap": Metric("ap", True, partial(_ranking_score, _average_precision)),
    "rmse": Metric("rmse", False, partial(_mean_error, 2)),
    "mae": Metric("mae", False, partial(_mean_error, 1)),
    "r2": Metric("r2", True, partial(_fit_score, _r2)),
    "spearman": Metric("spearman", True, partial(_fit_score, _spearman)),
}
# The metrics that fit each kind of target. The first is the default.
FITTING_METRICS = {
    "classes": ["accuracy", "balanced_accuracy", "macro_f1", "rocauc", "ap"],
    "binary": ["rocauc", "ap", "accuracy", "balanced_accuracy", "macro_f1"],
    "regression": ["rmse", "mae", "r2", "spearman"],
}
# Beyond so many targets, each one's own score is kept for one metric only, so that records stay small.
MOST_FULLY_SCORED = 32


def usual_scores(
    kind: str, predictions: Tensor, targets: Tensor, names: tuple[str, ...], selecting: str
) -> dict[str, float]:
    """All the metrics that are defined here, and for several targets each one's own as METRIC/NAME."""
    metrics: dict[str, Any] = {name: METRICS[name].compute for name in FITTING_METRICS[kind]}
    scores = {name: compute(predictions, targets) for name, compute in metrics.items()}
    if len(names) > MOST_FULLY_SCORED:
        kept = selecting if selecting in metrics else FITTING_METRICS[kind][0]
        metrics = {kept: metrics[kept]}
    if metrics.pop("macro_f1", None):
        metrics["f1"] = partial(_f1, POSITIVE)
    for place, target in enumerate(names if len(names) > 1 else ()):
        own = predictions[:, place, None], targets[:, place, None]
        scores |= {f"{name}/{target}": compute(*own) for name, compute in metrics.items()}
    return {name: float(score) for name, score in scores.items() if math.isfinite(score)}


def named_metric(name: str) -> Metric:
    """One of `METRICS`, or OGB's evaluator for the set of that name."""
    if name in METRICS:
        return METRICS[name]
    evaluator = graph_evaluator(name)

    def compute(predictions: Tensor, targets: Tensor) -> float:
        return float(evaluator.eval({"y_true": targets, "y_pred": predictions})[evaluator.eval_metric])

    return Metric(evaluator.eval_metric, METRICS[evaluator.eval_metric].higher_is_better, compute)
