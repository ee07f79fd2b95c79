"""Every private name of DGL that the project uses. An upgrade may move them, which a test reports."""

from operator import attrgetter
from typing import Any

from dgl.function.base import TargetCode as TargetCode
from dgl.function.message import BinaryMessageFunction as BinaryMessageFunction
from dgl.function.message import CopyMessageFunction as CopyMessageFunction
from dgl.function.reducer import SimpleReduceFunction as SimpleReduceFunction
from torch import Tensor, nn

# DGL replaces a graph's index whenever its edges change.
index_of = attrgetter("_graph")


def needs_in_edges(layer: nn.Module) -> bool:
    """Whether a layer of `dgl.nn` refuses a graph in which some node has no in-edges."""
    return not getattr(layer, "_allow_zero_in_degree", True)


def peek_at_edge_field(block: Any, name: str) -> tuple[Tensor, int]:
    """A field of a block's edges, and the number of edges that the sampled graph has now.

    Until it is first read, the field is a view of the whole graph's. Peeking leaves it so.
    """
    column = block._edge_frames[0]._columns[name]
    return column.clone().data, len(column.storage)
