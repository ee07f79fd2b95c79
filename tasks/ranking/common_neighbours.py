"""The nodes that both ends of a pair are joined to."""

import torch
from torch import Tensor

from ...kernels import Structure, concatenated_ranges, prepared


def common_neighbours(graph: Structure, pairs: Tensor) -> Structure:
    """An edge from each such node to its pair. `graph` has each of its edges both ways, and no repeats."""
    ends = graph.dst
    # Looking through the shorter list keeps a hub from costing its degree for every pair.
    fewer, more = pairs.gather(1, ends.degrees()[pairs].argsort(dim=1, stable=True)).T
    places, owners = concatenated_ranges(ends.offsets()[fewer], ends.degrees()[fewer])
    keys = _sorted_keys(graph)
    neighbours = keys[places] % ends.size
    wanted = more[owners] * ends.size + neighbours
    is_common = keys[torch.searchsorted(keys, wanted).clamp(max=len(keys) - 1)] == wanted
    return Structure.from_edges(neighbours[is_common], owners[is_common], ends.size, len(pairs))


@prepared
def _sorted_keys(graph: Structure) -> Tensor:
    return (graph.dst.ids * graph.dst.size + graph.src.ids).sort().values
