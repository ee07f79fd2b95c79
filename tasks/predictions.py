"""What models say of rows, as named columns. Several models give their mean and their spread."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .preprocessing import Preprocessing


@dataclass(frozen=True)
class Predicted:
    values: np.ndarray
    """(rows, outputs): probabilities, or numbers in the targets' own units."""
    embeddings: np.ndarray | None = None
    forces: list[np.ndarray] | None = None
    """(atoms, 3) for each structure."""

    def is_finite(self) -> np.ndarray:
        """For each row."""
        finite_forces = True if self.forces is None else [np.isfinite(each).all() for each in self.forces]
        return np.isfinite(self.values).all(axis=1) & np.array(finite_forces)


def target_names(fitted: Preprocessing) -> tuple[str, ...]:
    count = 1 if fitted.target_kind == "classes" else max(1, fitted.schema.outputs)
    return fitted.target_names or (
        ("label",) if count == 1 else tuple(f"label{place}" for place in range(count))
    )


def class_names(given: tuple[tuple[str, ...], ...], count: int, target: int = 0) -> tuple[str, ...]:
    return given[target] if given else tuple(map(str, range(count)))


def named_columns(
    fitted: Preprocessing, members: list[Predicted], most_classes: float = np.inf
) -> dict[str, Any]:
    """With more classes than `most_classes`, only the likeliest one's probability is given."""
    values, columns, is_ensemble = np.stack([each.values for each in members]), {}, len(members) > 1
    for place, name in enumerate(target_names(fitted)):
        if fitted.target_kind == "regression":
            own = values[:, :, place]
            columns[f"{name}_pred"] = (
                np.exp(np.log(own).mean(axis=0)) if fitted.log_targets else own.mean(axis=0)
            )
        else:
            is_binary = fitted.target_kind == "binary"
            names = class_names(fitted.class_names, 2 if is_binary else fitted.schema.outputs, place)
            shares = np.stack([1 - values[:, :, place], values[:, :, place]], axis=2) if is_binary else values
            means = shares.mean(axis=0)
            own = shares[:, np.arange(len(means)), means.argmax(axis=1)]
            columns[f"{name}_pred"] = np.array(names, dtype=object)[means.argmax(axis=1)]
            if len(names) > most_classes:
                columns[f"{name}_pred_probability"] = means.max(axis=1)
            else:
                columns |= {
                    f"{name}_pred_p({each})": column for each, column in zip(names, means.T, strict=True)
                }
        if is_ensemble:
            columns[f"{name}_pred_std"] = own.std(axis=0, ddof=1)
    if members[0].forces is not None:
        forces = [np.stack(each) for each in zip(*(member.forces or [] for member in members), strict=True)]
        columns["forces_pred"] = [
            " ".join(f"{number:.7g}" for number in each.mean(axis=0).flat) for each in forces
        ]
        if is_ensemble:
            columns["forces_pred_std"] = [np.sqrt(each.var(axis=0, ddof=1).mean()) for each in forces]
    return columns
