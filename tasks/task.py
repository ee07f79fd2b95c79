"""The contract between a task, a model and the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from ..variants.stack.encoder import Encoder
from ..variants.stack.inputs import Batch, Schema
from ..variants.stack.settings import Stack, Variant
from .batching.replay import Direct, Step
from .data import DataError, Dataset, Part
from .metrics import Metric
from .predictions import Postprocessed, Predictions, named_columns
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
        self.device = device
        self.is_restored = data.fitted is not None
        """Whether its rows are new ones, for a stored model to predict."""
        self._row_names = data.row_names

    @staticmethod
    def from_dgl(loaded: Any) -> Dataset:
        """The data set for what a user's function returned."""
        raise DataError("this kind of task cannot be made from DGL graphs")

    @property
    def schema(self) -> Schema:
        return self.preprocessing.schema

    # Scoring takes predictions, and does not care what made them.

    @abstractmethod
    def score(self, predictions: Predictions, part: Part) -> dict[str, float]:
        """The part's scores by name, `metric.name` among them. That is NaN if a prediction is not finite."""

    def all_scores(self, predictions: Predictions, part: Part) -> dict[str, float]:
        """Those that a run stores, which may be more than each epoch needs."""
        return self.score(predictions, part)

    def postprocess(self, predictions: Predictions, part: Part) -> Postprocessed:
        raise NotImplementedError

    def row_names(self, part: Part) -> dict[str, Any]:
        """The columns by which a user knows the part's rows."""
        rows = self.parts[part].numpy()
        return {name: values[rows] for name, values in self._row_names.items()} or {"index": rows}

    def table(self, predictions: Predictions, part: Part) -> dict[str, Any]:
        """The columns that name the part's rows, followed by those that are predicted."""
        members = [self.postprocess(predictions, part)]
        return self.row_names(part) | named_columns(self.preprocessing, members, MOST_STORED_CLASSES)

    # The rest builds, trains and runs a neural model.

    def preprocessing_for(self, variant: Variant) -> Preprocessing:
        """A task may have inputs that it prepares only for a variant that asks for them."""
        return self.preprocessing

    def accept(self, encoder: Encoder) -> None:  # noqa: B027
        """Raise `NotApplicableError` if the task cannot feed this encoder."""

    @abstractmethod
    def head(self, encoder: Encoder) -> nn.Module:
        """A new module that turns the encoder's states into scores."""

    @abstractmethod
    def steps(self, model: "Model", rng: np.random.Generator, epoch: int) -> Iterable[Step]:
        """One epoch's training batches, on the task's device."""

    @abstractmethod
    def loss(self, model: "Model", batch: Batch) -> Tensor: ...

    @abstractmethod
    def predict(self, model: "Model", part: Part, with_embeddings: bool = False) -> Predictions:
        """One pass over the part. The task chooses the gradient mode, since forces are gradients."""

    def apply(self, model: "Model", queries: Tensor | None) -> Tensor:
        """One pass over all the data, in the caller's gradient mode. Only links have `queries`."""
        raise NotImplementedError

    def evaluate(self, model: "Model", part: Part) -> dict[str, float]:
        """Each epoch's validation. A task may reach the same scores by a cheaper way."""
        return self.score(self.predict(model, part), part)

    def kept_tensors(self) -> dict[str, Tensor]:
        """What predicting needs beside the preprocessing and the weights."""
        return {}


class Model(nn.Module):
    """A variant's stack with a task's head. The task calls the two."""

    def __init__(self, task: Task, variant: Variant, stack: Stack) -> None:
        super().__init__()
        self.variant = variant
        self.encoder = Encoder(task.preprocessing_for(variant).schema, variant, stack)
        task.accept(self.encoder)
        self.head = task.head(self.encoder) if self.encoder.has_head else nn.Identity()
        self.runner = Direct()
        self.is_frozen = False

    def freeze(self, names: Collection[str]) -> None:
        """These of the encoder's parameters stay as they are, and it runs as it does in evaluation."""
        for name, parameter in self.encoder.named_parameters():
            parameter.requires_grad_(name not in names)
        if not any(each.requires_grad for each in self.parameters()):
            raise ValueError("train.freeze leaves nothing to train in a model without a head")
        self.is_frozen = True

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.is_frozen:
            self.encoder.eval()
        return self

    def count_parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())
