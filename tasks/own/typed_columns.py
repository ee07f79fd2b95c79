"""The columns of a graph with types: the labels and their split, the dates, and each type's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..data import DataError
from ..data.datasets import NodeType, Split
from ..data.errors import abridged
from ..data.from_dgl import array_features
from ..data.typed import with_reverses
from .account import Choice
from .cells import Spelling
from .dates import joint_date_ranks, looks_like_dates
from .edge_tables import DATE, DATES, may_be_dates
from .measurements import Measuring, node_labels
from .node_tables import Features
from .parts import MASKS, parts_of_masks
from .splits import Rows, Splitting, given_splits, split_fields
from .targets import Label, Labelling, array_labels, read_labels
from .typed_graph import Items, Relation, TypedGraph
from .typed_tables import REFERENCE

UNDATED = -1


@dataclass(frozen=True)
class Asked:
    """The keys under `task` that say how to read the columns. A name applies to each table that has it."""

    targets: list[str]
    labelling: Labelling
    splitting: Splitting
    spelling: Spelling
    measuring: Measuring = Measuring()  # noqa: RUF009 (it is frozen)
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    ignore: Sequence[str] = ()
    edge_date: Choice = None

    @property
    def no_nodes(self) -> list[str]:
        return [*self.targets, *self.categorical, *self.numeric, *self.ignore]

    def apply_to(self, graph: TypedGraph) -> None:
        """Check the names, and put the ignored tables and columns aside."""
        named = {"categorical": self.categorical, "numeric": self.numeric, "ignore": self.ignore}
        for key, names in (named | {"edge_date": [self.edge_date] if self.edge_date else []}).items():
            for name in names:
                if not any(
                    each.has(name) or (key == "ignore" and each.name == name)
                    for each in (*graph.nodes, *graph.relations)
                ):
                    raise DataError(f"no table that is read has the column {name}: see task.{key}")
        dropped = [each for each in (*graph.nodes, *graph.relations) if each.name in self.ignore]
        graph.nodes = [each for each in graph.nodes if each not in dropped]
        graph.relations = [each for each in graph.relations if {each, *each.ends}.isdisjoint(dropped)]
        if not graph.relations:
            raise DataError("task.ignore leaves no edges")
        ignored = [each for each in self.ignore if each not in (self.splitting.date, self.splitting.group)]
        for account in (each.account for each in (*graph.nodes, *graph.relations) if each.account):
            account.ignore([name for name in ignored if account.table.find(name) is not None])


def labels_of(items: Items, asked: Asked) -> tuple[list[Label], list[str]]:
    """And notes."""
    assert items.account is not None
    if items.arrays is None:
        targets = [items.account.named("target", "target", name) for name in asked.targets]
        if isinstance(items, Relation):
            return read_labels(items.account.table, targets, asked.labelling, asked.spelling), []
        return node_labels(items.account, targets, asked.labelling, asked.measuring, asked.spelling)
    for name in asked.targets:
        if name not in items.arrays:
            raise DataError(f"{items.name} has no labels named {name}: see task.target")
        items.account.optional("target", "target", None, [name])
    given = {name: items.arrays[name].detach().numpy() for name in asked.targets}
    return array_labels(given, len(items.account.table), asked.labelling, asked.spelling.missing), []


def splits_of(items: Items, rows: Rows, splitting: Splitting) -> dict[str, Any]:
    account = items.account
    assert account is not None
    masks = {
        name: values.reshape(len(values), -1).T.numpy()
        for name, values in (items.arrays or {}).items()
        if name in MASKS
    }
    if masks and splitting == Splitting():
        parts = parts_of_masks(items.name, masks, len(account.table))
        return given_splits(rows, parts, "from the masks (task.split_column=false draws splits)")
    if splitting.group and (column := account.table.find(splitting.group)) is not None:
        # It may hold an end of the edges too.
        account.roles.pop(column, None)
    return split_fields(rows, account.table, splitting.decided(account))


def features_of(items: Items, asked: Asked, is_dgls: bool) -> dict[str, Any]:
    """A data set's fields. No table's column is a feature if it is named as a target or says a split."""
    if items.arrays is not None:
        values = items.arrays.get("feat")
        others = [name for name, each in items.arrays.items() if each.is_floating_point() and each.dim() > 1]
        if values is None and (unread := sorted({*others} - {*asked.targets, *asked.ignore, "label"})):
            raise DataError(
                f'{items.name} has {unread}, which gnngrid does not read: rename to "feat", or delete'
            )
        is_unused = values is None or "feat" in asked.ignore
        return array_features(None if is_unused else items.arrays["feat"].detach(), f"{items.name}'s")
    if (account := items.account) is None:
        return {"features": None}
    for name in asked.targets:
        account.optional("another label, which is no feature", "target", None, [name])
    Splitting(split_column=False).decided(account)
    features = Features(account, asked.spelling, is_dgls)
    features.name([*filter(items.has, asked.categorical)], [*filter(items.has, asked.numeric)])
    features.decide()
    return features.read()


def node_types_of(graph: TypedGraph, asked: Asked) -> list[NodeType]:
    return [
        NodeType(each.name, tuple(each.ids.tolist()), **features_of(each, asked, graph.is_dgls))
        for each in graph.nodes
    ]


def notes_on(graph: TypedGraph, types: list[NodeType]) -> list[str]:
    notes = [graph.summary(), *graph.notes]
    if bare := [each.name for each in types if each.features is None]:
        notes.append(f"these have no features, so each node gets an embedding: {abridged(bare)}")
    for each in (*graph.nodes, *graph.relations):
        if each.account is None:
            continue
        if each.arrays is None:
            notes += each.account.notes()
            continue
        read = {
            "feat",
            "label",
            *MASKS,
            *(each.account.table.header[column] for column in each.account.roles),
        }
        if unread := sorted(each.arrays.keys() - read):
            notes.append(f"these fields of {each.name} are not used: {abridged(unread)}")
    return notes


def dates_of(graph: TypedGraph, labelled: Items, asked: Asked) -> dict[Items, Tensor]:
    """On one scale, for each table that has dates. Call it before the features are read."""
    assert labelled.account is not None
    first = labelled.account.table, labelled.account.columns(DATE)[0]
    columns = {labelled: first}
    usual = [*filter(None, [asked.edge_date]), first[0].header[first[1]]]
    for each in (*graph.nodes, *graph.relations) if asked.edge_date is not False else ():
        if each is labelled or (account := each.account) is None:
            continue
        table, gives_edges = account.table, isinstance(each, Relation) or account.columns(REFERENCE)
        # A column that looks like dates comes before plain numbers that are named so.
        dated = [
            table.header[column]
            for column in account.free()
            if gives_edges and looks_like_dates(table, column)
        ]
        names = [*usual, *dated * (len(dated) == 1), *DATES]
        if (column := account.optional(DATE, "edge_date", None, names)) is not None:
            columns[each] = table, column
            continue
        for column in account.free() if gives_edges else ():
            if may_be_dates(first, table, column):
                raise DataError(
                    f"{table.name}: column {(name := table.header[column])} may hold dates, by which later "
                    f"rows are hidden from earlier parts. Set task.edge_date={name}, or task.edge_date=false"
                )
    ranks = joint_date_ranks(list(columns.values()))
    return dict(zip(columns, map(torch.from_numpy, ranks), strict=True))


def edge_dates(graph: TypedGraph, labelled: Items, dates: dict[Items, Tensor]) -> Tensor:
    """An edge is no older than its ends, unless it is a row, which its own date has put in a part."""
    of_nodes = _joined(dates, {each: len(each.ids) for each in graph.nodes})
    own = _joined(dates, {each: len(each.pairs) for each in graph.relations})
    found = torch.maximum(own, of_nodes[graph.triples()[:, ::2]].amax(dim=1))
    if isinstance(labelled, Relation):
        found[: len(labelled.pairs)] = dates[labelled]
    return found


def _joined(dates: dict[Items, Tensor], sizes: dict[Items, int]) -> Tensor:
    return torch.cat([dates.get(each, torch.full((size,), UNDATED)) for each, size in sizes.items()])


def snapshots_of(
    graph: TypedGraph, labelled: Items, dates: dict[Items, Tensor], split: Split
) -> list[dict[str, Tensor]]:
    """Each part's graph at its last date. A node without a date is there from its first edge on."""
    triples, of_edges = graph.triples(), edge_dates(graph, labelled, dates)
    of_nodes = _joined(dates, {each: len(each.ids) for each in graph.nodes})
    found = []
    for members in split.values():
        end = dates[labelled][members].max()
        kept = (of_edges <= end).nonzero().flatten()
        edges = with_reverses(triples[kept], len(graph.relations))
        shown = ((of_nodes > UNDATED) & (of_nodes <= end)).index_fill(0, edges["edges"][0], True)
        if isinstance(labelled, Relation):
            edges["edge_rows"] = edge_rows(kept, labelled)
        found.append({"nodes": shown, **edges})
    return found


def edge_rows(places: Tensor, labelled: Relation) -> Tensor:
    """For these triples and then their reverses. The labelled relation comes first."""
    return places.where(places < len(labelled.pairs), -1).repeat(2)
