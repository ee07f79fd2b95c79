"""A training step of NBFNet: gnngrid's, and the same layers over all entities in DGL and PyG."""

from collections.abc import Callable
from functools import partial
from itertools import cycle

import dgl
import numpy as np
import torch
import torch.nn.functional as F
from common import Epoch, adam, step
from torch import Tensor, nn
from torch_geometric.utils import scatter

from gnngrid.harness.running.spec import RunSpec

type Summing = Callable[[Tensor, Tensor], Tensor]
"""From the states and each edge's relation vectors to the sums of their products."""


def _dgl(src: Tensor, dst: Tensor, entities: int) -> Summing:
    return partial(dgl.ops.u_mul_e_sum, dgl.graph((src, dst), num_nodes=entities))


def _pyg(src: Tensor, dst: Tensor, entities: int) -> Summing:
    return lambda h, relations: scatter(h.index_select(0, src) * relations, dst, dim_size=entities)


class Layer(nn.Module):
    """States are (entities, queries, width)."""

    def __init__(self, width: int, types: int) -> None:
        super().__init__()
        self.relations = nn.Linear(width, types * width)
        self.linear = nn.Linear(2 * width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, summing: Summing, types: Tensor, queries: Tensor, initial: Tensor, h: Tensor) -> Tensor:
        table = self.relations(queries).view(len(queries), -1, h.shape[2]).transpose(0, 1).contiguous()
        sums = summing(h, table.index_select(0, types)) + initial
        return h + self.norm(self.linear(torch.cat([sums, h], dim=2))).relu()


def script(library: Callable[..., Summing], cell: RunSpec) -> Epoch:
    """A step's triples are hidden from all of its queries, as in the authors' code."""
    data, width, count = cell.data, cell.config["model"]["hidden"], cell.config["task"]["batch_size"]
    entities, relations, train = (
        len(data.entities),
        len(data.relations),
        data.triples[data.splits[0]["train"]],
    )
    facts = torch.cat([train, train.flip(1) + torch.tensor([0, relations, 0])])
    table = nn.Embedding(2 * relations, width)
    layers = nn.ModuleList(Layer(width, 2 * relations) for _ in range(cell.config["model"]["layers"]))
    of_state, of_query, output = nn.Linear(width, width), nn.Linear(width, width), nn.Linear(width, 1)
    optimizer = adam(nn.ModuleList([table, layers, of_state, of_query, output]), cell.config)

    def one_step() -> float:
        rows = torch.randint(len(facts), (count,))
        is_shown = torch.ones(len(train), dtype=torch.bool).index_fill(0, rows % len(train), False)
        (src, types, dst), (asked, kinds, answers) = facts[is_shown.repeat(2)].T.contiguous(), facts[rows].T
        queries, summing = table(kinds), library(src, dst, entities)
        h = initial = torch.zeros(entities, count, width).index_put((asked, torch.arange(count)), queries)
        for layer in layers:
            h = layer(summing, types, queries, initial, h)
        scores = output((of_state(h) + of_query(queries)).relu()).squeeze(2).T
        step(optimizer, F.cross_entropy(scores, answers))
        return 0.0

    return one_step


def ours(cell: RunSpec) -> Epoch:
    model = cell.new_model()
    optimizer = adam(model, cell.config)
    steps = cycle(cell.task.steps(model, np.random.default_rng(0), 1))

    def one_step() -> float:
        each = next(steps)
        step(optimizer, cell.task.loss(model, each.batch(*each.inputs)))
        return 0.0

    return one_step


def steps(cell: RunSpec) -> dict[str, Epoch]:
    return {"gnngrid": ours(cell), "DGL": script(_dgl, cell), "PyG": script(_pyg, cell)}
