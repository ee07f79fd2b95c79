# pyright: basic, reportArgumentType=false, reportOperatorIssue=false, reportIndexIssue=false
# pyright: reportGeneralTypeIssues=false, reportReturnType=false
"""A stable sort of few ids in one launch, where torch's takes many: each id counts those before it."""

import triton
import triton.language as tl
from torch import Tensor

from .launch import ceil_div, launch

ITEMS, OTHERS = tl.constexpr(16), tl.constexpr(512)


def sort(ids: Tensor, size: int) -> tuple[Tensor, Tensor, Tensor]:
    """The sorted ids, their permutation, and where each number up to `size` starts among them."""
    count = len(ids)
    results = ids.new_empty(count), ids.new_empty(count), ids.new_empty(size + 1)
    launch(_place, (ceil_div(max(count, size + 1), ITEMS.value),), ids, *results, count, size)
    return results


@triton.jit(do_not_specialize=["count", "size"])
def _place(
    ids: tl.tensor,
    sorted_ids: tl.tensor,
    order: tl.tensor,
    offsets: tl.tensor,
    count: tl.tensor,
    size: tl.tensor,
) -> None:
    items = tl.program_id(0) * ITEMS + tl.arange(0, ITEMS)
    own = tl.load(ids + items, items < count, 0).to(tl.int32)
    before, below = tl.zeros((ITEMS, OTHERS), tl.int32), tl.zeros((ITEMS, OTHERS), tl.int32)
    start = 0
    while start < count:
        others = start + tl.arange(0, OTHERS)
        values = tl.load(ids + others, others < count, size).to(tl.int32)[None, :]
        # Of equal ids, the earlier comes first.
        before += (values < own[:, None] + (others[None, :] < items[:, None]).to(tl.int32)).to(tl.int32)
        below += (values < items[:, None]).to(tl.int32)
        start += OTHERS
    places = tl.sum(before, axis=1)
    tl.store(sorted_ids + places, own, items < count)
    tl.store(order + places, items, items < count)
    tl.store(offsets + items, tl.sum(below, axis=1), items <= size)
