from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np
import torch
from annotated_types import Gt, Le

from ..tasks.data import Part
from ..tasks.estimator import Checkpoints, Report
from ..tasks.task import Task
from ..variants.nn.arguments import Count
from .base import Control
from .trees import as_arrays, summed_leaves

# Trees are grown in groups, which bounds the memory, and lets an interrupted run go on from the last one.
GROUP = 50


class Forest(Control):
    """scikit-learn's random forest (Breiman 2001). Each of several targets has a forest of its own."""

    needs_features = True
    takes_class_weights = True

    def __init__(
        self,
        task: Task,
        seed: int,
        *,
        trees: Count = 500,
        least_leaf: Count = 1,
        features: Literal["sqrt"] | Annotated[float, Gt(0), Le(1)] = "sqrt",
    ) -> None:
        super().__init__(task, seed)
        self.trees = trees
        self.settings = self.class_weight | {"min_samples_leaf": least_leaf, "max_features": features}

    def fit(self, report: Report, checkpoints: Checkpoints) -> None:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        kind = RandomForestRegressor if self.supervised.kind == "regression" else RandomForestClassifier
        features = self.supervised.flat_features("train")
        self.arrays = {name: values.numpy() for name, values in (checkpoints.state or {}).items()}
        for column, rows, labels in self._problems():
            labelled = features[rows]
            for first in range(0, self.trees, GROUP):
                group = f"{column}-{first}"
                if f"{group}.roots" in self.arrays:
                    continue
                seed = int(np.random.default_rng([self.seed, column, first]).integers(2**31))
                count = min(GROUP, self.trees - first)
                forest = kind(count, random_state=seed, n_jobs=torch.get_num_threads(), **self.settings)
                forest.fit(labelled, labels)
                trees = [each.tree_ for each in forest.estimators_]
                arrays = as_arrays(trees, self._to_outputs(forest, column) / self.trees)
                self.arrays |= {f"{group}.{name}": values for name, values in arrays.items()}
                checkpoints.save_if_due(self._state)

    def _state(self) -> dict[str, Any]:
        return {name: torch.from_numpy(values) for name, values in self.arrays.items()}

    def _problems(self) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        if self.supervised.kind != "classes":
            yield from self.label_columns()
            return
        classes = self.supervised.targets[self.task.parts["train"]].numpy()
        yield 0, np.flatnonzero(classes >= 0), classes[classes >= 0]

    def _to_outputs(self, forest: Any, column: int) -> np.ndarray:
        """A leaf has a regression's mean, or a share for each class that training has."""
        outputs = np.arange(self.supervised.outputs)
        if self.supervised.kind == "classes":
            return forest.classes_[:, None] == outputs
        is_wanted = forest.classes_ == 1 if self.supervised.kind == "binary" else [True]
        return np.outer(is_wanted, outputs == column)

    def outputs(self, part: Part) -> np.ndarray:
        groups = defaultdict(dict)
        for key, values in self.arrays.items():
            group, name = key.split(".")
            groups[group][name] = values
        features = self.supervised.flat_features(part)
        return self.as_outputs(summed_leaves(list(groups.values()), features, self.supervised.outputs))
