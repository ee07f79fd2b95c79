"""A member's runs, and what blending them gives."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from ...tasks.estimator import Estimator
from ..running.restoring import Restored
from ..running.spec import RunSpec
from .calibration import Calibration
from .pooling import Pool


@dataclass(frozen=True)
class Member:
    name: str
    specs: list[RunSpec]
    """One for each fold, or the only one."""
    runs: list[Restored]

    def estimator(self, fold: int) -> Estimator:
        spec = self.specs[fold]
        return self.runs[fold].estimator_on(spec.task_key.data_from(spec.data), spec.split)

    def mean_score(self, part: str) -> float:
        return fmean(getattr(run.record, part)[run.record.metric] for run in self.runs)


@dataclass(frozen=True)
class Blend:
    pool: Pool
    valid: dict[str, float]
    test: dict[str, float]
    table: dict[str, Any]
    """The test rows' predictions, with what was measured."""
    alone: list[float]
    """Each member's test score, of the mean of its folds' predictions."""
    calibration: Calibration = field(default_factory=Calibration)
    values: Any = None
    truth: Any = None
    """The test rows' probabilities or numbers, and their labels, as arrays."""
