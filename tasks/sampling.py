"""Training on sampled neighbourhoods of a large graph, and exact inference on it in pieces."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from ..kernels import Ends, typed_edges
from ..variants import Batch, Encoder, Hop
from ..variants.degrees import parent_degrees
from ..variants.dgl_setup import dgl
from ..variants.graphs import Block

# Edges in one piece of inference.
PIECE_EDGES = 2**19
ALL = -1


class NeighbourSampler:
    """The whole graph stays on the CPU; only blocks go to the device."""

    def __init__(self, whole: Batch, device: torch.device) -> None:
        self.whole, self.device, (self.hop,) = whole, device, whole.hops
        structure = self.hop.graph
        self.graph = dgl.graph((structure.src.ids, structure.dst.ids), num_nodes=structure.src.size)
        self.degrees = parent_degrees(structure, self.hop.inputs.get("edge_weight"))
        self.edge_inputs = dict(self.hop.inputs)
        if "edge_type" in self.edge_inputs:
            self.edge_inputs["type_degree"] = typed_edges(
                structure, self.edge_inputs["edge_type"]
            ).same_type_degrees()
        self.local_ids = torch.full((structure.src.size,), -1)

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
        encodings = self.whole.encodings
        return Batch(
            (), self.whole.node_feat[nodes], encodings=None if encodings is None else encodings[nodes]
        )

    def _pieces(self, nodes: Tensor) -> Iterator[Tensor]:
        work = (self.hop.graph.dst.degrees()[nodes] + 1).cumsum(0)
        yield from nodes.split((work // PIECE_EDGES).unique_consecutive(return_counts=True)[1].tolist())

    def _block(self, targets: Tensor, neighbours: int) -> tuple[Hop, Tensor]:
        """The hop into `targets`, and its source nodes.

        They are numbered here because dgl.to_block's numbering depends on the timing of its threads.
        """
        sampled = dgl.sampling.sample_neighbors(self.graph, targets, neighbours)
        (src, dst), edges = sampled.edges(), sampled.edata[dgl.EID]
        self.local_ids[targets] = 0
        sources = torch.cat([targets, src[self.local_ids[src] < 0].unique()])
        self.local_ids[sources] = torch.arange(len(sources))
        ends = Ends(self.local_ids[src], len(sources)), Ends(self.local_ids[dst], len(targets))
        self.local_ids[sources] = -1
        inputs = {name: values[edges] for name, values in self.edge_inputs.items()}
        return Hop(Block(*ends, self.degrees.index_select(0, sources)), inputs), sources
