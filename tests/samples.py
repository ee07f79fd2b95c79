"""Small files of each kind, as a user might have them."""

from io import StringIO
from itertools import combinations, product

import numpy as np
from ase import Atoms
from ase.calculators.singlepoint import SinglePointCalculator
from ase.io import write as write_frames

from support import write

RINGS = ["c1ccccc1", "c1ccncc1", "C1CCCCC1", "C1CCNCC1", "C1CCOC1", "c1ccsc1", "C1CC1", "c1nccnc1"]


def lines_of(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def assay_rows():
    """Chlorine makes a molecule active."""
    parts = enumerate(product(["Cl", "C"], RINGS, RINGS[:5]))
    rows = [
        [f"m{k}", f"{end}C{a}C{b}", "yes" if end == "Cl" else "no", 0.25 * len(a + b) + 20 * (end == "Cl")]
        for k, (end, a, b) in parts
    ]
    return [["name", "smiles", "active", "potency"], *rows]


def shop_rows(count=120):
    rng = np.random.default_rng(count)
    ids = ["007", "7", "NA", *(f"n{k}" for k in range(3, count))]
    nodes = [
        [
            name,
            round(40 + 10 * (k % 3) + 4 * rng.normal(), 2),
            rng.choice(["Oslo", "Lima"]),
            "abc"[k % 3] * (k % 10 != 9),
        ]
        for k, name in enumerate(ids)
    ]
    edges = [
        [
            ids[k],
            ids[(k + 3 * rng.integers(1, 9)) % count],
            rng.integers(1, 9) / 4,
            rng.choice(["follows", "pays"]),
        ]
        for k in [*range(count)] * 2
    ]
    return [["id", "age", "city", "label"], *nodes], [["source", "target", "weight", "type"], *edges]


def write_shop(folder="shop", count=120):
    for name, rows in zip(("nodes", "edges"), shop_rows(count), strict=True):
        write(f"{folder}/{name}.csv", lines_of(rows))


def fact_rows():
    drugs = ["aspirin", *(f"drug {k}" for k in range(1, 12))]
    ills = ["pain", *(f"ill {k}" for k in range(1, 12))]
    rows = [
        [drugs[a], ("treats", "causes")[(a + b) % 2], ills[b]]
        for a, b in product(range(12), repeat=2)
        if (a * b + a) % 5 != 1
    ]
    return [["head", "relation", "tail"], *rows]


def frames_text(count=40, symbols="OHH", forces=True, **info):
    rng, frames = np.random.default_rng(count), []
    for k in range(count):
        atoms = Atoms(
            symbols,
            np.eye(3) + 0.1 * rng.standard_normal((3, 3)),
            info={key: each(k) for key, each in info.items()},
        )
        vectors = atoms.positions[:, None] - atoms.positions
        results = {"forces": -4 * vectors.sum(axis=1)} if forces else {}
        atoms.calc = SinglePointCalculator(atoms, energy=-2000 + (vectors**2).sum(), **results)
        frames.append(atoms)
    write_frames(text := StringIO(), frames, "extxyz")
    return text.getvalue()


def friend_rows():
    """Ten circles of six, with a date for each friendship."""
    pairs = [pair for circle in range(10) for pair in combinations(range(6 * circle, 6 * circle + 6), 2)]
    days = np.datetime64("2026-01-01") + np.random.default_rng(0).permutation(len(pairs))
    rows = [[f"p{a}", f"p{b}", str(day)] for (a, b), day in zip(pairs, days, strict=True)]
    return [["source", "target", "since"], *rows]


def family_rows(name):
    """Each has three children."""
    rows = [[k, "parent", (k - 1) // 3] for k in range(1, 121)]
    rows += [[k, "grandparent", (k - 4) // 9] for k in range(4, 121)]
    rows += [[a, "sibling", b] for a, b in combinations(range(1, 121), 2) if (a - 1) // 3 == (b - 1) // 3]
    return [["head", "relation", "tail"], *([f"{name}{a}", kind, f"{name}{b}"] for a, kind, b in rows)]
