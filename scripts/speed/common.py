"""What the peers' training scripts share: the stack around their layers, built from gnngrid's config."""

import os
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

type Epoch = Callable[[], float]
"""Trains for one epoch, or one step, and returns the validation score."""
type Config = dict[str, Any]
# PyG 2.8 scripts two small dataclasses on import, and torch 2.16 has no TorchScript.
vars(torch.jit).setdefault("script", lambda unscripted: unscripted)
# Past the default of 8, a model with graph breaks would partly run uncompiled.
torch._dynamo.config.recompile_limit = 64
DEVICE = os.environ.get("BENCHMARK_DEVICE", "cpu")
ON_GPU = DEVICE != "cpu"
MODES = {"compiled": "default", "reduce-overhead": "reduce-overhead"}
NORMS = {"none": nn.Identity, "batch": nn.BatchNorm1d, "layer": nn.LayerNorm}


def in_form(model: nn.Module, form: str, **options: Any) -> Any:
    return torch.compile(model, mode=MODES[form], **options) if form in MODES else model


def adam(model: nn.Module, config: Config) -> torch.optim.Adam:
    """Puts the model on the device. The optimiser is fused, as gnngrid's is: the peers' examples' is not."""
    model, train = model.to(DEVICE), config["train"]
    return torch.optim.Adam(model.parameters(), train["lr"], weight_decay=train["weight_decay"], fused=True)


def step(optimizer: torch.optim.Optimizer, loss: Tensor, clip: float | None = None) -> None:
    optimizer.zero_grad()
    loss.backward()
    if clip is not None:
        nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], clip)
    optimizer.step()


class Stack(nn.Module):
    """`new_layer(inputs, outputs, is_last)` gives a layer that takes the graph, `h` and the edges' input.

    Where it returns a pair, the second is the next layer's input for edges.
    """

    def __init__(
        self,
        new_layer: Callable,
        config: Config,
        features: int,
        outputs: int,
        embedding: nn.Module | None,
        tied: bool = False,
    ) -> None:
        super().__init__()
        self.settings = model = config["model"]
        self.has_head, self.embedding, depth = model["head"], embedding, model["layers"]
        widths = [model["hidden"] if embedding else features, *[model["hidden"]] * depth]
        if not self.has_head:
            widths[-1] = outputs
        layers = [new_layer(widths[i], widths[i + 1], i == depth - 1) for i in range(1 if tied else depth)]
        self.layers = nn.ModuleList(layers * depth if tied else layers)
        self.norms = nn.ModuleList(NORMS[model["norm"]](width) for width in widths[1:])
        self.activation = nn.Identity() if model["activation"] == "none" else getattr(F, model["activation"])

    def forward(self, graph: Any, h: Tensor, edges: Any = None) -> Tensor:
        model, last = self.settings, len(self.layers) - 1
        if self.embedding is not None:
            h = self.embedding(h)
        if model["activate_embedding"]:
            # No such model has edge features, so their place is free for GCNII's initial state.
            edges = self.activation(h)
            h = F.dropout(edges, model["dropout"], self.training)
        for depth, (layer, norm) in enumerate(zip(self.layers, self.norms, strict=True)):
            z = layer(graph[depth] if isinstance(graph, list) else graph, h, edges)
            if isinstance(z, tuple):
                z, edges = z
            if depth == last and not self.has_head:
                return z
            z = self.activation(norm(z)) if model["final_activation"] or depth < last else norm(z)
            z = F.dropout(z, model["dropout"], self.training)
            h = z + h[: len(z)] if model["residual"] and (depth or self.embedding) else z
        return h


class Call(nn.Module):
    """Gives stock modules the call that `Stack` makes."""

    def __init__(self, call: Callable, *modules: nn.Module) -> None:
        super().__init__()
        self.call, self.parts = call, nn.ModuleList(modules)

    def forward(self, graph: Any, h: Tensor, edges: Any) -> Any:
        return self.call(graph, h, edges, *self.parts)


def dgl_layer(conv: nn.Module) -> Call:
    return Call(lambda graph, h, _, conv: conv(graph, h).flatten(1), conv)


def pyg_layer(conv: nn.Module) -> Call:
    return Call(lambda graph, h, _, conv: conv(h, graph), conv)


def gin_mlp(inputs: int, outputs: int, variant: Config) -> nn.Module:
    wide = variant["expansion"] * outputs
    norm = nn.BatchNorm1d(wide) if variant["batch_norm"] else nn.Identity()
    return nn.Sequential(nn.Linear(inputs, wide), norm, nn.ReLU(), nn.Linear(wide, outputs))
