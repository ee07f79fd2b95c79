"""The parts of the ogb package that gnngrid uses, imported late and without its network call."""

import runpy
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any


def import_ogb(module: str) -> Any:
    if "ogb" not in sys.modules:
        # `import ogb` starts a thread that asks the network for its latest version, if it can import this.
        outdated = sys.modules.get("outdated")
        sys.modules["outdated"] = None  # pyright: ignore[reportArgumentType]
        try:
            import_module("ogb")
        finally:
            del sys.modules["outdated"]
            if outdated is not None:
                sys.modules["outdated"] = outdated
    return import_module(module)


@cache
def graph_evaluator(name: str) -> Any:
    # Importing the evaluator's package would import all of PyG too, which takes seconds.
    path = Path(import_ogb("ogb").__file__).parent / "graphproppred" / "evaluate.py"
    return runpy.run_path(str(path))["Evaluator"](name)
