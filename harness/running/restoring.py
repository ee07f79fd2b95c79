"""A stored run's estimator, from its folder alone."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ...tasks.data import Dataset
from ...tasks.estimator import Estimator
from ...tasks.preprocessing import Preprocessing
from ...tasks.task import CPU, Task
from ..errors import UsageError
from ..identity.digests import changed_code, code_of
from ..storage.run_files import KEPT, PREPROCESSING, read_tensors
from ..storage.store import Record
from .spec import estimator_for, instantiated, new_task


@dataclass(frozen=True)
class Restored:
    record: Record
    folder: Path

    @cached_property
    def preprocessing(self) -> Preprocessing:
        try:
            return Preprocessing.from_json((self.folder / PREPROCESSING).read_text("utf-8"))
        except (OSError, ValueError) as error:
            raise UsageError(f"{self.folder / PREPROCESSING} is missing or damaged") from error

    def kept_tensors(self, is_required: bool) -> dict[str, Tensor]:
        path = self.folder / KEPT
        return read_tensors(path) if is_required or path.exists() else {}

    @cached_property
    def _task_settings(self) -> dict[str, Any]:
        """Predicting does not need a user's own reader, metric or loss, so their code may be absent."""
        return {
            key: value
            for key, value in self.record.config["task"].items()
            if not (key in ("data", "metric", "loss") and isinstance(value, dict))
        }

    def task_on(self, data: Dataset, split: int = 0, device: torch.device = CPU) -> Task:
        settings = self._task_settings
        if data.fitted and "inductive" in settings:
            settings = settings | {"inductive": False}
        return new_task(settings, data, split, device)

    def estimator_on(self, data: Dataset, split: int = 0) -> Estimator:
        """Return the run's fitted estimator on the CPU, with the run's task over this data."""
        record = self.record
        code = code_of(record.config | {"task": self._task_settings}, record.variant, record.task)
        if changed := changed_code(record.code, code):
            raise UsageError(f"{' and '.join(changed)} changed since {self.folder.name} was trained")
        variant = instantiated(record.config["variant"], _partial_=True)
        estimator = estimator_for(record.config, variant, self.task_on(data, split))
        try:
            estimator.load(self.folder)
        except OSError as error:
            raise UsageError(f"{error.filename or self.folder} cannot be read: {error.strerror}") from error
        return estimator
