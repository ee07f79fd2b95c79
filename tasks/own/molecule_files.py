"""A table with a SMILES column, from a table, an SDF file or a list of SMILES."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from rdkit import Chem, rdBase

from ..data import DataError
from ..data.canonical import canonical_smiles
from ..data.chemistry import MOST_CHARACTERS, parsed
from .files import content_of, suffix_of, text_of
from .parsing import naming, read_table
from .table import Table, key_of

SDF, SMILES_LISTS = (".sdf", ".sd", ".mol"), (".smi", ".smiles", ".ism", ".can", ".cxsmiles")
UNREADABLE = "(unreadable record)"
END_OF_RECORD = re.compile(r"^\$\$\$\$.*\n?", re.MULTILINE)
END_OF_STRUCTURE = re.compile(r"^M  END\s*$", re.MULTILINE)
COUNTS_LINE = re.compile(r"^[ \d]{6}.* V[23]000 *$", re.MULTILINE)
START_OF_SDF = re.compile(rb"\s*(.*\n){0,3}[ \d]{6}.* V[23]000\s")
SPACED_HEADER = re.compile(rb"smiles( +\w+)+ *\r?\n", re.IGNORECASE)
COMMENT = re.compile(r"\s*#(?!smiles\b)", re.IGNORECASE)
# A SMILES, with the extension that ChemAxon writes after it; and the rest of its line.
SMILES_LINE = re.compile(r"(\S+(?: \|[^|\t]*\|)?)[ ]*\t?(.*)")


def read_molecule_file(path: Path, smiles: str | None, header: bool = True) -> Table:
    """`smiles` is the name of a table's SMILES column, where the user gave one."""
    start = content_of(path)[:2000]
    if suffix_of(path) in SDF or START_OF_SDF.match(start):
        return read_sdf(path)
    if suffix_of(path) in SMILES_LISTS or (suffix_of(path) == ".txt" and SPACED_HEADER.match(start)):
        return read_smiles_list(path, smiles, header)
    return _read_table(path, smiles, header)


def _read_table(path: Path, smiles: str | None, header: bool) -> Table:
    if smiles is not None:
        return read_table(path, naming([smiles]), f"a column {smiles} (task.smiles)", header=header)

    def match(cells: list[str]) -> int:
        return ("smiles" in cells) + any("smiles" in each for each in cells)

    return read_table(path, match, "a SMILES column (task.smiles=NAME names another)", header=header)


def read_sdf(path: Path) -> Table:
    """A row for each record: its structure as a SMILES, its title and its fields."""
    records = [each for each in END_OF_RECORD.split(_lines_of(path)) if each.strip()]
    structures = [len(END_OF_STRUCTURE.findall(each)) for each in records]
    if not any(structures):
        raise DataError(f"{path} is no SDF file: it has no structure that ends with the line M  END")
    if max(structures) > 1:
        number = structures.index(max(structures)) + 1
        raise DataError(f"{path.name}, record {number}, has several structures: a line $$$$ must end each")
    with rdBase.BlockLogs():
        read = [*map(_record, records)]
    fields = pd.DataFrame([each[2] for each in read], dtype=object).fillna("")
    taken = set(map(key_of, fields.columns))
    title = next((name for name in ("name", "title") if name not in taken), "title line")
    names = [f"{name} (field)" if key_of(name) == "smiles" else name for name in fields.columns]
    rows = [[*each[:2], *values] for each, values in zip(read, fields.to_numpy().tolist(), strict=True)]
    return Table(
        path.name, ["smiles", title, *names], pd.DataFrame(rows, range(1, len(rows) + 1), dtype=object)
    )


def _record(text: str) -> tuple[str, str, dict[str, str]]:
    """RDKit is given one record at a time, as it may take the next for the rest of a damaged one."""
    if counts := COUNTS_LINE.search(text):
        # Three lines stand above it, whatever empty ones an editor has added or cut.
        above = ["", "", "", *text[: counts.start()].splitlines()][-3:]
        text = "\n".join([*above, text[counts.start() :]])
    supplier: Any = Chem.SDMolSupplier()
    for is_checked in (True, False):
        supplier.SetData(text.rstrip("\n") + "\n\n$$$$\n", sanitize=is_checked)
        molecule: Any = next(supplier, None)
        if molecule is not None:
            fields = {name: molecule.GetProp(name) for name in molecule.GetPropNames()}
            return _smiles_of(molecule) if is_checked else UNREADABLE, molecule.GetProp("_Name"), fields
    return UNREADABLE, text.partition("\n")[0][:80], {}


def _smiles_of(molecule: Any) -> str:
    if molecule.GetNumAtoms() > MOST_CHARACTERS:
        return UNREADABLE
    try:
        return canonical_smiles(molecule)
    except ValueError:
        return UNREADABLE


def read_smiles_list(path: Path, smiles: str | None = None, header: bool = True) -> Table:
    """A SMILES on each line, then its name or further columns. RDKit parses the SMILES later."""
    numbered = enumerate(_lines_of(path).split("\n"), start=1)
    lines = {number: line.strip(" ") for number, line in numbered if line.strip() and not COMMENT.match(line)}
    if not lines:
        raise DataError(f"{path} is empty")
    top, first = next(iter(lines.items()))
    if first.isdecimal():
        raise DataError(f"{path} is no list of SMILES: it begins with the number {first[:20]}")
    has_header = header and any(key_of(each) in key_of(first) for each in ("smiles", smiles or "smiles"))
    with rdBase.BlockLogs():
        has_header &= parsed(first.split()[0]) is None
    if re.match(r"[^\s|]*[,;]", first) or (has_header and "\t" in first):
        table = _read_table(path, smiles, has_header)
    else:
        names = first.split() if has_header else []
        if has_header and lines.pop(top) and not lines:
            raise DataError(f"{path.name} has a header and no rows")
        cells = _cells(lines, len(names))
        table = Table(path.name, names or [str(each + 1) for each in cells.columns], cells, " ", has_header)
    if has_header or not header:
        return table
    return replace(table, header=["smiles", "name", *table.header[2:]][: len(table.header)])


def _cells(lines: dict[int, str], width: int) -> pd.DataFrame:
    """Without a header's `width`, spaces separate further columns only if all lines have equally many."""
    found = (SMILES_LINE.fullmatch(line) for line in lines.values())
    pairs = [
        each.groups() if each else ("", line.strip())
        for each, line in zip(found, lines.values(), strict=True)
    ]
    widths = {len(rest.split()) for _, rest in pairs}
    most = width - 2 if width else -1 if len(widths) == 1 else 0
    has_tabs = not width and any("\t" in line for line in lines.values())
    rows = [[text, *(rest.split("\t") if has_tabs else rest.split(None, most))] for text, rest in pairs]
    cells = pd.DataFrame(rows, list(lines), dtype=object)
    return cells.reindex(columns=range(width or cells.shape[1])).astype(object).fillna("")


def _lines_of(path: Path) -> str:
    return text_of(path).replace("\r\n", "\n").replace("\r", "\n")
