"""Signs that a data set's split leaks, or that a feature is its label."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import scipy.sparse
import torch
from torch import Tensor

from ...kernels import starts_of
from ..own.table import key_of
from . import Dataset, GraphDataset, ItemDataset, NodeDataset, StructureDataset, TripleDataset
from .datasets import OneGraph, Split
from .errors import abridged
from .typed import forward_titles, parts_of_title

# Rounds of neighbours by which graphs are told apart.
HASH_ROUNDS = 3
MIRRORED_SHARE = 0.8
# A feature is tried on so many rows first, which clear most.
TRIED_ROWS = 500
# With fewer rows, or fewer for each of its values, a feature may tell the labels by chance.
FEWEST_ROWS, ROWS_FOR_A_VALUE = 20, 5
COPY_CORRELATION = 0.99999


def repeats(data: Dataset, parts: Split) -> list[str]:
    """What held-out rows have in common with training rows."""
    if isinstance(data, StructureDataset):
        atoms = _mixed(_row_hashes(torch.cat([data.positions, data.atomic_numbers[:, None]], dim=1)))
        hashes = np.add.reduceat(atoms, starts_of(data.node_counts).numpy())
        return _repeats(hashes, parts, "structures repeat a training structure")
    if isinstance(data, GraphDataset):
        starts = starts_of(data.node_counts)
        colours = _colours(data.features, data.edges + starts.repeat_interleave(data.edge_counts))
        hashes = np.add.reduceat(np.append(colours, np.uint64(0)), starts.numpy())
        return _repeats(hashes, parts, "graphs look like a training graph, node for node")
    if isinstance(data, NodeDataset) and data.features is not None and not data.node_types:
        neighbours = _summed_over(data.edges, _mixed(np.arange(1, len(data.features) + 1)))
        is_twin = pd.Index(neighbours).duplicated(keep=False) & (neighbours != 0)
        if is_twin.any():
            neighbours[is_twin] += _row_hashes(data.features[is_twin])
        return _repeats(neighbours, parts, "nodes have a training node's features and neighbours", is_twin)
    if isinstance(data, TripleDataset) and not isinstance(data, ItemDataset):
        return _triple_leaks(data, parts)
    return []


def label_copies(data: Dataset, parts: Split) -> dict[str, str]:
    """By name, the features that are the training labels in another form, each with a sentence."""
    if not isinstance(data, OneGraph):
        return {}
    return _telling_relations(data, parts["train"]) | _telling_features(data, parts)


def _telling_relations(data: OneGraph, train: Tensor) -> dict[str, str]:
    """Such as a table of chargebacks, which has a row for each fraud."""
    if not (isinstance(data, NodeDataset) and data.node_types) or data.target_kind == "regression":
        return {}
    found, titles = {}, forward_titles(data.type_names)
    for place, title in enumerate(titles):
        name = parts_of_title(title)[1]
        name = name.partition(".")[0] if name.partition(".")[0] != data.node_types[0].name else name
        has_edge = torch.isin(train, data.edges[:, data.edge_type == place]).double().numpy()
        for labels in data.targets[train].view(len(train), -1).T.double().numpy():
            is_known = ~np.isnan(labels)
            for told in _what_it_tells(has_edge[is_known], labels[is_known], True, False):
                found.setdefault(name, f"having an edge of {name} alone tells {told}")
    return {name: told for name, told in found.items() if name not in data.allowed_leaks}


def _telling_features(data: OneGraph, parts: Split) -> dict[str, str]:
    if data.features is None or not data.columns:
        return {}
    allowed, train = set(map(key_of, data.allowed_leaks)), parts["train"]
    # A file may be sorted by its labels.
    train = train[np.random.default_rng(0).permutation(len(train))]
    found, are_classes = {}, data.target_kind != "regression"
    for target in data.targets.view(len(data.targets), -1).T.double():
        rows = train[~target[train].isnan()]
        labels, tried = target[rows].numpy(), data.features[rows[:TRIED_ROWS]].T.contiguous().numpy()
        for place, column in enumerate(data.columns):
            name = column.vector or column.name
            if allowed.isdisjoint(map(key_of, (name, column.name))) and _may_tell(
                tried[place], labels[:TRIED_ROWS], are_classes
            ):
                values = data.features[rows, place].double().numpy()
                for told in _what_it_tells(values, labels, are_classes, bool(column.categories)):
                    found.setdefault(name, f"the feature {column.name} alone tells {told}")
    return found


def _may_tell(values: np.ndarray, labels: np.ndarray, are_classes: bool) -> bool:
    """Any copy passes this: it has few values, or follows the labels."""
    is_known = ~np.isnan(values)
    values, labels = values[is_known], labels[is_known]
    codes, distinct = pd.factorize(values)
    is_pure = _is_pure(codes, labels)
    if len(distinct) <= 2:
        return bool(is_pure.any()) or not len(distinct)
    return bool(is_pure.all()) or not are_classes


def _is_pure(codes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each code, whether its rows have one label."""
    one = np.zeros(codes.max(initial=-1) + 1)
    one[codes] = labels
    return np.bincount(codes, one[codes] != labels, len(one)) == 0


