"""Filtered ranks of the right answers among all entities."""

from collections.abc import Callable

import torch
from torch import Tensor

from ...kernels import concatenated_ranges

# Scores held at a time, whatever the number of queries: 8 MB of them, or on a GPU 256.
CHUNK_SCORES, GPU_CHUNK_SCORES = 2**21, 2**26
HITS_AT = (1, 3, 10)


def queries_at_once(queries: Tensor, answers: int) -> int:
    return max(1, (CHUNK_SCORES if queries.is_cpu else GPU_CHUNK_SCORES) // answers)


class KnownAnswers:
    """Every true answer to each query. A row of `facts` is (entity, relation, answer)."""

    def __init__(self, facts: Tensor, entities: int) -> None:
        self.entities = entities
        self.keys = self._keys(facts).unique()
        self.queries, self.answers = self.keys // entities, self.keys % entities

    def _keys(self, facts: Tensor) -> Tensor:
        return self.query_keys(facts) * self.entities + facts[:, 2]

    def include(self, facts: Tensor) -> Tensor:
        keys = self._keys(facts)
        return self.keys[torch.searchsorted(self.keys, keys).clamp(max=len(self.keys) - 1)] == keys

    def query_keys(self, facts: Tensor) -> Tensor:
        return facts[:, 1] * self.entities + facts[:, 0]

    def of(self, facts: Tensor) -> tuple[Tensor, Tensor]:
        """Pairs of a row of `facts` and a known answer to its query."""
        keys = self.query_keys(facts)
        starts, ends = (torch.searchsorted(self.queries, keys, right=right) for right in (False, True))
        positions, rows = concatenated_ranges(starts, ends - starts)
        return rows, self.answers[positions]


def filtered_ranks(score: Callable[[Tensor], Tensor], facts: Tensor, known: KnownAnswers) -> Tensor:
    """Each fact's rank among the entities that are no known answer, nor its own.

    Ties get their mean rank. A comparison with NaN counts against the right answer.
    """
    ranks = []
    # Facts that ask the same query follow each other, and it is scored once.
    keys, order = known.query_keys(facts).sort(stable=True)
    size = queries_at_once(facts, known.entities)
    for chunk, chunk_keys in zip(facts[order].split(size), keys.split(size), strict=True):
        _, places, counts = chunk_keys.unique_consecutive(return_inverse=True, return_counts=True)
        scores = score(chunk[counts.cumsum(0) - 1, :2]).float().index_select(0, places)
        right = scores.gather(1, chunk[:, 2:])
        rows, answers = known.of(chunk)
        # NaN is neither beaten nor tied, which takes the known answers out of both counts.
        scores[rows, answers] = torch.nan
        scores.scatter_(1, chunk[:, 2:], torch.nan)
        rivals = known.entities - rows.bincount(minlength=len(chunk)) - (~known.include(chunk)).long()
        # Comparing into floats is several times as fast as summing booleans.
        flags = torch.empty_like(scores)
        beaten = torch.lt(scores, right, out=flags).sum(dim=1)
        tied = torch.eq(scores, right, out=flags).sum(dim=1)
        ranks.append(1 + rivals - beaten.double() - tied.double() / 2)
    return torch.cat(ranks)[order.argsort()]


def rank_scores(ranks: Tensor) -> dict[str, float]:
    hits = {f"hits@{k}": (ranks <= k).double().mean().item() for k in HITS_AT}
    return {"mrr": ranks.reciprocal().mean().item(), **hits}
