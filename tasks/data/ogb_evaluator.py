"""OGB's evaluator, without importing its package, which would import all of PyG too."""

import runpy
from functools import cache
from pathlib import Path
from typing import Any

import ogb
from torch import Tensor


@cache
def _evaluator(package: str, name: str) -> Any:
    return runpy.run_path(str(Path(ogb.__file__).parent / package / "evaluate.py"))["Evaluator"](name)


def graph_evaluator(name: str) -> Any:
    return _evaluator("graphproppred", name)


def link_hits(right: Tensor, wrong: Tensor, k: int) -> float:
    """The share of the edges that score above the kth best negative."""
    evaluator = _evaluator("linkproppred", "ogbl-collab")
    evaluator.K = k
    return evaluator.eval({"y_pred_pos": right, "y_pred_neg": wrong})[f"hits@{k}"]
