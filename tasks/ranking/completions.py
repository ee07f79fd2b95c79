"""The best answers to `head, relation, ?` and `?, relation, tail`, and the ranks of given ones."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ..own.table import folded, id_of, places_of
from ..preprocessing import Preprocessing
from .ranks import KnownAnswers, filtered_ranks, queries_at_once

OPEN = ("?", "")

type Explain = Callable[[Tensor, list[int]], list[list[str]]]
"""From a query and some answers to the paths that support each."""


def completions(
    fitted: Preprocessing,
    names: np.ndarray,
    scorers: list[Callable[[Tensor], Tensor]],
    known: KnownAnswers,
    top: int,
    explain: Explain | None = None,
) -> tuple[np.ndarray, pd.DataFrame]:
    """Lines of predictions, and the row of `names` that each belongs to.

    An open end gets `top` lines without the known answers. A whole triple gets one, with its ranks.
    """
    entities, relations = pd.Index(fitted.entities), pd.Index(fitted.relations)
    heads, tails = (places_of(names[:, end], fitted.entities, _entity) for end in (0, 2))
    types = places_of(names[:, 1], fitted.relations, lambda name: folded(_entity(name)))
    asks_head, asks_tail = np.isin(names[:, 0], OPEN), np.isin(names[:, 2], OPEN)
    problems = np.select(
        [asks_head & asks_tail, types < 0, (heads < 0) & ~asks_head, (tails < 0) & ~asks_tail],
        [
            "both ends are open",
            *(f"the model does not know this {end}" for end in ("relation", "head", "tail")),
        ],
        "",
    )
    forwards, backwards = (
        torch.tensor(np.stack(each, axis=1))
        for each in ((heads, types, tails), (tails, types + len(relations), heads))
    )
    parts = [pd.DataFrame({"problem": problems})[problems != ""]]
    for end, is_asked, facts in (("head", asks_head, backwards), ("tail", asks_tail, forwards)):
        rows = np.flatnonzero(is_asked & (problems == ""))
        chunks = torch.from_numpy(rows).split(queries_at_once(facts, len(entities) * len(scorers)))
        for chunk in filter(len, chunks):
            parts.append(_best_answers(end, chunk, facts[chunk], scorers, known, entities, top, explain))
    if len(whole := np.flatnonzero(~asks_head & ~asks_tail & (problems == ""))):

        def score(queries: Tensor) -> Tensor:
            return (
                scorers[0](queries) if len(scorers) == 1 else _log_shares(scorers, queries).logsumexp(dim=0)
            )

        ranks = (
            filtered_ranks(score, torch.cat([backwards[whole], forwards[whole]]), known).view(2, -1).numpy()
        )
        parts.append(pd.DataFrame({"head_pred_rank": ranks[0], "tail_pred_rank": ranks[1]}, whole))
    return in_order(parts)


def in_order(parts: list[Any]) -> tuple[np.ndarray, pd.DataFrame]:
    """Join lines whose index is the row that they answer. The problem comes last."""
    lines: Any = pd.concat(parts).sort_index(kind="stable")
    lines["problem"] = lines.pop("problem").fillna("")
    return lines.index.to_numpy(), lines.reset_index(drop=True)


def _entity(name: str) -> str:
    """An IRI is the same with its brackets."""
    return id_of(name.removeprefix("<").removesuffix(">"))


def _log_shares(scorers: list[Callable[[Tensor], Tensor]], queries: Tensor) -> Tensor:
    return torch.stack([score(queries).log_softmax(dim=1) for score in scorers])


def _best_answers(
    end: str,
    rows: Tensor,
    facts: Tensor,
    scorers: list[Callable[[Tensor], Tensor]],
    known: KnownAnswers,
    entities: pd.Index,
    top: int,
    explain: Explain | None,
) -> pd.DataFrame:
    members = _log_shares(scorers, facts[:, :2])
    merged = members.logsumexp(dim=0) - math.log(len(scorers))
    merged[known.of(facts)] = -math.inf
    best, answers = merged.topk(min(top, len(entities)))
    is_new, is_full = best > -math.inf, best[:, 0] == -math.inf
    columns = {
        f"{end}_pred": entities[answers[is_new].numpy()],
        "pred_rank": is_new.nonzero()[:, 1].numpy() + 1,
        "pred_probability": best[is_new].exp().numpy(),
    }
    if len(scorers) > 1:
        columns["pred_probability_std"] = (
            members.gather(2, answers.expand(len(scorers), -1, -1)).exp().std(dim=0)[is_new].numpy()
        )
    if explain is not None:
        asked = zip(facts[:, :2], answers, is_new, strict=True)
        found = (paths for query, own, is_shown in asked for paths in explain(query, own[is_shown].tolist()))
        columns["paths"] = ["; ".join(paths) for paths in found]
    lines = pd.DataFrame(columns, rows[is_new.nonzero()[:, 0]].numpy())
    return pd.concat([lines, pd.DataFrame({"problem": "every answer is known"}, rows[is_full].numpy())])
