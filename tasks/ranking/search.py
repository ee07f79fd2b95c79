"""Passing messages outwards from each query's entity, over the nodes that it has reached so far."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...kernels import Endpoints, Structure, concatenated_ranges, embedded
from ...variants.stack.block import Inputs, LayerBlock
from ...variants.stack.inputs import LayerGraph


class OutEdges:
    """A graph's edges by their source, sorted once.

    `facts` are rows of (source, relation, destination), and the inverse of each is among them.
    """

    def __init__(self, facts: Tensor, entities: int, relations: int) -> None:
        sources = Endpoints(facts[:, 0].contiguous(), entities)
        self.entities = entities
        self.relations = relations
        """Without their inverses."""
        self.starts = sources.offsets()
        self.degrees = sources.degrees()
        self.types, self.ends = (sources.sort(facts[:, column].contiguous()) for column in (1, 2))

    def inverse(self, types: Tensor) -> Tensor:
        return (types + self.relations) % (2 * self.relations)


class Budget(NamedTuple):
    """How many of a query's nodes send in a layer, and over how many edges, which the last may exceed."""

    senders: int
    edges: int


class Hidden(NamedTuple):
    """In training, a query must not see the triple that it asks for."""

    answers: Tensor
    whole_pair: bool
    """Whether it sees no other edge between the two entities either."""


class Candidates(NamedTuple):
    """The only entities whose scores are wanted, so that the last block computes no other."""

    is_wanted: Tensor
    """For each query and entity."""
    last_block: LayerBlock


class Hop(NamedTuple):
    """A layer's edges, between the rows of the states."""

    src: Tensor
    dst: Tensor
    types: Tensor
    weight: Tensor
    """Ones. A score's gradient with respect to them says how much each edge supports it."""


