"""An estimator that is no neural network goes through the same job, store and predict."""

import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error

from gnngrid.harness import leaderboard, predict, run
from support import write

ATOM_COUNT = '''
import json
import numpy as np
import torch
from gnngrid.tasks.estimator import Estimator
from gnngrid.tasks.predictions import Predictions

class AtomCount(Estimator):
    """A straight line through the number of atoms."""

    def atoms(self, part):
        return self.task.graphs.data.node_counts[self.task.parts[part]].numpy()

    def fit(self, report, checkpoints):
        targets = self.task.graphs.data.targets[self.task.parts["train"], 0]
        fitted = self.task.preprocessing
        scaled = (targets.numpy() - fitted.target_mean[0]) / fitted.target_std[0]
        self.line = np.polyfit(self.atoms("train"), scaled, 1).tolist()

    def predict(self, part, with_embeddings=False):
        return Predictions(torch.from_numpy(np.polyval(self.line, self.atoms(part))).float()[:, None])

    def save(self):
        return {"line.json": json.dumps(self.line).encode()}

    def load(self, folder):
        self.line = json.loads((folder / "line.json").read_text())
'''


def test_a_line_is_fitted_scored_stored_and_restored():
    write("own/atom_count.py", ATOM_COUNT)
    write("own/variant/atom_count.yaml", "_target_: atom_count.AtomCount")
    table = pd.DataFrame(
        {"smiles": ["C" * n for n in range(1, 41)], "y": [n + n % 2 / 2 for n in range(1, 41)]}
    )
    table.to_csv("chains.csv", index=False)
    words = (
        "variant=atom_count",
        "task=molecules",
        "task.path=chains.csv",
        "task.target=y",
        "task.scaffold=false",
    )
    (record,) = run(*words, "wandb.mode=disabled", config_dir="own")
    assert record.status == "ok", record.reason
    folder = record.folder("results")
    assert not (folder / "weights.safetensors").exists()
    for part, scores in (("test", record.test), ("valid", record.valid)):
        kept = pd.read_csv(folder / f"{part}_predictions.csv").merge(table, on="smiles")
        assert scores["rmse"] == pytest.approx(root_mean_squared_error(kept.y, kept.y_pred), rel=1e-3)
        assert scores["rmse"] < 0.4
    assert leaderboard()[0].mean == record.test["rmse"]
    write("new.csv", "smiles\n" + "C" * 50)
    assert predict("results", "new.csv", config_dir="own").y_pred[0] == pytest.approx(50.25, abs=0.3)
