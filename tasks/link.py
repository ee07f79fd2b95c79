"""Link prediction on a knowledge graph."""

import math
from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..kernels import SparseRows, Structure
from ..variants import Batch, Encoder, Hop, Schema
from ..variants.parts import Count, Rate
from .data import Part, TripleDataset
from .data.datasets import PARTS
from .distmult import DistMult
from .ranks import CHUNK_SCORES, KnownAnswers, filtered_ranks, rank_scores
from .task import CPU, Metric, Model, Task

# In an epoch. With fewer, hiding a step's triples would leave too little of the graph.
FEWEST_STEPS = 4


class LinkPrediction(Task):
    """Each triple is asked both ways: (head, relation, ?) and (tail, relation backwards, ?)."""

    metric = Metric("mrr", higher_is_better=True)

    def __init__(
        self,
        data: TripleDataset,
        split: int = 0,
        device: torch.device = CPU,
        batch_size: Count = 512,
        negatives: Count | None = None,
        reciprocal: bool = True,
        hide_targets: bool = True,
        decoder_dropout: Rate = 0.0,
    ) -> None:
        super().__init__(data, split, device)
        self.batch_size, self.negatives, self.hide_targets = batch_size, negatives, hide_targets
        self.reciprocal, self.decoder_dropout = reciprocal, decoder_dropout
        self.entities, self.relations = len(data.entities), len(data.relations)
        self.schema = Schema(
            node_feats=self.entities,
            outputs=0,
            node_vocabulary=(self.entities,),
            num_relations=2 * self.relations,
            inputs=("edge_type",),
            entities=data.entities,
            relations=data.relations,
        )
        self.triples = {part: data.triples[rows].to(device) for part, rows in self.parts.items()}
        self.node_feat = SparseRows.one_hot(
            torch.arange(self.entities, device=device)[:, None], [self.entities]
        )
        self.whole_graph = self._hop(self.triples["train"])
        self._known: dict[Part, KnownAnswers] = {}

    def _both_ways(self, triples: Tensor) -> Tensor:
        heads, relations, tails = triples.unbind(1)
        return torch.cat([triples, torch.stack([tails, relations + self.relations, heads], dim=1)])

    def _hop(self, triples: Tensor) -> Hop:
        src, types, dst = self._both_ways(triples).T.contiguous()
        return Hop(Structure.from_edges(src, dst, self.entities), {"edge_type": types})

    def batches(self, part: Part, rng: np.random.Generator) -> Iterator[Batch]:
        triples = self.triples[part]
        steps = max(math.ceil(len(triples) / self.batch_size), FEWEST_STEPS if self.hide_targets else 1)
        order = torch.from_numpy(rng.permutation(len(triples))).to(self.device)
        for rows in order.tensor_split(min(steps, len(triples))):
            hop = self.whole_graph
            if self.hide_targets and part == "train":
                shown = torch.ones(len(triples), dtype=torch.bool, device=self.device).index_fill_(
                    0, rows, False
                )
                hop = self._hop(triples[shown])
            facts = self._both_ways(triples[rows])
            yield Batch((hop,), self.node_feat, queries=facts[:, :2], targets=facts[:, 2])

    def head(self, encoder: Encoder) -> nn.Module:
        return DistMult(encoder, self.relations, self.reciprocal, self.decoder_dropout)

    def loss(self, model: Model, batch: Batch) -> Tensor:
        """Cross-entropy of the right answer among all entities, or among a sample that the batch shares."""
        encoded = model.encoder(batch)
        states, asked = encoded.nodes[-1], model.head(encoded, batch.queries)
        shuffled = torch.randperm(self.entities, device=self.device)
        candidates = F.embedding(shuffled[: self.negatives], states)
        right = (asked * F.embedding(batch.targets, states)).sum(dim=1)
        # Small blocks of scores reuse memory, where one large block would be mapped afresh in each step.
        rows = max(1, CHUNK_SCORES // len(candidates))
        chunks = zip(asked.split(rows), shuffled.argsort()[batch.targets].split(rows), strict=True)
        wrong = torch.cat([_logsumexp_of_others(chunk @ candidates.T, own) for chunk, own in chunks])
        return F.softplus(wrong - right).mean()

    @torch.no_grad()
    def evaluate(self, model: Model, part: Part) -> dict[str, float]:
        encoded = model.encoder(Batch((self.whole_graph,), self.node_feat))
        if not encoded.nodes[-1].isfinite().all():
            return {"mrr": math.nan}
        ranks = filtered_ranks(
            lambda queries: model.head(encoded, queries) @ encoded.nodes[-1].T,
            self._both_ways(self.triples[part]),
            self._known_answers(part),
        )
        return rank_scores(ranks)

    def _known_answers(self, part: Part) -> KnownAnswers:
        """A part is filtered by itself and the parts before it: test triples must not choose the epoch."""
        if part not in self._known:
            triples = torch.cat([self.triples[each] for each in PARTS[: PARTS.index(part) + 1]])
            self._known[part] = KnownAnswers(self._both_ways(triples), self.entities)
        return self._known[part]


def _logsumexp_of_others(scores: Tensor, own_columns: Tensor) -> Tensor:
    """Over each row's columns but its own, which may lie past the last."""
    (rows,) = torch.nonzero(own_columns < scores.shape[1], as_tuple=True)
    scores.detach()[rows, own_columns[rows]] = torch.finfo(scores.dtype).min
    return scores.logsumexp(dim=1)
