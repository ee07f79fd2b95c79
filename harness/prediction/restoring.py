"""A stored run's model, from its folder alone."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from ...tasks.data import Dataset
from ...tasks.preprocessing import Preprocessing
from ...tasks.task import Model, Task
from ...variants.stack.settings import Stack
from ..errors import UsageError
from ..identity.digests import changed_code, code_of
from ..running.spec import instantiated
from ..storage.store import Record


@dataclass(frozen=True)
class Restored:
    record: Record
    folder: Path

    @cached_property
    def preprocessing(self) -> Preprocessing:
        try:
            return Preprocessing.from_json((self.folder / "schema.json").read_text("utf-8"))
        except (OSError, ValueError) as error:
            raise UsageError(f"{self.folder / 'schema.json'} is missing or damaged") from error

    def tensors(self, name: str) -> dict[str, Tensor]:
        try:
            return load_file(self.folder / f"{name}.safetensors")
        except (OSError, SafetensorError) as error:
            raise UsageError(f"{self.folder / name}.safetensors is missing or damaged") from error

    def on(self, data: Dataset, split: int = 0) -> tuple[Task, Model]:
        """The run's task over this data, and its trained model, on the CPU."""
        record, config = self.record, self.record.config
        # A user's own metric or loss need not be at hand.
        settings = {
            key: value
            for key, value in config["task"].items()
            if not (key in ("data", "metric", "loss") and isinstance(value, dict))
        }
        if changed := changed_code(
            record.code, code_of(config | {"task": settings}, record.variant, record.task)
        ):
            raise UsageError(f"{' and '.join(changed)} changed since {self.folder.name} was trained")
        if data.fitted and "inductive" in settings:
            settings["inductive"] = False
        variant = instantiated(config["variant"], _partial_=True)
        task = instantiated(settings, _partial_=True)(data, split, torch.device("cpu"))
        model = Model(task, variant, Stack(**config["model"]))
        model.load_state_dict(self.tensors("weights"))
        return task, model.eval()
