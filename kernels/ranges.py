from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from .structure import prepared


def starts_of(lengths: Tensor) -> Tensor:
    """Where each piece starts when pieces of these lengths are laid end to end."""
    return lengths.cumsum(0) - lengths


def concatenated_ranges(starts: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """The integers of each range from `starts[k]`, one range after another, and the k of each."""
    owners = torch.repeat_interleave(lengths)
    shifts = starts - starts_of(lengths)
    return torch.arange(len(owners), device=owners.device) + shifts.index_select(0, owners), owners


@dataclass(frozen=True, eq=False)
class Groups:
    """Consecutive rows, of which the host knows the counts."""

    counts: list[int]
    device: torch.device
    memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @prepared
    def owners(self) -> Tensor:
        """Each row's group."""
        return torch.repeat_interleave(torch.tensor(self.counts, device=self.device))
