import torch
from torch import Tensor


def starts_of(lengths: Tensor) -> Tensor:
    """Where each piece starts when pieces of these lengths are laid end to end."""
    return lengths.cumsum(0) - lengths


def concatenated_ranges(starts: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """The integers of each range from `starts[k]`, one range after another, and the k of each."""
    owners = torch.repeat_interleave(lengths)
    shifts = starts - starts_of(lengths)
    return torch.arange(len(owners), device=owners.device) + shifts.index_select(0, owners), owners
