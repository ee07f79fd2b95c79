"""Data sets: one reader for each file format, and the generators."""

from .acm import read_acm
from .datasets import (
    Dataset,
    EdgeDataset,
    GraphDataset,
    ItemDataset,
    NodeDataset,
    PairDataset,
    Part,
    StructureDataset,
    TripleDataset,
)
from .errors import DataError
from .generated import communities, counting, family_tree, long_range
from .inductive import read_inductive_triples
from .molecules import read_chembl, read_ogb_molecules, read_peptides
from .node_files import read_gnn_benchmark, read_gnn_benchmark_links, read_heterophilous, read_ogb_nodes
from .pairs import read_planetoid_links
from .planetoid import read_planetoid
from .rdf import read_rdf
from .source import Source
from .structures import read_qm9, read_xyz
from .triples import read_triples
from .tu import read_tu

__all__ = [
    "DataError",
    "Dataset",
    "EdgeDataset",
    "GraphDataset",
    "ItemDataset",
    "NodeDataset",
    "PairDataset",
    "Part",
    "Source",
    "StructureDataset",
    "TripleDataset",
    "communities",
    "counting",
    "family_tree",
    "long_range",
    "read_acm",
    "read_chembl",
    "read_gnn_benchmark",
    "read_gnn_benchmark_links",
    "read_heterophilous",
    "read_inductive_triples",
    "read_ogb_molecules",
    "read_ogb_nodes",
    "read_peptides",
    "read_planetoid",
    "read_planetoid_links",
    "read_qm9",
    "read_rdf",
    "read_triples",
    "read_tu",
    "read_xyz",
]
