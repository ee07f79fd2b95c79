import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from gnngrid.tasks.metrics import METRICS


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(-3, 3))))
def test_roc_auc_is_scikit_learns_also_with_ties(pairs):
    truth, scores = torch.tensor([(0, 0), (1, 1), *pairs], dtype=torch.float32).T
    found = METRICS["rocauc"].compute(scores[:, None], truth[:, None])
    assert found == pytest.approx(roc_auc_score(truth, scores))
