"""A user's structures with energies, from an extended XYZ file or a folder with one for each part."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ..data import DataError, StructureDataset
from ..data.errors import abridged
from ..data.structures import packed_frames
from ..preprocessing import Preprocessing
from ..supervised.element_energies import is_determined
from .account import Account, Choice
from .cells import Spelling
from .files import existing, files_in
from .measurements import Keep, Measuring, read_measurements
from .parts import read_parts
from .splits import Rows, Splitting, drop_repeats, split_fields
from .table import Table
from .targets import Labelling
from .unseen import Unseen, unseen_fields
from .xyz import Frame, read_frames, table_of

# Two calculations of one isolated atom agree this well, in the file's units.
SAME_ENERGY = 1e-4
# Up to this many Å, single precision keeps a position within 0.01 Å.
MOST_COORDINATE = 1e5


def read_structures(
    path: str | None,
    target: str = "energy",
    forces: str | None = "forces",
    date: str | None = None,
    group: str | None = None,
    least_vacuum: float = 5.0,
    split_column: Choice = None,
    units: Choice = None,
    measurement: Choice = None,
    keep: Keep = None,
    ignore: list[str] | None = None,
) -> StructureDataset:
    """`least_vacuum` is the task's cutoff. In a cell with less, atoms would feel their periodic images."""
    source = existing(path)
    frames = []

    def read(file: Path) -> Table:
        frames.extend(own := read_frames(file))
        return table_of(file.name, own)

    table = read_parts(source, read)
    if table.find(target) is None:
        # This raises an error that names the file's line and its numeric keys.
        _energy(frames[0], target, least_vacuum)
    account = Account(table, ignore)
    column = account.named("target", "target", target)
    splitting = Splitting(date, group, split_column).decided(account)
    is_isolated = np.array([len(each.atoms) == 1 for each in frames])
    if is_isolated.all():
        raise DataError(f"{table.name} has isolated atoms only, and no structure to learn from")
    account.leave_out(table[is_isolated], "are isolated atoms, which give reference energies")
    measuring = Measuring(False, units, measurement, keep)
    kept = read_measurements(
        account, table[~is_isolated], [column], measuring, Labelling("regression"), Spelling(missing=[])
    )
    used = np.flatnonzero(~is_isolated)[~kept.is_dropped]
    table = table[used]
    references = _reference_energies(source, frames, table, kept.conditions, target, least_vacuum)

    frames = [frames[place] for place in used]
    energies = [_energy(each, target, least_vacuum) for each in frames]
    all_forces = None if forces is None else _forces(frames, forces)
    geometries = [each.atoms.numbers.tobytes() + each.atoms.positions.tobytes() for each in frames]
    same = pd.factorize(np.array(geometries, dtype=object))[0]
    splits = split_fields(Rows(np.ones(len(frames), bool), same=same), table, splitting)
    repeats = drop_repeats(splits, same, "structures", lambda row: frames[row].where)
    summary = f"{len(frames):,} structures with energies{'' if all_forces is None else ' and forces'}"
    if references:
        summary += f", and {len(references)} reference atoms ({_symbols(references)})"
    return StructureDataset(
        **packed_frames([each.atoms for each in frames]),
        energies=torch.tensor(energies, dtype=torch.float64),
        forces=all_forces,
        reference_energies=tuple(sorted(references.items())),
        **splits,
        row_names={"structure": table.rows},
        notes=(*account.notes(), summary, *repeats),
    )


def _reference_energies(
    source: Path, frames: list[Frame], kept: Table, conditions: set[int], target: str, cutoff: float
) -> dict[int, float]:
    """An isolated atom counts unless its units or its method differ from those of the `kept` structures."""
    for file in files_in(source) if source.is_dir() else ():
        if file.name.lower().startswith("isolated"):
            frames = frames + read_frames(file)
    allowed = {kept.header[column]: {"None", *kept.texts(column)} for column in conditions}
    energies: dict[int, float] = {}
    for frame in frames:
        if len(frame.atoms) == 1 and all(str(frame.get(key)) in allowed[key] for key in allowed):
            energy = _energy(frame, target, cutoff)
            first = energies.setdefault(int(frame.atoms.numbers[0]), energy)
            if abs(first - energy) > SAME_ENERGY:
                raise DataError(
                    f"{frame.where}: an isolated {frame.atoms.symbols} has the energy {energy}, and an "
                    f"earlier one {first}: keep one of them"
                )
    return energies


def _symbols(atomic_numbers: Iterable[int]) -> str:
    from ase.data import chemical_symbols

    return abridged([chemical_symbols[each] for each in sorted(atomic_numbers)])


