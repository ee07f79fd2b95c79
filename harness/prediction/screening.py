"""The best rows of a screen."""

import numpy as np
import pandas as pd

from ...tasks.own.concentrations import is_less_better
from ...tasks.predictions import class_names, target_names
from ...tasks.preprocessing import Preprocessing
from ..errors import UsageError
from .answers import Answers


def best_rows(found: Answers, fitted: Preprocessing, top: int, by: str | None, lowest: bool) -> pd.DataFrame:
    """By default by the one target's value, or by its positive class's probability."""
    table = found.predicted
    choices = list(table.select_dtypes("number"))
    name = target_names(fitted)[0]
    is_only = sum(each.endswith("_pred") for each in table) == 1
    if by is None and is_only and fitted.target_kind == "regression":
        by, lowest = f"{name}_pred", lowest or is_less_better(name)
    elif by is None and is_only and fitted.schema.outputs <= 2:
        by = f"{name}_pred_p({class_names(fitted.class_names, 2)[1]})"
    if by not in choices:
        raise UsageError(f"say what --top ranks by, with --by and one of {', '.join(choices)}")
    if not fitted.schema.per_graph and name in found.given:
        # The whole graph is given for its edges, and only the rows without a label are asked about.
        is_open = (found.given[name].str.strip() == "").to_numpy()
        table = table.loc[is_open] if is_open.any() else table
    best = table.dropna(subset=by).sort_values(by, ascending=lowest, kind="stable").head(top)
    best.insert(best.shape[1] - 1, "pred_rank", np.arange(1, len(best) + 1))
    return Answers(found.given.iloc[best.index], best.reset_index(drop=True), {}).table
