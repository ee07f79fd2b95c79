"""The contract between the harness and whatever learns a task: a neural network, a forest or an ensemble."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from torch import Tensor

from .data import DataError, Part
from .predictions import Predictions
from .task import Task

type Report = Callable[[dict[str, float]], None]
"""Takes a row of the learning curves, with its `epoch`. It raises if the run is to be given up."""


class Checkpoints(Protocol):
    """Lets a long fit survive an interruption. A state is made of tensors and plain values."""

    state: dict[str, Any] | None
    """The last state that an interrupted attempt saved."""

    def save_if_due(self, state: Callable[[], dict[str, Any]]) -> None: ...


class Estimator(ABC):
    """A variant whose `_target_` is a subclass is built as `Subclass(task, seed, **its other keys)`.

    Building must be cheap, since every row is built once before a grid starts. It raises
    `NotApplicableError` if the task lacks what the estimator needs.
    """

    parameters: int | None = None
    most_epochs = 0
    """The most rows that `fit` reports."""
    selected_epoch: int | None = None

    def __init__(self, task: Task, seed: int) -> None:
        self.task = task
        self.seed = seed

    @abstractmethod
    def fit(self, report: Report, checkpoints: Checkpoints) -> None:
        """Learn from the training and validation parts. A fit without epochs can ignore both arguments."""

    @abstractmethod
    def predict(self, part: Part, with_embeddings: bool = False) -> Predictions: ...

    @abstractmethod
    def save(self) -> dict[str, bytes]:
        """Return what was learned, as files by name for the run's folder. Nothing may be pickled."""

    @abstractmethod
    def load(self, folder: Path) -> None:
        """Read those files in place of fitting. The task may now have other rows than in training."""

    def file_sizes(self) -> dict[str, int]:
        """Return the sizes of those files if they are known before fitting, so that space is reserved."""
        return {}

    def scorer(self, part: Part = "test") -> tuple[Callable[[Tensor], Tensor], Tensor]:
        """For open triples: a function from queries to all entities' scores, and the entities' vectors."""
        raise DataError(f"{type(self).__name__} cannot answer open triples")

    def pair_scorer(self) -> Callable[[Tensor], Tensor]:
        """For plain links and recommendation: a function from rows of two nodes to their scores."""
        raise DataError(f"{type(self).__name__} cannot score pairs")


def is_estimator(target: object) -> bool:
    return isinstance(target, type) and issubclass(target, Estimator)
