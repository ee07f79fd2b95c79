"""What a layer may add to a training step beside its output: terms of the loss, and diagnostics."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

import torch
from torch import Tensor


@dataclass
class Extras:
    losses: list[Tensor] = field(default_factory=list)
    diagnostics: defaultdict[str, list[Tensor]] = field(default_factory=lambda: defaultdict(list))


_current: ContextVar[Extras | None] = ContextVar("extras", default=None)


def add_loss(term: Tensor) -> None:
    """Add a scalar to the loss of the training step that is running, if one is."""
    if (extras := _current.get()) is not None:
        extras.losses.append(term)


def log_diagnostic(name: str, value: Tensor | float) -> None:
    """Put the mean over an epoch's training steps and layers into the curves, as `diagnostic/NAME`."""
    if (extras := _current.get()) is not None:
        extras.diagnostics[name].append(torch.as_tensor(value).detach().float().mean())


@contextmanager
def collect_extras() -> Iterator[Extras]:
    extras = Extras()
    token = _current.set(extras)
    try:
        yield extras
    finally:
        _current.reset(token)
