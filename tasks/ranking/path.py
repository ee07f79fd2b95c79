"""Link prediction from the paths that start at a query's entity, with no table of entities."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...kernels import SparseRows, embedded
from ...variants.nn.arguments import Count
from ...variants.nn.linear import Linear
from ...variants.stack.encoder import Encoder
from ...variants.stack.inputs import Batch
from ...variants.stack.settings import NotApplicableError
from ..batching.replay import Step, as_they_come
from ..data import Part, TripleDataset
from ..data.pairs import pair_keys
from ..predictions import Predictions
from ..task import CPU, Model
from .link import LinkPrediction
from .ranks import KnownAnswers, filtered_ranks, rank_scores
from .search import Budget, Candidates, Hidden, OutEdges, Search
from .supporting_paths import Path, strongest_paths

# Where fewer of the validation triples than this join two neighbours, training hides all such edges too.
RARE_SHARE = 0.01


class PathScorer(nn.Module):
    """An MLP of a node's state and its query's vector."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.of_state = Linear(width, width)
        self.of_query = Linear(width, width, bias=False)
        self.output = Linear(width, 1)

    def forward(self, queries: Tensor, states: Tensor, owners: Tensor) -> Tensor:
        hidden = self.of_state(states) + embedded(owners, self.of_query(queries))
        return self.output(hidden.relu_()).squeeze(1)


