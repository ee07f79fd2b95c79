"""The estimator for a GNN layer: its stack and the task's head, trained by the loop."""

from collections.abc import Callable
from pathlib import Path

from torch import Tensor

from ...kernels import in_precision
from ...tasks.data import Part
from ...tasks.estimator import Checkpoints, Estimator, Report
from ...tasks.predictions import Predictions
from ...tasks.ranking.base import Retrieval
from ...tasks.ranking.items import PairRetrieval
from ...tasks.supervised.base import Supervised
from ...tasks.task import Model, Task
from ...variants.nn.serialization import weights_bytes
from ..storage.run_files import read_tensors
from .loop import decayed_parameters, fit
from .schedule import Training

WEIGHTS = "weights.safetensors"


class NeuralEstimator(Estimator):
    def __init__(self, task: Task, seed: int, model: Model, settings: Training) -> None:
        super().__init__(task, seed)
        self.model = model
        self.settings = settings
        self.parameters = model.count_parameters()
        self.most_epochs = settings.epochs
        # This raises if train.decay_only matches nothing.
        decayed_parameters(model, settings)
        if settings.needs_loss and not isinstance(task, Supervised):
            raise ValueError(
                "this kind of task has no validation loss for train.loss_window, watch or select to use"
            )

    def fit(self, report: Report, checkpoints: Checkpoints) -> None:
        with in_precision(self.settings.precision):
            selected = fit(self.model, self.task, self.settings, self.seed, report, checkpoints)
        self.selected_epoch = selected.epoch

    def predict(self, part: Part, with_embeddings: bool = False) -> Predictions:
        with in_precision(self.settings.precision):
            return self.task.predict(self.model.eval(), part, with_embeddings)

    def save(self) -> dict[str, bytes]:
        return {WEIGHTS: weights_bytes(self.model)}

    def load(self, folder: Path) -> None:
        self.model.eval().load_state_dict(read_tensors(folder / WEIGHTS))

    def file_sizes(self) -> dict[str, int]:
        return {WEIGHTS: len(weights_bytes(self.model))}

    def scorer(self, part: Part = "test") -> tuple[Callable[[Tensor], Tensor], Tensor]:
        assert isinstance(self.task, Retrieval)
        with in_precision(self.settings.precision):
            return self.task.scorer(self.model.eval(), part)

    def pair_scorer(self) -> Callable[[Tensor], Tensor]:
        assert isinstance(self.task, PairRetrieval)
        with in_precision(self.settings.precision):
            return self.task.pair_scorer(self.model.eval())
