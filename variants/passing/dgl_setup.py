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
    """DGL imports GraphBolt, whose library is built for a few exact versions of torch."""
    spec = find_spec("dgl")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("DGL is not installed: run `gnngrid install-dgl`", name="dgl")
    folder = Path(spec.origin).with_name("graphbolt")
    return folder.is_dir() and not any(folder.glob(f"*graphbolt_pytorch_{torch.__version__.split('+')[0]}.*"))


def _import_ogb_offline() -> None:
    """DGL imports ogb, which asks the network for its latest version if it can import `outdated`."""
    imported = sys.modules.get("outdated")
    sys.modules["outdated"] = None  # pyright: ignore[reportArgumentType]
    import_module("ogb")
    del sys.modules["outdated"]
    if imported is not None:
        sys.modules["outdated"] = imported


_import_ogb_offline()
if "dgl" not in sys.modules and _graphbolt_is_broken():
    sys.modules["dgl.graphbolt"] = ModuleType("dgl.graphbolt")

dgl: Any = import_module("dgl")
# DGL makes its built-in functions at run time, where a type checker cannot see them.
fn: Any = dgl.function
