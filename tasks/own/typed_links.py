"""Missing edges of one relation, in a graph with types of nodes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..data import DataError, PairDataset
from ..data.errors import abridged
from ..data.from_dgl import pair_dataset
from ..data.pairs import pair_data, pair_keys
from .account import Choice
from .cells import Spelling
from .files import files_in, words_of
from .graph_files import EDGE_FILES
from .link_splits import link_splits
from .parts import MASKS
from .splits import Splitting
from .targets import Labelling
from .triple_roles import true_rows
from .type_names import type_key
from .typed_columns import Asked, dates_of, edge_dates, node_types_of, notes_on
from .typed_files import typed_graph
from .typed_graph import TypedGraph
from .typed_sheets import TypeKeys
from .typed_tables import NoEndsError


def loaded_links(loaded: Any) -> PairDataset:
    """The data set for the graph that a user's function has returned."""
    if getattr(loaded, "is_homogeneous", True):
        return pair_dataset(loaded)
    graph = typed_graph(loaded, TypeKeys(), Spelling(), lambda *_: False)
    return _links(graph, Asked([], Labelling(), Splitting(), Spelling()), None, None)


def typed_links(
    path: Path, keys: TypeKeys, asked: Asked, target: str | None, truth: Choice
) -> PairDataset | None:
    """None for a plain list of edges among nodes of one type, which may be in many more forms."""
    is_list = not path.is_dir() or any({*words_of(each)} & {*EDGE_FILES} for each in files_in(path))
    try:
        graph = typed_graph(
            path, keys, asked.spelling, lambda name, _, is_named: _is(name, target) or not is_named
        )
    except NoEndsError:
        if not is_list:
            raise
        return None
    is_bare = len(graph.nodes) == len(graph.relations) == 1 and graph.nodes[0].account is None
    return None if is_list and is_bare else _links(graph, asked, target, truth)


def _is(name: str, target: str | None) -> bool:
    return target is not None and type_key(name) == type_key(target)


def _links(graph: TypedGraph, asked: Asked, target: str | None, truth: Choice) -> PairDataset:
    graph.relations.sort(key=lambda each: not _is(each.name, target))
    asked.apply_to(graph)
    graph.without_mirrors()
    listed = [each for each in graph.relations if each.account is not None]
    if len(found := [each for each in listed if target is None or _is(each.name, target)]) != 1:
        names = abridged([each.name for each in listed])
        raise DataError(f"name the edges to predict with task.target: one of {names}")
    graph.put_first(links := found[0])
    if (edges := links.account) is None or MASKS.keys() & (links.arrays or {}):
        raise DataError("plain link prediction makes its own splits of a DGL graph, so it takes no masks")
    splitting, is_true = asked.splitting.decided(edges), true_rows(edges, truth)
    dates = dates_of(graph, links, asked) if splitting.date else None
    triples, types = graph.triples(), node_types_of(graph, asked)
    names = tuple(name for each in types for name in each.ids)
    pairs, others = triples[: len(links.pairs), ::2], triples[len(links.pairs) :]
    splits, notes = link_splits(edges, pairs.numpy(), len(names), is_true, splitting)
    data = pair_data(
        pairs,
        names,
        **splits,
        features=torch.empty(len(names), 0),
        relations=tuple(each.title for each in graph.relations),
        node_types=types,
    )
    # Another relation's edge would give a link away, as a rating does a purchase. So would its absence,
    # if the pairs that are no link kept theirs.
    hidden = torch.cat([pairs, data.non_edges])
    if dates:
        trained = data.splits[0]["train"]
        others = others[edge_dates(graph, links, dates)[len(pairs) :] <= dates[links][trained].max()]
        hidden = pairs[trained]
    sides, asked_for = (pair_keys(each.numpy(), len(names)) for each in (others[:, ::2], hidden))
    if (is_hidden := np.isin(sides, asked_for)).any():
        notes.append(
            f"{is_hidden.sum():,} edges of other relations join a pair that is asked about, and are left out"
        )
    return replace(
        data, other_edges=others[torch.from_numpy(~is_hidden)], notes=(*notes_on(graph, types), *notes)
    )
