"""Random walks against the direction of edges, which is towards the nodes that a node hears."""

import torch
from torch import Tensor

from .structure import Ends, Structure, prepared

# Steps of all walks held at a time.
CHUNK_STEPS = 2**22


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
    size, device = structure.dst.size, structure.device
    draws = torch.rand(length, walks, generator=torch.Generator().manual_seed(0)).to(device)
    # First steps are spread evenly over the neighbours, which makes few walks less noisy.
    draws[0] = (torch.arange(walks, device=device) + 0.5) / walks
    found = []
    for starts in torch.arange(size, device=device).split(max(1, CHUNK_STEPS // draws.numel())):
        origin = here = starts[:, None].expand(-1, walks)
        visits = []
        for step_draws in draws:
            here, before = walk_step(structure, here, step_draws), here
            visits.append((origin * size + here)[(here != origin) & (here != before)])
        keys, counts = torch.cat(visits).unique(return_counts=True)
        order = (keys // size * (draws.numel() + 1) - counts).argsort(stable=True)
        keys, counts = keys[order], counts[order]
        rank = torch.arange(len(keys), device=device) - Ends(keys // size, size).offsets()[keys // size]
        found.append(torch.stack([keys, counts])[:, rank < neighbours])
    keys, counts = torch.cat(found, dim=1)
    totals = counts.new_zeros(size).index_add_(0, keys // size, counts)
    return Structure.from_edges(keys % size, keys // size, size), counts / totals[keys // size]