def _energy(frame: Frame, target: str, cutoff: float) -> float:
    if problem := _geometry_problem(frame.atoms, cutoff):
        raise DataError(f"{frame.where}: {problem}")
    energy = frame.get(target)
    if isinstance(energy, bool) or not (isinstance(energy, int | float | np.number) and np.isfinite(energy)):
        hint = f"write {target}=NUMBER on the next line"
        if keys := [key for key, each in frame.values.items() if isinstance(each, float)]:
            hint = f"task.target can name one of {abridged(keys)}"
        raise DataError(f"{frame.where}: the structure has no finite {target}; {hint}")
    return float(energy)


def _forces(frames: list[Frame], name: str) -> Tensor | None:
    """Forces may be absent only from all structures, and only if nothing suggests that they are misnamed."""
    found = [frame.get(name) for frame in frames]
    has_forces = any(each is not None for each in found)
    for frame, forces in zip(frames, found, strict=True):
        if forces is not None:
            if np.shape(forces) != (len(frame.atoms), 3) or not np.isfinite(forces).all():
                raise DataError(f"{frame.where}: {name} must be three finite numbers for each atom")
        elif (alike := [key for key in frame.values if "force" in key.lower()]) or name != "forces":
            hint = f"task.forces can name one of {abridged(alike or [*frame.values])}, or be null"
            raise DataError(f"{frame.where}: the structure has no {name}; {hint}")
        elif has_forces:
            hint = "task.forces=null learns from energies alone"
            raise DataError(f"{frame.where}: only some structures have forces; {hint}")
    return torch.from_numpy(np.concatenate(found)).float() if has_forces else None


def unseen_structures(path: Path, models: list[Preprocessing]) -> tuple[Unseen, list[Any]]:
    """A structure gets a prediction if each of these models can give one. ASE's objects are returned too."""
    frames = read_frames(path)
    structures = [each.atoms for each in frames]
    cutoff = max(each.schema.cutoff or 0 for each in models)
    formulas = [tuple(sorted(each.numbers.tolist())) for each in structures]
    formula_problems = {each: _formula_problem(each, models) for each in set(formulas)}
    problems = [
        _geometry_problem(structure, cutoff) or formula_problems[formula]
        for structure, formula in zip(structures, formulas, strict=True)
    ]
    data = None
    if good := [each for each, problem in zip(structures, problems, strict=True) if not problem]:
        atoms = packed_frames(good)
        data = StructureDataset(
            **atoms,
            energies=torch.zeros(len(good), dtype=torch.float64),
            forces=torch.zeros_like(atoms["positions"]) if models[0].has_forces else None,
            **unseen_fields(models[0], len(good), labelled=False),
        )
    columns = table_of(path.name, frames).as_frame()
    columns.insert(0, "structure", range(1, len(frames) + 1), allow_duplicates=True)
    columns.insert(1, "formula", [each.get_chemical_formula() for each in structures], allow_duplicates=True)
    return Unseen(columns, np.array(problems, dtype=object), data), structures


def _formula_problem(atoms: tuple[int, ...], models: list[Preprocessing]) -> str:
    if len(atoms) == 1 and all(atoms[0] in dict(each.reference_energies) for each in models):
        return ""
    if new := {element for each in models for element in set(atoms) - set(each.elements)}:
        return f"the model was not trained on {_symbols(new)}"
    if len(atoms) == 1:
        return "training had no isolated atom of this element"
    if not all(is_determined(atoms, each) for each in models):
        hint = "train with more formulas, or with isolated atoms"
        return f"the training formulas do not determine this formula's element energies: {hint}"
    return ""


def _geometry_problem(atoms: Any, cutoff: float) -> str:
    if not np.isfinite(atoms.positions).all():
        return "a position is not finite"
    if np.abs(atoms.positions).max() > MOST_COORDINATE:
        return f"a position is beyond {MOST_COORDINATE:,.0f} Å"
    if atoms.pbc.any() and atoms.cell.rank:
        # The vacuum along each axis is the part of the cell's height that the atoms do not span.
        heights = 1 / np.linalg.norm(atoms.cell.complete().reciprocal(), axis=1)
        vacuum = (heights * (1 - np.ptp(atoms.get_scaled_positions(wrap=False), axis=0)))[atoms.pbc].min()
        if not vacuum >= cutoff:
            return (
                f"the structure is periodic, with {max(vacuum, 0):.1f} Å of vacuum where task.cutoff is "
                f"{cutoff:g}, and gnngrid's models see no periodic images"
            )
    return ""