class PathPrediction(LinkPrediction):
    """Each query has states of its own, and a node has none until a message reaches it."""

    def __init__(
        self,
        data: TripleDataset,
        split: int = 0,
        device: torch.device = CPU,
        batch_size: Count = 32,
        queries_per_epoch: Count | None = None,
        valid_queries: Count | None = None,
        senders: Count | None = None,
        edges_per_sender: Count = 10,
        candidates: Count | None = None,
        **of_decoders: Any,
    ) -> None:
        """The other keys of a link task are taken and ignored, so that one grid can have both."""
        super().__init__(data, split, device, batch_size)
        self.queries_per_epoch = queries_per_epoch
        self.valid_queries = valid_queries
        self.budget = None if senders is None else Budget(senders, senders * edges_per_sender)
        self.candidates = candidates
        self.seen = self.entities - data.new_entities
        """The entities of the training graph come first."""
        types = 2 * self.relations
        schema = replace(
            self.schema, node_feats=types, node_vocabulary=(types,), inputs=("edge_type", "query_type")
        )
        self.preprocessing = replace(self.preprocessing, schema=schema, entities=data.entities[: self.seen])
        self.graph = OutEdges(self._both_ways(self.triples["train"]), self.seen, self.relations)
        self.ranges = KnownAnswers(self._of_any_entity(self.facts("train")), self.entities)
        self.new_graph = None
        if self.test_graph is not None:
            facts = self._both_ways(self.test_graph) - self.test_graph.new_tensor([self.seen, 0, self.seen])
            self.new_graph = OutEdges(facts, data.new_entities, self.relations)
        # A model of all rows has the validation triples in training too.
        train, valid = self.parts["train"], self.parts["valid"]
        others = train[~torch.isin(train, valid)] if len(train) > len(valid) else train
        ends = (data.triples[rows, ::2].numpy() for rows in (others, valid))
        trained, validated = (pair_keys(each, self.entities) for each in ends)
        self.hides_pairs = bool(np.isin(validated, trained).sum() < RARE_SHARE * len(validated))

    def kept_tensors(self) -> dict[str, Tensor]:
        """The test graph is no part of the model. `predict` takes any such graph."""
        kept = super().kept_tensors()
        return kept if self.new_graph is None else kept | {"test": kept["test"][:0]}

    def accept(self, encoder: Encoder) -> None:
        stack = encoder.stack
        if "query_type" not in encoder.layer_inputs:
            raise NotApplicableError("takes no query")
        if not stack.layers or stack.virtual_node or stack.edge_dropout or stack.jumping_knowledge != "none":
            raise ValueError("paths need layers, and take no virtual node, edge dropout or jumping knowledge")

    def head(self, encoder: Encoder) -> nn.Module:
        return PathScorer(encoder.width)

    def _search(
        self, model: Model, graph: OutEdges, queries: Tensor, **options: Any
    ) -> tuple[Tensor, Search]:
        """All entities' scores for each query. Those that it has not reached share one."""
        encoder = model.encoder
        start = encoder.input_stage(Batch((), SparseRows.one_hot(queries[:, 1:], [2 * self.relations])))
        score = partial(model.head, start)
        search = Search(graph, queries, score, self.budget, **options)
        states, _ = encoder.run_blocks(start, self.whole_graph.layer_graphs * encoder.depth, run=search)
        unreached = score(torch.zeros_like(start), torch.arange(len(start), device=start.device))
        scores = unreached[:, None].repeat(1, graph.entities).flatten()
        return scores.index_copy(0, search.keys, score(states[-1], search.owners)).view(
            len(start), -1
        ), search

    def steps(self, model: Model, rng: np.random.Generator, epoch: int) -> Iterator[Step]:
        facts = self.facts("train")
        drawn = facts[rng.permutation(len(facts))[: self.queries_per_epoch]]
        return as_they_come(
            replace(self.whole_graph, queries=each[:, :2], targets=each[:, 2])
            for each in drawn.split(self.batch_size)
        )

    def loss(self, model: Model, batch: Batch) -> Tensor:
        """The cross-entropy among all entities but the query's other answers in training."""
        chances = self._chances(batch.queries)
        chances[self.known("train").of(batch.queries)] = 0
        chances.scatter_(1, batch.targets[:, None], 1)
        is_drawn, candidates = chances > 0, None
        if self.candidates is not None:
            is_drawn = torch.rand_like(chances) < chances
            candidates = Candidates(is_drawn, model.encoder.blocks[-1])
        hidden = Hidden(batch.targets, self.hides_pairs)
        scores, _ = self._search(model, self.graph, batch.queries, hidden=hidden, candidates=candidates)
        # A drawn entity stands for those like it that were not drawn.
        return F.cross_entropy((scores - chances.log()).where(is_drawn, -torch.inf), batch.targets)

    def _chances(self, queries: Tensor) -> Tensor:
        """Each entity's chance to be a candidate. Half of them are answers to the query's relation elsewhere.

        Those are the wrong answers that are hard to tell from the right one.
        """
        if self.candidates is None:
            return torch.ones(len(queries), self.seen, device=self.device)
        in_range = torch.zeros(len(queries), self.seen, device=self.device)
        in_range[self.ranges.of(self._of_any_entity(queries))] = 1
        shares = (in_range / in_range.sum(dim=1, keepdim=True) + 1 / self.seen) / 2
        return (self.candidates * shares).clamp(max=1)

    @staticmethod
    def _of_any_entity(facts: Tensor) -> Tensor:
        return F.pad(facts[:, 1:], (1, 0))

    def _scorer(self, model: Model, part: Part) -> Callable[[Tensor], Tensor]:
        """The entities of the other graph, if there are two, are no candidates."""
        graph, first = (self.new_graph, self.seen) if part == "test" and self.new_graph else (self.graph, 0)

        def score(queries: Tensor) -> Tensor:
            batches = (queries - queries.new_tensor([first, 0])).split(self.batch_size)
            scores = torch.cat([self._search(model, graph, each)[0] for each in batches])
            return F.pad(scores, (first, self.entities - first - graph.entities), value=-torch.inf)

        return score

    def scorer(self, model: Model, part: Part = "test") -> tuple[Callable[[Tensor], Tensor], Tensor]:
        return self._scorer(model, part), torch.empty(self.entities, 0)

    @torch.no_grad()
    def predict(self, model: Model, part: Part, with_embeddings: bool = False) -> Predictions:
        return Predictions(self.ranks(self._scorer(model, part), part))

    @torch.no_grad()
    def evaluate(self, model: Model, part: Part) -> dict[str, float]:
        """On the same sample of the queries in each epoch."""
        facts = self.facts(part)
        drawn = facts[np.random.default_rng(0).permutation(len(facts))[: self.valid_queries]]
        return rank_scores(filtered_ranks(self._scorer(model, part), drawn, self.known(part)))

    @torch.enable_grad()
    def supporting_paths(
        self, model: Model, query: Tensor, answers: list[int], count: int
    ) -> list[list[str]]:
        """For each answer, up to `count` paths as text, the strongest first."""
        hops = []
        (scores,), search = self._search(model, self.graph, query[None], hops=hops)
        entities = search.keys.tolist()
        texts = []
        for answer in answers:
            weights = [hop.weight for hop in hops]
            supports = torch.autograd.grad(scores[answer], weights, retain_graph=True, materialize_grads=True)
            paths = strongest_paths(hops, supports, len(entities), int(search.rows[answer]))
            texts.append([self._as_text(path, entities) for path in islice(paths, count)])
        return texts

    def _as_text(self, path: Path, entities: list[int]) -> str:
        names, relations = self.names
        words = [names[entities[0]]]
        for relation, row in path:
            name = relations[relation % self.relations]
            words += [f"–{name}→" if relation < self.relations else f"←{name}–", names[entities[row]]]
        return " ".join(words)
