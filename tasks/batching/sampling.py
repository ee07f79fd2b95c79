"""Blocks of one graph: sampled neighbourhoods, exact inference in pieces, and only what a loss needs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import torch
from torch import Tensor

from ...kernels import Endpoints, Lookup, Structure, constant, sample_neighbours, typed_edges
from ...variants.passing.degrees import parent_degrees
from ...variants.passing.graphs import Block
from ...variants.stack.encoder import Encoder
from ...variants.stack.inputs import Batch, LayerGraph

# Edges in one piece of inference.
PIECE_EDGES = 2**19
ALL = 2**31
# A layer is cut down to a block if no more than this share of the nodes needs its output.
MOST_NEEDED = 0.6


class NeighbourSampler:
    """The whole graph stays on the CPU; only blocks go to the device."""

    def __init__(self, whole: Batch, device: torch.device) -> None:
        self.whole, self.device, (self.layer_graph,) = whole, device, whole.layer_graphs
        self.local_ids = torch.full((self.layer_graph.graph.src.size,), -1)

    @cached_property
    def degrees(self) -> Tensor:
        return parent_degrees(self.layer_graph.graph, self.layer_graph.inputs.get("edge_weight"))

    @cached_property
    def edge_inputs(self) -> dict[str, Tensor]:
        inputs = dict(self.layer_graph.inputs)
        if "edge_type" in inputs:
            inputs["type_degree"] = typed_edges(
                self.layer_graph.graph, inputs["edge_type"]
            ).same_type_degrees()
        return inputs

    def sample(self, batch: Batch, fanout: Sequence[int]) -> Batch:
        """Blocks whose last outputs are the batch's queries. `fanout[0]` is the first layer's."""
        nodes, layer_graphs = batch.queries, []
        for neighbours in reversed(fanout):
            layer_graph, nodes = self._block(nodes, neighbours)
            layer_graphs.insert(0, layer_graph)
        return replace(self._inputs(nodes), layer_graphs=tuple(layer_graphs), targets=batch.targets).to(
            self.device
        )

    def infer(self, encoder: Encoder, queries: Tensor) -> Tensor:
        """The queries' final states, layer by layer with all neighbours, each node once in each layer."""
        everyone = torch.arange(len(self.local_ids))
        states = [torch.cat([self._embed(encoder, nodes) for nodes in everyone.split(PIECE_EDGES // 8)])]
        handed_on = encoder.first_inputs()
        for depth in range(encoder.depth):
            is_last, outputs, updated = depth == encoder.depth - 1, [], handed_on
            for nodes in self._pieces(queries if is_last else everyone):
                (layer_graph, sources), updated = self._block(nodes, ALL), dict(handed_on)
                previous = states[-1].index_select(0, sources).to(self.device)
                outputs.append(encoder.step(depth, layer_graph.to(self.device), previous, updated).cpu())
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
            Lookup(features, Endpoints(nodes, len(features)))
            if isinstance(features, Tensor)
            else features[nodes],
            encodings=None if encodings is None else encodings[nodes],
        )

    def _pieces(self, nodes: Tensor) -> Iterator[Tensor]:
        work = (self.layer_graph.graph.dst.degrees()[nodes] + 1).cumsum(0)
        yield from nodes.split((work // PIECE_EDGES).unique_consecutive(return_counts=True)[1].tolist())

    def needed_for(self, batch: Batch, depth: int) -> Batch | None:
        """Exactly what the queries' last states depend on, or None where that saves little.

        The last layers get blocks with all neighbours, down to the first that needs most of the graph.
        """
        nodes, layer_graphs, everyone = batch.queries, [], len(self.local_ids)
        if len(nodes.unique()) < len(nodes):
            return None
        while len(layer_graphs) < depth and len(nodes) <= MOST_NEEDED * everyone:
            layer_graph, nodes = self._block(nodes, ALL)
            layer_graphs.insert(0, layer_graph)
        if not layer_graphs:
            return None
        if len(layer_graphs) == depth:
            inputs = self._inputs(nodes)
            if isinstance(inputs.node_feat, Lookup):
                inputs = replace(inputs, node_feat=constant(inputs.node_feat.to_dense()))
            return replace(inputs, layer_graphs=tuple(layer_graphs))
        layer_graphs[0] = replace(layer_graphs[0], sources=Structure.gathering(Endpoints(nodes, everyone)))
        return replace(
            self.whole, layer_graphs=(*[self.layer_graph] * (depth - len(layer_graphs)), *layer_graphs)
        )

    def _block(self, targets: Tensor, neighbours: int) -> tuple[LayerGraph, Tensor]:
        """The hop into `targets`, and its source nodes."""
        edges, src, dst, sources = sample_neighbours(
            self.layer_graph.graph, targets, neighbours, self.local_ids
        )
        inputs = {name: values[edges] for name, values in self.edge_inputs.items()}
        block = Block(
            Endpoints(src, len(sources)), Endpoints(dst, len(targets)), self.degrees.index_select(0, sources)
        )
        return LayerGraph(block, inputs), sources
