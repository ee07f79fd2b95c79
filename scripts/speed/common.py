"""What the peers' training scripts share."""

from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from torch import nn

Epoch: TypeAlias = Callable[[], float]
"""Trains for one epoch and returns the validation score."""
Config: TypeAlias = dict[str, Any]


def adam(model: nn.Module, config: Config) -> torch.optim.Adam:
    """The fused optimiser, as gnngrid has: the peers' examples use a slower one."""
    train = config["train"]
    return torch.optim.Adam(model.parameters(), train["lr"], weight_decay=train["weight_decay"], fused=True)


def step(optimizer: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
