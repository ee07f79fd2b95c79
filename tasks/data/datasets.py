"""What the readers return: one class for each kind of task."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, NamedTuple

from torch import Tensor

from ..preprocessing import Column, Preprocessing

type Part = Literal["train", "valid", "test"]
type Split = Mapping[Part, Tensor]
type TargetKind = Literal["classes", "binary", "regression"]
PARTS: tuple[Part, ...] = ("train", "valid", "test")


class NodeType(NamedTuple):
    """The nodes of one type. A graph numbers its nodes type after type."""

    name: str
    ids: tuple[str, ...]
    features: Tensor | None = None
    """None gives each of them a learned embedding."""
    columns: tuple[Column, ...] = ()
    """If given, `features` are raw values."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    splits: list[Split]
    """For each split, the rows (nodes, graphs or triples) in each part."""
    split_name: str
    """How the splits were made, as the leaderboard shows it."""
    split_origin: str = field(default="", compare=False)
    """For a user's file: where they came from, and the key that changes that."""
    valid_is: Literal["train", "test"] | None = None
    """For a protocol with two parts only: the one that also serves for validation."""
    groups: Tensor | None = field(default=None, compare=False)
    """Rows with one number here stay in one fold. None rules out folds, as dates and published splits do."""
    row_names: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """Columns by which a user knows the rows."""
    notes: tuple[str, ...] = field(default=(), compare=False)
    """What a reader inferred or left out, for the user to see."""
    fitted: Preprocessing | None = field(default=None, compare=False)
    """For rows to predict: the trained model's. A task then fits nothing anew."""

    @cached_property
    def checksum(self) -> str:
        """A digest of the content, whichever files or generator it came from."""
        # Fields at their default are left out, so that a new field changes no checksum.
        values = ((each, getattr(self, each.name)) for each in fields(self) if each.compare)
        return digest_of([[each.name, value] for each, value in values if value is not each.default])


def digest_of(value: Any) -> str:
    digest = hashlib.sha256()
    for piece in _pieces(value):
        digest.update(piece)
    return digest.hexdigest()


def _pieces(value: Any) -> Iterator[Any]:
    """The value as bytes to hash, without copies of its tensors."""
    if isinstance(value, Tensor):
        yield repr(tuple(value.shape)).encode()
        yield value.contiguous().numpy()
    elif isinstance(value, list | Mapping | NodeType):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _pieces(item)
    else:
        yield repr(value).encode()


@dataclass(frozen=True, eq=False, kw_only=True)
class Labelled(Dataset):
    targets: Tensor
    """(rows,) of class numbers, with −1 for none; else (rows, tasks), with NaN for a missing label."""
    target_kind: TargetKind
    classes: int = 0
    metric: str | None = None
    """The usual metric, where it is not the one that the kind of target suggests: a name in `METRICS`, or
    the name of the set for OGB's evaluator."""
    edges: Tensor
    """(2, edges): sources, then destinations."""
    edge_feat: Tensor | None = None
    edge_vocabulary: tuple[int, ...] | None = None
    """The number of categories in each column of `edge_feat`, if it is categorical."""
    edge_type: Tensor | None = None
    inverse_edges: bool = False
    """Whether the second half of the edge types are the first half read backwards."""
    edge_weight: Tensor | None = None
    inputs: dict[str, Tensor] | None = None
    """Any other further inputs, by their names in `INPUTS`, with a row for each node, edge or graph."""
    type_names: tuple[str, ...] = ()
    target_names: tuple[str, ...] = ()
    class_names: tuple[tuple[str, ...], ...] = ()
    log_targets: bool = False
    placeholders: Tensor | None = field(default=None, compare=False)
    """Rows that are in no part, and whose targets are no labels."""
    reading: tuple[str, ...] = ()
    """A reader's options that act on new rows too, and so count even where they changed none of these."""


@dataclass(frozen=True, eq=False, kw_only=True)
class OneGraph(Labelled):
    features: Tensor | None
    """Those of the rows that may have labels."""
    columns: tuple[Column, ...] = ()
    """If given, `features` are a table's raw values, with NaN for none, to be scaled for each split."""
    node_names: tuple[str, ...] = ()
    snapshots: list[dict[str, Tensor]] | None = None
    """With dates, each part's own graph: the mask `nodes`, and what takes the place of the edges' fields."""
    allowed_leaks: tuple[str, ...] = field(default=(), compare=False)
    """Columns that may tell the labels."""
    node_types: list[NodeType] | None = None

    @property
    def nodes(self) -> int:
        return sum(len(each.ids) for each in self.node_types) if self.node_types else len(self.targets)


@dataclass(frozen=True, eq=False, kw_only=True)
class NodeDataset(OneGraph):
    """A row is a node. Without features, each gets a learned embedding. Labels lie on the first type."""

    node_counts: Tensor | None = None
    """Where the graph is many graphs side by side, their sizes."""


@dataclass(frozen=True, eq=False, kw_only=True)
class EdgeDataset(OneGraph):
    """A row is an edge of the first relation."""

    pairs: Tensor
    """(rows, 2): source and destination."""
    edge_rows: Tensor
    """For each of `edges`, the row that it is or is the reverse of; −1 for another relation's."""


@dataclass(frozen=True, eq=False, kw_only=True)
class GraphDataset(Labelled):
    """Many graphs, packed one after another. In `edges` each graph's nodes are numbered from 0."""

    node_counts: Tensor
    edge_counts: Tensor
    features: Tensor
    node_vocabulary: tuple[int, ...] | None = None
    """The number of categories in each column of `features`, if they are categorical."""
    columns: tuple[Column, ...] = ()
    """If given, `features` and `edge_weight` are raw values, to be scaled for each split."""
    descriptors: Tensor | None = None
    """A user's raw numbers for each graph, with NaN for none."""
    descriptor_names: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class StructureDataset(Dataset):
    """Atoms in space, packed one structure after another, in Å and eV."""

    node_counts: Tensor
    atomic_numbers: Tensor
    positions: Tensor
    energies: Tensor
    """In double precision, as total energies differ only in their late digits."""
    forces: Tensor | None = None
    reference_energies: tuple[tuple[int, float], ...] = ()
    """Atomic numbers, each with the energy of its isolated atom."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TripleDataset(Dataset):
    triples: Tensor
    """(triples, 3): head, relation, tail."""
    entities: tuple[str, ...]
    relations: tuple[str, ...]
    test_graph: Tensor | None = None
    """For an inductive task, the triples that carry the test part's messages."""
    new_entities: int = 0
    """The last so many entities are that graph's."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ItemDataset(TripleDataset):
    """Items with features. Each related pair is one triple, of the one relation, and holds both ways."""

    features: Tensor


@dataclass(frozen=True, eq=False, kw_only=True)
class PairDataset(ItemDataset):
    """A plain graph's edges. `features` may have no columns."""

    non_edges: Tensor
    """(pairs, 2). The validation part takes the first ones, and the test part the last.

    Between two types there is one for each triple.
    """
    columns: tuple[Column, ...] = ()
    """If given, `features` are a table's raw values."""
    node_types: list[NodeType] | None = None
    """They take the place of `features`. Each pair then runs from one given type to another, or the same."""
    other_edges: Tensor | None = None
    """With types, the triples of further relations, which carry messages and are never asked for."""
