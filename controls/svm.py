from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from ..tasks.data import Part
from ..tasks.estimator import Checkpoints, Report
from ..tasks.task import Task
from ..variants.nn.arguments import Positive
from ..variants.stack.settings import NotApplicableError
from .base import Control

MOST_ROWS = 50_000
KERNEL_ENTRIES_AT_ONCE = 2**23


class SVM(Control):
    """scikit-learn's support vector machine with the kernel exp(−γ |x − y|²), one for each output.

    γ is `sharpness` over the mean squared distance between two training rows. Its logits are its margins, so
    its probabilities rank the rows, and are not calibrated.
    """

    needs_features = True
    takes_class_weights = True

    def __init__(self, task: Task, seed: int, *, cost: Positive = 3.0, sharpness: Positive = 1.0) -> None:
        super().__init__(task, seed)
        if len(task.parts["train"]) > MOST_ROWS and not task.is_restored:
            raise NotApplicableError(f"takes at most {MOST_ROWS:,} training rows, as its time is quadratic")
        self.cost = cost
        self.sharpness = sharpness

    def fit(self, report: Report, checkpoints: Checkpoints) -> None:
        from sklearn.svm import SVC, SVR

        features = self.supervised.flat_features("train").astype(float)
        variance = ((features * features).mean(axis=0) - features.mean(axis=0) ** 2).sum()
        gamma: Any = self.sharpness / (2 * variance) if variance > 0 else 1.0
        is_regression = self.supervised.kind == "regression"
        weights = np.zeros((features.shape[0], self.supervised.outputs))
        # An output whose labels are all alike keeps its constant.
        offsets = self.as_outputs(self.mean_labels())
        for column, rows, labels in self.label_columns():
            if np.ptp(labels):
                machine: Any = (SVR if is_regression else SVC)(C=self.cost, gamma=gamma, **self.class_weight)
                machine.fit(features[rows], labels)
                weights[rows[machine.support_], column] = csr_array(machine.dual_coef_).toarray()[0]
                offsets[column] = machine.intercept_[0]
        used = np.flatnonzero(weights.any(axis=1))
        vectors = csr_array(features[used])
        self.arrays = {"weights": weights[used], "offsets": offsets, "gamma": np.array(gamma)}
        self.arrays |= {name: getattr(vectors, name) for name in ("data", "indices", "indptr")}

    def outputs(self, part: Part) -> np.ndarray:
        from sklearn.metrics.pairwise import rbf_kernel

        arrays = self.arrays
        features = self.supervised.flat_features(part).astype(float)
        (count, width), weights = features.shape, arrays["weights"]
        vectors = csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), (len(weights), width))
        vectors = vectors if issparse(features) else vectors.toarray()
        margins = np.tile(arrays["offsets"], (count, 1))
        step = KERNEL_ENTRIES_AT_ONCE // (len(weights) + 1)
        for start in range(0, count if len(weights) else 0, step):
            rows = slice(start, start + step)
            margins[rows] += rbf_kernel(features[rows], vectors, float(arrays["gamma"])) @ weights
        return margins
