"""Steps that several readers share."""

from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import torch
from torch import Tensor

from .errors import DataError


def number_table(files: dict[str, bytes], name: str, dtype: Any = np.int64) -> Tensor:
    """A file of comma-separated numbers without a header. In a file of one column, a blank line is NaN."""
    compression = "gzip" if name.endswith(".gz") else None
    try:
        frame = pd.read_csv(
            BytesIO(files[name]), compression=compression, header=None, dtype=dtype, skip_blank_lines=False
        )
    except (OSError, EOFError, ValueError) as error:
        raise DataError(f"{name} cannot be read: {error}") from error
    return torch.tensor(frame.to_numpy()).contiguous()


def npz_arrays(files: dict[str, bytes]) -> Any:
    """The arrays of the one file. Nothing in it is unpickled."""
    (content,) = files.values()
    return np.load(BytesIO(content), allow_pickle=False)


def undirected(src: Any, dst: Any, nodes: int) -> Tensor:
    """Every edge in both directions, without repeats or self-loops, sorted by destination."""
    src, dst = np.asarray(src, np.int64), np.asarray(dst, np.int64)
    keys = np.concatenate([(a * nodes + b)[a != b] for a, b in ((src, dst), (dst, src))])
    keys.sort()
    keys = keys[np.diff(keys, prepend=-1) != 0]
    edges = np.empty((2, len(keys)), np.int64)
    np.divmod(keys, nodes, out=(edges[1], edges[0]))
    return torch.from_numpy(edges)


def sparse_matrix(arrays: Any, name: str) -> Any:
    """From the four arrays in which Shchur et al. (2018) keep one."""
    parts = tuple(arrays[f"{name}_{part}"] for part in ("data", "indices", "indptr"))
    (matrix := scipy.sparse.csr_array(parts, tuple(arrays[f"{name}_shape"]))).check_format()
    return matrix
