"""DGL's folder of CSV files, which a meta.yaml describes. See DGL's user guide, chapter 4.6."""

import io
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

from ...variants.passing.dgl_setup import dgl
from ..data import DataError

META = "meta.yaml"


def _parser() -> Any:
    return import_module(f"{dgl.__name__}.data.csv_dataset_base")


def meta_of(folder: Path) -> Any:
    """None for a folder of another kind."""
    if not (folder / META).is_file() or b"node_data" not in (folder / META).read_bytes():
        return None
    try:
        # DGL prints what it also raises.
        with redirect_stdout(io.StringIO()):
            meta = _parser().load_yaml_with_sanity_check(folder / META)
    except Exception as error:
        cause = " ".join(str(error.__context__ or error).split())[:300]
        raise DataError(f"{folder / META} is not as DGL's CSVDataset needs it: {cause}") from error
    if not (meta.node_data and meta.edge_data):
        raise DataError(f"{folder / META} must list nodes and edges")
    return meta


def graphs_in(folder: Path, meta: Any) -> tuple[list[Any], dict[str, Any]]:
    """As `dgl.load_graphs` returns them. CSVDataset itself would write a cache into the user's folder."""
    if meta.graph_data is None:
        raise DataError(f"{folder / META} lists no graph_data: for labels on nodes, use task=nodes")
    base = _parser()
    options = base.DefaultDataParser(), str(folder), meta.separator
    try:
        return base.DGLGraphConstructor.construct_graphs(
            [base.NodeData.load_from_csv(each, *options) for each in meta.node_data],
            [base.EdgeData.load_from_csv(each, *options) for each in meta.edge_data],
            base.GraphData.load_from_csv(meta.graph_data, *options),
        )
    except Exception as error:
        raise DataError(f"DGL cannot read {folder}: {type(error).__name__}: {error}") from error
