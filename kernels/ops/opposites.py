"""Each edge's opposite edges, which join the same two nodes the other way."""

import torch
from torch import Tensor

from ..cpu.launch import is_on_host
from ..structure import Endpoints, Structure, prepared
from .weighted_sum import weighted_sum


def opposite_sum(structure: Structure, edge_values: Tensor) -> Tensor:
    """For each edge j → i, the sum of the rows of all edges i → j."""
    for step in _to_opposites(structure):
        edge_values = weighted_sum(step, edge_values)
    return edge_values


@prepared
def _to_opposites(structure: Structure) -> tuple[Structure, ...]:
    """Edges → ordered pairs of nodes → opposite edges. No shape depends on the data, so no GPU waits."""
    src, dst, count = structure.src.ids, structure.dst.ids, structure.num_edges
    keys, opposite_keys = src * structure.dst.size + dst, dst * structure.dst.size + src
    ordered, order = keys.sort(stable=True)
    # A pair's number is the place of its first edge. One more number stands for a pair without edges.
    opposites = torch.searchsorted(ordered, opposite_keys)
    opposites = opposites.where(opposites < torch.searchsorted(ordered, opposite_keys, right=True), count)
    if is_on_host(keys) and (opposites < count).all() and ordered.diff().all():
        # Each edge has exactly one, as a molecule's have.
        return (Structure.gathering(Endpoints(order[opposites], count)),)
    pairs = Endpoints(torch.searchsorted(ordered, keys), count + 1)
    return Structure(structure.edges_as_nodes(), pairs), Structure.gathering(Endpoints(opposites, count + 1))
