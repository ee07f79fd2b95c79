"""Isolated atoms, periodic cells, and the structures that a model cannot know."""

import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

from gnngrid.harness import predict, run
from gnngrid.tasks.data import DataError
from gnngrid.tasks.own import read_structures
from gnngrid.tasks.supervised.element_energies import ELEMENTS, fitted_element_energies
from samples import frames_text
from support import make_cell, write

SMALL = "task=structures variant=schnet model.hidden=8 model.layers=1 train.epochs=1 wandb.mode=disabled"


def frame(symbols, comment=""):
    atoms = (f"{symbol} {k} {k % 2} 0\n" for k, symbol in enumerate(symbols))
    return f"{len(symbols)}\n{comment}\n" + "".join(atoms)


ATOMS = frame("H", "energy=-13.5") + frame("O", "energy=-1950 config_type=IsolatedAtom")


def test_isolated_atoms_are_references_and_in_no_part():
    write("plain.xyz", frames_text())
    write("t.xyz", ATOMS + frames_text() + ATOMS)
    plain, data = read_structures("plain.xyz"), read_structures("t.xyz")
    assert data.reference_energies == ((1, -13.5), (8, -1950))
    assert data.energies.equal(plain.energies) and data.forces.equal(plain.forces)
    assert data.row_names["structure"].tolist() == list(range(3, 43))
    write("t.xyz", ATOMS + frame("H", "energy=-12") + frames_text())
    with pytest.raises(DataError, match=r"line 7: an isolated H has the energy -12\.0"):
        read_structures("t.xyz")


def test_a_folder_with_a_file_for_each_part():
    write("d/train.xyz", frames_text(30))
    write("d/test.extxyz", frames_text(8))
    write("d/isolated_atoms.xyz", ATOMS)
    data = read_structures("d")
    assert (data.splits[0]["test"].tolist(), len(data.reference_energies)) == (list(range(30, 38)), 2)


def test_mixed_units_stop_the_run():
    write("t.xyz", frames_text(energy_unit=lambda k: "eV" if k % 4 else "Ha"))
    with pytest.raises(DataError, match=r"30 eV, 10 Ha.*task\.keep=\[energy_unit:eV\]"):
        read_structures("t.xyz")
    write("all.xyz", frames_text())
    expected = read_structures("all.xyz").energies[torch.arange(40) % 4 > 0]
    assert read_structures("t.xyz", keep="energy_unit:eV").energies.equal(expected)


def test_only_atoms_of_the_kept_method_are_references():
    atoms = frame("H", "energy=-13 level_of_theory=pbe") + frame("H", "energy=-14 level_of_theory=ccsd")
    structures = frames_text(level_of_theory=lambda k: "pbe" if k % 4 else "ccsd")
    write("t.xyz", atoms + frame("O", "energy=-1950") + structures)
    assert read_structures("t.xyz", keep="level_of_theory:ccsd").reference_energies == ((1, -14), (8, -1950))


@pytest.mark.parametrize(
    ("comment", "hint"),
    [("REF_energy=-1.5 config_type=md", "one of REF_energy$"), ("-76.4", "energy=NUMBER")],
)
def test_a_missing_energy_is_refused_with_the_keys_that_could_be_it(comment, hint):
    write("t.xyz", frame("OHH", comment))
    with pytest.raises(DataError, match=hint):
        read_structures("t.xyz")


@given(
    st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9)), min_size=1), st.sets(st.sampled_from([1, 8]))
)
def test_references_settle_only_what_the_formulas_leave_open(counts, known):
    true = np.zeros(ELEMENTS)
    true[[1, 8]] = -16, -2043
    formulas = np.zeros((len(counts), ELEMENTS))
    formulas[:, [1, 8]] = counts
    fitted = fitted_element_energies(formulas, formulas @ true, {each: true[each] + 3 for each in known})
    np.testing.assert_allclose(formulas @ fitted, formulas @ true)
    if known:
        # Within what the binding can add to an atom.
        assert np.abs(fitted - true).max() <= 27.001


def test_the_periodic_guard_follows_the_cutoff():
    write("t.xyz", frames_text().replace('pbc="F F F"', 'Lattice="8 0 0 0 8 0 0 0 8"'))
    words = "task=structures", "task.path=t.xyz"
    assert make_cell(*words, "task.cutoff=6").task.schema.cutoff == 6
    with pytest.raises(DataError, match=r"vacuum where task\.cutoff is 7\.5"):
        _ = make_cell(*words, "task.cutoff=7.5").data
    write("small.xyz", frames_text().replace('pbc="F F F"', 'Lattice="5 0 0 0 5 0 0 0 5"'))
    run(*SMALL.split(), "task.path=small.xyz", "task.cutoff=3")
    write("new.xyz", "".join(frame("OHH", f'Lattice="{side} 0 0 0 9 0 0 0 9"') for side in (5.5, 4.5)))
    assert ["periodic" in each for each in predict("results", "new.xyz")["problem"]] == [False, True]


def test_a_formula_that_training_did_not_determine_gets_no_value():
    write("new.xyz", "".join(map(frame, ["OHH", "OHHOHH", "OOHH", "O"])))
    write("water.xyz", frames_text())
    folder = run(*SMALL.split(), "task.path=water.xyz")[0].folder("results")
    found = predict(folder, "new.xyz")
    assert found["energy_pred"][:2].tolist() == pytest.approx([-1988, -2 * 1988], abs=30)
    assert found[["energy_pred", "forces_pred"]][2:].isna().all(axis=None)
    assert "do not determine" in found["problem"][2]
    # As 0.1.0 stored it.
    schema = json.loads((folder / "schema.json").read_text())
    del schema["formulas"], schema["reference_energies"]
    (folder / "schema.json").write_text(json.dumps(schema))
    assert predict(folder, "new.xyz").equals(found)

    write("atoms.xyz", ATOMS + frames_text())
    found = predict(run(*SMALL.split(), "task.path=atoms.xyz")[0].folder("results"), "new.xyz")
    assert found["energy_pred"][2:].tolist() == [pytest.approx(-2 * 1950 - 2 * 13.5 - 14, abs=30), -1950]


def test_values_that_are_not_finite_get_a_problem():
    write("t.xyz", frames_text() + frames_text(symbols="SHH") + frames_text(symbols="OOH"))
    folder = run(*SMALL.split(), "task.path=t.xyz")[0].folder("results")
    weights = load_file(folder / "weights.safetensors")
    (embedding,) = (each for each in weights.values() if ELEMENTS in each.shape)
    embedding.select(embedding.shape.index(ELEMENTS), 16).fill_(torch.inf)
    save_file(weights, folder / "weights.safetensors")
    write("new.xyz", frame("OHH") + frame("SHH") + frame("OHH").replace("O 0", "O nan"))
    found = predict(folder, "new.xyz", embeddings="e.npz")
    assert found["problem"].tolist() == ["", "the model's output is not finite", "a position is not finite"]
    assert found["energy_pred"].isna().tolist() == found["forces_pred"].isna().tolist() == [False, True, True]
