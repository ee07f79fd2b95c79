"""A user's molecules with labels, from one file or from a folder with a file for each part."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
import torch
from annotated_types import Len
from rdkit import rdBase

from ..data import DataError, GraphDataset
from ..data.chemistry import GRAPH_FIELDS, MOST_CHARACTERS, featurised, parsed, vocabularies
from ..data.errors import abridged
from ..preprocessing import Preprocessing
from .account import Account, Choice
from .cells import Decimal, Spelling, finite_numbers, numbers_in
from .concentrations import is_concentration, logarithms
from .files import existing
from .measurements import Keep, Measuring, read_measurements
from .molecule_files import UNREADABLE, read_molecule_file, read_smiles_list
from .parts import read_parts
from .splits import Rows, Splitting, drop_repeats, joined, split_fields
from .table import Table, key_of
from .targets import Labelling, check_learnable, is_labelled, read_labels, strata_of, target_fields
from .unseen import Unseen, unseen_fields

MOST_MOLECULES = 5_000_000
# A reaction is written reactants>agents>products, whereas -> is a dative bond.
REACTION = re.compile(r"(?<!-)>[^ ]*?(?<!-)>")
# A column holds something else if this many of its texts are no SMILES, and under this share are.
MANY_BAD = 10
GOOD_SHARE = 0.2
# The graphs of so many molecules take about 40 MB until they are predicted.
ROWS_AT_ONCE = 10_000


def read_molecules(
    path: str | None,
    target: str | Annotated[list[str], Len(1)] | None = None,
    smiles: str | None = None,
    kind: Literal["classes", "regression"] | None = None,
    log: bool | None = False,
    censored: Literal["drop", "bound"] | None = None,
    strip_salts: bool = False,
    scaffold: bool = True,
    date: str | None = None,
    group: str | None = None,
    decimal: Decimal = None,
    missing: list[str] | None = None,
    positive: str | int | bool | None = None,
    standardise: bool = False,
    qualifier: Choice = None,
    units: Choice = None,
    measurement: Choice = None,
    keep: Keep = None,
    split_column: Choice = None,
    ignore: list[str] | None = None,
    header: bool = True,
    descriptors: list[str] | None = None,
) -> GraphDataset:
    # The logarithms are taken further down, once the splits are known.
    labelling = Labelling(kind, bool(log), censored, positive, label_is_class=False)
    labelling = replace(labelling, kind="regression" if log else kind, log=False)
    spelling = Spelling(decimal, missing)
    table = read_parts(existing(path), lambda file: read_molecule_file(file, smiles, header))
    account = Account(table, ignore)
    column = _smiles_column(account, smiles)
    if target is None:
        has = abridged(table.header)
        raise DataError(f"name the column to learn, as in task.target=NAME; {table.name} has {has}")
    names = [target] if isinstance(target, str) else target
    columns = list(dict.fromkeys(account.named("target", "target", name) for name in names))
    described = _descriptor_columns(account, descriptors)
    splitting = Splitting(date, group, split_column).decided(account)

    table = _rows_with_a_smiles(account, column)
    # This checks the labels too, so that a bad one is reported before the slow work on the molecules.
    measuring = Measuring(qualifier, units, measurement, keep)
    table, is_dropped, notes, _ = read_measurements(account, table, columns, measuring, labelling, spelling)
    table = table[~is_dropped]
    form = "standard" if standardise else "as written"
    found = featurised(table.texts(column).tolist(), with_keys=True, strip_salts=strip_salts, form=form)
    is_valid = found["is_valid"].numpy()
    _refuse_other_texts(table, column, is_valid, "task.smiles names their column")
    account.leave_out(table[~is_valid], "have a molecule that RDKit cannot parse")
    table = table[is_valid]
    labels = read_labels(table, columns, labelling, spelling)
    check_learnable(labels)

    compounds = _compounds(found)
    scaffolds = pd.factorize(found["scaffold"].numpy())[0] if scaffold else None
    rows = Rows(is_labelled(labels), strata_of(labels), compounds, scaffolds)
    account.leave_out(table[~rows.is_used], "have no label")
    splits = split_fields(rows, table, splitting, "scaffold")
    # The scale shapes training, so no split's test labels may help to choose it.
    is_seen = np.ones(len(table), bool)
    is_seen[np.concatenate([split["test"].numpy() for split in splits["splits"]])] = False
    if log is None:
        log = all(is_concentration(each, is_seen) for each in labels)
    for place, each in enumerate(columns if log else ()):
        labels[place], floors = logarithms(labels[place], table, each, is_seen)
        notes += floors
    targets, inference = target_fields(labels, replace(labelling, log=log), splits["splits"])
    if salts := int(found["is_stripped"].sum()):
        notes.append(f"{salts:,} salts are read without counter-ions (task.strip_salts=false keeps those)")
    if repeats := int(pd.Index(compounds[rows.is_used]).duplicated().sum()):
        notes.append(f"{repeats:,} rows repeat a compound; no compound is scored in two parts")
    notes += drop_repeats(splits, compounds, "compounds", table.row_name)
    return GraphDataset(
        **{name: found[name] for name in GRAPH_FIELDS},
        **vocabularies(),
        **targets,
        **_descriptor_fields(table, described, spelling),
        **splits,
        reading=tuple(compress(("strip_salts", "standardise"), (strip_salts, standardise))),
        row_names={"row": table.rows, "smiles": table.texts(column)},
        notes=(*account.notes(), inference, *notes),
    )


def _smiles_column(account: Account, name: str | None) -> int:
    table = account.table
    if len(table) > MOST_MOLECULES:
        raise DataError(f"{table.name} has {len(table):,} rows; {MOST_MOLECULES:,} molecules are the most")
    alike = [table.header[each] for each in account.free() if "smiles" in key_of(table.header[each])]
    if name is None and len(alike) > 1 and "smiles" not in map(key_of, alike):
        raise DataError(f"{table.name} has {abridged(alike)}: choose one with task.smiles")
    return account.needed("SMILES", "smiles", name, ["smiles", *(alike if table.has_header else ["1"])])


def _descriptor_columns(account: Account, names: list[str] | None) -> dict[str, int]:
    return {name: account.named("descriptor", "descriptors", name) for name in names or ()}


def _descriptor_fields(table: Table, columns: dict[str, int], spelling: Spelling) -> dict[str, Any]:
    if not columns:
        return {}
    hint = ". List what means no value, as in task.missing=[n.d.]"
    values = [
        finite_numbers(table, each, numbers_in(table, each, spelling), hint) for each in columns.values()
    ]
    return {
        "descriptors": torch.from_numpy(np.stack(values, axis=1)).float(),
        "descriptor_names": tuple(columns),
    }


def _describes_columns(table: Table) -> np.ndarray:
    """PubChem puts rows such as RESULT_TYPE and RESULT_UNIT under the header."""
    if (tags := table.find("pubchem_result_tag")) is None:
        return np.zeros(len(table), bool)
    return np.array([each.upper().startswith("RESULT_") for each in table.texts(tags)])


def _rows_with_a_smiles(account: Account, column: int) -> Table:
    is_description = _describes_columns(account.table)
    account.leave_out(account.table[is_description], "describe the columns")
    table = account.table[~is_description]
    texts = table.texts(column)
    is_empty = texts == ""
    is_reaction = np.array([*map(_is_reaction, texts)], bool)
    if is_empty.all():
        raise DataError(f"{table.name} has nothing in {table.header[column]}: task.smiles names the SMILES")
    if 2 * is_reaction.sum() > (~is_empty).sum():
        problem = "these are reactions, such as {}, and gnngrid learns from single molecules"
        hint = "give a column of reactants or of products, and name it with task.smiles"
        table.refuse(is_reaction, column, f"{problem}: {hint}")
    account.leave_out(table[is_empty], "have no SMILES")
    account.leave_out(table[is_reaction], "are reactions")
    return table[~is_empty & ~is_reaction]


def _is_reaction(smiles: str) -> bool:
    return ">" in smiles and len(smiles) <= MOST_CHARACTERS and bool(REACTION.search(smiles))


def _refuse_other_texts(table: Table, column: int, is_valid: np.ndarray, hint: str) -> None:
    """Refuse a column of other text, in which a few words such as NO or CO happen to be SMILES."""
    is_bad = ~is_valid & (table.texts(column) != "")
    good = int(is_valid.sum())
    bad = int(is_bad.sum())
    if not good or (bad >= MANY_BAD and good < GOOD_SHARE * (good + bad)):
        table.refuse(is_bad, column, f"{{}} is no SMILES, and only {good:,} of {good + bad:,} are: {hint}")


def _compounds(found: dict[str, Any]) -> np.ndarray:
    """Number the compounds. A salt's second largest part is its drug too, if a row has that part alone."""
    largest = found["compound"].numpy()
    second = found["partner"].numpy()
    parents = np.where(np.isin(second, largest[second == 0]), second, largest)
    return joined(pd.factorize(largest)[0], pd.factorize(parents)[0])


