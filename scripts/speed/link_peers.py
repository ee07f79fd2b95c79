"""A training step of link prediction or recommendation, as gnngrid makes it, on the libraries' layers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dgl
import dgl.nn
import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from common import DEVICE, Call, Config, Epoch, Stack, adam, in_form, step
from torch import Tensor, nn
from torch_geometric.utils import scatter


def _dgl_rgcn(facts: Tensor, h: Tensor, _: Tensor, conv: nn.Module) -> Tensor:
    src, types, dst = facts.T.contiguous()
    return conv(dgl.graph((src, dst), num_nodes=len(h)), h, types, 1 / torch.bincount(dst)[dst, None])


def _compgcn(
    library: str, facts: Tensor, h: Tensor, z: Tensor, loop: nn.Embedding, *maps: nn.Module
) -> tuple[Tensor, Tensor]:
    own, relations, *directions = maps
    out = own(h * loop.weight)
    for half, linear in zip(facts.chunk(2), directions, strict=True):
        src, types, dst = half.T.contiguous()
        if library == "dgl":
            means = dgl.ops.u_mul_e_mean(dgl.graph((src, dst), num_nodes=len(h)), h, z.index_select(0, types))
        else:
            means = scatter(
                h.index_select(0, src) * z.index_select(0, types), dst, dim_size=len(h), reduce="mean"
            )
        out = out + linear(means)
    return out, relations(z)


def _layer(library: str, name: str, relations: int, variant: Config, width: int, *_: Any) -> nn.Module:
    if name == "compgcn":
        return Call(
            partial(_compgcn, library), nn.Embedding(1, width), *(nn.Linear(width, width) for _ in range(4))
        )
    blocks = variant["blocks"] if variant["blocks"] > 1 else None
    if library == "dgl":
        return Call(_dgl_rgcn, dgl.nn.RelGraphConv(width, width, relations, blocks and "bdd", blocks))
    conv = pyg.RGCNConv(width, width, relations, num_blocks=blocks)
    return Call(lambda facts, h, _, conv: conv(h, facts[:, [0, 2]].T, facts[:, 1]), conv)


def _asked_and_shown(train: Tensor, config: Config) -> tuple[Tensor, Tensor]:
    steps = -(-len(train) // config["task"]["batch_size"])
    rows = torch.randperm(len(train), device=DEVICE)[: -(-len(train) // steps)]
    return train[rows], train[train.new_ones(len(train), dtype=torch.bool).index_fill(0, rows, False)]


def script(library: str, form: str, name: str, data: Any, config: Config) -> Epoch | None:
    # RGCNConv's loop over hundreds of relations does not compile in any useful time.
    if form != "eager" and name == "rgcn":
        return None
    entities, relations, task = len(data.entities), len(data.relations), config["task"]
    tables = nn.ParameterList(
        nn.init.xavier_uniform_(torch.empty(n, config["model"]["hidden"])) for n in (entities, 2 * relations)
    )
    stack = Stack(
        partial(_layer, library, name, 2 * relations, config["variant"]), config, 0, 0, nn.Identity()
    )
    optimizer, train = adam(nn.ModuleList([stack, tables]), config), data.triples[data.splits[0]["train"]]
    encode = in_form(stack, form)
    train = train.to(DEVICE)
    backwards = torch.tensor([0, relations, 0], device=DEVICE)

    def both_ways(triples: Tensor) -> Tensor:
        return torch.cat([triples, triples.flip(1) + backwards])

    def one_step() -> float:
        facts, shown = map(both_ways, _asked_and_shown(train, config))
        h = encode(shown, *tables)
        asked = F.dropout(
            F.embedding(facts[:, 0], h) * F.embedding(facts[:, 1], tables[1]), task["decoder_dropout"]
        )
        if task["negatives"] is None:
            loss = F.cross_entropy(asked @ h.T, facts[:, 2])
        else:
            wrong = asked @ h[torch.randperm(entities, device=DEVICE)[: task["negatives"]]].T
            loss = F.softplus(wrong.logsumexp(1) - (asked * F.embedding(facts[:, 2], h)).sum(1)).mean()
        step(optimizer, loss)
        return 0.0

    return one_step


def _pinsage(
    graph: Any, h: Tensor, _: None, neighbour: nn.Module, own: nn.Module, linear: nn.Module
) -> Tensor:
    visits = graph.edata["weights"].float()[:, None]
    pooled = dgl.ops.u_mul_e_sum(graph, neighbour(h).relu(), visits) / dgl.ops.copy_e_sum(
        graph, visits
    ).clamp(min=1)
    return own(h) + linear(pooled)


def pinsage_script(name: str, data: Any, config: Config) -> Epoch:
    """With DGL's random walk sampler. There are no hard negatives, which gnngrid's first epoch lacks too."""
    width = config["model"]["hidden"]
    (items, features) = data.features.shape
    task = config["task"]
    walks = config["variant"]
    stack = Stack(
        lambda *_: Call(_pinsage, *(nn.Linear(width, width) for _ in range(3))),
        config,
        0,
        0,
        nn.Linear(features, width),
    )
    head, train = nn.Linear(width, width), data.triples[data.splits[0]["train"]][:, ::2]
    optimizer = adam(nn.ModuleList([stack, head]), config)

    def one_step() -> float:
        pairs, shown = (torch.cat([each, each.flip(1)]) for each in _asked_and_shown(train, config))
        graph = dgl.graph(tuple(shown.T), num_nodes=items)
        sampler = dgl.sampling.RandomWalkNeighborSampler(
            graph, walks["walk_length"], 0, walks["walks"], walks["neighbours"]
        )
        h = F.normalize(head(stack(sampler(torch.arange(items)), data.features)))
        asked, negatives = F.embedding(pairs[:, 0], h), h[torch.randperm(items)[: task["negatives"]]]
        right = (asked * F.embedding(pairs[:, 1], h)).sum(dim=1, keepdim=True)
        step(optimizer, (asked @ negatives.T - right + task["margin"]).relu().mean())
        return 0.0

    return one_step


PEERS: dict[str, Callable[..., Epoch | None]] = {
    "DGL": partial(script, "dgl", "eager"),
    "PyG": partial(script, "pyg", "eager"),
    "PyG compiled": partial(script, "pyg", "compiled"),
    "PyG reduce-overhead": partial(script, "pyg", "reduce-overhead"),
}
RECOMMENDERS = {"DGL": pinsage_script}
