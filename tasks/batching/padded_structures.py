"""Batches of atoms in space in a few fixed shapes, for replayed steps."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from ...kernels import starts_of
from ...variants.stack.inputs import Batch, LayerGraph
from ..data import GraphDataset, StructureDataset
from .packed_graphs import EVALUATION_BATCH, PackedGraphs
from .padding import PaddedGraphs
from .replay import Step


class PaddedStructures:
    """The atoms do not move, so their neighbours are found once, and kept as a set of graphs."""

    def __init__(
        self,
        data: StructureDataset,
        elements: int,
        batch_of: Callable[[Tensor], Batch],
        device: torch.device,
    ) -> None:
        """`batch_of` cuts plain batches, on the CPU."""
        edges, edge_counts, targets = [], [], []
        for rows in torch.arange(len(data.node_counts)).split(EVALUATION_BATCH):
            batch = batch_of(rows)
            assert batch.membership is not None
            graph = batch.layer_graphs[0].graph
            owners = batch.membership.dst.ids[graph.dst.ids]
            edges += [torch.stack([graph.src.ids, graph.dst.ids]) - starts_of(data.node_counts[rows])[owners]]
            edge_counts += [owners.bincount(minlength=len(rows))]
            targets += [batch.targets]
        graphs = GraphDataset(
            features=data.atomic_numbers[:, None],
            node_vocabulary=(elements,),
            node_counts=data.node_counts,
            edges=torch.cat(edges, dim=1),
            edge_counts=torch.cat(edge_counts),
            targets=torch.cat(targets),
            target_kind="regression",
            splits=data.splits,
            split_name=data.split_name,
        )
        self.has_edges = bool(graphs.edge_counts.any())
        # They travel as the nodes' encodings.
        vectors = data.positions if data.forces is None else torch.cat([data.positions, data.forces], dim=1)
        self.graphs = PaddedGraphs(PackedGraphs(graphs, vectors), device)

    def steps(self, rows: Tensor, size: int) -> Iterator[Step]:
        return (each._replace(batch=partial(_batch, each.batch)) for each in self.graphs.steps(rows, size))


def _batch(as_graphs: Callable[[Tensor], Batch], rows: Tensor) -> Batch:
    """Padding feels no force."""
    batch = as_graphs(rows)
    assert batch.encodings is not None
    (layer_graph,), (pos, *forces) = batch.layer_graphs, batch.encodings.split(3, dim=1)
    return replace(
        batch,
        layer_graphs=(LayerGraph(layer_graph.graph, {**layer_graph.inputs, "pos": pos}),),
        encodings=None,
        node_targets=forces[0] * layer_graph.inputs["mask"][:, None] if forces else None,
    )
