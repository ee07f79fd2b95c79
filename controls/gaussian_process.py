from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from ..tasks import GraphPrediction
from ..tasks.data import Part
from ..tasks.estimator import Checkpoints, Report
from ..tasks.features.molecules import tanimoto
from ..tasks.task import Task
from ..variants.nn.arguments import Positive
from ..variants.stack.settings import NotApplicableError
from .base import Control

MOST_ROWS = 12_000
ROWS_AT_ONCE = 1024
# The slope of the sigmoid at a half is a quarter, so this makes a logit of a mean of 0 and 1.
TO_LOGIT = 4


class GaussianProcess(Control):
    """The posterior mean k(x, X) (k(X, X) + noise · I)⁻¹ y, for molecules (Ralaivola et al. 2005).

    k is the mean of Tanimoto's similarity of Morgan counts, that of atom pairs, and, where the task has
    descriptors, a Gaussian kernel of those. Classes are learned as the numbers 0 and 1.
    """

    def __init__(self, task: Task, seed: int, *, noise: Positive = 0.1) -> None:
        super().__init__(task, seed)
        if not (isinstance(task, GraphPrediction) and task.has_molecules):
            raise NotApplicableError("needs molecules")
        if len(task.parts["train"]) > MOST_ROWS and not task.is_restored:
            raise NotApplicableError(f"takes at most {MOST_ROWS:,} training rows, as its time is cubic")
        self.molecules = task
        self.noise = noise

    def fit(self, report: Report, checkpoints: Checkpoints) -> None:
        rows = self.task.parts["train"]
        means = self.mean_labels()
        weights = np.zeros((len(rows), len(means)))
        self.arrays = {
            "counts": self.molecules.packed_counts[rows].numpy(),
            "descriptors": self.molecules.descriptors[rows].numpy(),
            "means": means,
            "weights": weights,
        }
        kernel = torch.cat(list(self._kernel_rows(rows)))
        kernel.diagonal().add_(self.noise)
        for column, labelled, labels in self.label_columns():
            factor = torch.linalg.cholesky(kernel[labelled][:, labelled].double())
            centred = torch.from_numpy(labels - means[column])[:, None]
            weights[labelled, column] = torch.cholesky_solve(centred, factor)[:, 0].numpy()

    def _kernel_rows(self, rows: Tensor) -> Iterator[Tensor]:
        known = _unpacked(self.arrays["counts"])
        described = torch.from_numpy(self.arrays["descriptors"])
        mean_squared_distance = 2 * described.var(dim=0, correction=0).sum() if described.numel() else 0
        for piece in rows.split(ROWS_AT_ONCE):
            kernels = [*map(tanimoto, _unpacked(self.molecules.packed_counts[piece].numpy()), known)]
            if mean_squared_distance:
                distances = torch.cdist(self.molecules.descriptors[piece], described)
                kernels.append(torch.exp(-distances.square() / mean_squared_distance))
            yield torch.stack(kernels).mean(dim=0)

    def outputs(self, part: Part) -> np.ndarray:
        pieces = [each.numpy() @ self.arrays["weights"] for each in self._kernel_rows(self.task.parts[part])]
        means = np.concatenate(pieces) + self.arrays["means"]
        return means if self.supervised.kind == "regression" else TO_LOGIT * (means - 0.5)


def _unpacked(counts: np.ndarray) -> list[Tensor]:
    return [torch.from_numpy(np.unpackbits(each, axis=1)).float() for each in counts.swapaxes(0, 1)]
