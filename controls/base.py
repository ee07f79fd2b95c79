"""What the controls share: the training labels as numbers, and a file of plain arrays."""

from abc import abstractmethod
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, ClassVar
from zipfile import BadZipFile

import numpy as np
import torch

from ..tasks.data import DataError, Part
from ..tasks.estimator import Estimator
from ..tasks.predictions import Predictions
from ..tasks.supervised.base import Supervised
from ..tasks.task import Task
from ..variants.stack.settings import NotApplicableError

FILE = "control.npz"
# A probability of 0 or 1 would have an infinite logit.
LEAST_PROBABILITY = 1e-9


class Control(Estimator):
    revision: ClassVar[int] = 1
    needs_features: ClassVar[bool] = False
    takes_class_weights: ClassVar[bool] = False

    def __init__(self, task: Task, seed: int) -> None:
        super().__init__(task, seed)
        if not isinstance(task, Supervised):
            raise NotApplicableError("predicts the labels of nodes and graphs, and nothing else")
        if self.needs_features and not task.has_features:
            raise NotApplicableError("needs node features")
        if task.class_weights is not None and not self.takes_class_weights:
            raise NotApplicableError("takes no task.class_weights")
        self.class_weight: dict[str, Any] = {} if task.class_weights is None else {"class_weight": "balanced"}
        """As scikit-learn's classifiers take it."""
        self.supervised = task
        self.arrays: dict[str, np.ndarray] = {}
        """All that it has learned."""

    @abstractmethod
    def outputs(self, part: Part) -> np.ndarray:
        """Logits, or numbers that are scaled as `labels` are."""

    def labels(self) -> np.ndarray:
        """(training rows, outputs), with NaN for none. Classes are one-hot, and a regression is scaled."""
        task = self.supervised
        targets = task.targets[task.parts["train"]].numpy()
        if task.kind == "classes":
            return np.where(targets[:, None] >= 0, targets[:, None] == np.arange(task.outputs), np.nan)
        return (targets.astype(float) - task.mean.cpu().numpy()) / task.std.cpu().numpy()

    def label_columns(self) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each output that has labels: its place, the rows that have one, and those labels."""
        for column, labels in enumerate(self.labels().T):
            if len(rows := np.flatnonzero(~np.isnan(labels))):
                yield column, rows, labels[rows]

    def mean_labels(self) -> np.ndarray:
        return np.ma.masked_invalid(self.labels()).mean(axis=0).filled(0)

    def as_outputs(self, means: np.ndarray) -> np.ndarray:
        """From estimates of the mean of `labels`."""
        if self.supervised.kind == "regression":
            return means
        chances = means.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        return np.log(chances if self.supervised.kind == "classes" else chances / (1 - chances))

    def predict(self, part: Part, with_embeddings: bool = False) -> Predictions:
        if with_embeddings:
            raise DataError(f"{type(self).__name__} has no embeddings: choose a GNN's row, as with --variant")
        return Predictions(torch.from_numpy(self.outputs(part)).float())

    def save(self) -> dict[str, bytes]:
        np.savez_compressed(content := BytesIO(), allow_pickle=False, **self.arrays)
        return {FILE: content.getvalue()}

    def load(self, folder: Path) -> None:
        try:
            with np.load(folder / FILE, allow_pickle=False) as stored:
                self.arrays = dict(stored)
        except (BadZipFile, EOFError, ValueError) as error:
            raise DataError(f"{folder / FILE} is damaged") from error
