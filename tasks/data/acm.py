"""The ACM graph of papers, authors and subjects, in the files of HeCo (Wang et al. 2021)."""

from io import BytesIO

import numpy as np
import scipy.sparse
import torch

from .datasets import PARTS, NodeDataset, NodeType
from .source import Source
from .typed import as_triples, on_all_nodes, title_of, typed_fields


def read_acm(source: Source) -> NodeDataset:
    files = {name.partition(".")[0]: BytesIO(content) for name, content in source.read().items()}
    words = torch.from_numpy(scipy.sparse.load_npz(files["p_feat"]).toarray()).float()
    types, pairs = [NodeType("paper", tuple(map(str, range(len(words)))), words)], []
    start = len(words)
    for name, file in (("author", "pa"), ("subject", "ps")):
        listed = torch.from_numpy(np.loadtxt(files[file], dtype=np.int64))
        count = int(listed[:, 1].max()) + 1
        types.append(NodeType(name, tuple(map(str, range(count)))))
        pairs.append(listed + torch.tensor([0, start]))
        start += count
    labels, *parts = (
        torch.from_numpy(np.load(files[name])).long() for name in ("labels", "train_60", "val_60", "test_60")
    )
    return NodeDataset(
        **typed_fields(
            types,
            as_triples(pairs),
            [title_of("paper", *each) for each in (("by", "author"), ("on", "subject"))],
        ),
        features=words,
        targets=on_all_nodes(labels, start),
        target_kind="classes",
        classes=int(labels.max()) + 1,
        metric="macro_f1",
        splits=[dict(zip(PARTS, parts, strict=True))],
        split_name="public",
    )
