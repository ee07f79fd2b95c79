"""The weighted sum in plain torch, for any device: a destination's in-edges are a bag of `embedding_bag`."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..structure import Structure, prepared

# A GPU gives a whole bag to one thread, so a hub's edges are summed in pieces of at most this many.
LONGEST_BAG = 128


@prepared
def bags(structure: Structure, heads: int) -> tuple[Tensor, Tensor]:
    """Indices and offsets for `embedding_bag`, with one bag for each head and destination, head by head."""
    sources, offsets = structure.dst.sort(structure.src.ids), structure.dst.offsets()[:-1]
    if heads > 1:
        head = torch.arange(heads, device=structure.device).unsqueeze(1)
        sources, offsets = sources * heads + head, offsets + structure.num_edges * head
    fits_int32 = max(structure.num_edges, structure.src.size) * heads < 2**31
    dtype = torch.int32 if fits_int32 else torch.int64
    return sources.flatten().to(dtype), offsets.flatten().to(dtype)


@prepared
def _pieces(structure: Structure, heads: int) -> tuple[Tensor, Tensor, Tensor]:
    """Return the pieces' offsets, their ids, and each bag's first piece. Their count needs no wait.

    A piece begins where a bag does, and at each multiple of `LONGEST_BAG`.
    """
    sources, offsets = bags(structure, heads)
    ids = torch.arange(len(offsets) + len(sources) // LONGEST_BAG, dtype=offsets.dtype, device=offsets.device)
    cut_ids = ids[: len(sources) // LONGEST_BAG]
    cuts = (cut_ids + 1) * LONGEST_BAG
    first_pieces = ids[: len(offsets)] + offsets // LONGEST_BAG
    starts = torch.empty_like(ids)
    starts[first_pieces] = offsets
    starts[cut_ids + torch.searchsorted(offsets, cuts)] = cuts
    return starts, ids, first_pieces


@prepared
def _may_have_hubs(structure: Structure) -> bool:
    if structure.device.type == "cpu" or structure.num_edges <= LONGEST_BAG:
        return False
    on_host = structure.dst.on_host
    return on_host is None or int(on_host.degrees().max()) > LONGEST_BAG


def bag_sum(structure: Structure, x: Tensor, weight: Tensor | None, heads: int) -> Tensor:
    """Return the sums as (destinations × heads, width), without a gradient."""
    sources, offsets = bags(structure, heads)
    # Detached inputs spare embedding_bag the bookkeeping for its own backward pass.
    rows = x.detach().contiguous().view(x.shape[0] * heads, -1)
    weights = None if weight is None else _in_bag_order(structure, weight.detach())
    if _may_have_hubs(structure):
        starts, pieces, first_pieces = _pieces(structure, heads)
        rows = F.embedding_bag(sources, rows, starts, mode="sum", per_sample_weights=weights)
        sources, offsets, weights = pieces, first_pieces, None
    out = F.embedding_bag(sources, rows, offsets, mode="sum", per_sample_weights=weights)
    return out if heads == 1 else out.view(heads, structure.dst.size, -1).transpose(0, 1).contiguous()


def _in_bag_order(structure: Structure, weight: Tensor) -> Tensor:
    order = structure.dst.order()
    if weight.dim() == 1 or weight.shape[1] == 1:
        return structure.dst.sort(weight.flatten()).contiguous()
    return (weight.T if order is None else weight.T.gather(1, order.expand(weight.shape[1], -1))).flatten()
