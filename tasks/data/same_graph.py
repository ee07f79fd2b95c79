"""Knowing a model's own graph again. Ids such as 0, 1, 2 recur in any graph, so its edges decide."""

import torch
from torch import Tensor

KEPT_EDGES = 20_000


def sample_of_edges(edges: Tensor) -> Tensor:
    return edges[:, :: edges.shape[1] // KEPT_EDGES + 1].int().cpu().contiguous()


def is_same_graph(edges: Tensor, places: Tensor, size: int, trained_edges: Tensor | None) -> bool:
    """Whether `edges` have most of the trained ones between the nodes that both graphs have.

    `places` has each node's number among the `size` nodes of the trained graph, or −1.
    """
    is_known = places >= 0
    if trained_edges is None or not is_known.any():
        return bool(is_known.any())
    ends = places[edges[:, is_known[edges].all(dim=0)]]
    is_here = torch.zeros(size, dtype=torch.bool).index_fill_(0, places[is_known], True)
    src, dst = trained_edges[:, is_here[trained_edges.long()].all(dim=0)].long()
    kept = int(torch.isin(src * size + dst, ends[0] * size + ends[1]).sum())
    # A small graph may have ids between which a large one has no edge to lose.
    return 2 * kept >= len(src) and (kept > 0 or not ends.numel() or not trained_edges.numel())
