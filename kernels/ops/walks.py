"""Random walks against the direction of edges, which is towards the nodes that a node hears."""

import torch
from torch import Tensor

from ..cpu.sampling import count_visits
from ..structure import Structure, prepared, walk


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
    _, offsets, _, ends = walk(structure.to(torch.device("cpu")))
    found = count_visits(offsets, ends, draws.float(), walks, neighbours)
    src, dst, shares = (torch.from_numpy(each).to(structure.device) for each in found)
    return Structure.from_edges(src, dst, structure.dst.size), shares
