"""The keys under `train`, and the learning rate that follows from them."""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from annotated_types import Ge, Gt, Le

from ...kernels import Precision
from ...variants.nn.arguments import Count


@dataclass(frozen=True)
class Training:
    """`conf/gnngrid.yaml` explains each setting, under `train`."""

    revision: ClassVar[int] = 1

    epochs: Count = 100
    patience: Count | None = None
    loss_window: Count | None = None
    watch: Literal["score", "loss", "score_and_loss"] = "score"
    select: Literal["best", "least_loss", "last"] = "best"
    least_valid: Annotated[int, Ge(0)] = 0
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
    other_decay: Annotated[float, Ge(0)] = 0.0
    average: Count | None = None
    clip: Annotated[float, Gt(0)] | None = None
    precision: Precision = "float32"
    init: str | None = None
    freeze: bool = False

    @property
    def needs_loss(self) -> bool:
        return self.loss_window is not None or self.watch != "score" or self.select == "least_loss"

    def learning_rate(self, epoch: int, plateaus: int = 0) -> float:
        if epoch <= self.warmup:
            return self.lr * epoch / (self.warmup + 1)
        done = epoch - 1 - self.warmup
        if self.schedule == "cosine":
            return self.lr * (1 + math.cos(math.pi * (done / (self.epochs - self.warmup)))) / 2
        cuts = {"constant": 0, "step": done // self.cut_after, "plateau": plateaus}[self.schedule]
        return self.lr * self.cut_factor**cuts
