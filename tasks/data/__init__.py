"""Data sets: one reader for each file format, and the generators."""

from .datasets import Dataset, GraphDataset, NodeDataset, Part, TripleDataset
from .generated import communities, family_tree
from .molecules import read_chembl, read_ogb_molecules
from .planetoid import read_planetoid
from .source import DataError, Source
from .triples import read_triples

__all__ = [
    "DataError",
    "Dataset",
    "GraphDataset",
    "NodeDataset",
    "Part",
    "Source",
    "TripleDataset",
    "communities",
    "family_tree",
    "read_chembl",
    "read_ogb_molecules",
    "read_planetoid",
    "read_triples",
]
