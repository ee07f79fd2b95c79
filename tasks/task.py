"""The contract between a task, a model and the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from ..variants.stack.encoder import Encoder
from ..variants.stack.inputs import Batch, Schema
from ..variants.stack.settings import Stack, Variant
from .batching.replay import Direct, Step, as_they_come
from .data import DataError, Dataset, Part
from .metrics import Metric
from .predictions import Predicted, named_columns
from .preprocessing import Preprocessing

CPU = torch.device("cpu")
MOST_STORED_CLASSES = 10


class Task(ABC):
    """One split of a data set, with the way to learn from it and to score. It keeps nothing of a run."""

    preprocessing: Preprocessing
    metric: Metric
    revision: ClassVar[int] = 1
    """A built-in task raises it when its maths changes, which supersedes its stored runs."""

    def __init__(self, data: Dataset, split: int, device: torch.device) -> None:
        self.parts = data.splits[split]
        self.device, self.row_names = device, data.row_names

    @property
    def schema(self) -> Schema:
        return self.preprocessing.schema

    def for_variant(self, variant: Variant) -> "Task":
        """The task as a variant with these needs is to see it."""
        return self

    @staticmethod
    def from_dgl(loaded: Any) -> Dataset:
        """The data set for what a user's function returned."""
        raise DataError("this kind of task cannot be made from DGL graphs")

    @abstractmethod
    def batches(self, part: Part, rng: np.random.Generator, epoch: int = 1) -> Iterable[Batch]:
        """One pass over the part, on the task's device."""

    def steps(self, model: "Model", rng: np.random.Generator, epoch: int) -> Iterable[Step]:
        """The training batches, with what the task can promise of their shapes."""
        return as_they_come(self.batches("train", rng, epoch))

    @abstractmethod
    def head(self, encoder: Encoder) -> nn.Module:
        """A new module that turns the encoder's states into scores."""

    def accept(self, encoder: Encoder) -> None:  # noqa: B027
        """Raise `NotApplicableError` if the task cannot feed this encoder."""

    @abstractmethod
    def loss(self, model: "Model", batch: Batch) -> Tensor: ...

    @abstractmethod
    def evaluate(self, model: "Model", part: Part) -> dict[str, float]:
        """The part's scores by name, `metric.name` among them. The task chooses the gradient mode."""

    def predict(self, model: "Model", part: Part, with_embeddings: bool = False) -> Predicted:
        """Of the part's rows, in their order."""
        raise NotImplementedError

    def test_predictions(self, model: "Model") -> dict[str, Any]:
        """Columns that name the test rows, and those that the model predicts."""
        rows = self.parts["test"].numpy()
        names = {name: values[rows] for name, values in self.row_names.items()} or {"index": rows}
        return names | named_columns(self.preprocessing, [self.predict(model, "test")], MOST_STORED_CLASSES)

    def test_prediction_bytes(self) -> int:
        """Room for those columns as text, to be taken before training."""
        rows, schema = self.parts["test"].numpy(), self.schema
        names = sum(
            len(str(each).encode()) + 4 for values in self.row_names.values() for each in values[rows]
        )
        longest = max(
            (len(name.encode()) for names in self.preprocessing.class_names for name in names), default=4
        )
        cells = (
            min(schema.outputs, MOST_STORED_CLASSES)
            if self.preprocessing.target_kind == "classes"
            else 2 * schema.outputs
        )
        return names + (len(rows) + 4) * (12 + cells * (16 + longest))

    def kept_tensors(self) -> dict[str, Tensor]:
        """What predicting needs beside the schema and the weights."""
        return {}


class Model(nn.Module):
    """A variant's stack with a task's head. The task calls the two."""

    def __init__(self, task: Task, variant: Variant, stack: Stack) -> None:
        super().__init__()
        self.encoder = Encoder(task.schema, variant, stack)
        task.accept(self.encoder)
        self.head = task.head(self.encoder) if self.encoder.has_head else nn.Identity()
        self.runner = Direct()

    @property
    def takes_padding(self) -> bool:
        return self.runner.wants_fixed_shapes and self.encoder.ignores_padding

    def count_parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())
