"""Blocks that know their nodes' degrees in the graph that they were drawn from."""

from typing import Any
from weakref import WeakKeyDictionary

import dgl
import torch
from torch import Tensor

from ...kernels import Structure, prepared
from ...kernels.torch_internals import version_of
from .degrees import parent_degrees
from .graphs import DEGREES, EDGE_STAMPS, OWN_IDS, structure_of

_degrees = prepared(parent_degrees)
_weighted: WeakKeyDictionary[Structure, tuple[Tensor, int, Tensor]] = WeakKeyDictionary()


class DegreeSampler(dgl.dataloading.Sampler):
    """Wraps one of DGL's block samplers. It reads the degrees from the graph that it is given, as it is then.

    `edge_weight` names the field of `edata` that the layers get as their edge weights, if they get any.
    """

    def __init__(self, sampler: Any, edge_weight: str | None = None) -> None:
        self.sampler, self.edge_weight = sampler, edge_weight

    @property
    def output_device(self) -> Any:
        """DGL's samplers of edges ask for it."""
        return self.sampler.output_device

    def sample(self, g: Any, indices: Any, exclude_eids: Any = None) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        sources, targets, blocks = self.sampler.sample(g, indices, exclude_eids)
        degrees = self._degrees_of(g)
        for block in blocks:
            block.srcdata[DEGREES] = degrees[block.srcdata[dgl.NID].to(degrees.device).long()].to(
                block.device
            )
            # Whatever `attach_degrees` left on the graph no longer counts.
            block.srcdata.pop(OWN_IDS, None)
            block.edata.pop(EDGE_STAMPS, None)
        return sources, targets, blocks

    def _degrees_of(self, graph: Any) -> Tensor:
        structure = structure_of(graph)
        if self.edge_weight is None:
            return _degrees(structure)
        weight, known = graph.edata[self.edge_weight], _weighted.get(structure)
        if known is None or known[0] is not weight or known[1] != version_of(weight):
            with torch.inference_mode(False):
                known = _weighted[structure] = weight, version_of(weight), parent_degrees(structure, weight)
        return known[2]
