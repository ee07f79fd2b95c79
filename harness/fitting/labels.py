"""Blending models of labels on nodes or graphs."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...tasks.data import Dataset, Part
from ...tasks.estimator import Estimator
from ...tasks.predictions import Predictions, class_names, target_names
from ...tasks.preprocessing import Preprocessing
from ...tasks.supervised.base import Supervised
from ...tasks.task import MOST_STORED_CLASSES
from ..running.restoring import Restored
from .blend import Blend, Member
from .calibration import calibrated
from .compounds import Compounds
from .pooling import Loss, Pool, fitted_pool, weighted_mean

# A forest's probability of 0 must not outvote all others. The bound is soft, and keeps the rows' order.
MOST_LOGIT = 8.0


def common_outputs(estimator: Estimator, part: Part) -> Tensor:
    """Numbers without their run's scaling, or bounded logits."""
    task = estimator.task
    assert isinstance(task, Supervised)
    outputs = estimator.predict(part).outputs.double()
    if task.kind == "regression":
        return task.in_targets_units(outputs)
    logits = outputs.log_softmax(dim=1) if task.kind == "classes" else outputs
    return MOST_LOGIT * torch.tanh(logits / MOST_LOGIT)


def values_of(fitted: Preprocessing, outputs: Tensor) -> np.ndarray:
    """Probabilities, or the numbers as they are."""
    if fitted.target_kind == "regression":
        return outputs.numpy()
    return (outputs.softmax(dim=1) if fitted.target_kind == "classes" else outputs.sigmoid()).numpy()


def values_for(pool: Pool, runs: Sequence[Restored], data: Dataset) -> np.ndarray:
    """The blend's answers for new rows."""
    estimators = (run.estimator_on(replace(data, fitted=run.preprocessing)) for run in runs)
    return values_of(runs[0].preprocessing, pool([common_outputs(each, "test") for each in estimators]))


def blend_labels(members: list[Member], compounds: Compounds | None) -> Blend:
    tasks: list[Any] = [spec.task for spec in members[0].specs]
    task, fitted = tasks[0], tasks[0].preprocessing
    held_out, tested = zip(*map(_predicted, members), strict=True)
    held_out = torch.stack(held_out)
    targets = torch.cat([each.targets[each.parts["valid"]] for each in tasks])
    pool = _pool(task.kind, held_out, targets, has_folds=len(tasks) > 1)
    blended = pool(list(held_out[pool.members]))
    folds = zip(tasks, blended.split([len(each.parts["valid"]) for each in tasks]), strict=True)
    by_fold = [_score(own, outputs, "valid") for own, outputs in folds]
    similarity = None
    if compounds is not None:
        nearest = (
            compounds[each.parts["train"]].nearest(compounds.bits[each.parts["valid"]]) for each in tasks
        )
        similarity = np.concatenate([each[0] for each in nearest])
    calibration = calibrated(
        fitted, values_of(fitted, blended), _as_columns(targets), similarity, task.metric.name
    )

    # All is chosen. From here on the test labels are looked at.
    outputs = pool([tested[place] for place in pool.members])
    values, truth = values_of(fitted, outputs), _as_columns(task.targets[task.parts["test"]])
    neighbours = {}
    if compounds is not None:
        trained = compounds[torch.cat([each.parts["train"] for each in tasks]).unique()]
        neighbours = trained.columns(compounds.bits[task.parts["test"]], calibration.least_similarity)
    predicted = calibration.columns(fitted, values, neighbours.get("pred_similarity"), MOST_STORED_CLASSES)
    return Blend(
        pool,
        {key: fmean(each[key] for each in by_fold if key in each) for key in by_fold[0]},
        _score(task, outputs, "test"),
        task.row_names("test") | _measured(fitted, truth) | predicted | neighbours,
        [_score(task, each, "test")[task.metric.name] for each in tested],
        calibration,
        values,
        truth,
    )


def _predicted(member: Member) -> tuple[Tensor, Tensor]:
    """Each fold's own validation rows, one after another, and the folds' mean for the test rows."""
    estimators = map(member.estimator, range(len(member.runs)))
    found = [(common_outputs(each, "valid"), common_outputs(each, "test")) for each in estimators]
    held_out, tested = zip(*found, strict=True)
    return torch.cat(held_out), torch.stack(tested).mean(dim=0)


def _pool(kind: str, outputs: Tensor, targets: Tensor, has_folds: bool) -> Pool:
    if kind == "classes":
        return fitted_pool(outputs, lambda logits: F.cross_entropy(logits, targets, reduction="sum"))
    if kind == "binary":
        return fitted_pool(outputs, _over_labels(F.binary_cross_entropy_with_logits, targets.double()))
    numbers = targets.double().numpy()
    mean, std = torch.tensor(np.nanmean(numbers, axis=0)), torch.tensor(np.nanstd(numbers, axis=0))
    std[std == 0] = 1
    if not has_folds:
        # One validation part may span a narrow range, and a slope from there would flatten all predictions.
        return weighted_mean(((outputs - targets) / std)[:, ~targets.isnan()].numpy())
    pool = fitted_pool((outputs - mean) / std, _over_labels(F.mse_loss, (targets - mean) / std))
    return replace(pool, bias=(torch.tensor(pool.bias) * std + (1 - sum(pool.weights)) * mean).tolist())


def _over_labels(criterion: Any, targets: Tensor) -> Loss:
    is_labelled = ~targets.isnan()
    return lambda outputs: criterion(outputs[is_labelled], targets[is_labelled], reduction="sum")


def _score(task: Supervised, outputs: Tensor, part: Part) -> dict[str, float]:
    outputs = (outputs - task.mean) / task.std if task.kind == "regression" else outputs
    return task.all_scores(Predictions(outputs.float()), part)


def _as_columns(targets: Tensor) -> np.ndarray:
    return targets.double().reshape(len(targets), -1).numpy()


def _measured(fitted: Preprocessing, truth: np.ndarray) -> dict[str, Any]:
    columns = {}
    for place, (name, labels) in enumerate(zip(target_names(fitted), truth.T, strict=True)):
        if fitted.target_kind == "regression":
            measured = (10**labels if fitted.log_targets else labels).astype(np.float32)
            # The labels are held in single precision, whose last digits are noise.
            columns[f"{name}_measured"] = np.array([float(f"{each:.6g}") for each in measured])
        else:
            classes = np.array(
                [*class_names(fitted.class_names, max(fitted.schema.outputs, 2), place), ""], object
            )
            columns[f"{name}_measured"] = classes[np.nan_to_num(labels, nan=-1).astype(int)]
    return columns
