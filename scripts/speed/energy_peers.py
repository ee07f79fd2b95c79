"""PyG's SchNet and DimeNet++, trained on energies and forces. torch.compile has no second derivatives."""

from typing import Any

import torch
import torch.nn.functional as F
from common import DEVICE, Config, Epoch, adam, step
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn.models import DimeNetPlusPlus, SchNet, dimenet

from gnngrid.kernels import Structure
from gnngrid.tasks.batching.packed_graphs import EVALUATION_BATCH
from gnngrid.variants.nn.geometry import line_graph


# PyG leaves these two to torch-cluster and torch-sparse, which have no wheels for this torch.
def _radius_graph(pos: Tensor, r: float, batch: Tensor, **_: Any) -> Tensor:
    with torch.no_grad():
        return ((torch.cdist(pos, pos) < r) & (batch[:, None] == batch)).fill_diagonal_(False).nonzero().T


def _triplets(edge_index: Tensor, num_nodes: int) -> tuple[Tensor, ...]:
    (j, i), pairs = edge_index, line_graph(Structure.from_edges(*edge_index, num_nodes))
    kj, ji = pairs.src.ids, pairs.dst.ids
    return i, j, i[ji], j[ji], j[kj], kj, ji


def pyg_script(name: str, data: Any, config: Config) -> Epoch:
    width = config["model"]["hidden"]
    depth = config["model"]["layers"]
    cutoff = config["task"]["cutoff"]
    variant = config["variant"]

    def neighbours(pos: Tensor, batch: Tensor) -> tuple[Tensor, Tensor]:
        edges = _radius_graph(pos, cutoff, batch)
        return edges, (pos[edges[0]] - pos[edges[1]]).norm(dim=1)

    if name == "schnet":
        model = SchNet(width, width, depth, variant["num_gaussians"], cutoff, neighbours)
    else:
        dimenet.radius_graph, dimenet.triplets = _radius_graph, _triplets
        basis = variant["num_spherical"], variant["num_radial"]
        model = DimeNetPlusPlus(width, 1, depth, width // 2, variant["basis_feats"], width, *basis, cutoff)
    counts, energies = data.node_counts.tolist(), (data.energies - data.energies.mean()).float()
    z, pos, forces = (
        each.split(counts) for each in (data.atomic_numbers.long(), data.positions, data.forces)
    )
    train, valid = (
        [
            Data(z=z[row], pos=pos[row], forces=forces[row], y=energies[row])
            for row in data.splits[0][part].tolist()
        ]
        for part in ("train", "valid")
    )
    training = DataLoader(train, config["task"]["batch_size"], shuffle=True)
    validation = DataLoader(valid, EVALUATION_BATCH)
    optimizer = adam(model, config)

    def errors(batch: Any) -> tuple[Tensor, Tensor]:
        batch = batch.to(DEVICE)
        energy = model(batch.z, batch.pos.requires_grad_(), batch.batch).squeeze(1)
        (gradient,) = torch.autograd.grad(energy.sum(), batch.pos, create_graph=model.training)
        return F.l1_loss(energy, batch.y), F.l1_loss(-gradient, batch.forces)

    def epoch() -> float:
        model.train()
        for energy, force in map(errors, training):
            step(optimizer, config["task"]["energy_weight"] * energy + force, config["train"]["clip"])
        model.eval()
        return sum(errors(batch)[1].item() for batch in validation) / len(validation)

    return epoch


PEERS = {"PyG": pyg_script}
