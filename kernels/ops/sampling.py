"""Sampling neighbours."""

import torch
from torch import Tensor

from ..cpu.launch import random_key
from ..cpu.sampling import sample_block
from ..structure import Structure, require_rows, walk


def sample_neighbours(structure: Structure, targets: Tensor, most: int, local_ids: Tensor) -> list[Tensor]:
    """What `sample_block` returns, for a graph on the CPU and distinct targets."""
    require_rows(local_ids, structure.src.size, ())
    if len(targets) and not 0 <= targets.min() <= targets.max() < structure.dst.size:
        raise IndexError("a target is no node of the graph")
    # Taking all neighbours draws nothing, so that a block which is kept changes no later draw.
    key = random_key() if most < structure.num_edges else 0
    found = sample_block(*walk(structure)[1:], targets.long(), most, key, local_ids)
    return [torch.from_numpy(each) for each in found]
