"""The training settings, and what follows from them and the validation scores: rate, selection and stop."""

import math
from dataclasses import dataclass, field
from statistics import fmean
from typing import Annotated, ClassVar, Literal

from annotated_types import Ge, Gt, Le

from ...variants.nn.arguments import Count


@dataclass(frozen=True)
class Training:
    """`conf/gnngrid.yaml` explains each setting, under `train`."""

    revision: ClassVar[int] = 1

    epochs: Count = 100
    patience: Count | None = None
    loss_window: Count | None = None
    watch: Literal["score", "score_and_loss"] = "score"
    select: Literal["best", "least_loss", "last"] = "best"
    ties: Literal["earliest", "loss"] = "earliest"
    eval_every: Count = 1
    optimizer: Literal["adam", "adamw"] = "adam"
    lr: Annotated[float, Gt(0)] = 0.001
    schedule: Literal["constant", "cosine", "step", "plateau"] = "constant"
    cut_after: Count = 50
    cut_factor: Annotated[float, Gt(0), Le(1)] = 0.5
    warmup: Annotated[int, Ge(0)] = 0
    weight_decay: Annotated[float, Ge(0)] = 0.0
    decay_only: str | None = None
    clip: Annotated[float, Gt(0)] | None = None

    @property
    def needs_loss(self) -> bool:
        return self.loss_window is not None or self.watch == "score_and_loss" or self.select == "least_loss"

    def learning_rate(self, epoch: int, plateaus: int = 0) -> float:
        if epoch <= self.warmup:
            return self.lr * epoch / (self.warmup + 1)
        done = epoch - 1 - self.warmup
        if self.schedule == "cosine":
            return self.lr * (1 + math.cos(math.pi * (done / (self.epochs - self.warmup)))) / 2
        cuts = {"constant": 0, "step": done // self.cut_after, "plateau": plateaus}[self.schedule]
        return self.lr * self.cut_factor**cuts


@dataclass
class Validations:
    """What the rules remember of them. A higher merit is a better score."""

    best_merit: float = -math.inf
    loss_at_best: float = math.inf
    least_loss: float = math.inf
    improved_at: int = 0
    plateaus: int = 0
    cut_at: int = 0
    losses: list[float] = field(default_factory=list)

    def add(self, settings: Training, epoch: int, merit: float, loss: float) -> bool:
        """Whether this epoch is now the best."""
        wins_a_tie = settings.ties == "loss" and merit == self.best_merit and loss < self.loss_at_best
        signs, has_least_loss = [merit > self.best_merit or wins_a_tie], loss <= self.least_loss
        if settings.watch == "score_and_loss":
            signs = [merit >= self.best_merit, has_least_loss]
        self.best_merit, self.least_loss = max(self.best_merit, merit), min(self.least_loss, loss)
        if any(signs):
            self.improved_at = epoch
        elif epoch - max(self.improved_at, self.cut_at) >= settings.cut_after:
            self.plateaus, self.cut_at = self.plateaus + 1, epoch
        if all(signs):
            self.loss_at_best = loss
        return has_least_loss if settings.select == "least_loss" else all(signs)

    def is_stalled(self, settings: Training, epoch: int) -> bool:
        return settings.patience is not None and epoch - self.improved_at >= settings.patience

    def has_risen(self, window: int, loss: float) -> bool:
        """Whether the loss lies above the mean of the `window` before it. The first of all never counts."""
        earlier, self.losses = self.losses, [*self.losses[-window:], loss]
        return len(earlier) > window and loss > fmean(earlier[-window:])
