"""One residual R-GCN layer with DistMult, trained as gnngrid trains it, on the stock layers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dgl
import dgl.nn
import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from common import Config, Epoch, adam, step
from torch import Tensor, nn

from gnngrid.tasks.ranks import KnownAnswers, filtered_ranks


def _dgl_layer(conv: nn.Module, h: Tensor, facts: Tensor) -> Tensor:
    src, types, dst = facts[facts[:, 1].argsort()].T.contiguous()
    norm = 1 / torch.bincount(dst)[dst, None]
    return conv(dgl.graph((src, dst), num_nodes=len(h)), h, types, norm)


def _pyg_layer(conv: nn.Module, h: Tensor, facts: Tensor) -> Tensor:
    return conv(h, facts[:, [0, 2]].T, facts[:, 1])


def script(conv_class: Callable, call: Callable, name: str, data: Any, config: Config) -> Epoch:
    entities, relations, width = len(data.entities), len(data.relations), config["model"]["hidden"]
    conv = conv_class(width, width, 2 * relations)
    tables = nn.ParameterList(
        nn.init.xavier_uniform_(torch.empty(n, width)) for n in (entities, 2 * relations)
    )
    optimizer = adam(nn.ModuleList([conv, tables]), config)
    train, valid = (data.triples[data.splits[0][part]] for part in ("train", "valid"))

    def both_ways(triples: Tensor) -> Tensor:
        return torch.cat([triples, triples.flip(1) + torch.tensor([0, relations, 0])])

    def scorer(shown: Tensor, training: bool) -> Callable[[Tensor], Tensor]:
        h = call(conv, tables[0], both_ways(shown))
        h = tables[0] + F.dropout(h, config["model"]["dropout"], training)
        rate = config["task"]["decoder_dropout"]
        return lambda facts: F.dropout(h[facts[:, 0]] * tables[1][facts[:, 1]], rate, training) @ h.T

    # Neither library ranks in bulk, so the peers get gnngrid's ranking.
    known = KnownAnswers(both_ways(torch.cat([train, valid])), entities)

    def epoch() -> float:
        for rows in torch.randperm(len(train)).tensor_split(-(-len(train) // config["task"]["batch_size"])):
            shown, facts = (
                torch.ones(len(train), dtype=torch.bool).index_fill(0, rows, False),
                both_ways(train[rows]),
            )
            step(optimizer, F.cross_entropy(scorer(train[shown], training=True)(facts), facts[:, 2]))
        with torch.no_grad():
            return (
                filtered_ranks(scorer(train, training=False), both_ways(valid), known)
                .reciprocal()
                .mean()
                .item()
            )

    return epoch


PEERS: dict[str, Callable[..., Epoch]] = {
    "DGL": partial(script, dgl.nn.RelGraphConv, _dgl_layer),
    "PyG": partial(script, pyg.RGCNConv, _pyg_layer),
}