@dataclass
class Search:
    """Runs the stack's blocks for a batch of queries. A row of the states is a pair of a query and an entity.

    With a budget, the nodes with the highest `priority` send, and their messages are gated by its sigmoid,
    through which it learns (Zhu et al. 2023).
    """

    graph: OutEdges
    queries: Tensor
    priority: Callable[[Tensor, Tensor], Tensor]
    """From states and their queries' numbers."""
    budget: Budget | None = None
    hidden: Hidden | None = None
    candidates: Candidates | None = None
    hops: list[Hop] | None = None
    """If this is a list, each layer's edges are added to it."""

    def __post_init__(self) -> None:
        count, size = len(self.queries), self.graph.entities
        numbers = torch.arange(count, device=self.queries.device)
        self.keys = numbers * size + self.queries[:, 0]
        """For each row: its query's number times the number of entities, plus its entity."""
        self.rows = numbers.new_full((count * size,), -1).index_copy_(0, self.keys, numbers)
        """For each key: its row, or −1."""

    @property
    def owners(self) -> Tensor:
        return self.keys // self.graph.entities

    def __call__(
        self, block: LayerBlock, _: LayerGraph, h: Tensor, initial: Tensor | None, handed_on: Inputs
    ) -> tuple[Tensor, Inputs]:
        senders, sent = self._senders(h)
        sending = self.keys[senders]
        if self.candidates is not None and block is self.candidates.last_block:
            is_wanted = self.candidates.is_wanted.flatten()
            which, types, keys = self._edges_between(sending, is_wanted.nonzero().flatten())
            kept = self._keep(is_wanted)
            h = embedded(kept, h)
            initial = None if initial is None else initial[kept[kept < len(initial)]]
        else:
            which, types, keys = self._edges_from(sending)
        dst = self._reach(keys)
        size, owners = len(self.keys), self.owners
        # The senders' rows follow those of all nodes, as a block's further sources follow its destinations.
        graph = Structure.from_edges(which + size, dst, size + len(senders), size)
        inputs = {
            "edge_type": types,
            "query_type": self.queries[:, 1],
            "graph_ids": torch.cat([owners, sending // self.graph.entities]),
        }
        if self.hops is not None:
            inputs["edge_weight"] = h.new_ones(len(dst), requires_grad=True)
            self.hops.append(Hop(senders[which], dst, types, inputs["edge_weight"]))
        states = torch.cat([h, h.new_zeros(size - len(h), h.shape[1]), sent])
        initial = None if initial is None else F.pad(initial, (0, 0, 0, size - len(initial)))
        return block(LayerGraph(graph, inputs), states, initial, handed_on)

    def _senders(self, h: Tensor) -> tuple[Tensor, Tensor]:
        """Their rows, and what they send."""
        if self.budget is None:
            return torch.arange(len(h), device=h.device), h
        size, owners = self.graph.entities, self.owners
        with torch.no_grad():
            table = h.new_full(self.rows.shape, -torch.inf).index_copy_(
                0, self.keys, self.priority(h, owners)
            )
            best, entities = table.view(-1, size).topk(min(self.budget.senders, size))
        degrees = self.graph.degrees[entities]
        sends = (best > -torch.inf) & (degrees.cumsum(1) - degrees < self.budget.edges)
        senders = self.rows.view(-1, size).gather(1, entities)[sends]
        states = embedded(senders, h)
        return senders, states * self.priority(states, owners[senders]).sigmoid()[:, None]

    def _edges_from(self, keys: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each edge: its sender's place in `keys`, its relation, and its destination's key."""
        graph = self.graph
        owners, entities = keys // graph.entities, keys % graph.entities
        places, which = concatenated_ranges(graph.starts[entities], graph.degrees[entities])
        if self.hidden is not None:
            shown = self._shown(self.hidden, owners, entities, places, which)
            places, which = places.index_select(0, shown), which.index_select(0, shown)
        ends = graph.ends.index_select(0, places) + (keys - entities).index_select(0, which)
        return which, graph.types.index_select(0, places), ends

    def _edges_between(self, sending: Tensor, receiving: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """As `_edges_from`. They are found from the receivers' side, as the inverses of those ones' edges."""
        receivers, types, sources = self._edges_from(receiving)
        numbers = torch.arange(len(sending), device=sending.device)
        which = torch.full_like(self.rows, -1).index_copy_(0, sending, numbers).index_select(0, sources)
        (found,) = (which >= 0).nonzero(as_tuple=True)
        which, types, receivers = (each.index_select(0, found) for each in (which, types, receivers))
        return which, self.graph.inverse(types), receiving.index_select(0, receivers)

    def _keep(self, is_wanted: Tensor) -> Tensor:
        """Forget the other keys, and return the rows that these had."""
        (kept,) = is_wanted[self.keys].nonzero(as_tuple=True)
        self.keys = self.keys[kept]
        self.rows.fill_(-1).index_copy_(0, self.keys, torch.arange(len(kept), device=kept.device))
        return kept

    def _shown(
        self, hidden: Hidden, owners: Tensor, entities: Tensor, places: Tensor, which: Tensor
    ) -> Tensor:
        graph = self.graph
        (asked, relations), answers = self.queries[owners].T, hidden.answers[owners]
        is_asked = entities == asked
        other_ends = answers.where(is_asked, asked.where(entities == answers, -1))
        is_hidden = graph.ends.index_select(0, places) == other_ends.index_select(0, which)
        if not hidden.whole_pair:
            (between,) = is_hidden.nonzero(as_tuple=True)
            senders, types = which[between], graph.types[places[between]]
            is_forwards = is_asked[senders] & (types == relations[senders])
            is_backwards = (entities == answers)[senders] & (types == graph.inverse(relations[senders]))
            is_hidden[between] = is_forwards | is_backwards
        return (~is_hidden).nonzero().flatten()

    def _reach(self, keys: Tensor) -> Tensor:
        """Give the keys that are new a row each, and return all their rows."""
        is_new = torch.zeros_like(self.rows, dtype=torch.bool).index_fill_(0, keys, True)
        new = is_new.index_fill_(0, self.keys, False).nonzero().flatten()
        self.rows[new] = torch.arange(len(self.keys), len(self.keys) + len(new), device=new.device)
        self.keys = torch.cat([self.keys, new])
        return self.rows.index_select(0, keys)
