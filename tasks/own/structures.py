"""Atoms in space, from extended XYZ."""

from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from ...variants.stack.inputs import Schema
from ..data import DataError, StructureDataset
from ..data.errors import some
from ..data.structures import packed_frames
from .account import Account
from .files import existing, text_of
from .splits import Rows, Splitting, drop_repeats, split_fields
from .table import Table, key_of
from .unseen import Unseen, unseen_fields

# All pairs of a structure's atoms are compared.
MOST_ATOMS = 2000
# Å. In a cell with less vacuum, atoms would feel their periodic images.
LEAST_VACUUM = 5.0


def read_structures(
    path: str | None,
    target: str = "energy",
    forces: str | None = "forces",
    date: str | None = None,
    group: str | None = None,
) -> StructureDataset:
    file = existing(path)
    frames, lines = read_frames(file)
    energies, all_forces = [], []
    for frame, line in zip(frames, lines, strict=True):
        try:
            energy, force = _labels(frame, target, forces)
            if all_forces and (force is None) != (all_forces[0] is None):
                raise DataError(
                    "only some structures have forces; task.forces=null learns from energies alone"
                )
        except DataError as error:
            raise DataError(f"{file.name}, line {line}: {error}") from None
        energies.append(energy)
        all_forces.append(force)
    info = _info(frames)
    table = Table(file.name, list(info.columns), info.set_axis(range(info.shape[1]), axis=1).set_axis(lines))
    same = pd.factorize(
        np.array([each.numbers.tobytes() + each.positions.tobytes() for each in frames], dtype=object)
    )[0]
    has_forces = all_forces[0] is not None
    splits = split_fields(
        Rows(np.ones(len(frames), bool), same=same), table, Splitting(date, group).decided(Account(table))
    )
    repeats = drop_repeats(splits, same, "structures", lambda row: f"line {lines[row]}")
    return StructureDataset(
        **packed_frames(frames),
        energies=torch.tensor(energies, dtype=torch.float64),
        forces=torch.from_numpy(np.concatenate(all_forces)).float() if has_forces else None,
        **splits,
        row_names={"structure": np.arange(1, len(frames) + 1)},
        notes=(f"{len(frames):,} structures with energies" + " and forces" * has_forces, *repeats),
    )


def _labels(frame: Any, target: str, forces: str | None) -> tuple[float, Any]:
    if problem := _problem(frame):
        raise DataError(problem)
    values = {key_of(key): each for key, each in _values(frame).items()}
    energy, force = values.get(key_of(target)), None if forces is None else values.get(key_of(forces))
    if not (isinstance(energy, int | float | np.number) and np.isfinite(energy)):
        raise DataError(
            f"the structure has no finite {target}; task.target can name one of {some([*values])}"
        )
    if force is not None and not (np.shape(force) == (len(frame), 3) and np.isfinite(force).all()):
        raise DataError(f"{forces} must be three finite numbers for each atom")
    alike = [key for key in values if "force" in key]
    if force is None and forces is not None and (alike or forces != "forces"):
        choices = some(alike or [*values])
        raise DataError(f"the structure has no {forces}; task.forces can name one of {choices}, or be null")
    return float(energy), force


def unseen_structures(path: Path, schema: Schema, elements: set[int]) -> tuple[Unseen, list[Any]]:
    from ase.data import chemical_symbols

    frames, _ = read_frames(path)
    problems = []
    for frame in frames:
        new = [chemical_symbols[each] for each in sorted(set(frame.numbers.tolist()) - elements)]
        problems.append(_problem(frame) or (f"the model was not trained on {some(new)}" if new else ""))
    good = [frame for frame, problem in zip(frames, problems, strict=True) if not problem]
    shown = pd.DataFrame(
        {"structure": range(1, len(frames) + 1), "formula": [each.get_chemical_formula() for each in frames]}
    )
    data = None
    if good:
        atoms = packed_frames(good)
        data = StructureDataset(
            **atoms,
            energies=torch.zeros(len(good), dtype=torch.float64),
            forces=torch.zeros_like(atoms["positions"]) if schema.has_forces else None,
            **unseen_fields(schema, len(good), labelled=False),
        )
    return Unseen(pd.concat([shown, _info(frames)], axis=1), np.array(problems, dtype=object), data), frames


def read_frames(path: Path) -> tuple[list[Any], list[int]]:
    """Each structure, and the line that it starts at. ASE alone would stop at the first empty line."""
    from ase.io import read

    lines, frames, starts, at = text_of(path).splitlines(), [], [], 0
    while at < len(lines):
        if not (count := lines[at].strip()):
            at += 1
            continue
        where = f"{path.name}, line {at + 1}"
        if not count.isdecimal() or len(count) > 9 or not 0 < int(count) <= MOST_ATOMS:
            wanted = f"its number of atoms, from 1 to {MOST_ATOMS:,}"
            raise DataError(f"{where}: a structure starts with {wanted}, not {count[:40]!r}")
        try:
            frames.append(read(StringIO("\n".join(lines[at : at + 2 + int(count)]) + "\n"), 0, "extxyz"))
        except Exception as error:
            raise DataError(
                f"{where}: the structure cannot be read ({type(error).__name__}: {error})"
            ) from error
        starts.append(at + 1)
        at += 2 + int(count)
    if not frames:
        raise DataError(f"{path} is empty")
    return frames, starts


def _values(frame: Any) -> dict[str, Any]:
    arrays = {key: each for key, each in frame.arrays.items() if key not in ("numbers", "positions")}
    return frame.info | arrays | (frame.calc.results if frame.calc else {})


def _info(frames: list[Any]) -> pd.DataFrame:
    scalars = [
        {key: str(each) for key, each in _values(frame).items() if not np.ndim(each)} for frame in frames
    ]
    return pd.DataFrame(scalars, dtype=object).fillna("")


def _problem(frame: Any) -> str:
    if not np.isfinite(frame.positions).all():
        return "a position is not finite"
    if frame.pbc.any() and frame.cell.rank:
        heights = 1 / np.linalg.norm(frame.cell.complete().reciprocal(), axis=1)
        vacuum = heights * (1 - np.ptp(frame.get_scaled_positions(wrap=False), axis=0))
        if (vacuum[frame.pbc] < LEAST_VACUUM).any():
            return "the structure is periodic, and gnngrid's models see no periodic images"
    return ""
