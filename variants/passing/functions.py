"""Named message and reduce functions. Each is a DGL user function with a fused kernel."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..nn.dropout import Dropout
from ..nn.linear import glorot
from .dgl_setup import fn


def _weighted(messages: Tensor, edges: Any) -> dict[str, Tensor]:
    weight = edges.data.get("weight")
    return {"m": messages if weight is None else messages * weight.view(-1, 1)}


class ReluOfSum:
    """m = ReLU(src["h"] + edge["e"]), times edge["weight"] if there is one."""

    def __call__(self, edges: Any) -> dict[str, Tensor]:
        return _weighted(F.relu(edges.src["h"] + edges.data["e"]), edges)


def with_weights(message: Any, edge: dict[str, Any], edge_weight: Tensor | None) -> dict[str, Any]:
    """`propagate`'s arguments for a copy of src["h"] or a `ReluOfSum`, times the edge's weight if given."""
    if edge_weight is None:
        return {"edge": edge}
    weighted = message if isinstance(message, ReluOfSum) else fn.u_mul_e("h", "weight", "m")
    return {"edge": edge | {"weight": edge_weight.flatten()}, "message": weighted}


class Attention:
    """The message for `SoftmaxSum`: a score for each head, and m = src["h"], plus edge["e"] if there is one.

    A subclass defines `score`, as (edges, heads), to which edge["prior"] is added if there is one.
    Values are (rows, heads, width).
    """

    def score(self, edges: Any) -> Tensor:
        raise NotImplementedError

    def __call__(self, edges: Any) -> dict[str, Tensor]:
        values = edges.src["h"] + edges.data["e"] if "e" in edges.data else edges.src["h"]
        return {"score": with_prior(self.score(edges), edges), "m": values}


@dataclass(frozen=True)
class WeightedAttention:
    """An attention's message, with m times edge["weight"]. The softmax does not see the weights."""

    attention: Attention

    def __call__(self, edges: Any) -> dict[str, Tensor]:
        message = self.attention(edges)
        return message | {"m": message["m"] * edges.data["weight"].view(-1, 1, 1)}


def with_prior(scores: Tensor, edges: Any) -> Tensor:
    return scores + edges.data["prior"].to(scores.dtype) if "prior" in edges.data else scores


@dataclass(frozen=True)
class AdditiveAttention(Attention):
    """score = LeakyReLU(src["score"] + dst["score"] + edge["score"]) / temperature.

    The edge's score is optional.
    """

    negative_slope: float = 0.2
    temperature: float = 1.0

    def score(self, edges: Any) -> Tensor:
        score = edges.src["score"] + edges.dst["score"]
        if "score" in edges.data:
            score = score + edges.data["score"]
        score = F.leaky_relu(score, self.negative_slope)
        return score if self.temperature == 1 else score / self.temperature


class DotAttention(Attention):
    """score = Σ dst["query"] · src["key"] · edge["gate"] / √width + edge["bias"]; the edge's are optional."""

    def score(self, edges: Any) -> Tensor:
        products = edges.dst["query"] * edges.src["key"]
        dots = (products * edges.data["gate"] if "gate" in edges.data else products).sum(dim=-1)
        return self.scaled(dots, products.shape[-1], edges)

    @staticmethod
    def scaled(dots: Tensor, width: int, edges: Any) -> Tensor:
        scores = dots / math.sqrt(width)
        return scores + edges.data["bias"] if "bias" in edges.data else scores


class DynamicAttention(Attention, nn.Module):
    """score = vectors · LeakyReLU(src["h"] + dst["h"] + edge["e"]) in each head; the edge's is optional."""

    def __init__(self, shape: tuple[int, int], negative_slope: float) -> None:
        super().__init__()
        self.vectors, self.negative_slope = glorot(*shape), negative_slope

    def score(self, edges: Any) -> Tensor:
        pairs = edges.src["h"] + edges.dst["h"]
        if "e" in edges.data:
            pairs = pairs + edges.data["e"]
        return (F.leaky_relu(pairs, self.negative_slope) * self.vectors).sum(dim=2)


class SoftmaxSum(nn.Module):
    """h = Σ softmax(score) · m over a node's messages, with dropout on the weights.

    A message's "score" is (heads,) and its "m" is (heads, width).
    """

    def __init__(self, dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)

    def forward(self, nodes: Any) -> Mapping[str, Tensor]:
        weights = self.dropout(nodes.mailbox["score"].softmax(dim=1))
        return {"h": (weights.unsqueeze(-1) * nodes.mailbox["m"]).sum(dim=1)}


class Statistics:
    """h = [mean, max, min, √(variance + ε)] of a node's messages "m", side by side."""

    epsilon = 1e-5

    def __call__(self, nodes: Any) -> Mapping[str, Tensor]:
        m = nodes.mailbox["m"]
        spread = (m.var(dim=1, correction=0) + self.epsilon).sqrt()
        return {"h": torch.cat([m.mean(dim=1), m.max(dim=1).values, m.min(dim=1).values, spread], dim=1)}


class RelationLinear(nn.Module):
    """m = src["h"] W_r for the relation r = edge["type"], times edge["weight"] if there is one.

    Each W_r is block-diagonal with `blocks` blocks, and a mix of `bases` shared matrices if that is given.
    """

    def __init__(
        self, in_feats: int, out_feats: int, num_relations: int, bases: int | None = None, blocks: int = 1
    ) -> None:
        super().__init__()
        if in_feats % blocks or out_feats % blocks:
            raise ValueError(f"blocks={blocks} must divide the layer's widths, {in_feats} and {out_feats}")
        shape = (bases or num_relations, blocks, in_feats // blocks, out_feats // blocks)
        glorot_bound = math.sqrt(6 / sum(shape[2:]))
        self.weight = nn.Parameter(torch.empty(shape).uniform_(-glorot_bound, glorot_bound))
        self.mix = nn.Parameter(torch.randn(num_relations, bases) / math.sqrt(bases)) if bases else None

    def maps(self) -> Tensor:
        """Every W_r, as (relations, blocks, block inputs, block outputs)."""
        return self.weight if self.mix is None else torch.tensordot(self.mix, self.weight, dims=1)

    def forward(self, edges: Any) -> dict[str, Tensor]:
        maps, types = self.maps(), edges.data["type"]
        order = types.argsort()
        rows = edges.src["h"][order].unflatten(1, maps.shape[1:3])
        groups = rows.split(types.bincount(minlength=len(maps)).tolist())
        products = [torch.einsum("ebi,bio->ebo", *pair) for pair in zip(groups, maps, strict=True)]
        return _weighted(torch.cat(products).flatten(1)[order.argsort()], edges)
