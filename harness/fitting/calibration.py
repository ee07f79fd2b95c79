"""What held-out predictions say of new ones: intervals, thresholds, and where a model's knowledge ends."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.optimize import nnls

from ...tasks.predictions import Postprocessed, class_names, named_columns, target_names
from ...tasks.preprocessing import Preprocessing

COVERAGE = 0.9
# This share of the held-out molecules would be marked as outside.
OUTSIDE_SHARE = 0.02


@dataclass(frozen=True)
class Calibration:
    half_widths: list[tuple[float, float] | None] = field(default_factory=list)
    """For each number: a and b of a + b · (1 − similarity). None where too few rows were held out."""
    thresholds: list[float] = field(default_factory=list)
    """For each target of two classes: the least probability that is called positive."""
    least_similarity: float = 0.0

    def columns(
        self,
        fitted: Preprocessing,
        values: np.ndarray,
        similarity: np.ndarray | None,
        most_classes: float = np.inf,
    ) -> dict[str, Any]:
        """`values` are probabilities, or numbers as they are learned, which may be logarithms."""
        unscaled = (lambda numbers: 10**numbers) if fitted.log_targets else (lambda numbers: numbers)
        plain = named_columns(fitted, [Postprocessed(unscaled(values))], most_classes)
        names = target_names(fitted)
        for place, threshold in enumerate(self.thresholds):
            classes = np.array(class_names(fitted.class_names, 2, place), dtype=object)
            plain[f"{names[place]}_pred"] = classes[
                (positive_chances(fitted, values)[:, place] >= threshold) * 1
            ]
        if not self.half_widths:
            return plain
        columns = {}
        for name, centre, reach in zip(names, values.T, self.reach(len(values), similarity).T, strict=True):
            columns[f"{name}_pred"] = plain[f"{name}_pred"]
            columns[f"{name}_pred_low"] = unscaled(centre - reach)
            columns[f"{name}_pred_high"] = unscaled(centre + reach)
        return columns

    def reach(self, rows: int, similarity: np.ndarray | None) -> np.ndarray:
        """(rows, targets): half of each interval's width."""
        return _terms(rows, similarity) @ np.array([each or (np.nan, np.nan) for each in self.half_widths]).T


def positive_chances(fitted: Preprocessing, probabilities: np.ndarray) -> np.ndarray:
    """A column for each target that has two classes."""
    if fitted.target_kind == "binary":
        return probabilities
    return (
        probabilities[:, 1:]
        if fitted.target_kind == "classes" and fitted.schema.outputs == 2
        else probabilities[:, :0]
    )


def calibrated(
    fitted: Preprocessing, values: np.ndarray, truth: np.ndarray, similarity: np.ndarray | None, metric: str
) -> Calibration:
    """From held-out rows. `truth` has a column for each target."""
    least = 0.0 if similarity is None else float(np.quantile(similarity, OUTSIDE_SHARE))
    if fitted.target_kind == "regression":
        terms = _terms(len(values), similarity)
        return Calibration([_half_width(errors, terms) for errors in np.abs(values - truth).T], [], least)
    # Accuracy is best at a half, and the rows that it scores as positive should be called so.
    chances = positive_chances(fitted, values).T[: 0 if metric == "accuracy" else None]
    return Calibration([], [_threshold(*each) for each in zip(chances, truth.T, strict=False)], least)


def _terms(rows: int, similarity: np.ndarray | None) -> np.ndarray:
    return np.stack([np.ones(rows), np.zeros(rows) if similarity is None else 1 - similarity], axis=1)


def _half_width(errors: np.ndarray, terms: np.ndarray) -> tuple[float, float] | None:
    """The conformal quantile of the errors, in units of the error to be expected at each similarity."""
    terms, errors = terms[~np.isnan(errors)], errors[~np.isnan(errors)]
    rank = math.ceil((len(errors) + 1) * COVERAGE)
    if rank > len(errors):
        return None
    base, slope = nnls(terms, errors)[0]
    # Even a training compound's stereoisomer, whose similarity is 1, is not known exactly.
    base = max(base, errors.mean() / 4, 1e-12)
    factor = np.sort(errors / (terms @ [base, slope]))[rank - 1]
    return float(factor * base), float(factor * slope)


def _threshold(chances: np.ndarray, truth: np.ndarray) -> float:
    """The one with the best balanced accuracy, half way between two rows' probabilities."""
    from sklearn.metrics import roc_curve

    chances, truth = chances[~np.isnan(truth)], truth[~np.isnan(truth)]
    if len(np.unique(truth)) < 2:
        return 0.5
    false_rates, true_rates, cuts = roc_curve(truth, chances, drop_intermediate=False)
    best = int((true_rates - false_rates).argmax())
    return float(cuts[best : best + 2].mean()) if best else 0.5
