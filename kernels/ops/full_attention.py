"""Attention between all nodes of each graph in a batch."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from ..ranges import concatenated_ranges
from ..structure import Structure

# Scores held at a time where torch's fused attention cannot do without them.
CHUNK_SCORES = 2**24


def full_attention(
    structure: Structure,
    sizes: Tensor,
    projections: tuple[Tensor, Tensor, Tensor],
    edge_bias: Tensor | None = None,
    dropout: float = 0.0,
) -> Tensor:
    """softmax(q kᵀ / √width + bias) v within each graph, for consecutive graphs of `sizes` nodes.

    The projections q, k and v are (nodes, heads, width). `edge_bias`, (edges, heads), is added to the score
    that an edge's destination gives its source.
    """
    sizes = sizes[sizes > 0]
    if len(sizes) == 0:
        return projections[2]
    positions, graphs = concatenated_ranges(torch.zeros_like(sizes), sizes)
    longest, (_, heads, width) = int(sizes.max()), projections[0].shape
    places = graphs * longest + positions
    padded = (x.new_zeros(len(sizes) * longest, heads, width).index_copy_(0, places, x) for x in projections)
    q, k, v = (x.unflatten(0, (len(sizes), longest)).transpose(1, 2) for x in padded)
    is_real = (torch.arange(longest, device=sizes.device) < sizes[:, None])[:, None, None]

    def attend(start: int, rows: Tensor) -> Tensor:
        mask = is_real
        if edge_bias is not None:
            src, dst = structure.src.ids, structure.dst.ids
            row = positions[dst] - start
            inside = (row >= 0) & (row < rows.shape[2])
            cells = (graphs[dst] * rows.shape[2] + row) * longest + positions[src]
            bias = rows.new_zeros(len(sizes) * rows.shape[2] * longest, heads)
            bias = bias.index_add(0, cells[inside], edge_bias[inside].to(rows.dtype))
            mask = (
                bias.view(len(sizes), -1, longest, heads)
                .permute(0, 3, 1, 2)
                .masked_fill(~is_real, -torch.inf)
            )
        return F.scaled_dot_product_attention(rows, k, v, mask, dropout)

    # With a bias or dropout torch spells the scores out, so a large graph goes by rows and is recomputed.
    step = longest if edge_bias is None and not dropout else max(1, CHUNK_SCORES // k[..., 0].numel())
    if step >= longest:
        out = attend(0, q)
    else:
        chunks = zip(range(0, longest, step), q.split(step, dim=2), strict=True)
        out = torch.cat([checkpoint(attend, *chunk, use_reentrant=False) for chunk in chunks], dim=2)  # pyright: ignore
    return out.transpose(1, 2).flatten(0, 1).index_select(0, places)
