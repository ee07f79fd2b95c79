"""Recommending related items."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

import numpy as np
import torch
from annotated_types import Ge
from torch import Tensor, nn

from ...kernels import embedded, walk_step
from ...variants.nn.arguments import Count, Positive
from ...variants.stack.encoder import Encoder
from ...variants.stack.inputs import Batch, Schema
from ..batching.replay import Step
from ..data import ItemDataset, Part
from ..data.from_dgl import item_dataset
from ..features.encodings import Width
from ..features.sparse import compact
from ..preprocessing import Preprocessing
from ..task import CPU, Model
from .decoders import Cosine
from .items import PairRetrieval
from .pair_decoders import pair_dots

# A walk of this many steps ends near an item, but seldom beside it.
HARD_STEPS = 4


class Recommendation(PairRetrieval):
    """A batch's targets are columns: the related item, and then the hard negatives."""

    from_dgl = staticmethod(item_dataset)

    def __init__(
        self,
        data: ItemDataset,
        split: int = 0,
        device: torch.device = CPU,
        batch_size: Count = 4096,
        negatives: Count = 500,
        hide_targets: bool = True,
        loss: Literal["softmax", "margin"] = "softmax",
        temperature: Positive = 0.1,
        margin: Positive = 0.2,
        hard_negatives: Annotated[int, Ge(0)] = 6,
        laplacian: Width = 0,
        random_walk: Width = 0,
    ) -> None:
        self.temperature, self.margin, self.uses_margin = temperature, margin, loss == "margin"
        self.hard_negatives = hard_negatives if self.uses_margin else 0
        schema = Schema(
            data.features.shape[1],
            outputs=0,
            inputs=("edge_type",),
            laplacian=laplacian,
            random_walk=random_walk,
        )
        self.preprocessing = Preprocessing(schema, data.entities)
        super().__init__(data, split, device, compact(data.features), batch_size, negatives, hide_targets)

    def pair_scorer(self, model: Model) -> Callable[[Tensor], Tensor]:
        _, items = self.scorer(model)
        return partial(pair_dots, items)

    def head(self, encoder: Encoder) -> nn.Module:
        return Cosine(encoder.width)

    def _steps(self, part: Part, rng: np.random.Generator, epoch: int) -> Iterator[Step]:
        """As in PinSage's curriculum, epoch n has n − 1 hard negatives for each query, up to the limit."""
        count = min(epoch - 1, self.hard_negatives)
        for step in super()._steps(part, rng, epoch):
            yield Step(partial(self._with_hard_negatives, count, part), (step.shape, count), step.inputs)

    def _with_hard_negatives(self, count: int, part: Part, rows: Tensor) -> Batch:
        batch = self._batch(part, rows)
        items = hard = batch.queries[:, :1].expand(-1, count)
        for _ in range(HARD_STEPS):
            hard = walk_step(
                self.whole_graph.layer_graphs[0].graph, hard, torch.rand(hard.shape, device=self.device)
            )
        facts = torch.stack([items, torch.zeros_like(items), hard], dim=2)
        is_related = self.known("train").include(facts.flatten(0, 1)).view_as(hard)
        hard = torch.where(is_related, torch.randint_like(hard, self.entities), hard)
        return replace(batch, targets=torch.cat([batch.targets[:, None], hard], dim=1))

    def loss(self, model: Model, batch: Batch) -> Tensor:
        asked, answers, _ = self._vectors(model, batch)
        if not self.uses_margin:
            return self._softmax_loss(model.head, asked / self.temperature, answers, batch.targets[:, 0])
        own = torch.einsum("qd,qkd->qk", asked, embedded(batch.targets, answers))
        shared = embedded(torch.randperm(self.entities, device=self.device)[: self.negatives], answers)
        threshold = own[:, :1] - self.margin
        violations = (own[:, 1:] - threshold).relu().sum() + torch.addmm(
            -threshold, asked, shared.T
        ).relu_().sum()
        return violations / (len(asked) * (len(shared) + own.shape[1] - 1))
