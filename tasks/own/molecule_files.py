"""Reading a table, an SDF file or a list of SMILES as a table with a SMILES column."""

import re
from contextlib import suppress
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

SDF_SUFFIXES = (".sdf", ".sd", ".mol")
START_OF_SDF = re.compile(rb"\s*(.*\n){0,3}[ \d]{6}.* V[23]000\s")
COUNTS_LINE = re.compile(r"^[ \d]{6}.* V[23]000 *$", re.MULTILINE)
END_OF_STRUCTURE = re.compile(r"^M  END\s*$", re.MULTILINE)
END_OF_RECORD = re.compile(r"^\$\$\$\$.*\n?", re.MULTILINE)
UNREADABLE = "(unreadable record)"

LIST_SUFFIXES = (".smi", ".smiles", ".ism", ".can", ".cxsmiles")
START_OF_LIST = re.compile(rb"smiles( +\w+)+ *\r?\n", re.IGNORECASE)
COMMENT = re.compile(r"\s*#(?!smiles\b)", re.IGNORECASE)
# The first group is a SMILES with any extension of ChemAxon's, and the second is the rest of its line.
SMILES_LINE = re.compile(r"(\S*(?: \|[^|\t]*\|)?) *\t?(.*)")


def read_molecule_file(path: Path, smiles: str | None, header: bool = True) -> Table:
    """`smiles` is the name of the SMILES column, if the user gave one."""
    start = content_of(path)[:2000]
    if suffix_of(path) in SDF_SUFFIXES or START_OF_SDF.match(start):
        return _read_sdf(path)
    if suffix_of(path) in LIST_SUFFIXES or (suffix_of(path) == ".txt" and START_OF_LIST.match(start)):
        return read_smiles_list(path, smiles, header)
    return _read_table(path, smiles, header)


def _read_table(path: Path, smiles: str | None, header: bool) -> Table:
    if smiles is not None:
        return read_table(path, naming([smiles]), f"a column {smiles} (task.smiles)", header=header)

    def match(cells: list[str]) -> int:
        return ("smiles" in cells) + any("smiles" in each for each in cells)

    return read_table(path, match, "a SMILES column (task.smiles=NAME names another)", header=header)


def _read_sdf(path: Path) -> Table:
    """Each record becomes a row, with its structure as a SMILES, its title and its fields."""
    records = [each for each in END_OF_RECORD.split(_text(path)) if each.strip()]
    structures = [len(END_OF_STRUCTURE.findall(each)) for each in records]
    if not any(structures):
        raise DataError(f"{path} is no SDF file: it has no structure that ends with the line M  END")
    if max(structures) > 1:
        number = structures.index(max(structures)) + 1
        raise DataError(f"{path.name}, record {number}, has several structures: a line $$$$ must end each")
    with rdBase.BlockLogs():
        smiles, titles, fields = zip(*map(_read_record, records), strict=True)
    names = list(dict.fromkeys(name for each in fields for name in each))
    columns = [smiles, titles, *([each.get(name, "") for each in fields] for name in names)]
    title = next((name for name in ("name", "title") if name not in map(key_of, names)), "title line")
    header = ["smiles", title, *(f"{name} (field)" if key_of(name) == "smiles" else name for name in names)]
    cells = pd.DataFrame(dict(enumerate(columns)), range(1, len(records) + 1), dtype=object)
    return Table(path.name, header, cells)


def _read_record(text: str) -> tuple[str, str, dict[str, str]]:
    """RDKit is given one record at a time, as it may take the next for the rest of a damaged one."""
    if counts := COUNTS_LINE.search(text):
        # Three lines must stand above the counts, whatever empty ones an editor has added or cut.
        above = ["", "", "", *text[: counts.start()].splitlines()][-3:]
        text = "\n".join([*above, text[counts.start() :]])
    supplier: Any = Chem.SDMolSupplier()
    # A structure that fails RDKit's checks still has a title and fields to show.
    for sanitize in (True, False):
        supplier.SetData(text.rstrip("\n") + "\n\n$$$$\n", sanitize=sanitize)
        molecule: Any = next(supplier, None)
        if molecule is not None:
            smiles = UNREADABLE
            if sanitize and molecule.GetNumAtoms() <= MOST_CHARACTERS:
                with suppress(ValueError):
                    smiles = canonical_smiles(molecule)
            fields = {name: molecule.GetProp(name) for name in molecule.GetPropNames()}
            return smiles, molecule.GetProp("_Name"), fields
    return UNREADABLE, text.partition("\n")[0][:80], {}


def read_smiles_list(path: Path, smiles: str | None = None, header: bool = True) -> Table:
    """Each line has a SMILES, and then its name or further columns."""
    numbered = enumerate(_text(path).split("\n"), start=1)
    lines = {number: line.strip(" ") for number, line in numbered if line.strip() and not COMMENT.match(line)}
    if not lines:
        raise DataError(f"{path} is empty")
    first = lines[min(lines)]
    if first.isdecimal():
        raise DataError(f"{path} is no list of SMILES: it begins with the number {first[:20]}")
    names_smiles = "smiles" in key_of(first) or key_of(smiles or "smiles") in key_of(first)
    with rdBase.BlockLogs():
        has_header = header and names_smiles and parsed(first.split()[0]) is None
    if re.match(r"[^\s|]*[,;]", first) or (has_header and "\t" in first):
        table = _read_table(path, smiles, has_header)
    else:
        names = lines.pop(min(lines)).split() if has_header else []
        if not lines:
            raise DataError(f"{path.name} has a header and no rows")
        cells = _split_lines(lines, len(names))
        table = Table(path.name, names or [str(each + 1) for each in cells.columns], cells, " ", has_header)
    if has_header or not header:
        return table
    return replace(table, header=["smiles", "name", *table.header[2:]][: len(table.header)])


def _split_lines(lines: dict[int, str], width: int) -> pd.DataFrame:
    """`width` is the header's. Without one, spaces are part of a name unless all lines have equally many."""
    pairs = [SMILES_LINE.findall(line)[0] for line in lines.values()]
    if not width and any("\t" in line for line in lines.values()):
        rows = [[smiles, *rest.split("\t")] for smiles, rest in pairs]
    else:
        is_even = len({len(rest.split()) for _, rest in pairs}) == 1
        most_cuts = width - 2 if width else -1 if is_even else 0
        rows = [[smiles, *rest.split(None, most_cuts)] for smiles, rest in pairs]
    width = width or max(map(len, rows))
    return pd.DataFrame([(row + [""] * width)[:width] for row in rows], list(lines), dtype=object)


def _text(path: Path) -> str:
    return text_of(path).replace("\r\n", "\n").replace("\r", "\n")
