"""Early stopping, and the choice of the epoch whose weights are kept."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean

from .schedule import Training


@dataclass
class History:
    """What the rules remember of past validations. A checkpoint holds it under these names."""

    best_merit: float = -math.inf
    loss_at_best: float = math.inf
    least_loss: float = math.inf
    improved_at: int = 0
    plateaus: int = 0
    cut_at: int = 0
    losses: list[float] = field(default_factory=list)


@dataclass
class Stopping:
    """The loop shows it each validation, and asks two things: whether to keep the weights, and to stop."""

    settings: Training
    history: History = field(default_factory=History)

    def observe(self, epoch: int, merit: float, loss: float) -> bool:
        """Return whether this epoch is now the selected one. The merit is higher for a better score."""
        settings, past = self.settings, self.history
        has_least_loss = loss <= past.least_loss
        if settings.watch == "score_and_loss":
            # This is the rule of the GAT paper's code.
            has_improved = merit >= past.best_merit or has_least_loss
            is_best = merit >= past.best_merit and has_least_loss
        elif settings.watch == "loss":
            has_improved = is_best = loss < past.least_loss
        else:
            wins_a_tie = settings.ties == "loss" and merit == past.best_merit and loss < past.loss_at_best
            has_improved = is_best = merit > past.best_merit or wins_a_tie
        past.best_merit = max(past.best_merit, merit)
        past.least_loss = min(past.least_loss, loss)
        if is_best:
            past.loss_at_best = loss
        if has_improved:
            past.improved_at = epoch
        elif epoch - max(past.improved_at, past.cut_at) >= settings.cut_after:
            past.plateaus += 1
            past.cut_at = epoch
        return {"best": is_best, "least_loss": has_least_loss, "last": True}[settings.select]

    def should_stop(self, epoch: int, loss: float, penalty: Callable[[], float]) -> bool:
        """`penalty` gives the weight decay's term, which `loss_window` adds to the validation loss."""
        settings, past = self.settings, self.history
        if settings.patience is not None and epoch - past.improved_at >= settings.patience:
            return True
        if (window := settings.loss_window) is None:
            return False
        # This is the rule of the GCN paper's code, in which the very first loss never counts.
        earlier = past.losses
        past.losses = [*earlier[-window:], loss + penalty()]
        return len(earlier) > window and past.losses[-1] > fmean(earlier[-window:])
