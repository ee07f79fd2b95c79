"""Rows that a trained model is asked about."""

import csv
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from ..data import Dataset
from ..data.from_dgl import codes_as_trained
from ..preprocessing import Column, Preprocessing


class Unseen(NamedTuple):
    columns: pd.DataFrame
    """The input's, with a row for each of its rows, also where the other fields are of one piece of them."""
    problems: np.ndarray
    """For each, why it gets no prediction; else empty."""
    data: Dataset | None
    """The rows without a problem, as a test part."""


def unseen_fields(fitted: Preprocessing, rows: int, labelled: bool = True) -> dict[str, Any]:
    """A data set's fields that stand in for a split and for labels."""
    everything = torch.arange(rows)
    fields = {
        "splits": [dict.fromkeys(("train", "valid", "test"), everything)],
        "split_name": "",
        "fitted": fitted,
    }
    if not labelled:
        return fields
    if fitted.target_kind == "classes":
        return fields | {
            "target_kind": "classes",
            "classes": fitted.schema.outputs,
            "targets": torch.full((rows,), -1),
        }
    return fields | {
        "target_kind": fitted.target_kind,
        "targets": torch.full((rows, fitted.schema.outputs), torch.nan),
    }


def has_named_categories(columns: Sequence[Column]) -> bool:
    """Arrays can give only the categories of columns that were arrays too, which have numbers for names."""
    return any(each.categories and not (each.name + "".join(each.categories)).isdecimal() for each in columns)


def edges_as_trained(fields: dict[str, Any], fitted: Preprocessing) -> dict[str, Any]:
    """Integer features of edges are categories if they were for the model."""
    vocabulary, values = fitted.schema.edge_vocabulary, fields.get("edge_feat")
    if values is None:
        return fields
    return fields | {
        "edge_feat": codes_as_trained(values, 'edata["feat"]', vocabulary),
        "edge_vocabulary": vocabulary or None,
    }


def typed_query(source: str, header: Sequence[str]) -> tuple[pd.DataFrame, np.ndarray] | None:
    """The one row that was given in place of a file's name, as a table and as an array."""
    cells = [each.strip() for each in next(csv.reader([source]), [])]
    if len(cells) != len(header) or os.path.exists(source):  # noqa: PTH110 (a long query is no valid path)
        return None
    return pd.DataFrame([cells], columns=list(header)), np.array([cells], dtype=object)
