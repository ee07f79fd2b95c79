"""The further inputs that a data set holds, in the form that layers take."""

import torch
from torch import Tensor

from ...kernels import SparseRows
from ...variants.stack.inputs import select_rows
from ..data.datasets import Labelled


def further_inputs(data: Labelled, **ids: Tensor) -> dict[str, Tensor]:
    """The inputs at these ids of `node`, `edge` or `graph`, or all of them at a level that is not given.

    Categories and bits are held compactly, and are expanded only after the rows are chosen.
    """
    held = {"edge_feat": data.edge_feat, "edge_type": data.edge_type, "edge_weight": data.edge_weight}
    inputs = {name: values for name, values in held.items() if values is not None}
    inputs = select_rows(inputs | (data.inputs or {}), **ids)
    if data.edge_vocabulary:
        # The first category of an edge, such as the kind of bond, also serves as its type.
        inputs.setdefault("edge_type", inputs["edge_feat"][:, 0].long())
        inputs["edge_feat"] = SparseRows.dense_one_hot(inputs["edge_feat"], data.edge_vocabulary)
    return {name: each.float() if each.dtype is torch.uint8 else each for name, each in inputs.items()}
