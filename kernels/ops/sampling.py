"""Sampling each target node's neighbours, to make a block."""

import torch
from torch import Tensor

from ..cpu.launch import draws, random_key
from ..cpu.sampling import sample_block
from ..ranges import concatenated_ranges, starts_of
from ..structure import Structure, require_rows, walk
from ..switch import is_plain_torch


def sample_neighbours(structure: Structure, targets: Tensor, most: int, local_ids: Tensor) -> list[Tensor]:
    """What `sample_block` returns, for a graph on the CPU and distinct targets."""
    require_rows(local_ids, structure.src.size, ())
    if len(targets) and not 0 <= targets.min() <= targets.max() < structure.dst.size:
        raise IndexError("a target is no node of the graph")
    # Taking all neighbours draws nothing, so that a block which is kept changes no later draw.
    key = random_key() if most < structure.num_edges else 0
    if is_plain_torch():
        return _sample_in_torch(structure, targets.long(), most, key)
    found = sample_block(*walk(structure)[1:], targets.long(), most, key, local_ids)
    return [torch.from_numpy(each) for each in found]


def _sample_in_torch(structure: Structure, targets: Tensor, most: int, key: int) -> list[Tensor]:
    """The same sample as the compiled loop's, by Floyd's algorithm for all targets at once."""
    degrees = structure.dst.degrees()[targets]
    counts = degrees.clamp(max=most)
    places, dst = concatenated_ranges(torch.zeros_like(counts), counts)
    if (has_more := degrees > most).any():
        slots = starts_of(counts)[has_more, None] + torch.arange(most)
        lasts = degrees[has_more, None] - most + torch.arange(most)
        drawn = draws(key, slots) * (lasts + 1) >> 32
        for step in range(most):
            is_taken = (drawn[:, :step] == drawn[:, step, None]).any(dim=1)
            drawn[is_taken, step] = lasts[is_taken, step]
        places[slots] = drawn
    edges = structure.dst.offsets()[targets[dst]] + places
    if (order := structure.dst.order()) is not None:
        edges = order[edges]
    # The block numbers its nodes in the order in which they first appear. pandas is slow to import.
    from pandas import factorize

    numbers, sources = factorize(torch.cat([targets, structure.src.ids[edges]]).numpy())
    return [edges, torch.tensor(numbers[len(targets) :]), dst, torch.tensor(sources)]
