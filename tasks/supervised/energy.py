"""Predicting the energy of atoms in space, and the forces on them as its gradient."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Annotated

import numpy as np
import torch
import torch.nn.functional as F
from annotated_types import Ge
from torch import Tensor, nn

from ...kernels import SparseRows, Structure, concatenated_ranges, starts_of, weighted_sum
from ...variants.nn.arguments import Count, Positive
from ...variants.nn.geometry import cosine_cutoff, edge_vectors, gaussians
from ...variants.stack.encoder import Encoder
from ...variants.stack.inputs import Batch, LayerGraph, Schema
from ...variants.stack.readout import membership_of
from ...variants.stack.settings import NotApplicableError
from ..batching.packed_graphs import EVALUATION_BATCH, in_batches
from ..batching.padded_structures import PaddedStructures
from ..batching.replay import Step, as_they_come
from ..data import Part, StructureDataset
from ..metrics import Metric
from ..predictions import Predicted
from ..preprocessing import Preprocessing
from ..task import CPU, Model, Task
from .element_energies import ELEMENTS, fitted_element_energies, spanning_formulas

EDGE_GAUSSIANS = 16


class EnergyPrediction(Task):
    """An energy is the sum of its atoms' element energies, fitted on the training part, plus the model's."""

    def __init__(
        self,
        data: StructureDataset,
        split: int = 0,
        device: torch.device = CPU,
        batch_size: Count = 32,
        cutoff: Positive = 5.0,
        energy_weight: Annotated[float, Ge(0)] = 0.1,
    ) -> None:
        super().__init__(data, split, device)
        self.data, self.batch_size, self.cutoff, self.energy_weight = data, batch_size, cutoff, energy_weight
        self.metric = Metric("energy_mae" if data.forces is None else "force_mae", higher_is_better=False)
        self.starts, train = starts_of(data.node_counts), self.parts["train"]

        cells = torch.repeat_interleave(data.node_counts) * ELEMENTS + data.atomic_numbers
        formulas = cells.bincount(minlength=len(data.energies) * ELEMENTS).view(-1, ELEMENTS).double().numpy()
        references = dict(data.reference_energies)
        if data.fitted:
            element_energies = np.array(data.fitted.element_energies)
        else:
            element_energies = fitted_element_energies(
                formulas[train], data.energies[train].numpy(), references
            )
        self.baselines = torch.from_numpy(formulas @ element_energies)
        self.residuals = (data.energies - self.baselines).float()
        atoms, _ = concatenated_ranges(self.starts[train], data.node_counts[train])
        spread = self.residuals[train] if data.forces is None else data.forces[atoms]
        self.scale = data.fitted.target_std[0] if data.fitted else spread.square().mean().sqrt().item() or 1.0
        schema = Schema(
            node_feats=ELEMENTS,
            node_vocabulary=(ELEMENTS,),
            outputs=0,
            edge_feats=EDGE_GAUSSIANS,
            inputs=("pos", "edge_feat"),
            per_graph=True,
            cutoff=cutoff,
        )
        self.preprocessing = data.fitted or Preprocessing(
            schema,
            element_energies=tuple(element_energies.tolist()),
            target_mean=(0.0,),
            target_std=(self.scale,),
            target_kind="regression",
            target_names=("energy",),
            elements=tuple(data.atomic_numbers[atoms].unique().tolist()),
            has_forces=data.forces is not None,
            formulas=spanning_formulas(formulas[train], references),
            reference_energies=data.reference_energies,
        )

    def batches(self, part: Part, rng: np.random.Generator, epoch: int = 1) -> Iterator[Batch]:
        return map(self.batch, in_batches(self._shuffled(part, rng), self.batch_size))

    def _shuffled(self, part: Part, rng: np.random.Generator) -> Tensor:
        return self.parts[part][rng.permutation(len(self.parts[part]))]

    def steps(self, model: Model, rng: np.random.Generator, epoch: int) -> Iterator[Step]:
        return self._steps(model, self._shuffled("train", rng), self.batch_size)

    def _steps(self, model: Model, rows: Tensor, size: int) -> Iterator[Step]:
        if model.takes_padding and self._padded.has_edges:
            return self._padded.steps(rows, size)
        return as_they_come(map(self.batch, in_batches(rows, size)))

    @cached_property
    def _padded(self) -> PaddedStructures:
        return PaddedStructures(self.data, ELEMENTS, self._on_host, self.device)

    def batch(self, rows: Tensor) -> Batch:
        return self._on_host(rows).to(self.device)

    def _on_host(self, rows: Tensor) -> Batch:
        data, counts = self.data, self.data.node_counts[rows]
        atoms, owners = concatenated_ranges(self.starts[rows], counts)
        pos = data.positions[atoms]
        src, dst = concatenated_ranges(starts_of(counts)[owners], counts[owners])
        is_edge = (src != dst) & ((pos[src] - pos[dst]).norm(dim=1) < self.cutoff)
        return Batch(
            layer_graphs=(
                LayerGraph(Structure.from_edges(src[is_edge], dst[is_edge], len(atoms)), {"pos": pos}),
            ),
            node_feat=SparseRows.one_hot(data.atomic_numbers[atoms, None], [ELEMENTS]),
            membership=membership_of(owners, len(rows)),
            targets=self.residuals[rows],
            node_targets=None if data.forces is None else data.forces[atoms],
        )

    def accept(self, encoder: Encoder) -> None:
        if self.data.forces is not None and not {"pos", "edge_feat"} & set(encoder.layer_inputs):
            raise NotApplicableError("takes neither coordinates nor edge features, and so predicts no forces")

    def head(self, encoder: Encoder) -> nn.Module:
        width = encoder.graph_width
        return nn.Sequential(
            nn.Linear(width, max(1, width // 2)), nn.SiLU(), nn.Linear(max(1, width // 2), 1)
        )

    def energies(self, model: Model, batch: Batch, with_forces: bool) -> tuple[Tensor, Tensor | None]:
        """Energies less the element energies, and forces."""
        (layer_graph,), membership = batch.layer_graphs, batch.membership
        assert membership is not None
        with torch.set_grad_enabled(with_forces or model.training):
            inputs = {
                **layer_graph.inputs,
                "pos": layer_graph.inputs["pos"].detach().requires_grad_(with_forces),
            }
            if "edge_feat" in model.encoder.layer_inputs:
                lengths, _ = edge_vectors(layer_graph.graph, inputs["pos"])
                inputs["edge_feat"] = gaussians(lengths, self.cutoff, EDGE_GAUSSIANS) * cosine_cutoff(
                    lengths, self.cutoff
                )
            encoded = model.encoder(replace(batch, layer_graphs=(LayerGraph(layer_graph.graph, inputs),)))
            # With a sum, the head gives each atom's share, so that far-apart molecules' energies add up.
            is_sum = model.encoder.stack.readout == "sum"
            outputs = (
                weighted_sum(membership, model.head(encoded.nodes[-1]), inputs.get("mask"))
                if is_sum
                else model.head(encoded.graphs)
            )
            energies = self.scale * outputs.squeeze(1)
            if not with_forces:
                return energies, None
            (gradient,) = torch.autograd.grad(
                energies.sum(), inputs["pos"], create_graph=model.training, materialize_grads=True
            )
            return energies, -gradient

    def loss(self, model: Model, batch: Batch) -> Tensor:
        energies, forces = self.energies(model, batch, with_forces=batch.node_targets is not None)
        loss = F.l1_loss(energies, batch.targets)
        if forces is not None and batch.node_targets is not None:
            error, mask = F.l1_loss(forces, batch.node_targets), batch.layer_graphs[0].inputs.get("mask")
            loss = self.energy_weight * loss + (error if mask is None else error / mask.float().mean())
        return loss / self.scale

    def evaluate(self, model: Model, part: Part) -> dict[str, float]:
        def work(batch: Batch) -> dict[str, Tensor]:
            energies, forces = self.energies(model, batch, with_forces=batch.node_targets is not None)
            errors = {"energy_mae": energies.detach() - batch.targets}
            if forces is not None and batch.node_targets is not None:
                errors["force_mae"] = forces.detach() - batch.node_targets
            return errors

        rows = self.parts[part]
        results = [
            model.runner.run("evaluate", step, work) for step in self._steps(model, rows, EVALUATION_BATCH)
        ]
        # Padding adds errors of zero, which must not be counted.
        counts = {"energy_mae": len(rows), "force_mae": 3 * int(self.data.node_counts[rows].sum())}
        sums = {name: torch.cat([each[name] for each in results]).abs().sum() for name in results[0]}
        return {name: (total / counts[name]).item() for name, total in sums.items()}

    def predict(self, model: Model, part: Part, with_embeddings: bool = False) -> Predicted:
        rows = self.parts[part]
        has_forces = self.data.forces is not None
        energies = []
        forces = []
        embeddings = []
        hook = model.encoder.register_forward_hook(
            lambda _, __, encoded: embeddings.append(encoded.graphs.detach().cpu())
        )
        with hook:
            for batch in map(self.batch, rows.split(EVALUATION_BATCH)):
                energy, force = self.energies(model, batch, has_forces)
                energies.append(energy.detach().cpu())
                forces += [] if force is None else [force.detach().cpu()]
        totals = torch.cat(energies) + self.baselines[rows]
        # An isolated atom's energy was given, and is no part of what the model learned.
        is_lone, elements = self.data.node_counts[rows] == 1, self.data.atomic_numbers[self.starts[rows]]
        for element, reference in self.preprocessing.reference_energies:
            totals[is_lone & (elements == element)] = reference
        return Predicted(
            totals[:, None].numpy(),
            torch.cat(embeddings).numpy() if with_embeddings else None,
            [each.numpy() for each in torch.cat(forces).split(self.data.node_counts[rows].tolist())]
            if forces
            else None,
        )

    def test_prediction_bytes(self) -> int:
        counts = self.data.node_counts[self.parts["test"]]
        return 100 + 40 * len(counts) + (0 if self.data.forces is None else 3 * 15 * int(counts.sum()))
