"""What must hold of a data set for its scores to mean anything. A check returns what is wrong, or None."""

from collections.abc import Callable, Iterator
from itertools import combinations

import torch
from torch import Tensor

from .datasets import (
    PARTS,
    Dataset,
    GraphDataset,
    Labelled,
    OneGraph,
    StructureDataset,
    TripleDataset,
)
from .errors import abridged
from .triples import fact_numbers


def _rows(data: Dataset) -> int:
    if isinstance(data, TripleDataset):
        return len(data.triples)
    return len(data.targets) if isinstance(data, Labelled) else len(data.energies)  # pyright: ignore


def _some(rows: Tensor) -> str:
    return abridged(rows.tolist(), 3)


def _splits(data: Dataset) -> Iterator[str]:
    for index, split in enumerate(data.splits):
        for part, rows in split.items():
            if not len(rows):
                yield f"split {index} has an empty {part} part"
            elif rows.min() < 0 or rows.max() >= _rows(data):
                yield f"split {index}'s {part} part names rows outside 0 to {_rows(data) - 1}"
        members = {part: torch.bincount(rows, minlength=_rows(data)) > 0 for part, rows in split.items()}
        for first, second in combinations(PARTS, 2):
            if {first, second} != {"valid", data.valid_is} and len(
                shared := (members[first] & members[second]).nonzero().flatten()
            ):
                yield f"split {index}'s {first} and {second} parts share rows {_some(shared)}"


def _labels(data: Dataset) -> Iterator[str]:
    if isinstance(data, StructureDataset) and not data.energies.isfinite().all():
        yield f"energies {_some((~data.energies.isfinite()).nonzero().flatten())} are not finite"
    if not isinstance(data, Labelled):
        return
    targets = data.targets
    if data.target_kind == "classes":
        is_bad, expected = (targets < 0) | (targets >= data.classes), f"a class from 0 to {data.classes - 1}"
    elif data.target_kind == "binary":
        is_bad, expected = ((targets != 0) & (targets != 1) & ~targets.isnan()).any(dim=1), "0, 1 or missing"
    else:
        is_bad, expected = targets.isinf().any(dim=1), "finite or missing"
    for index, split in enumerate(data.splits):
        for part, rows in split.items():
            where, labels = f"split {index}'s {part} part", targets[rows]
            if is_bad[rows].any():
                yield f"in {where}, the labels of rows {_some(rows[is_bad[rows]])} are not {expected}"
            if data.target_kind == "regression" and labels.isnan().all(dim=0).any():
                yield f"{where} has no label for one of the targets"
            needs_both = data.target_kind == "binary" or data.metric == "rocauc"
            if needs_both and not ((labels == 0).any(dim=0) & (labels == 1).any(dim=0)).any():
                yield f"{where} has one class only"
        if data.target_kind == "classes" and len(targets[split["train"]].unique()) < 2:
            yield f"split {index}'s train part has one class only"


def _leaked_edges(data: Dataset) -> Iterator[str]:
    if not isinstance(data, TripleDataset):
        return
    _, numbers, is_undirected = fact_numbers(data)
    facts = torch.from_numpy(numbers)
    either = ", one way or the other" if is_undirected else ""
    for index, split in enumerate(data.splits):
        in_training = torch.bincount(facts[split["train"]], minlength=len(facts)) > 0
        for part in PARTS[1:]:
            if len(leaked := split[part][in_training[facts[split[part]]]]):
                yield f"split {index}'s {part} edges {_some(leaked)} are also training edges{either}"


def _inputs(data: Dataset) -> Iterator[str]:
    for name in ("features", "edge_feat", "edge_weight", "positions", "forces"):
        values = getattr(data, name, None)
        # One sum finds a NaN or an infinity without a mask as large as the features.
        if (
            values is not None
            and not (name == "features" and getattr(data, "columns", ()))
            and values.is_floating_point()
            and not values.sum(dtype=torch.float64).isfinite()
        ):
            yield f"{name} of rows {_some((~values.isfinite()).nonzero()[:, 0].unique())} are not finite"
    if isinstance(data, OneGraph | GraphDataset) and data.edges.numel():
        limit = (
            data.nodes if isinstance(data, OneGraph) else data.node_counts.repeat_interleave(data.edge_counts)
        )
        if data.edges.min() < 0 or (data.edges >= limit).any():
            yield "an edge names a node that its graph does not have"
        for name in ("edge_type", "edge_weight"):
            if (values := getattr(data, name)) is not None and values.min() < 0:
                yield f"{name} is negative on edges {_some((values < 0).nonzero().flatten())}"


def _first(problems: Callable[[Dataset], Iterator[str]]) -> Callable[[Dataset], str | None]:
    return lambda data: next(problems(data), None)


CHECKS = {
    "splits do not overlap": _first(_splits),
    "labels are valid": _first(_labels),
    "no edge is leaked": _first(_leaked_edges),
    "inputs are valid": _first(_inputs),
}
