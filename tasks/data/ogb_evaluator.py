"""OGB's evaluator, without importing its package, which would import all of PyG too."""

import runpy
from functools import cache
from pathlib import Path
from typing import Any

import ogb


@cache
def graph_evaluator(name: str) -> Any:
    path = Path(ogb.__file__).parent / "graphproppred" / "evaluate.py"
    return runpy.run_path(str(path))["Evaluator"](name)
