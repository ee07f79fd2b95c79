"""The split of a user's edges, for finding missing ones."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from ..data import DataError
from ..data.pairs import pair_keys, pair_splits
from .account import Account
from .splits import Rows, Splitting, drop_repeats, split_fields


def link_splits(
    edges: Account, pairs: np.ndarray, nodes: int, is_true: np.ndarray, splitting: Splitting
) -> tuple[dict[str, Any], list[str]]:
    """A data set's fields, with each edge once whichever way it is listed; and notes."""
    table, same = edges.table, pd.factorize(pair_keys(pairs, nodes))[0]
    is_loop = pairs[:, 0] == pairs[:, 1]
    edges.leave_out(table[~is_true], "are false (task.truth=false takes them for edges)")
    edges.leave_out(table[is_true & is_loop], "are loops")
    is_used = is_true & ~is_loop
    if not is_used.any():
        raise DataError(f"{table.name} has no edge between two nodes")

    def firsts(rows: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(rows[~pd.Index(same[rows]).duplicated()])

    if not (splitting.date or splitting.given) and table.parts is None:
        splits = pair_splits(firsts(np.flatnonzero(is_used)))
        return {"splits": splits, "split_name": "random", "split_origin": "drawn, random"}, []
    fields = split_fields(Rows(is_used, same=same), table, splitting)
    notes = drop_repeats(fields, same, "edges", table.row_name)
    fields["splits"] = [
        {part: firsts(rows.numpy()) for part, rows in each.items()} for each in fields["splits"]
    ]
    return fields, notes
