"""Dropout with a cheap mask."""

import torch
import torch.nn.functional as F
from torch import Tensor

LEVELS = 2**16


def dropout(x: Tensor, rate: float) -> Tensor:
    """Zero each element with probability `rate`, rounded to 1 / 65,536, and rescale the others.

    On a CPU the random numbers are most of dropout's cost, so each 64-bit draw decides four elements.
    """
    dropped = round(rate * LEVELS)
    if dropped == 0:
        return x
    if not x.is_cpu or dropped == LEVELS:
        return F.dropout(x, rate)
    bits = torch.empty((x.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
    draws = bits.view(torch.int16)[: x.numel()].view(x.shape).float()
    mask = draws.ge_(dropped - LEVELS // 2).mul_(LEVELS / (LEVELS - dropped))
    return x * mask.to(x.dtype)
