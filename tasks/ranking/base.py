"""What link prediction and recommendation share: hiding the asked edges, the softmax loss, and ranking."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...kernels import Structure, constant, embedded, sent
from ...variants.nn.linear import Features
from ...variants.stack.encoder import Encoded
from ...variants.stack.inputs import Batch, LayerGraph
from ..batching.replay import Step
from ..data import Part, TripleDataset
from ..data.datasets import PARTS
from ..features.encodings import positional_encodings
from ..metrics import Metric
from ..predictions import Predictions
from ..preprocessing import Preprocessing
from ..task import Model, Task
from .ranks import KnownAnswers, filtered_ranks, queries_at_once, rank_scores

# In an epoch. With fewer, hiding a step's triples would leave too little of the graph.
FEWEST_STEPS = 4


class Retrieval(Task):
    """Each triple is asked both ways, and only training triples carry messages."""

    metric = Metric("mrr", higher_is_better=True)
    dataset: ClassVar[type[TripleDataset]] = TripleDataset

    def __init__(
        self,
        data: TripleDataset,
        split: int,
        device: torch.device,
        node_feat: Features,
        batch_size: int,
        negatives: int | None,
        hide_targets: bool,
    ) -> None:
        """A subclass sets `preprocessing` first."""
        super().__init__(data, split, device)
        self.batch_size, self.negatives, self.hide_targets = batch_size, negatives, hide_targets
        self.entities, self.relations = len(data.entities), len(data.relations)
        self.names = data.entities, data.relations
        self.triples = {part: data.triples[rows].to(device) for part, rows in self.parts.items()}
        self.test_graph = None if data.test_graph is None else data.test_graph.to(device)
        edges = data.triples[self.parts["train"]].T[::2]
        widths = (self.schema.laplacian, self.schema.random_walk)
        encodings = positional_encodings(edges, [self.entities], [edges.shape[1]], *widths)
        self.whole_graph = Batch(
            (self._layer_graph(self.triples["train"]),), node_feat, encodings=encodings
        ).to(device)
        self._known: dict[Part, KnownAnswers] = {}

    def kept_tensors(self) -> dict[str, Tensor]:
        return {part: triples.cpu().int() for part, triples in self.triples.items()}

    @classmethod
    def kept_fields(cls, kept: Mapping[str, Tensor], fitted: Preprocessing) -> dict[str, Any]:
        """Those of the `dataset` that a run was trained on, from what it has kept."""
        parts = [kept[part].long() for part in PARTS]
        rows = torch.arange(sum(map(len, parts))).split([len(each) for each in parts])
        names = {"entities": fitted.entities, "relations": fitted.relations, "split_name": ""}
        return {"triples": torch.cat(parts), "splits": [dict(zip(PARTS, rows, strict=True))], **names}

    @abstractmethod
    def _both_ways(self, triples: Tensor) -> Tensor:
        """Rows of (entity, relation, answer): the triples, and then each read backwards."""

    def facts(self, part: Part) -> Tensor:
        return self._both_ways(self.triples[part])

    def _layer_graph(self, triples: Tensor) -> LayerGraph:
        src, types, dst = self._both_ways(triples).T.contiguous()
        return LayerGraph(Structure.from_edges(src, dst, self.entities), {"edge_type": constant(types)})

    def steps(self, model: Model, rng: np.random.Generator, epoch: int) -> Iterator[Step]:
        return self._steps("train", rng, epoch)

    def _steps(self, part: Part, rng: np.random.Generator, epoch: int) -> Iterator[Step]:
        count = len(self.triples[part])
        steps = max(math.ceil(count / self.batch_size), FEWEST_STEPS if self.hide_targets else 1)
        order = sent(torch.from_numpy(rng.permutation(count)), self.device)
        for rows in order.tensor_split(min(steps, count)):
            yield Step(partial(self._batch, part), len(rows), (rows,))

    def _batch(self, part: Part, rows: Tensor) -> Batch:
        triples = self.triples[part]
        facts = self._both_ways(triples[rows])
        batch = replace(self.whole_graph, queries=facts[:, :2], targets=facts[:, 2])
        if not (self.hide_targets and part == "train"):
            return batch
        is_shown = triples.new_ones(len(triples), dtype=torch.bool).index_fill_(0, rows, False)
        shown = is_shown.nonzero_static(size=len(triples) - len(rows)).flatten()
        return replace(batch, layer_graphs=(self._layer_graph(triples.index_select(0, shown)),))

    def _vectors(self, model: Model, batch: Batch) -> tuple[Tensor, Tensor, Encoded]:
        """A vector for each query, one for each entity as an answer, and the states that they come from."""
        head: Any = model.head
        encoded = model.encoder(batch)
        return head(encoded, batch.queries), head.candidates(encoded), encoded

    def _softmax_loss(self, head: Any, asked: Tensor, answers: Tensor, targets: Tensor) -> Tensor:
        """Cross-entropy of the right answer among all entities, or among a sample that the batch shares."""
        shuffled = torch.randperm(self.entities, device=self.device)
        candidates = embedded(shuffled[: self.negatives], answers)
        right = head.score_own(asked, answers, targets[:, None])[:, 0]

        def score(queries: Tensor) -> Tensor:
            scores = head.score(queries, candidates)
            # The scores are edited below, and another decoder's backward pass may need them as they were.
            return scores if head.is_dot_product else scores.clone()

        # Small blocks of scores reuse memory, where one large block would be mapped afresh in each step.
        rows = queries_at_once(asked, len(candidates))
        chunks = zip(asked.split(rows), shuffled.argsort()[targets].split(rows), strict=True)
        wrong = torch.cat([_logsumexp_of_others(score(chunk), own) for chunk, own in chunks])
        return F.softplus(wrong - right).mean()

    @torch.no_grad()
    def predict(self, model: Model, part: Part, with_embeddings: bool = False) -> Predictions:
        score, entities = self.scorer(model)
        ranks = self.ranks(score, part).where(entities.isfinite().all(), math.nan)
        return Predictions(ranks, embeddings=entities if with_embeddings else None)

    def ranks(self, score: Callable[[Tensor], Tensor], part: Part) -> Tensor:
        """Of each triple's head and tail."""
        ranks = filtered_ranks(score, self.facts(part), self.known(part))
        return ranks.view(2, -1).flip(0).T

    def score(self, predictions: Predictions, part: Part) -> dict[str, float]:
        return rank_scores(predictions.outputs.T.flip(0).flatten())

    def scorer(self, model: Model, part: Part = "test") -> tuple[Callable[[Tensor], Tensor], Tensor]:
        """A function from rows of (entity, relation) to all entities' scores, and those entities' vectors."""
        head: Any = model.head
        encoded = model.encoder(self.whole_graph)
        answers = head.candidates(encoded)
        return lambda queries: head.score(head(encoded, queries), answers), answers

    def apply(self, model: Model, queries: Tensor | None) -> Tensor:
        score, entities = self.scorer(model)
        return entities if queries is None else score(queries)

    def row_names(self, part: Part) -> dict[str, Any]:
        entities, relations = (np.array(each, dtype=object) for each in self.names)
        heads, types, tails = self.triples[part].T.cpu().numpy()
        return {"head": entities[heads], "relation": relations[types], "tail": entities[tails]}

    def table(self, predictions: Predictions, part: Part) -> dict[str, Any]:
        of_heads, of_tails = predictions.outputs.T.cpu().numpy()
        return self.row_names(part) | {"head_pred_rank": of_heads, "tail_pred_rank": of_tails}

    def known(self, part: Part) -> KnownAnswers:
        """A part is filtered by itself and the parts before it: test triples must not choose the epoch."""
        if part not in self._known:
            triples = torch.cat([self.triples[each] for each in PARTS[: PARTS.index(part) + 1]])
            if part == "test" and self.test_graph is not None:
                triples = torch.cat([triples, self.test_graph])
            self._known[part] = KnownAnswers(self._no_rivals(self._both_ways(triples)), self.entities)
        return self._known[part]

    def _no_rivals(self, facts: Tensor) -> Tensor:
        """The answers to leave out of a ranking, given the true ones."""
        return facts


def _logsumexp_of_others(scores: Tensor, own_columns: Tensor) -> Tensor:
    """Return it over each row's columns but its own, which may lie past the last."""
    own = own_columns[:, None]
    columns = own.clamp(max=scores.shape[1] - 1)
    # A masked score has no share in the sum, so autograd need not hear of the edit.
    values = scores.detach()
    masked = values.gather(1, columns).masked_fill_(own == columns, torch.finfo(scores.dtype).min)
    values.scatter_(1, columns, masked)
    return scores.logsumexp(dim=1)
