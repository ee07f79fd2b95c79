"""A user's graph with types of nodes and edges, as any format gives it before its columns are read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..data import DataError
from ..data.errors import abridged
from ..data.typed import as_triples, title_of
from .account import Account
from .table import Table
from .type_names import type_key


@dataclass(eq=False, kw_only=True)
class Items:
    """The nodes of one type, or the edges of one relation."""

    name: str
    account: Account | None = None
    """Of their table. A graph of arrays has one of its single numbers, such as dates."""
    arrays: dict[str, Any] | None = None

    def has(self, column: str) -> bool:
        if self.arrays is not None:
            return column in self.arrays
        return self.account is not None and self.account.table.find(column) is not None


@dataclass(eq=False, kw_only=True)
class Nodes(Items):
    ids: np.ndarray


@dataclass(eq=False, kw_only=True)
class Relation(Items):
    ends: tuple[Nodes, Nodes]
    pairs: np.ndarray
    """(edges, 2), with each end's number within its type."""
    listed: tuple[Table, np.ndarray] | None = None
    """The file's whole table, and which of its rows have both ends."""

    @property
    def title(self) -> str:
        return title_of(self.ends[0].name, self.name, self.ends[1].name)


@dataclass
class TypedGraph:
    nodes: list[Nodes]
    relations: list[Relation]
    notes: list[str] = field(default_factory=list)
    is_dgls: bool = False

    def put_first(self, items: Items) -> None:
        for group in (self.nodes, self.relations):
            group.sort(key=lambda each: each is not items)

    def triples(self) -> Tensor:
        """Rows of (source, relation, destination), relation by relation."""
        starts = dict(zip(self.nodes, np.cumsum([0, *(len(each.ids) for each in self.nodes)]), strict=False))
        return as_triples(
            [torch.from_numpy(each.pairs + [starts[end] for end in each.ends]) for each in self.relations]
        )

    def without_mirrors(self) -> None:
        """Each relation gets its reverse anyway. A listed one may have the labels as its features."""
        kept: list[Relation] = []
        for relation in self.relations:
            if original := next((each for each in kept if _is_mirror(relation, each)), None):
                self.notes.append(f"{relation.name} is {original.name} reversed, and is not read again")
            else:
                kept.append(relation)
        self.relations = kept

    def summary(self) -> str:
        nodes = ", ".join(f"{len(each.ids):,} {each.name}" for each in self.nodes)
        edges = "; ".join(f"{len(each.pairs):,} of {each.title}" for each in self.relations)
        return f"nodes: {nodes}. Edges, each also reversed: {edges}"


def _is_mirror(first: Relation, second: Relation) -> bool:
    if first.ends != second.ends[::-1] or len(first.pairs) != len(second.pairs):
        return False
    scale = [len(first.ends[1].ids), 1]
    return np.array_equal(np.sort(first.pairs @ scale), np.sort(second.pairs[:, ::-1] @ scale))


def with_labels[Chosen: Items](
    among: Sequence[Chosen], others: Sequence[Items], names: list[str], other_task: str
) -> tuple[Chosen, list[str]]:
    """The items that have these targets, and the targets' names without a TYPE. before them."""
    found = [(each, bare) for each in among if each.has((bare := _without_type(names, each.name))[0])]
    if len(found) > 1:
        raise DataError(
            f"{abridged([each.name for each, _ in found])} each have {names[0]}: "
            f"name one, as in task.target={found[0][0].name}.{names[0]}"
        )
    if found:
        return found[0]
    for each in others:
        if each.has(_without_type(names, each.name)[0]):
            raise DataError(f"{names[0]} lies on {each.name}, for which the task is task={other_task}")
    has = "; ".join(f"{each.name} has {abridged(_columns(each))}" for each in among if _columns(each))
    raise DataError(
        f"the labels {names[0]} must be a column of their rows' own table; see task.target. {has}"
    )


def _without_type(names: list[str], own: str) -> list[str]:
    parted = (name.partition(".") for name in names)
    return [each[2] if each[1] and type_key(each[0]) == type_key(own) else "".join(each) for each in parted]


def _columns(items: Items) -> list[str]:
    if items.arrays is not None:
        return list(items.arrays)
    return items.account.table.header if items.account else []


type AreEdges = Callable[[str, Table, bool], bool]
"""Whether a table with its own ids is edges all the same. The flag says whether others name its rows."""