def _what_it_tells(
    values: np.ndarray, labels: np.ndarray, are_classes: bool, is_categorical: bool
) -> Iterator[str]:
    is_known = ~np.isnan(values)
    if are_classes and not is_known.all():
        # A column such as the date of cancelling tells the label by having a value at all.
        yield from _what_it_tells(is_known.astype(float), labels, are_classes, is_categorical)
    for rows, which in ((np.ones_like(is_known), ""), (is_known, " where it has a value")):
        own, theirs = values[rows], labels[rows]
        if len(own) < FEWEST_ROWS:
            continue
        codes, distinct = pd.factorize(own, use_na_sentinel=False)
        # The rows of the commonest label would be told by any feature.
        others = len(own) - np.bincount(pd.factorize(theirs)[0]).max()
        if others < ROWS_FOR_A_VALUE:
            continue
        is_pure = _is_pure(codes, theirs)
        if is_pure.all() and ROWS_FOR_A_VALUE * len(distinct) <= len(own):
            yield f"every training label{which}"
        elif are_classes and len(distinct) == 2 and not which:
            for code in np.flatnonzero(is_pure):
                is_such = codes == code
                if is_such.sum() >= FEWEST_ROWS / 2 and not (theirs[~is_such] == theirs[is_such][0]).any():
                    yield "which training rows are of one class"
        elif not (are_classes or is_categorical or np.isnan(own).any()) and _is_rescaled(own, theirs):
            yield f"every training label{which}"


def _is_rescaled(values: np.ndarray, labels: np.ndarray) -> bool:
    """The same numbers in other units, rounded, or on another scale such as the logarithm's."""
    both = pd.DataFrame({"values": values, "labels": labels})
    return any(abs(each.corr().iloc[0, 1]) > COPY_CORRELATION for each in (both, both.rank()))  # pyright: ignore


def _mixed(values: np.ndarray) -> np.ndarray:
    return pd.util.hash_array(values)  # pyright: ignore[reportAttributeAccessIssue]


def _row_hashes(rows: Tensor) -> np.ndarray:
    return pd.util.hash_pandas_object(pd.DataFrame(rows.numpy()), index=False).to_numpy()  # pyright: ignore


def _summed_over(edges: Tensor, values: np.ndarray) -> np.ndarray:
    sums = np.zeros_like(values)
    np.add.at(sums, edges[1].numpy(), values[edges[0].numpy()])
    return sums


def _colours(features: Tensor, edges: Tensor) -> np.ndarray:
    """Weisfeiler and Leman's."""
    colours = _row_hashes(features)
    for _ in range(HASH_ROUNDS):
        colours = _mixed(_mixed(colours) + _summed_over(edges, colours))
    return colours


def _repeats(hashes: np.ndarray, parts: Split, what: str, counted: np.ndarray | None = None) -> list[str]:
    is_repeat = np.isin(hashes, hashes[parts["train"].numpy()]) & (True if counted is None else counted)
    counts = {part: int(is_repeat[parts[part].numpy()].sum()) for part in ("valid", "test")}
    return [f"{count:,} of {len(parts[part]):,} {part} {what}" for part, count in counts.items() if count]  # pyright: ignore


def _triple_leaks(data: TripleDataset, parts: Split) -> list[str]:
    size, (heads, types, tails), leaks = len(data.entities), data.triples.T.numpy(), []
    pairs, mirrored = heads * size + tails, tails * size + heads
    if inverses := _inverses(data.relations, types, pairs, mirrored):
        leaks.append(f"some relations are nearly each other's inverse: {abridged(inverses, 3)}")
    train, test = parts["train"].numpy(), parts["test"].numpy()
    if count := int(np.isin(mirrored[test], pairs[train]).sum()):
        leaks.append(
            f"{count:,} of {len(test):,} test triples join two entities that training joins the other way"
        )
    return leaks + _repeats(pairs * len(data.relations) + types, parts, "triples are training triples")


def _inverses(
    names: tuple[str, ...], types: np.ndarray, pairs: np.ndarray, mirrored: np.ndarray
) -> list[str]:
    """The largest first."""
    ids, counts = pd.factorize(np.concatenate([pairs, mirrored]))[0], np.bincount(types, minlength=len(names))
    forwards, backwards = (
        scipy.sparse.csr_array((np.ones(len(types)), (types, each)), (len(names), ids.max() + 1))
        for each in np.split(ids, 2)
    )
    overlap = (forwards @ backwards.T).tocoo()
    return [
        f"{names[a]} and {'itself' if a == b else names[b]}"
        for shared, a, b in sorted(zip(overlap.data, *overlap.coords, strict=True), reverse=True)
        if a <= b and shared > MIRRORED_SHARE * max(counts[a], counts[b], 10)
    ]
