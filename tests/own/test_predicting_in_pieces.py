from pathlib import Path

import numpy as np
import pandas as pd

from gnngrid.harness import predict, run
from gnngrid.tasks.own import molecules


def test_pieces_give_what_the_whole_file_gives_and_leave_no_cache(monkeypatch):
    run("variant=gin", "task=chembl", "model.hidden=8", "train.epochs=1", "wandb.mode=disabled")
    # The first piece has no molecule at all.
    smiles = ["no", "", "?", "CCO", "c1ccccc1", "none", "CCN", "CCCl"]
    pd.DataFrame({"id": range(8), "smiles": smiles}).to_csv("new.csv", index=False)
    cached = set(Path("cache").rglob("*.safetensors"))
    whole = predict("results", "new.csv", embeddings="whole.npz")
    monkeypatch.setattr(molecules, "ROWS_AT_ONCE", 3)
    pieces = predict("results", "new.csv", embeddings="pieces.npz")
    pd.testing.assert_frame_equal(pieces, whole, atol=1e-5, check_dtype=False)
    assert (whole.problem == "").tolist() == [False, False, False, True, True, False, True, True]
    np.testing.assert_allclose(
        *(np.load(f"{each}.npz")["embeddings"] for each in ("pieces", "whole")), atol=1e-5
    )
    assert set(Path("cache").rglob("*.safetensors")) == cached
