"""The model that `gnngrid fit` has stored, from its folder alone."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...tasks.data import Dataset
from ...tasks.features.molecules import fingerprints
from ..fitting.calibration import Calibration
from ..fitting.compounds import Compounds
from ..fitting.labels import values_for
from ..fitting.pooling import Pool
from ..running.restoring import Restored
from ..storage.models import StoredBlend
from .choosing import in_folders


@dataclass(frozen=True)
class FittedBlend:
    runs: list[Restored]
    pool: Pool
    calibration: Calibration
    compounds: Compounds | None

    @staticmethod
    def read(stored: StoredBlend, folder: Path) -> "FittedBlend":
        runs = [Restored(*each) for each in in_folders([folder / name for name in stored.members])]
        compounds = Compounds.read(folder / stored.compounds) if stored.compounds else None
        return FittedBlend(runs, Pool(**stored.pool), Calibration(**stored.calibration), compounds)

    def columns(self, data: Dataset) -> tuple[dict[str, Any], np.ndarray]:
        """The new rows' predictions, and whether each row's are finite."""
        values = values_for(self.pool, self.runs, data)
        nearest = {}
        if self.compounds is not None:
            nearest = self.compounds.columns(fingerprints(data), self.calibration.least_similarity)
        fitted = self.runs[0].preprocessing
        predicted = self.calibration.columns(fitted, values, nearest.get("pred_similarity"))
        return predicted | nearest, np.isfinite(values).all(axis=1)
