"""What a column of labels is taken for."""

import numpy as np
import pandas as pd
import pytest
import torch

from gnngrid.tasks.data import DataError
from gnngrid.tasks.own import read_molecules
from gnngrid.tasks.own.cells import Spelling
from gnngrid.tasks.own.concentrations import is_less_better
from gnngrid.tasks.own.table import Table
from gnngrid.tasks.own.targets import Labelling, array_labels, read_labels, target_fields
from samples import assay_rows, lines_of
from support import write

SMILES = [row[1] for row in assay_rows()[1:]]


def fields(columns, missing=None, splits=(), **keys):
    cells = pd.DataFrame(dict(enumerate(columns.values()))).map(str).astype(object)
    table, labelling = Table("t.csv", list(columns), cells), Labelling(**keys)
    labels = read_labels(table, list(cells), labelling, Spelling(missing=missing))
    return target_fields(labels, labelling, splits)[0]


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        ([-1, 0, 1], ("0", "1")),
        ([-1.0, 0.0, 1.0, 2.0], ("0", "1", "2")),
        ([-1, 1, 2, 3], ("1", "2", "3")),
        ([-1, "cat", "dog"], ("cat", "dog")),
        ([-1, 1], ("-1", "1")),
    ],
)
def test_minus_one_is_no_label_unless_it_is_one_of_two(values, classes):
    found = fields({"label": values * 9})
    assert found["class_names"] == (classes,)
    is_unlabelled = found["targets"].flatten().float().nan_to_num(-1) == -1
    assert is_unlabelled.tolist() == [each == -1 and len(values) > 2 for each in values] * 9
    assert len(fields({"label": values * 9}, missing=[])["class_names"][0]) == len(values)
    if "cat" not in values:
        (label,) = array_labels({"label": np.array(values * 9)}, 9 * len(values), Labelling(), None)
        assert label.classes == classes


def test_minus_one_among_measurements_is_one_of_them():
    for values, keys in (([-1, 0.5, 2], {}), ([-2, -1, 0, 1], {}), ([-1, 0, 1], {"kind": "regression"})):
        assert fields({"y": values * 9}, **keys)["targets"].flatten().tolist() == values * 9


@pytest.mark.parametrize(
    ("values", "gap"),
    [([4.5, 6.25, 7], 999999999), ([-3.5, 0.5, 2], -999), ([0, 1], 99), (["a", "b"], "unknown")],
)
def test_a_placeholder_among_labels_stops_the_run_until_it_is_listed(values, gap):
    column = {"y": [*values * 9, gap]}
    with pytest.raises(DataError, match=rf"{gap}.* or no label.*task\.missing"):
        fields(column)
    found, plain = fields(column, missing=[str(gap)])["targets"], fields({"y": values * 9})["targets"]
    assert found[:-1].equal(plain) and found[-1].isnan()
    assert not fields(column, missing=[])["targets"].isnan().any()


def test_nines_among_values_of_their_size_are_values():
    assert fields({"y": [0.5, 120, 999]})["targets"].flatten().tolist() == [0.5, 120, 999]


def test_counts_are_numbers_and_numbered_classes_are_classes():
    rng = np.random.default_rng(0)
    even, counts = rng.integers(0, 31, 1500), rng.binomial(30, rng.beta(2, 4, 1500))
    uneven = rng.choice(40, 5000, p=rng.dirichlet(np.ones(40)))
    for name, values in (
        ("y", even),
        ("visits", counts),
        ("label", counts),
        ("group_size", even),
        ("Number of Rings", even % 6),
    ):
        assert fields({name: values})["target_kind"] == "regression", name
    for name, values in (("label", even), ("label", uneven), ("modularity_class", counts), ("y", even % 7)):
        assert fields({name: values})["target_kind"] == "classes", name
    assert fields({"label": even}, label_is_class=False)["target_kind"] == "regression"
    assert fields({"y": even}, kind="classes")["classes"] == 31


@pytest.mark.parametrize(
    ("common", "rare", "named", "positive"),
    [
        ("ok", "fraud", None, "fraud"),
        ("benign", "malignant", None, "malignant"),
        (2, 1, None, 1),
        ("ok", "fraud", "OK", "ok"),
        ("yes", "no", None, "yes"),
        (1, 0, None, 1),
        (1, 0, 0, 0),
        (True, False, False, False),
    ],
)
def test_the_positive_class(common, rare, named, positive):
    values = [common] * 8 + [rare] * 2
    found = fields({"y": values}, positive=named)
    assert found["targets"].flatten().tolist() == [each == positive for each in values]
    assert found["class_names"][0][1] == str(positive)


def test_test_labels_do_not_choose_the_positive_class_and_a_wrong_name_is_refused():
    values, splits = ["b", "b", "a"] + ["a"] * 5, [{"test": torch.arange(3, 8)}]
    assert fields({"y": values}, splits=splits)["class_names"] == (("b", "a"),)
    with pytest.raises(DataError, match=r"task\.positive=c must be one of two classes, and y has a, b"):
        fields({"y": values}, positive="c")


@pytest.mark.parametrize("flags", [[0, 1], ["yes", "no"], [-1, 1], [1.0, 0.0]])
def test_yes_or_no_is_not_pooled_with_numbers(flags):
    with pytest.raises(DataError, match=r"classes \(toxic\) and others numbers \(logp\)"):
        fields({"toxic": flags * 2, "logp": [0.5, 1.5, 2.5, 9]})


@pytest.mark.parametrize(
    ("name", "values", "is_log"),
    [
        ("y", np.logspace(-3, 2, 80).round(2), True),
        ("y", np.append(0, np.logspace(-1, 4, 79)), True),
        ("IC50 (µM)", np.logspace(-1, 1.5, 80).round(), True),
        ("y", np.linspace(-15, 100, 80).clip(0).round(1), False),
        ("y", np.arange(80) % 31, False),
        ("% inhibition at 10 uM", np.logspace(-2, 2, 80).round(1), False),
        ("fraction unbound", np.logspace(-4, 0, 80).round(3), False),
        ("colony count", np.logspace(-1, 3, 80).round(), False),
        ("Inhibition constant (nM)", np.logspace(-2, 2, 80).round(1), True),
    ],
)
def test_concentrations_with_zeros_are_learned_as_logarithms(name, values, is_log):
    parts = ["train", "train", "valid", "test"] * 20
    write("t.csv", lines_of([["smiles", name, "split"], *zip(SMILES, values, parts, strict=True)]))
    data = read_molecules("t.csv", name, log=None)
    floor = min(each for each, part in zip(values, parts, strict=True) if each and part != "test") / 2
    expected = np.log10(np.where(values == 0, floor, values)) if is_log else values
    assert data.log_targets == is_log
    np.testing.assert_allclose(data.targets.flatten(), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["IC50 (nM)", "Ki", "pIC50", "p_Ki", "-log IC50", "solubility", "kind"])
def test_less_is_better_only_for_a_potency_in_units_of_concentration(name):
    assert is_less_better(name) == (name in ("IC50 (nM)", "Ki"))
