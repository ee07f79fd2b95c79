"""Blocks of one graph: sampled neighbourhoods, exact inference in pieces, and only what a loss needs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import torch
from torch import Tensor

from ..kernels import Ends, Lookup, Structure, constant, sample_neighbours, typed_edges
from ..variants.passing.degrees import parent_degrees
from ..variants.passing.graphs import Block
from ..variants.stack.encoder import Encoder
from ..variants.stack.inputs import Batch, Hop

# Edges in one piece of inference.
PIECE_EDGES = 2**19
ALL = 2**31
# A layer is cut down to a block if no more than this share of the nodes needs its output.
MOST_NEEDED = 0.6


class NeighbourSampler:
    """The whole graph stays on the CPU; only blocks go to the device."""

    def __init__(self, whole: Batch, device: torch.device) -> None:
        self.whole, self.device, (self.hop,) = whole, device, whole.hops
        self.local_ids = torch.full((self.hop.graph.src.size,), -1)

    @cached_property
    def degrees(self) -> Tensor:
        return parent_degrees(self.hop.graph, self.hop.inputs.get("edge_weight"))

    @cached_property
    def edge_inputs(self) -> dict[str, Tensor]:
        inputs = dict(self.hop.inputs)
        if "edge_type" in inputs:
            inputs["type_degree"] = typed_edges(self.hop.graph, inputs["edge_type"]).same_type_degrees()
        return inputs

    def sample(self, batch: Batch, fanout: Sequence[int]) -> Batch:
        """Blocks whose last outputs are the batch's queries. `fanout[0]` is the first layer's."""
        nodes, hops = batch.queries, []
        for neighbours in reversed(fanout):
            hop, nodes = self._block(nodes, neighbours)
            hops.insert(0, hop)
        return replace(self._inputs(nodes), hops=tuple(hops), targets=batch.targets).to(self.device)

    def infer(self, encoder: Encoder, queries: Tensor) -> Tensor:
        """The queries' final states, layer by layer with all neighbours, each node once in each layer."""
        everyone = torch.arange(len(self.local_ids))
        states = [torch.cat([self._embed(encoder, nodes) for nodes in everyone.split(PIECE_EDGES // 8)])]
        handed_on = encoder.first_inputs()
        for depth in range(encoder.depth):
            is_last, outputs, updated = depth == encoder.depth - 1, [], handed_on
            for nodes in self._pieces(queries if is_last else everyone):
                (hop, sources), updated = self._block(nodes, ALL), dict(handed_on)
                previous = states[-1].index_select(0, sources).to(self.device)
                outputs.append(encoder.step(depth, hop.to(self.device), previous, updated).cpu())
            states.append(torch.cat(outputs))
            handed_on = updated
        at_queries = [h if depth == encoder.depth > 0 else h[queries] for depth, h in enumerate(states)]
        return encoder.with_jumps(at_queries)[-1].to(self.device)

    def _embed(self, encoder: Encoder, nodes: Tensor) -> Tensor:
        h = encoder.embed(self._inputs(nodes).to(self.device))
        return h.to_dense().cpu()

    def _inputs(self, nodes: Tensor) -> Batch:
        features, encodings = self.whole.node_feat, self.whole.encodings
        return Batch(
            (),
            Lookup(features, Ends(nodes, len(features))) if isinstance(features, Tensor) else features[nodes],
            encodings=None if encodings is None else encodings[nodes],
        )

    def _pieces(self, nodes: Tensor) -> Iterator[Tensor]:
        work = (self.hop.graph.dst.degrees()[nodes] + 1).cumsum(0)
        yield from nodes.split((work // PIECE_EDGES).unique_consecutive(return_counts=True)[1].tolist())

    def needed_for(self, batch: Batch, depth: int) -> Batch | None:
        """Exactly what the queries' last states depend on, or None where that saves little.

        The last layers get blocks with all neighbours, down to the first that needs most of the graph.
        """
        nodes, hops, everyone = batch.queries, [], len(self.local_ids)
        if len(nodes.unique()) < len(nodes):
            return None
        while len(hops) < depth and len(nodes) <= MOST_NEEDED * everyone:
            hop, nodes = self._block(nodes, ALL)
            hops.insert(0, hop)
        if not hops:
            return None
        if len(hops) == depth:
            inputs = self._inputs(nodes)
            if isinstance(inputs.node_feat, Lookup):
                inputs = replace(inputs, node_feat=constant(inputs.node_feat.to_dense()))
            return replace(inputs, hops=tuple(hops))
        hops[0] = replace(hops[0], sources=Structure.gathering(Ends(nodes, everyone)))
        return replace(self.whole, hops=(*[self.hop] * (depth - len(hops)), *hops))

    def _block(self, targets: Tensor, neighbours: int) -> tuple[Hop, Tensor]:
        """The hop into `targets`, and its source nodes."""
        edges, src, dst, sources = sample_neighbours(self.hop.graph, targets, neighbours, self.local_ids)
        inputs = {name: values[edges] for name, values in self.edge_inputs.items()}
        block = Block(Ends(src, len(sources)), Ends(dst, len(targets)), self.degrees.index_select(0, sources))
        return Hop(block, inputs), sources
