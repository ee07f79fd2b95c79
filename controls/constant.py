import numpy as np

from ..tasks.data import Part
from ..tasks.estimator import Checkpoints, Report
from .base import Control


class Constant(Control):
    """The same answer for every row: the training labels' frequencies, and so their majority, or mean."""

    def fit(self, report: Report, checkpoints: Checkpoints) -> None:
        self.arrays = {"means": self.mean_labels()}

    def outputs(self, part: Part) -> np.ndarray:
        return np.tile(self.as_outputs(self.arrays["means"]), (len(self.task.parts[part]), 1))
