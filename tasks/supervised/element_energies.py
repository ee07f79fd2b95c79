"""What an atom of each element adds to an energy, and the formulas for which training settles that."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from ..batching.packed_structures import ELEMENTS
from ..preprocessing import Preprocessing

MOST_RATIO = 2000


def fitted_element_energies(
    formulas: np.ndarray, energies: np.ndarray, references: Mapping[int, float]
) -> np.ndarray:
    """By least squares. What the formulas leave open is the isolated atoms' energy plus the mean binding."""
    fitted = np.zeros(ELEMENTS)
    fitted[list(references)] = list(references.values())

    def correction(counts: np.ndarray) -> np.ndarray:
        return np.linalg.lstsq(counts, energies - formulas @ fitted, rcond=None)[0]

    fitted += correction(formulas * ~np.isin(np.arange(ELEMENTS), list(references)))
    if references:
        fitted += formulas.any(axis=0) * correction(formulas.sum(axis=1, keepdims=True))
        fitted += correction(formulas)
    return fitted


def spanning_formulas(formulas: np.ndarray, references: Mapping[int, float]) -> tuple[tuple[int, ...], ...]:
    """A few of the formulas and isolated atoms, of which the others are combinations.

    Each counts the atoms of the elements that the formulas have.
    """
    from scipy.linalg import qr

    rows = np.vstack([formulas, np.eye(ELEMENTS)[list(references)]])[:, formulas.any(axis=0)]
    rows = np.unique(rows, axis=0)
    order = qr(rows.T, mode="r", pivoting=True)[-1]
    return tuple(map(tuple, rows[np.sort(order[: np.linalg.matrix_rank(rows)])].astype(int).tolist()))


def is_determined(atoms: Sequence[int], fitted: Preprocessing) -> bool:
    """Water alone settles the sum for H₂O and H₄O₂, and says nothing of H₂O₂."""
    known = np.array(fitted.formulas or _recovered_formulas(fitted), float)
    formula = np.bincount(atoms, minlength=ELEMENTS)[list(fitted.elements)]
    return np.linalg.matrix_rank(np.vstack([known, formula])) == len(known)


def _recovered_formulas(fitted: Preprocessing) -> np.ndarray:
    """For a stored model that lists none. A fit to one formula gives energies in the ratio of its atoms."""
    energies = np.array(fitted.element_energies)[list(fitted.elements)]
    if energies.all():
        ratios = energies / energies[0]
        whole = np.array([float(Fraction(each).limit_denominator(MOST_RATIO)) for each in ratios])
        if np.allclose(ratios, whole, rtol=1e-11, atol=0):
            return whole[None]
    return np.eye(len(energies))
