"""The paths that support an answer most, from its score's gradient on each layer's edges."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from .search import Hop

type Path = tuple[tuple[int, int], ...]
"""Its edges from the query's row on, each as its relation and the row that it leads to."""


def strongest_paths(hops: Sequence[Hop], supports: Sequence[Tensor], rows: int, end: int) -> Iterator[Path]:
    """For each edge into `end` that supports it, the strongest path that ends so, and the strongest first.

    A path starts at row 0, takes at most one edge in each layer, and is as strong as its weakest edge.
    """
    # The strength of the best path to each row, before each layer.
    best = [supports[0].new_zeros(rows).index_fill_(0, torch.zeros(1, dtype=torch.int64), torch.inf)]
    strengths = []
    for hop, support in zip(hops, supports, strict=True):
        strengths.append(best[-1][hop.src].minimum(support))
        best.append(best[-1].scatter_reduce(0, hop.dst, strengths[-1], "amax"))

    def traced(layer: int, edge: int) -> Path:
        hop = hops[layer]
        row = int(hop.src[edge])
        last = (int(hop.types[edge]), int(hop.dst[edge]))
        if row == 0:
            return (last,)
        earlier = next(depth for depth in range(layer) if best[depth + 1][row] == best[layer][row])
        arriving = strengths[earlier].where(hops[earlier].dst == row, 0)
        return *traced(earlier, int(arriving.argmax())), last

    endings = [
        (float(strength[edge]), layer, edge)
        for layer, (hop, strength) in enumerate(zip(hops, strengths, strict=True))
        for edge in ((hop.dst == end) & (strength > 0)).nonzero().flatten().tolist()
    ]
    seen = set()
    for _, layer, edge in sorted(endings, reverse=True):
        if (path := traced(layer, edge)) not in seen:
            seen.add(path)
            yield path
