"""A file of triples as a table: N-Triples, Cytoscape's SIF, or a table as it is."""

import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from ..data import DataError
from .files import suffix_of, text_of
from .parsing import HeaderMatch, read_table
from .table import Table, key_of

HEADER = ["head", "relation", "tail"]
# The grammar of W3C's RDF 1.1 N-Triples, section 7.
IRI, BLANK = r"<[^\x00-\x20<>\"]*>", r"_:[^\s<>\"]*[^\s<>\".]"
LITERAL = rf'"(?:[^"\\]|\\.)*+"(?:\^\^{IRI}|@[a-zA-Z0-9-]+)?'
STATEMENT = re.compile(rf"({IRI}|{BLANK})\s*({IRI})\s*({IRI}|{BLANK}|{LITERAL})\s*\.\s*(?:#.*)?")
ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\U(000[0-9a-fA-F]{5})")


def is_rdf(name: str) -> bool:
    return suffix_of(name) == ".nt"


def triple_table(path: Path, match: HeaderMatch, header: bool = True, known: Collection[str] = ()) -> Table:
    if is_rdf(path.name):
        return _n_triples(path)
    if suffix_of(path) == ".sif" and (table := _sif(path, match)) is not None:
        return table
    wanted = "head, relation and tail (task.head, task.relation and task.tail name others), nor three columns"
    return read_table(path, match, wanted, header, bare=len(HEADER), of_names=True, known=known)


def _lines(path: Path) -> dict[int, str]:
    lines = map(str.strip, re.split(r"\r\n?|\n", text_of(path)))
    if not (found := {number: line for number, line in enumerate(lines, start=1) if line}):
        raise DataError(f"{path} is empty")
    return found


def _n_triples(path: Path) -> Table:
    """An IRI loses its brackets, and a literal keeps its quotes."""
    rows = {}
    for number, line in _lines(path).items():
        if found := STATEMENT.fullmatch(line):
            rows[number] = [_iri(term) if term[0] == "<" else term for term in found.groups()]
        elif line[0] != "#":
            raise DataError(f"{path.name}, row {number}: {line[:100]!r} is no statement of N-Triples")
    if not rows:
        raise DataError(f"{path} has no statement")
    return Table(path.name, HEADER, pd.DataFrame(list(rows.values()), list(rows), dtype=object))


def _iri(term: str) -> str:
    return ESCAPE.sub(lambda found: chr(int(found[1] or found[2], 16)), term[1:-1])


def _sif(path: Path, match: HeaderMatch) -> Table | None:
    """A line has a source, a type and any number of targets. A file with a header is a table like others."""
    lines = _lines(path)
    separator = "\t" if any("\t" in line for line in lines.values()) else None
    rows = {number: [*filter(str.strip, line.split(separator))] for number, line in lines.items()}
    if match([*map(key_of, next(iter(rows.values())))]):
        return None
    numbers, triples = [], []
    for number, (head, *rest) in rows.items():
        if len(rest) == 1:
            raise DataError(f"{path.name}, row {number}: {lines[number][:100]!r} has a type and no target")
        own = [[head, rest[0], tail] for tail in rest[1:]] or [[head, "", ""]]
        triples += own
        numbers += [number] * len(own)
    return Table(path.name, ["1", "2", "3"], pd.DataFrame(triples, numbers, dtype=object), has_header=False)
