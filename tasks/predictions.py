"""Predictions for a part's rows: as a task scores them, and as the named columns that a user reads."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from .preprocessing import Preprocessing


class Predictions(NamedTuple):
    """Any kind of estimator can make these."""

    outputs: Tensor
    """A row for each of the part's rows: logits, or numbers that are preprocessed as the targets are.
    In a ranking task, the filtered ranks of each triple's head and tail."""
    forces: Tensor | None = None
    """(atoms, 3), one structure after another."""
    embeddings: Tensor | None = None


@dataclass(frozen=True)
class Postprocessed:
    """Predictions with the preprocessing undone, so that those of different runs can be averaged."""

    values: np.ndarray
    """(rows, outputs): probabilities, or numbers in the targets' own units."""
    embeddings: np.ndarray | None = None
    forces: list[np.ndarray] | None = None
    """(atoms, 3) for each structure."""

    def is_finite(self) -> np.ndarray:
        """Whether each row is finite."""
        finite_forces = True if self.forces is None else [np.isfinite(each).all() for each in self.forces]
        return np.isfinite(self.values).all(axis=1) & np.array(finite_forces)


def target_names(fitted: Preprocessing) -> tuple[str, ...]:
    if fitted.target_names:
        return fitted.target_names
    if fitted.target_kind == "classes" or fitted.schema.outputs <= 1:
        return ("label",)
    return tuple(f"label{place}" for place in range(fitted.schema.outputs))


def class_names(given: tuple[tuple[str, ...], ...], count: int, target: int = 0) -> tuple[str, ...]:
    return given[target] if given else tuple(map(str, range(count)))


def named_columns(
    fitted: Preprocessing, members: list[Postprocessed], most_classes: float = np.inf
) -> dict[str, Any]:
    """The mean of an ensemble's members and, if it has several, their standard deviation.

    With more classes than `most_classes`, only the likeliest one's probability is given.
    """
    values = np.stack([each.values for each in members])
    is_ensemble = len(members) > 1
    columns = {}
    for place, name in enumerate(target_names(fitted)):
        if fitted.target_kind == "regression":
            own = values[:, :, place]
            mean = np.exp(np.log(own).mean(axis=0)) if fitted.log_targets else own.mean(axis=0)
            columns[f"{name}_pred"] = mean
        else:
            probabilities = values
            if fitted.target_kind == "binary":
                probabilities = np.stack([1 - values[:, :, place], values[:, :, place]], axis=2)
            classes = class_names(fitted.class_names, probabilities.shape[2], place)
            means = probabilities.mean(axis=0)
            own = probabilities[:, np.arange(len(means)), means.argmax(axis=1)]
            columns[f"{name}_pred"] = np.array(classes, dtype=object)[means.argmax(axis=1)]
            if len(classes) > most_classes:
                columns[f"{name}_pred_probability"] = means.max(axis=1)
            else:
                for each, column in zip(classes, means.T, strict=True):
                    columns[f"{name}_pred_p({each})"] = column
        if is_ensemble:
            columns[f"{name}_pred_std"] = own.std(axis=0, ddof=1)
    if members[0].forces is not None:
        forces = [np.stack(each) for each in zip(*(member.forces or [] for member in members), strict=True)]
        columns["forces_pred"] = [" ".join(f"{x:.7g}" for x in each.mean(axis=0).flat) for each in forces]
        if is_ensemble:
            columns["forces_pred_std"] = [np.sqrt(each.var(axis=0, ddof=1).mean()) for each in forces]
    return columns
