"""Random walks against the direction of edges, from a node to its in-neighbours."""

import torch
from torch import Tensor

from ..cpu.sampling import count_visits
from ..structure import Structure, prepared, walk
from ..switch import is_plain_torch


@prepared
def _sorted_sources(structure: Structure) -> Tensor:
    # The extra entry gives a last node without in-edges something to index.
    return torch.nn.functional.pad(structure.dst.sort(structure.src.ids), (0, 1))


def walk_step(structure: Structure, nodes: Tensor, draws: Tensor) -> Tensor:
    """For each node, the neighbour that its draw from [0, 1) picks. A node with none stays put."""
    degrees = structure.dst.degrees()[nodes]
    chosen = structure.dst.offsets()[nodes] + (draws.double() * degrees).long()
    return torch.where(degrees > 0, _sorted_sources(structure)[chosen], nodes)


@prepared
def most_visited(structure: Structure, walks: int, length: int, neighbours: int) -> tuple[Structure, Tensor]:
    """Edges to each node from the others that its walks visit most, with their shares of those visits.

    All nodes' walks use the same fixed draws. So the result is repeatable, and a graph gets the same one
    in any batch.
    """
    draws = torch.rand(length, walks, generator=torch.Generator().manual_seed(0))
    # First steps are spread evenly over the neighbours, which makes few walks less noisy.
    draws[0] = (torch.arange(walks) + 0.5) / walks
    on_cpu = structure.to(torch.device("cpu"))
    if is_plain_torch():
        found = _count_visits_in_torch(on_cpu, draws.float(), neighbours)
    else:
        _, offsets, _, ends = walk(on_cpu)
        found = count_visits(offsets, ends, draws.float(), walks, neighbours)
    src, dst, shares = (torch.as_tensor(each).to(structure.device) for each in found)
    return Structure.from_edges(src, dst, structure.dst.size), shares


def _count_visits_in_torch(structure: Structure, draws: Tensor, most: int) -> tuple[Tensor, Tensor, Tensor]:
    size = structure.dst.size
    here = origins = torch.arange(size)[:, None]
    visits = []
    for step_draws in draws:
        before, here = here, walk_step(structure, here, step_draws)
        visits.append((origins * size + here)[(here != origins) & (here != before)])
    pairs, counts = torch.cat(visits).unique(return_counts=True)
    dst = pairs // size
    most_visited_first = (dst * draws.numel() - counts).argsort(stable=True)
    kept = most_visited_first[torch.arange(len(dst)) - torch.searchsorted(dst, dst) < most]
    totals = dst.new_zeros(size).index_add(0, dst[kept], counts[kept])
    return pairs[kept] % size, dst[kept], counts[kept] / totals[dst[kept]]
