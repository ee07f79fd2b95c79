"""Giving each destination node exactly one self-loop."""

import torch
from torch import Tensor

from ..cpu import sorting
from ..cpu.launch import has_loops_for
from ..structure import Structure


def one_loop_each(structure: Structure, has_none: bool = False) -> tuple[Tensor, ...]:
    """Return the sources, destinations and old ids of the other edges, and then of each node's first loop.

    An added loop's old id is the number of edges. `has_none` spares a GPU the search for loops.
    """
    src, dst = structure.src.ids, structure.dst.ids
    if has_loops_for(src) and not has_none:
        return tuple(map(torch.from_numpy, sorting.one_loop_each(src.long(), dst.long(), structure.dst.size)))
    nodes = torch.arange(structure.dst.size, device=src.device)
    if has_none:
        others, loops = torch.arange(len(src), device=src.device), torch.full_like(nodes, len(src))
    else:
        others, loops = (src != dst).nonzero().flatten(), first_loops(structure)
        src, dst = src.index_select(0, others), dst.index_select(0, others)
    return torch.cat([src, nodes]), torch.cat([dst, nodes]), torch.cat([others, loops])


def first_loops(structure: Structure) -> Tensor:
    """Each destination node's first self-loop, or the number of edges if it has none."""
    (loops,) = torch.nonzero(structure.src.ids == structure.dst.ids, as_tuple=True)
    none = loops.new_full((structure.dst.size,), structure.num_edges)
    return none.scatter_reduce_(0, structure.dst.ids[loops], loops, "amin")
