"""Predicting the energy of atoms in space, and the forces on them as its gradient."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np
import torch
import torch.nn.functional as F
from annotated_types import Ge
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from ...kernels import concatenated_ranges, starts_of
from ...variants.nn.arguments import Count, Positive
from ...variants.nn.geometry import cosine_cutoff, edge_vectors, gaussians
from ...variants.nn.linear import Linear
from ...variants.stack.encoder import Encoder
from ...variants.stack.inputs import Batch, LayerGraph, Schema
from ...variants.stack.settings import NotApplicableError
from ..batching.loader import Loader, mean_node_error, sum_by_graph
from ..batching.packed_structures import ELEMENTS, PackedStructures
from ..batching.replay import Step
from ..data import Part, StructureDataset
from ..metrics import Metric
from ..predictions import Postprocessed, Predictions
from ..preprocessing import Preprocessing
from ..task import CPU, Model, Task
from .element_energies import fitted_element_energies, spanning_formulas

# A layer that takes edge features gets each distance as this many Gaussians.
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
        self.data = data
        self.batch_size = batch_size
        self.cutoff = cutoff
        self.energy_weight = energy_weight
        self.metric = Metric("energy_mae" if data.forces is None else "force_mae", higher_is_better=False)
        self.starts = starts_of(data.node_counts)

        train = self.parts["train"]
        codes = torch.repeat_interleave(data.node_counts) * ELEMENTS + data.atomic_numbers
        formulas = codes.bincount(minlength=len(data.energies) * ELEMENTS).view(-1, ELEMENTS).double().numpy()
        references = dict(data.reference_energies)
        if data.fitted:
            per_element = np.array(data.fitted.element_energies)
        else:
            per_element = fitted_element_energies(formulas[train], data.energies[train].numpy(), references)
        self.baselines = torch.from_numpy(formulas @ per_element)
        self.residuals = (data.energies - self.baselines).float()
        spread = self.residuals[train] if data.forces is None else data.forces[self._atoms("train")]
        self.scale = data.fitted.target_std[0] if data.fitted else spread.square().mean().sqrt().item() or 1.0
        self.graphs = PackedStructures(data, self.residuals, cutoff)
        self._loader = Loader(self.graphs, device)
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
            element_energies=tuple(per_element.tolist()),
            target_mean=(0.0,),
            target_std=(self.scale,),
            target_kind="regression",
            target_names=("energy",),
            elements=tuple(data.atomic_numbers[self._atoms("train")].unique().tolist()),
            has_forces=data.forces is not None,
            formulas=spanning_formulas(formulas[train], references),
            reference_energies=data.reference_energies,
        )

    def _atoms(self, part: Part) -> Tensor:
        rows = self.parts[part]
        return concatenated_ranges(self.starts[rows], self.data.node_counts[rows])[0]

    def accept(self, encoder: Encoder) -> None:
        if self.data.forces is not None and not {"pos", "edge_feat"} & set(encoder.layer_inputs):
            raise NotApplicableError("takes neither coordinates nor edge features, and so predicts no forces")

    def head(self, encoder: Encoder) -> nn.Module:
        hidden = max(1, encoder.graph_width // 2)
        return nn.Sequential(Linear(encoder.graph_width, hidden), nn.SiLU(), Linear(hidden, 1))

    def steps(self, model: Model, rng: np.random.Generator, epoch: int) -> Iterator[Step]:
        rows = self.parts["train"]
        return self._loader.steps(model, rows[rng.permutation(len(rows))], self.batch_size)

    def energies(self, model: Model, batch: Batch, with_forces: bool) -> Predictions:
        """The outputs are the energies less the element energies."""
        (layer_graph,) = batch.layer_graphs
        # torch's fused attention has no second derivative.
        attention = sdpa_kernel(SDPBackend.MATH) if with_forces and model.training else nullcontext()
        with torch.set_grad_enabled(with_forces or model.training), attention:
            pos = layer_graph.inputs["pos"].detach().requires_grad_(with_forces)
            energies, states = self._energies(model, batch, pos)
            if not with_forces:
                return Predictions(energies, None, states)
            (gradient,) = torch.autograd.grad(
                energies.sum(), pos, create_graph=model.training, materialize_grads=True
            )
            return Predictions(energies, -gradient, states)

    def _energies(self, model: Model, batch: Batch, pos: Tensor) -> tuple[Tensor, Tensor | None]:
        (layer_graph,) = batch.layer_graphs
        inputs = {**layer_graph.inputs, "pos": pos}
        if "edge_feat" in model.encoder.layer_inputs:
            lengths, _ = edge_vectors(layer_graph.graph, pos)
            basis = gaussians(lengths, self.cutoff, EDGE_GAUSSIANS)
            inputs["edge_feat"] = basis * cosine_cutoff(lengths, self.cutoff)
        encoded = model.encoder(replace(batch, layer_graphs=(LayerGraph(layer_graph.graph, inputs),)))
        if model.encoder.stack.readout == "sum":
            # The head gives each atom's share, so that the energies of far-apart molecules add up.
            outputs = sum_by_graph(batch, model.head(encoded.nodes[-1]))
        else:
            outputs = model.head(encoded.graphs)
        return self.scale * outputs.squeeze(1), encoded.graphs

    def loss(self, model: Model, batch: Batch) -> Tensor:
        energies, forces, _ = self.energies(model, batch, with_forces=batch.node_targets is not None)
        loss = F.l1_loss(energies, batch.targets)
        if forces is not None:
            loss = self.energy_weight * loss + mean_node_error(batch, forces)
        return loss / self.scale

    def predict(self, model: Model, part: Part, with_embeddings: bool = False) -> Predictions:
        forward = partial(self.energies, model, with_forces=self.data.forces is not None)
        return self._loader.predict(model, self.parts[part], forward, with_embeddings)

    def apply(self, model: Model, queries: Tensor | None) -> Tensor:
        """Forces are the caller's to take, as the gradient with respect to the positions."""
        batch = self.graphs.batch(self.parts["test"]).to(self.device)
        return self._energies(model, batch, batch.layer_graphs[0].inputs["pos"])[0] + self.baselines.to(
            self.device
        )

    def score(self, predictions: Predictions, part: Part) -> dict[str, float]:
        errors = {"energy_mae": predictions.outputs.cpu() - self.residuals[self.parts[part]]}
        if self.data.forces is not None:
            assert predictions.forces is not None
            errors["force_mae"] = predictions.forces.cpu() - self.data.forces[self._atoms(part)]
        return {name: each.abs().mean().item() for name, each in errors.items()}

    def postprocess(self, predictions: Predictions, part: Part) -> Postprocessed:
        energies, forces, embeddings = predictions
        rows = self.parts[part]
        counts = self.data.node_counts[rows]
        totals = energies.cpu() + self.baselines[rows]
        # An isolated atom's energy was given, and is no part of what the model learned.
        first_elements = self.data.atomic_numbers[self.starts[rows]]
        for element, reference in self.preprocessing.reference_energies:
            totals[(counts == 1) & (first_elements == element)] = reference
        return Postprocessed(
            totals[:, None].numpy(),
            None if embeddings is None else embeddings.cpu().numpy(),
            None if forces is None else [each.numpy() for each in forces.cpu().split(counts.tolist())],
        )
