"""Default rows beside chemprop's default model, on the tables in potency/ with the same three parts.

It needs the `chemprop` command, which may be that of another environment.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import pandas as pd
from sklearn.metrics import root_mean_squared_error

from gnngrid.harness import leaderboard

GNNGRID = Path(sys.executable).with_name("gnngrid")
SEED = 1000


def seconds(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run([*map(str, command)], check=True, capture_output=True)
    return time.perf_counter() - start


def ours(table: Path, variant: str) -> tuple[float, float]:
    task = "task=molecules", f"task.path={table}", "task.target=y"
    taken = seconds(GNNGRID, "run", f"variant={variant}", *task, f"seed={SEED}", f"results={variant}")
    return leaderboard(variant)[0].scores["rmse"], taken


def chemprop(table: Path, store: str) -> tuple[float, float]:
    """It validates on the rows that the run in `store` did."""
    rows = pd.read_csv(table)[["smiles", "y", "split"]]
    (validated,) = Path(store).glob("runs/*/valid_predictions.csv")
    rows.loc[rows.smiles.isin(pd.read_csv(validated).smiles), "split"] = "val"
    rows.to_csv("parts.csv", index=False)
    columns = "--smiles-columns", "smiles", "--target-columns", "y", "--splits-column", "split"
    taken = seconds(
        "chemprop", "train", "-i", "parts.csv", *columns, "-o", "chemprop", "--pytorch-seed", SEED
    )
    predicted = pd.read_csv("chemprop/model_0/test_predictions.csv").merge(rows, on="smiles")
    return root_mean_squared_error(predicted.y_y, predicted.y_x), taken


if __name__ == "__main__":
    variants = sys.argv[1:] or ["gin", "dmpnn", "fingerprint", "forest", "svm"]
    found = {}
    for path in sorted(Path(os.environ["GNNGRID_DATA"], "potency").resolve().glob("*.csv")):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            found |= {(variant, path.stem): ours(path, variant) for variant in variants}
            found["chemprop", path.stem] = chemprop(path, variants[0])
        print(
            path.stem, {key[0]: each for key, each in found.items() if key[1] == path.stem}, file=sys.stderr
        )
    print("| Model | Mean test RMSE | Mean seconds |\n|---|--:|--:|")
    for name, (error, taken) in pd.DataFrame(found).T.groupby(level=0, sort=False).mean().iterrows():
        print(f"| {name} | {error:.3f} | {taken:.1f} |")