def unseen_molecules(path: Path, fitted: Preprocessing, settings: dict[str, Any]) -> Iterator[Unseen]:
    """Yield the file piece by piece. `settings` are the keys that the model's data was read with."""
    table, column = _read_for_prediction(path, settings)
    table = table[~_describes_columns(table)]
    if not len(table):
        raise DataError(f"{table.name} has a header and no rows")
    # Even a model that was trained on SMILES as they were written must not depend on their spelling.
    form = "standard" if settings.get("standardise") else "canonical"
    all_texts = table.texts(column)
    columns = table.as_frame()
    spelling = Spelling(settings.get("decimal"), settings.get("missing"))
    further = _descriptor_fields(
        table, _descriptor_columns(Account(table), settings.get("descriptors")), spelling
    )
    are_valid = []
    for start in range(0, len(table), ROWS_AT_ONCE):
        texts = all_texts[start : start + ROWS_AT_ONCE]
        found = featurised(texts.tolist(), strip_salts=settings.get("strip_salts", False), form=form)
        are_valid.append(is_valid := found["is_valid"].numpy())
        problems = np.full(len(texts), "", dtype=object)
        problems[~is_valid] = [*map(_problem, texts[~is_valid])]
        data = None
        if is_valid.any():
            graphs: dict[str, Any] = {name: found[name] for name in GRAPH_FIELDS}
            if further:
                graphs |= further | {"descriptors": further["descriptors"][start + np.flatnonzero(is_valid)]}
            data = GraphDataset(**graphs, **vocabularies(), **unseen_fields(fitted, int(is_valid.sum())))
        yield Unseen(columns, problems, data)
    if (is_valid := np.concatenate(are_valid)).any():
        _refuse_other_texts(table, column, is_valid, "this is no file of molecules")


def _read_for_prediction(path: Path, settings: dict[str, Any]) -> tuple[Table, int]:
    """The SMILES column may have the name that it had in training, the usual name, or no name."""

    def read(name: str | None, header: bool = True) -> tuple[Table, int]:
        table = read_molecule_file(path, name, header)
        return table, _smiles_column(Account(table), name)

    name = settings.get("smiles")
    header = settings.get("header", True)
    if name is not None and header:
        with suppress(DataError):
            return read(name)
    try:
        return read(None)
    except DataError as error:
        if not header:
            return read(name, False)
        with suppress(DataError), rdBase.BlockLogs():
            table = read_smiles_list(path)
            if not table.has_header and parsed(table.texts(0)[0]) is not None:
                return table, 0
        if "task." in str(error):
            raise DataError(f"{error}. To predict, name that column smiles in the file") from error
        raise


def _problem(smiles: str) -> str:
    if len(smiles) > MOST_CHARACTERS:
        return f"the SMILES has over {MOST_CHARACTERS:,} characters"
    if _is_reaction(smiles):
        return "this is a reaction, and the model takes single molecules"
    if smiles == UNREADABLE:
        return "RDKit cannot read the record"
    return "the SMILES cannot be parsed" if smiles else "there is no SMILES"
