"""The parts of `fit`, each against something independent."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from rdkit import Chem, DataStructs
from rdkit.Chem import Descriptors
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, pairwise_distances

from gnngrid.harness.fitting.calibration import calibrated
from gnngrid.harness.fitting.compounds import Compounds
from gnngrid.harness.fitting.pooling import fitted_pool, weighted_mean
from gnngrid.tasks.data.folds import Fold, refolded
from gnngrid.tasks.features import molecules
from gnngrid.tasks.own import read_molecules
from gnngrid.tasks.preprocessing import Preprocessing
from gnngrid.variants.stack.inputs import Schema
from samples import assay_rows, lines_of
from support import fitted, make_cell, write


def targets(kind):
    return Preprocessing(Schema(1, 1), target_kind=kind, target_names=("y",))


@pytest.fixture
def assay(tmp_path):
    write(path := tmp_path / "assay.csv", lines_of(assay_rows()))
    return str(path)


def test_a_pool_is_a_logistic_regression_and_drops_a_member_that_knows_nothing():
    rng = np.random.default_rng(0)
    signals = rng.normal(size=(3, 20_000))
    labels = rng.random(20_000) < 1 / (1 + np.exp(2 - 2 * signals[0] - signals[1]))
    outputs, truth = (
        torch.tensor(signals * [[1], [10], [1]])[:, :, None],
        torch.tensor(labels)[:, None].double(),
    )
    pool = fitted_pool(outputs, lambda each: F.binary_cross_entropy_with_logits(each, truth, reduction="sum"))
    expected = LogisticRegression().fit(outputs[:2, :, 0].T, labels)
    assert pool.members == [0, 1]
    assert [*pool.weights, *pool.bias] == pytest.approx([*expected.coef_[0], *expected.intercept_], rel=0.03)


def test_independent_errors_are_weighted_by_their_inverse_variance():
    pool = weighted_mean(np.random.default_rng(0).normal(size=(3, 20_000)) * [[1], [30], [2]])
    assert (pool.members, pool.weights) == ([0, 2], pytest.approx([0.8, 0.2], abs=0.01))


@pytest.mark.parametrize("seed", range(3))
def test_intervals_cover_nine_in_ten_near_the_training_compounds_and_far_from_them(seed):
    rng = np.random.default_rng(seed)
    similarity = rng.random(20_000)
    truth = (rng.standard_t(4, 20_000) * (1.3 - similarity))[:, None]
    calibration = calibrated(targets("regression"), 0 * truth[:4000], truth[:4000], similarity[:4000], "rmse")
    found = calibration.columns(targets("regression"), 0 * truth, similarity)
    is_covered = (found["y_pred_low"] <= truth[:, 0]) & (truth[:, 0] <= found["y_pred_high"])
    for rows in (similarity < 0.3, similarity > 0.7):
        assert is_covered[rows].mean() == pytest.approx(0.9, abs=0.025)


def test_too_few_rows_give_no_interval():
    values = np.arange(8.0)[:, None]
    calibration = calibrated(targets("regression"), values, values + 1, None, "rmse")
    assert np.isnan(calibration.columns(targets("regression"), values, None)["y_pred_low"]).all()


def test_no_threshold_has_a_better_balanced_accuracy():
    rng = np.random.default_rng(0)
    chances = rng.beta(1, 12, (300, 1))
    truth = (rng.random((300, 1)) < chances) * 1.0
    calibration = calibrated(targets("binary"), chances, truth, None, "rocauc")
    called = calibration.columns(targets("binary"), chances, None)["y_pred"] == "1"
    best = max(balanced_accuracy_score(truth, chances >= each) for each in chances[:, 0])
    assert balanced_accuracy_score(truth, called) == best > balanced_accuracy_score(truth, chances > 0.5)


@pytest.mark.parametrize("split", range(3))
def test_folds_share_the_test_part_and_cut_no_scaffold(assay, split):
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    data = read_molecules(assay, "active")
    scaffolds = np.array([*map(MurckoScaffoldSmiles, data.row_names["smiles"])])
    folds = [refolded(data, split, Fold(place, 5)).splits[split] for place in range(5)]
    test = data.splits[split]["test"].tolist()
    assert sorted(torch.cat([each["valid"] for each in folds]).tolist() + test) == list(range(80))
    for parts in folds:
        assert parts["test"].tolist() == test and 10 <= len(parts["valid"]) <= 18
        assert sum(len(set(scaffolds[rows])) for rows in parts.values()) == len(set(scaffolds))


def test_rebuilt_molecules_have_rdkits_descriptors_and_similarities(tmp_path):
    smiles = [
        "CC(=O)Oc1ccccc1C(=O)O",
        "c1cc[nH]c1",
        "C[N+](C)(C)CCO",
        "O=[N+]([O-])c1ccc2ncsc2c1",
        "N#CC1CC1",
        "CCS",
    ]
    write(
        path := tmp_path / "few.csv",
        lines_of([["smiles", "y"], *([each, k / 3] for k, each in enumerate(smiles))]),
    )
    data = read_molecules(str(path), "y", scaffold=False)
    parsed = [*map(Chem.MolFromSmiles, smiles)]
    expected = [
        [getattr(Descriptors, name)(each) for name in molecules.descriptor_functions()] for each in parsed
    ]
    np.testing.assert_allclose(molecules.rdkit_descriptors(data), expected, rtol=1e-4, atol=1e-4)
    bits = [*map(GetMorganGenerator(2, fpSize=2048).GetFingerprint, parsed)]
    compounds = Compounds.of(data)
    similarity, _ = compounds[torch.arange(3)].nearest(compounds.bits)
    assert similarity == pytest.approx(
        [max(DataStructs.BulkTanimotoSimilarity(each, bits[:3])) for each in bits], abs=1e-5
    )


def test_the_gaussian_process_is_kernel_ridge_regression(assay):
    cell = make_cell(
        "variant=gaussian_process", "task=molecules", f"task.path={assay}", "task.target=potency"
    )
    task, estimator = cell.task, fitted(cell)
    bits = np.unpackbits(task.packed_counts.numpy(), axis=2).astype(bool)
    kernel = 1 - np.mean([pairwise_distances(bits[:, kind], metric="jaccard") for kind in range(2)], axis=0)
    train, test = (task.parts[part].numpy() for part in ("train", "test"))
    labels = cell.data.targets.numpy()[train]
    ridge = KernelRidge(0.1, kernel="precomputed").fit(kernel[np.ix_(train, train)], labels - labels.mean())
    found = task.postprocess(estimator.predict("test"), "test").values
    np.testing.assert_allclose(found, ridge.predict(kernel[np.ix_(test, train)]) + labels.mean(), atol=1e-3)
