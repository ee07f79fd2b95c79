"""The contract between a task, a model and the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..variants import Batch, Encoder, Schema, Stack
from .data import Dataset, Part

CPU = torch.device("cpu")


class Metric(NamedTuple):
    name: str
    higher_is_better: bool


class Task(ABC):
    """One split of a data set, with the way to learn from it and to score. It keeps nothing of a run."""

    schema: Schema
    metric: Metric

    def __init__(self, data: Dataset, split: int, device: torch.device) -> None:
        self.parts = data.splits[split]
        self.device = device

    @abstractmethod
    def batches(self, part: Part, rng: np.random.Generator) -> Iterable[Batch]:
        """One pass over the part, on the task's device."""

    def head(self, encoder: Encoder) -> nn.Module:
        """A new module that turns the encoder's states into scores."""
        return nn.Linear(encoder.width, self.schema.outputs)

    @abstractmethod
    def loss(self, model: "Model", batch: Batch) -> Tensor: ...

    @abstractmethod
    def evaluate(self, model: "Model", part: Part) -> dict[str, float]:
        """The part's scores by name, `metric.name` among them. The task chooses the gradient mode."""


class Model(nn.Module):
    """A variant's stack with a task's head. The task calls the two."""

    def __init__(self, task: Task, layer: "partial[Any]", stack: Stack) -> None:
        super().__init__()
        self.encoder = Encoder(task.schema, layer, stack)
        self.head = task.head(self.encoder) if stack.head else nn.Identity()
