"""DGL, imported after what must happen first."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

# Otherwise DGL prints a notice and writes ~/.dgl.
os.environ.setdefault("DGLBACKEND", "pytorch")


def _graphbolt_is_broken() -> bool:
    """DGL 2 imports GraphBolt, whose library is built for a few exact versions of torch."""
    spec = find_spec("dgl")
    if spec is None or spec.origin is None:
        return False
    folder = Path(spec.origin).with_name("graphbolt")
    return folder.is_dir() and not any(folder.glob(f"*graphbolt_pytorch_{torch.__version__.split('+')[0]}.*"))


if "dgl" not in sys.modules and _graphbolt_is_broken():
    sys.modules["dgl.graphbolt"] = ModuleType("dgl.graphbolt")

dgl: Any = import_module("dgl")
# DGL makes its built-in functions at run time, where a type checker cannot see them.
fn: Any = dgl.function
