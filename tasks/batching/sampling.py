"""Blocks of one graph: sampled neighbourhoods, exact inference in pieces, and only what a loss needs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import torch
from torch import Tensor

from ...kernels import Endpoints, Lookup, Structure, constant, plain_torch, sample_neighbours, typed_edges
from ...variants.passing.degrees import parent_degrees
from ...variants.passing.graphs import Block
from ...variants.stack.block import Inputs, LayerBlock
from ...variants.stack.encoder import Encoder
from ...variants.stack.inputs import Batch, LayerGraph, select_rows

# Inference works on about this many edges at a time.
PIECE_EDGES = 2**19
ALL_NEIGHBOURS = 2**31
# A layer is cut down to a block if no more than this share of the nodes needs its output.
MOST_NEEDED = 0.6


class NeighbourSampler:
    """Cuts blocks out of a graph. The whole graph stays on the CPU, and only blocks go to the device."""

    def __init__(self, whole: Batch, device: torch.device) -> None:
        self.whole = whole
        self.device = device
        (self.layer_graph,) = whole.layer_graphs
        self.graph = self.layer_graph.graph
        self.local_ids = torch.full((self.graph.src.size,), -1)

    @cached_property
    def degrees(self) -> Tensor:
        return parent_degrees(self.graph, self.layer_graph.inputs.get("edge_weight"))

    @cached_property
    def further_inputs(self) -> dict[str, Tensor]:
        inputs = dict(self.layer_graph.inputs)
        if "edge_type" in inputs:
            inputs["type_degree"] = typed_edges(self.graph, inputs["edge_type"]).same_type_degrees()
        return inputs

    def sample(self, batch: Batch, fanout: Sequence[int]) -> Batch:
        """Sample blocks whose last outputs are the batch's queries. `fanout[0]` is the first layer's."""
        nodes = batch.queries
        layer_graphs = []
        for neighbours in reversed(fanout):
            layer_graph, nodes = self._block(nodes, neighbours)
            layer_graphs.insert(0, layer_graph)
        sampled = replace(self._features_of(nodes), layer_graphs=tuple(layer_graphs), targets=batch.targets)
        return sampled.to(self.device)

    def infer(self, encoder: Encoder, queries: Tensor) -> Tensor:
        """Compute the queries' last states layer by layer, with all neighbours and each node once a layer."""
        all_nodes = torch.arange(self.graph.src.size)

        def run_in_pieces(
            block: LayerBlock, _: LayerGraph, h: Tensor, initial: Tensor | None, handed_on: Inputs
        ) -> tuple[Tensor, Inputs]:
            outputs = []
            updated = handed_on
            for nodes in self._pieces(queries if block is encoder.blocks[-1] else all_nodes):
                piece, sources = self._block(nodes, ALL_NEIGHBOURS)
                own_initial = None if initial is None else self._rows(initial, nodes)
                out, updated = block(piece.to(self.device), self._rows(h, sources), own_initial, handed_on)
                outputs.append(out.cpu())
            return torch.cat(outputs), updated

        batches = (self._features_of(nodes).to(self.device) for nodes in all_nodes.split(PIECE_EDGES // 8))
        with plain_torch(encoder.backend == "dgl"):
            h = torch.cat([encoder.input_stage(batch).cpu() for batch in batches])
            states, _ = encoder.run_blocks(h, [self.layer_graph] * encoder.depth, run=run_in_pieces)
        # The last block has computed the queries alone.
        last = states[-1] if encoder.blocks else h[queries]
        at_queries = [*(each[queries] for each in states[:-1]), last]
        return encoder.readout.node_states(at_queries)[-1].to(self.device)

    def needed_for(self, batch: Batch, depth: int) -> Batch | None:
        """Cut out exactly what the queries' last states depend on, or return None where that saves little.

        The last layers get blocks with all neighbours, down to the first that needs most of the graph.
        """
        nodes = batch.queries
        if len(nodes.unique()) < len(nodes):
            return None
        blocks = []
        while len(blocks) < depth and len(nodes) <= MOST_NEEDED * self.graph.src.size:
            block, nodes = self._block(nodes, ALL_NEIGHBOURS)
            blocks.insert(0, block)
        if not blocks:
            return None
        if len(blocks) == depth:
            needed = replace(self._features_of(nodes), layer_graphs=tuple(blocks))
            if isinstance(needed.node_feat, Lookup):
                return replace(needed, node_feat=constant(needed.node_feat.to_dense()))
            return needed
        blocks[0] = replace(blocks[0], sources=Structure.gathering(Endpoints(nodes, self.graph.src.size)))
        whole_layers = [self.layer_graph] * (depth - len(blocks))
        return replace(self.whole, layer_graphs=(*whole_layers, *blocks))

    def _block(self, targets: Tensor, neighbours: int) -> tuple[LayerGraph, Tensor]:
        """Return the block of edges into `targets`, and its source nodes."""
        edges, src, dst, sources = sample_neighbours(self.graph, targets, neighbours, self.local_ids)
        block = Block(
            Endpoints(src, len(sources)), Endpoints(dst, len(targets)), self.degrees.index_select(0, sources)
        )
        return LayerGraph(block, select_rows(self.further_inputs, node=sources, edge=edges)), sources

    def _features_of(self, nodes: Tensor) -> Batch:
        """A batch of these nodes without a graph. Dense features are looked up, and not yet copied."""
        table = self.whole.node_feat
        features = Lookup(table, Endpoints(nodes, len(table))) if isinstance(table, Tensor) else table[nodes]
        encodings = self.whole.encodings
        return Batch((), features, encodings=None if encodings is None else encodings[nodes])

    def _pieces(self, nodes: Tensor) -> Sequence[Tensor]:
        work = (self.graph.dst.degrees()[nodes] + 1).cumsum(0)
        _, sizes = (work // PIECE_EDGES).unique_consecutive(return_counts=True)
        return nodes.split(sizes.tolist())

    def _rows(self, states: Tensor, nodes: Tensor) -> Tensor:
        return states.index_select(0, nodes).to(self.device)
