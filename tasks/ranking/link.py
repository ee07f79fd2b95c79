"""Link prediction on a knowledge graph."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
import torch
import torch.nn.functional as F
from annotated_types import Ge, Gt, Le
from torch import Tensor, nn

from ...kernels import embedded
from ...variants.nn.arguments import Count, Rate
from ...variants.stack.encoder import Encoded, Encoder
from ...variants.stack.inputs import Batch, Schema
from ...variants.stack.settings import NotApplicableError
from ..batching.replay import Step, as_they_come
from ..data import Part, TripleDataset
from ..data.from_dgl import triple_dataset
from ..features.encodings import Width
from ..features.sparse import identities
from ..preprocessing import Preprocessing
from ..task import CPU, Model
from .base import Retrieval
from .decoders import DECODERS, DecoderChoice


class LinkPrediction(Retrieval):
    from_dgl = staticmethod(triple_dataset)

    def __init__(
        self,
        data: TripleDataset,
        split: int = 0,
        device: torch.device = CPU,
        batch_size: Count = 512,
        negatives: Count | None = None,
        hide_targets: bool = True,
        decoder: DecoderChoice = "distmult",
        reciprocal: bool = True,
        decoder_dropout: Rate = 0.0,
        loss: Literal["softmax", "binary", "multilabel"] = "softmax",
        label_smoothing: Rate = 0.0,
        penalty: Annotated[float, Ge(0)] = 0.0,
        message_share: Annotated[float, Gt(0), Le(1)] | None = None,
        laplacian: Width = 0,
        random_walk: Width = 0,
        n3: Annotated[float, Ge(0)] = 0.0,
        relation_loss: Annotated[float, Ge(0)] = 0.0,
    ) -> None:
        if loss == "binary" and negatives is None:
            raise ValueError("task.loss=binary needs a number of task.negatives for each query")
        if (n3 or relation_loss) and loss == "multilabel":
            raise ValueError(
                "task.n3 and task.relation_loss are terms for each triple, and rule out task.loss=multilabel"
            )
        if label_smoothing and loss != "multilabel":
            raise ValueError("task.label_smoothing needs task.loss=multilabel")
        if hide_targets and (loss == "multilabel" or message_share):
            raise ValueError("task.loss=multilabel and task.message_share need task.hide_targets=false")
        self.loss_name = loss
        self.smoothing = label_smoothing
        self.penalty = penalty
        self.n3 = n3
        self.relation_loss = relation_loss
        self.message_share = message_share
        self.decoder = DECODERS[decoder] if isinstance(decoder, str) else decoder
        self.reciprocal = reciprocal
        self.decoder_dropout = decoder_dropout
        schema = Schema(
            node_feats=len(data.entities),
            outputs=0,
            node_vocabulary=(len(data.entities),),
            num_relations=2 * len(data.relations),
            inverse_edges=True,
            inputs=("edge_type",),
            laplacian=laplacian,
            random_walk=random_walk,
        )
        self.preprocessing = Preprocessing(schema, data.entities, data.relations)
        super().__init__(
            data, split, device, identities(len(data.entities)), batch_size, negatives, hide_targets
        )

    def accept(self, encoder: Encoder) -> None:
        if self.test_graph is not None:
            raise NotApplicableError("has a table of entities, and the test graph has other ones")

    def _both_ways(self, triples: Tensor) -> Tensor:
        heads, relations, tails = triples.unbind(1)
        return torch.cat([triples, torch.stack([tails, relations + self.relations, heads], dim=1)])

    def head(self, encoder: Encoder) -> nn.Module:
        head: Any = self.decoder(encoder, self.relations, self.reciprocal, self.decoder_dropout)
        if self.relation_loss and not hasattr(head, "relate"):
            raise ValueError("task.relation_loss needs the decoder distmult or complex")
        return head

    def _steps(self, part: Part, rng: np.random.Generator, epoch: int) -> Iterator[Step]:
        if self.loss_name != "multilabel":
            return super()._steps(part, rng, epoch)
        keys = self.known(part).queries.unique_consecutive()
        return as_they_come(
            replace(
                self.whole_graph, queries=torch.stack([each % self.entities, each // self.entities], dim=1)
            )
            for each in keys[rng.permutation(len(keys))].split(self.batch_size)
        )

    def _batch(self, part: Part, rows: Tensor) -> Batch:
        batch = super()._batch(part, rows)
        if self.message_share is None:
            return batch
        shown = rows[: round(len(rows) * self.message_share)]
        return replace(batch, layer_graphs=(self._layer_graph(self.triples[part][shown]),))

    def loss(self, model: Model, batch: Batch) -> Tensor:
        head: Any = model.head
        asked, answers, encoded = self._vectors(model, batch)
        if self.loss_name == "softmax":
            loss = self._softmax_loss(head, asked, answers, batch.targets)
        elif self.loss_name == "binary":
            loss = self._binary_loss(head, asked, answers, batch.targets)
        else:
            truth = asked.new_full((len(asked), self.entities), self.smoothing / self.entities)
            truth[self.known("train").of(batch.queries)] += 1 - self.smoothing
            loss = F.binary_cross_entropy_with_logits(head.score(asked, answers), truth)
        if self.n3 or self.relation_loss:
            loss = loss + self._triple_terms(head, encoded, batch)
        if not self.penalty:
            return loss
        return loss + self.penalty * (
            answers.square().mean() + head.relation_vectors(encoded).square().mean()
        )

    def _triple_terms(self, head: Any, encoded: Encoded, batch: Batch) -> Tensor:
        """The N3 penalty on a triple's vectors, and the cross-entropy of its relation given its ends."""
        relations = head.relation_vectors(encoded)
        types = batch.queries[:, 1] % head.distinct
        heads, tails = (embedded(ids, encoded.nodes[-1]) for ids in (batch.queries[:, 0], batch.targets))
        factors = torch.cat([heads, embedded(types, relations), tails])
        terms = self.n3 * head.cubed_moduli(factors).sum() / len(types)
        if self.relation_loss:
            related = head.relate(heads, tails, batch.queries[:, 1:] >= head.distinct)
            terms = terms + self.relation_loss * F.cross_entropy(
                related @ relations[: head.distinct].T, types
            )
        return terms

    def _binary_loss(self, head: Any, asked: Tensor, answers: Tensor, targets: Tensor) -> Tensor:
        """The mean over triples and their corruptions. A triple is asked both ways, and counts once."""
        count = self.negatives or 0
        wrong = torch.randint(self.entities, (len(targets), count), device=self.device)
        scores = head.score_own(asked, answers, torch.cat([targets[:, None], wrong], dim=1))
        return (F.softplus(-scores[:, 0]) / 2 + F.softplus(scores[:, 1:]).sum(dim=1)).mean() / (count + 1 / 2)
