"""Distances and angles along edges, and the bases that they are expanded in."""

import math
from functools import cache

import numpy as np
import torch
from torch import Tensor

from ...kernels import (
    Endpoints,
    Structure,
    concatenated_ranges,
    gather_dst,
    gather_src,
    is_on_host,
    prepared,
    take_rows,
)
from ..passing.graphs import Padded
from ..passing.shared import once_in_a_pass


def edge_vectors(structure: Structure, pos: Tensor) -> tuple[Tensor, Tensor]:
    """Return each edge's length, as (edges, 1), and its direction from source to destination."""
    vectors = gather_dst(structure, pos) - gather_src(structure, pos)
    # A self-loop has no direction, and the root has no derivative at zero.
    lengths = vectors.square().sum(dim=1, keepdim=True).clamp(min=1e-4).sqrt()
    return lengths, vectors / lengths


@prepared
def _node_pairs(structure: Structure) -> tuple[Structure, Endpoints]:
    """Return a graph with one edge for each pair of joined nodes, and each old edge's pair."""
    if not is_on_host(structure.src.ids):
        # Counting the pairs would wait for the device.
        return structure, structure.edges_as_nodes()
    ends = torch.stack([structure.src.ids, structure.dst.ids])
    size = structure.src.size
    keys, pair_of_edge = (ends.amin(dim=0) * size + ends.amax(dim=0)).unique(return_inverse=True)
    return Structure.from_edges(keys // size, keys % size, size), Endpoints(pair_of_edge, len(keys))


@once_in_a_pass
def pair_distances(
    structure: Structure, pos: Tensor, cutoff: float, count: int
) -> tuple[Tensor, Tensor, Endpoints]:
    """Return the Gaussian expansion and the cutoff of each joined pair's distance, and each edge's pair.

    A distance is the same both ways, so this is half the work of one for each edge.
    """
    pairs, pair_of_edge = _node_pairs(structure)
    lengths, _ = edge_vectors(pairs, pos)
    return gaussians(lengths, cutoff, count), cosine_cutoff(lengths, cutoff), pair_of_edge


def gaussians(lengths: Tensor, cutoff: float, count: int) -> Tensor:
    centres = torch.linspace(0, cutoff, count, dtype=lengths.dtype, device=lengths.device)
    # Tails below 1e-13 would go on to denormal numbers, on which a CPU is very slow.
    return (-0.5 * ((lengths - centres) * ((count - 1) / cutoff)).square()).clamp(min=-30).exp()


def cosine_cutoff(lengths: Tensor, cutoff: float) -> Tensor:
    return 0.5 * (torch.cos(lengths.clamp(max=cutoff) * (math.pi / cutoff)) + 1)


def envelope(x: Tensor, p: int = 6) -> Tensor:
    """DimeNet's envelope: 1 / x times a polynomial that reaches 0 at x = 1 with two zero derivatives."""
    x = x.clamp(max=1)
    return 1 / x - x ** (p - 1) * ((p + 1) * (p + 2) / 2 - p * (p + 2) * x + p * (p + 1) / 2 * x * x)


@prepared
def line_graph(structure: Structure) -> Structure:
    """The graph whose nodes are the edges: k → j sends to j → i, unless k is i."""
    if isinstance(structure, Padded):
        return _padded_line_graph(structure)
    src, dst = structure.src.ids, structure.dst
    positions, later = concatenated_ranges(dst.offsets()[src], dst.degrees()[src])
    earlier = take_rows(dst.sort(torch.arange(len(src), device=src.device)), positions)
    kept = src[earlier] != dst.ids[later]
    return Structure.from_edges(earlier[kept], later[kept], len(src))


def _padded_line_graph(structure: Padded) -> Structure:
    """Every edge gets the same number of senders. The spare ones are self-loops, whose basis is zero."""
    src, dst = structure.src.ids, structure.dst
    later = torch.arange(len(src), device=src.device)[:, None]
    slots = torch.arange(structure.most_in_edges, device=src.device)
    earlier = dst.sort(later.flatten())[(dst.offsets()[src, None] + slots).clamp(max=len(src) - 1)]
    is_real = (slots < dst.degrees()[src, None]) & (src[earlier] != dst.ids[:, None])
    senders = earlier.where(is_real, later)
    return Structure.from_edges(senders.flatten(), later.expand_as(earlier).flatten(), len(src))


def spherical_basis(pairs: Structure, x: Tensor, directions: Tensor, degrees: int, radial: int) -> Tensor:
    """For each edge of a line graph, j_l(z_ln x_kj) Y_l(angle between kj and ji), normalised and enveloped.

    j_l is the spherical Bessel function with zeros z_ln, and x an edge's length over the cutoff.
    """
    zeros, norms = _bessel_tables(degrees, radial, x.device)
    # The recurrence loses digits at short distances, which double precision can spare.
    arguments = x.double().clamp(min=0.05)[:, None] * zeros
    bessel = arguments.sin() / arguments
    before = arguments.cos() / arguments
    rows = []
    for degree in range(degrees):
        rows.append(bessel[:, 0])
        arguments, bessel, before = arguments[:, 1:], bessel[:, 1:], before[:, 1:]
        bessel, before = (2 * degree + 1) / arguments * bessel - before, bessel
    radials = (torch.stack(rows, dim=1) * norms).to(x.dtype) * envelope(x)[:, None]

    cosines = (gather_src(pairs, directions) * gather_dst(pairs, directions)).sum(dim=1)
    legendre = [torch.ones_like(cosines), cosines]
    for degree in range(1, degrees - 1):
        legendre.append(((2 * degree + 1) * cosines * legendre[-1] - degree * legendre[-2]) / (degree + 1))
    angular = torch.stack(legendre[:degrees], dim=1) * (pairs.src.ids != pairs.dst.ids)[:, None]
    return (gather_src(pairs, radials) * angular[..., None]).flatten(1)


@cache
def _bessel_tables(degrees: int, radial: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the zeros z_ln, and the factors that normalise both j_l and Y_l."""
    # These take half a second to import, and only DimeNet needs them.
    from scipy.optimize import brentq
    from scipy.special import spherical_jn

    # The zeros of each degree lie between those of the degree below.
    rows = [np.pi * np.arange(1, radial + degrees)]
    for degree in range(1, degrees):
        brackets = zip(rows[-1], rows[-1][1:], strict=False)
        rows.append(np.array([brentq(lambda z, n=degree: spherical_jn(n, z), *each) for each in brackets]))
    zeros = np.stack([row[:radial] for row in rows])
    degree = np.arange(degrees)[:, None]
    norms = np.sqrt((2 * degree + 1) / (2 * np.pi)) / np.abs(spherical_jn(degree + 1, zeros))
    with torch.inference_mode(False):
        return torch.as_tensor(zeros, device=device), torch.as_tensor(norms, device=device)
