"""A table with a SMILES column and targets."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from annotated_types import Len

from ...variants.stack.inputs import Schema
from ..data import DataError, GraphDataset
from ..data.chemistry import GRAPH_FIELDS, MOST_CHARACTERS, featurised, vocabularies
from ..data.errors import some
from .account import Account
from .cells import Decimal, Spelling
from .concentrations import logarithms, spans_decades
from .files import existing
from .parsing import naming, read_table
from .splits import Rows, Splitting, drop_repeats, joined, split_fields
from .table import Table, key_of
from .targets import Labelling, check_learnable, is_labelled, read_labels, strata_of, target_fields
from .unseen import Unseen, unseen_fields

MOST_MOLECULES = 5_000_000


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
) -> GraphDataset:
    table, column = _with_smiles(existing(path), smiles)
    if target is None:
        raise DataError(
            f"name the column to learn, as in task.target=NAME; {table.name} has {some(table.header)}"
        )
    if log and kind == "classes":
        raise DataError("task.log is for a regression, and rules out task.kind=classes")
    labelling = Labelling("regression" if log else kind, False, censored, positive, label_is_class=False)
    splitting = Splitting(date, group)
    spelling = Spelling(decimal, missing)
    columns = [table.column(name) for name in dict.fromkeys([target] if isinstance(target, str) else target)]
    splitting = splitting.decided(Account(table))
    # A bad label should not wait for the molecules. What is inferred comes from their rows alone.
    read_labels(table, columns, labelling, spelling)
    form = "standard" if standardise else "as written"
    found = featurised(table.texts(column).tolist(), True, strip_salts, form)
    is_valid, notes = found["is_valid"].numpy(), []
    table.refuse(np.full(len(table), not is_valid.any()), column, "{} is no SMILES, and neither is any other")
    if len(bad := table.rows[~is_valid]):
        listed = some(bad.tolist(), 50)
        notes.append(
            f"{len(bad):,} of {len(table):,} SMILES cannot be parsed or are empty, and are left out: "
            f"rows {listed}"
        )
    table = table[is_valid]
    labels = read_labels(table, columns, labelling, spelling)
    check_learnable(labels)
    compounds, scaffolds = _compounds(found), pd.factorize(found["scaffold"].numpy())[0]
    rows = Rows(is_labelled(labels), strata_of(labels), compounds, scaffolds if scaffold else None)
    if len(unlabelled := table.rows[~rows.is_used]):
        notes.append(
            f"{len(unlabelled):,} molecules have no label, and are left out: rows {some(unlabelled.tolist())}"
        )
    if salts := int(found["is_stripped"].sum()):
        notes.append(
            f"{salts:,} salts are read without their counter-ions (task.strip_salts=false keeps those)"
        )
    if repeats := int(pd.Index(compounds[rows.is_used]).duplicated().sum()):
        notes.append(f"{repeats:,} rows repeat a compound; no compound is scored in two parts")
    splits = split_fields(rows, table, splitting, "scaffold")
    # The scale shapes training, so no split's test labels may help to choose it.
    is_seen = np.ones(len(table), bool)
    is_seen[np.concatenate([split["test"].numpy() for split in splits["splits"]])] = False
    if log is None:
        log = all(not each.classes and spans_decades(each.values[is_seen]) for each in labels)
    for place, each in enumerate(columns if log else ()):
        labels[place], floors = logarithms(labels[place], table, each, is_seen)
        notes += floors
    targets, inference = target_fields(labels, replace(labelling, log=log), splits["splits"])
    notes += drop_repeats(splits, compounds, "compounds", lambda row: f"row {table.rows[row]}")
    return GraphDataset(
        **{name: found[name] for name in GRAPH_FIELDS},
        **vocabularies(),
        **targets,
        **splits,
        reading=("strip_salts",) * strip_salts + ("standardise",) * standardise,
        row_names={"row": table.rows, "smiles": table.texts(column)},
        notes=(inference, *notes),
    )


def _compounds(found: dict[str, Any]) -> np.ndarray:
    """The drug may be a salt's smaller part. It is taken for that where it also stands alone."""
    largest, second = found["compound"].numpy(), found["partner"].numpy()
    parents = np.where(np.isin(second, largest[second == 0]), second, largest)
    return joined(pd.factorize(largest)[0], pd.factorize(parents)[0])


def unseen_molecules(path: Path, schema: Schema, settings: dict[str, Any]) -> Unseen:
    """`settings` are the keys that the model's data was read with. Its SMILES column is looked for first."""
    try:
        table, column = _with_smiles(path, settings.get("smiles"))
    except DataError:
        table, column = _with_smiles(path, None)
    texts = table.texts(column)
    form = "standard" if settings.get("standardise") else "canonical"
    found = featurised(texts.tolist(), False, settings.get("strip_salts", False), form)
    is_valid = found["is_valid"].numpy()
    problems = np.array(
        ["" if valid else _problem(text) for text, valid in zip(texts, is_valid, strict=True)], dtype=object
    )
    graphs: dict[str, Any] = (
        {name: found[name] for name in GRAPH_FIELDS}
        | vocabularies()
        | unseen_fields(schema, int(is_valid.sum()))
    )
    return Unseen(table.as_frame(), problems, GraphDataset(**graphs) if is_valid.any() else None)


def _problem(smiles: str) -> str:
    if len(smiles) > MOST_CHARACTERS:
        return f"the SMILES has over {MOST_CHARACTERS:,} characters"
    return "the SMILES cannot be parsed" if smiles else "there is no SMILES"


def _with_smiles(path: Path, name: str | None) -> tuple[Table, int]:
    if name is not None:
        table = read_table(path, naming([name]), f"a column {name}")
        found = [table.column(name)]
    else:
        wanted = "a SMILES column (task.smiles=NAME names another)"
        table = read_table(
            path, lambda cells: ("smiles" in cells) + any("smiles" in each for each in cells), wanted
        )
        found = [place for place, each in enumerate(table.header) if "smiles" in key_of(each)]
        found = found if (exact := table.find("smiles")) is None else [exact]
    if len(found) > 1:
        raise DataError(
            f"{table.name} has {some([table.header[each] for each in found])}: choose one with task.smiles"
        )
    if len(table) > MOST_MOLECULES:
        raise DataError(f"{table.name} has {len(table):,} rows; {MOST_MOLECULES:,} molecules are the most")
    return table, found[0]
