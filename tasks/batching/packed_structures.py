"""Cutting batches of atoms in space out of a packed data set."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ...kernels import SparseRows, Structure, concatenated_ranges, starts_of
from ...variants.stack.inputs import Batch, LayerGraph
from ...variants.stack.readout import membership_of
from ..data import GraphDataset, StructureDataset
from .packed_graphs import EVALUATION_BATCH, PackedGraphs, in_batches

ELEMENTS = 119


class PackedStructures:
    """Atoms within the cutoff are joined for each batch, since all edges would take much memory."""

    def __init__(self, data: StructureDataset, targets: Tensor, cutoff: float) -> None:
        self.data = data
        self.targets = targets
        self.cutoff = cutoff
        self.node_starts = starts_of(data.node_counts)

    def batch(self, rows: Tensor) -> Batch:
        data = self.data
        atoms, graph_of_atom, src, dst = self._neighbours(rows)
        inputs = {"pos": data.positions[atoms]}
        return Batch(
            layer_graphs=(LayerGraph(Structure.from_edges(src, dst, len(atoms)), inputs),),
            node_feat=SparseRows.one_hot(data.atomic_numbers[atoms, None], [ELEMENTS]),
            membership=membership_of(graph_of_atom, len(rows)),
            targets=self.targets[rows],
            node_targets=None if data.forces is None else data.forces[atoms],
        )

    def batches(self, rows: Tensor, size: int) -> Iterator[Batch]:
        return map(self.batch, in_batches(rows, size))

    def _neighbours(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The atoms' ids, each one's place in `rows`, and the sources and destinations of their edges."""
        counts = self.data.node_counts[rows]
        atoms, graph_of_atom = concatenated_ranges(self.node_starts[rows], counts)
        pos = self.data.positions[atoms]
        src, dst = concatenated_ranges(starts_of(counts)[graph_of_atom], counts[graph_of_atom])
        is_edge = (src != dst) & ((pos[src] - pos[dst]).norm(dim=1) < self.cutoff)
        return atoms, graph_of_atom, src[is_edge], dst[is_edge]

    def as_graphs(self) -> PackedGraphs:
        """The same structures, with all their edges found once."""
        data = self.data
        edges = []
        edge_counts = []
        for rows in torch.arange(len(data.node_counts)).split(EVALUATION_BATCH):
            _, graph_of_atom, src, dst = self._neighbours(rows)
            edges.append(torch.stack([src, dst]) - starts_of(data.node_counts[rows])[graph_of_atom[dst]])
            edge_counts.append(graph_of_atom[dst].bincount(minlength=len(rows)))
        graphs = GraphDataset(
            features=data.atomic_numbers[:, None],
            node_vocabulary=(ELEMENTS,),
            node_counts=data.node_counts,
            edges=torch.cat(edges, dim=1),
            edge_counts=torch.cat(edge_counts),
            inputs={"pos": data.positions},
            targets=self.targets,
            target_kind="regression",
            splits=data.splits,
            split_name=data.split_name,
        )
        return PackedGraphs(graphs, node_targets=data.forces)
