"""The scores of given pairs of nodes, and the likeliest partners of a node."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ..own.table import places_of
from .completions import OPEN, in_order
from .ranks import KnownAnswers


def partners(
    nodes: tuple[str, ...],
    ends: tuple[range, range],
    names: np.ndarray,
    scorers: list[Callable[[Tensor], Tensor]],
    known: KnownAnswers,
    top: int,
) -> tuple[np.ndarray, pd.DataFrame]:
    """Lines of predictions, and the row of `names` that each belongs to.

    A pair gets one line. A node beside an open end gets `top`, without the partners that it has already.
    """
    is_open = np.isin(names, OPEN)
    within = [
        places_of(column, nodes[end.start : end.stop]) for column, end in zip(names.T, ends, strict=True)
    ]
    places = np.stack(
        [np.where(each < 0, -1, each + end.start) for each, end in zip(within, ends, strict=True)], axis=1
    )
    problems = np.select(
        [is_open.all(axis=1), ((places < 0) & ~is_open).any(axis=1)],
        ["both ends are open", "the model does not know this node"],
        "",
    )

    def scored(pairs: Tensor) -> dict[str, np.ndarray]:
        members = torch.stack([score(pairs) for score in scorers]).numpy()
        spread = {"score_pred_std": members.std(axis=0, ddof=1)} if len(members) > 1 else {}
        return {"score_pred": members.mean(axis=0), **spread}

    parts = [pd.DataFrame({"problem": problems})[problems != ""]]
    for row in np.flatnonzero(is_open.any(axis=1) & (problems == "")):
        node = int(places[row][~is_open[row]][0])
        candidates, is_new = ends[int(is_open[row, 1])], torch.zeros(len(nodes), dtype=torch.bool)
        is_new[candidates.start : candidates.stop] = True
        is_new[known.of(torch.tensor([[node, 0]]))[1]] = False
        if not len(others := is_new.nonzero().flatten()):
            parts.append(pd.DataFrame({"problem": "every partner is known"}, [row]))
            continue
        pairs = torch.stack([torch.full_like(others, node), others], dim=1)
        lines = pd.DataFrame(scored(pairs if is_open[row, 1] else pairs.flip(1)), others.numpy())
        best = lines.nlargest(top, "score_pred")
        best.insert(0, "pred_rank", np.arange(1, len(best) + 1))
        best.insert(0, "partner_pred", [nodes[each] for each in best.index])
        parts.append(best.set_axis([row] * len(best)))
    if len(whole := np.flatnonzero(~is_open.any(axis=1) & (problems == ""))):
        parts.append(pd.DataFrame(scored(torch.from_numpy(places[whole])), whole))
    return in_order(parts)
