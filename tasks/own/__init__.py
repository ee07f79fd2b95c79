"""Users' own files, as people save them: a reader for each kind, for training and for prediction."""

from .edges import read_edge_labels
from .graphs import read_graphs
from .links import read_links
from .molecules import read_molecules
from .nodes import read_nodes
from .structures import read_structures
from .triples import read_triples

__all__ = [
    "read_edge_labels",
    "read_graphs",
    "read_links",
    "read_molecules",
    "read_nodes",
    "read_structures",
    "read_triples",
]
