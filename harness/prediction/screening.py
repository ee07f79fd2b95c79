"""The best rows of a screen."""

import pandas as pd

from ...tasks.predictions import class_names, target_names
from ...tasks.preprocessing import Preprocessing
from ..errors import UsageError


def best_rows(
    table: pd.DataFrame, fitted: Preprocessing, top: int, by: str | None, lowest: bool
) -> pd.DataFrame:
    """By default by the one target's value, or by its positive class's probability."""
    choices = [name for name in table.select_dtypes("number") if "pred" in name]
    name = target_names(fitted)[0]
    is_only = sum(each.endswith("_pred") for each in table) == 1
    if by is None and is_only and fitted.target_kind == "regression":
        by = f"{name}_pred"
    elif by is None and is_only and fitted.schema.outputs <= 2:
        by = f"{name}_pred_p({class_names(fitted.class_names, 2)[1]})"
    if by not in choices:
        raise UsageError(f"say what --top ranks by, with --by and one of {', '.join(choices)}")
    best = table.dropna(subset=by).sort_values(by, ascending=lowest, kind="stable").head(top)
    best = best.rename(columns={"pred_rank": "pred_rank (input)"})
    best.insert(best.shape[1] - 1, "pred_rank", range(1, len(best) + 1))
    return best.reset_index(drop=True)
