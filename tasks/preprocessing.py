"""What is fitted on a training part: how raw rows become a model's inputs, and its outputs predictions."""

import json
import re
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from ..variants.stack.inputs import Schema


@dataclass(frozen=True)
class Column:
    """A feature in a user's table. A number becomes (value − shift) / scale."""

    name: str
    categories: tuple[str, ...] = ()
    fill: float = 0.0
    """The value that stands in for a missing number."""
    shift: float = 0.0
    scale: float = 1.0
    # Data sets' checksums are made of the repr, so a field that came later must stay out of it.
    limit: float = field(default=0.0, repr=False)
    """Beyond ± this limit, a scaled number grows as a logarithm. Zero means no limit."""

    @property
    def vector(self) -> str | None:
        """The table's column, if this feature is an entry of a vector, such as feat[2]."""
        found = re.fullmatch(r"(.+)\[\d+\]", self.name)
        return found[1] if found else None


@dataclass(frozen=True)
class FittedType:
    """What a model knows of one type of nodes."""

    name: str
    width: int
    """Of its input. 0 is no features, and then each of `ids` has an embedding."""
    columns: tuple[Column, ...] = ()
    ids: tuple[str, ...] = ()
    """Training's nodes, in a model that has embeddings for any type."""


@dataclass(frozen=True)
class Preprocessing:
    """It is stored with the weights, so that new rows are treated as the test rows were."""

    schema: Schema
    """The shape of the inputs that it gives, and of the outputs that it takes."""

    entities: tuple[str, ...] = ()
    """The names of the nodes that have an embedding."""
    relations: tuple[str, ...] = ()
    """The names of the edge types."""
    columns: tuple[Column, ...] = ()
    edge_weight: Column | None = None
    descriptor_columns: tuple[Column, ...] = ()
    node_types: tuple[FittedType, ...] = ()
    labels_edges: bool = False
    """Whether the rows are the first relation's edges. `columns` are then theirs."""

    target_kind: str = ""
    target_names: tuple[str, ...] = ()
    class_names: tuple[tuple[str, ...], ...] = ()
    """The names of each target's classes."""
    target_mean: tuple[float, ...] = ()
    target_std: tuple[float, ...] = ()
    """A regression's prediction is output · std + mean."""
    log_targets: bool = False
    """Whether a regression is of the targets' log10."""

    elements: tuple[int, ...] = ()
    """The atomic numbers that training had."""
    element_energies: tuple[float, ...] = ()
    """What an atom of each atomic number adds to a predicted energy."""
    formulas: tuple[tuple[int, ...], ...] = ()
    """Counts of those elements' atoms. Training determined the energies of their combinations only."""
    reference_energies: tuple[tuple[int, float], ...] = ()
    """Atomic numbers, each with the energy that was given for its isolated atom."""
    has_forces: bool = False

    def to_json(self) -> str:
        """A run's schema.json, which has the schema's keys beside these."""
        keys = vars(self.schema) | vars(self)
        del keys["schema"]
        return json.dumps(keys, default=vars)

    @staticmethod
    def from_json(text: str) -> "Preprocessing":
        keys = TypeAdapter(dict).validate_json(text)
        return TypeAdapter(Preprocessing).validate_python(keys | {"schema": keys})
