"""Atoms in space with energies: an extended XYZ file, or a folder with one for each part."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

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
from .files import existing
from .measurements import Keep, Measuring, read_measurements
from .parts import part_files, read_parts
from .splits import Rows, Splitting, drop_repeats, split_fields
from .table import Table, key_of
from .targets import Labelling
from .unseen import Unseen, unseen_fields
from .xyz import read_frames, table_of, values_of

# In the file's units. Two calculations of one atom agree this well.
SAME_ENERGY = 1e-4
# Å. Single precision keeps positions up to here within 0.01 Å.
MOST_COORDINATE = 1e5


class _Frame(NamedTuple):
    atoms: Any
    where: str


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
    source, frames = existing(path), []

    def read(file: Path) -> Table:
        frames.extend(own := _frames_in(file))
        return table_of(file.name, [each.atoms for each in own])

    table = read_parts(source, read)
    if table.find(target) is None:
        _energy(frames[0], target, least_vacuum)
    account = Account(table, ignore)
    column = account.named("target", "target", target)
    splitting = Splitting(date, group, split_column).decided(account)
    is_lone = np.array([len(each.atoms) == 1 for each in frames])
    account.leave_out(table[is_lone], "are isolated atoms, which give reference energies")
    lone = [each for each in frames if len(each.atoms) == 1] + _frames_of_isolated_atoms(source)
    if is_lone.all():
        raise DataError(f"{table.name} has isolated atoms only, and no structure to learn from")

    measuring = Measuring(False, units, measurement, keep)
    kept = read_measurements(
        account, table[~is_lone], [column], measuring, Labelling("regression"), Spelling(missing=[])
    )
    used = np.flatnonzero(~is_lone)[~kept.is_dropped]
    table, frames = table[used], [frames[place] for place in used]
    for key in kept.conditions:
        # An atom that was computed by another method is no reference for these structures.
        name, allowed = key_of(table.header[key]), {"", *table.texts(key)}
        lone = [each for each in lone if str(_values(each).get(name, "")) in allowed]
    references = _reference_energies(lone, target, least_vacuum)
    energies = [_energy(each, target, least_vacuum) for each in frames]
    all_forces = _all_forces(frames, forces)
    contents = [each.atoms.numbers.tobytes() + each.atoms.positions.tobytes() for each in frames]
    same = pd.factorize(np.array(contents, dtype=object))[0]
    splits = split_fields(Rows(np.ones(len(frames), bool), same=same), table, splitting)
    repeats = drop_repeats(splits, same, "structures", lambda row: frames[row].where)
    summary = f"{len(frames):,} structures with energies" + " and forces" * (all_forces is not None)
    if references:
        summary += f", and {len(references)} reference atoms ({abridged(_symbols(references))})"
    return StructureDataset(
        **packed_frames([each.atoms for each in frames]),
        energies=torch.tensor(energies, dtype=torch.float64),
        forces=all_forces,
        reference_energies=tuple(sorted(references.items())),
        **splits,
        row_names={"structure": table.rows},
        notes=(*account.notes(), summary, *repeats),
    )


def _frames_in(file: Path) -> list[_Frame]:
    return [
        _Frame(atoms, f"{file.name}, line {line}") for atoms, line in zip(*read_frames(file), strict=True)
    ]


def _frames_of_isolated_atoms(source: Path) -> list[_Frame]:
    """A folder may have them in a file of their own, such as isolated_atoms.xyz."""
    files = sorted(set(source.iterdir()) - set(part_files(source).values())) if source.is_dir() else []
    named = [file for file in files if file.name.lower().startswith("isolated") and file.is_file()]
    return [each for file in named for each in _frames_in(file) if len(each.atoms) == 1]


def _reference_energies(lone: list[_Frame], target: str, cutoff: float) -> dict[int, float]:
    energies: dict[int, float] = {}
    for frame in lone:
        energy = _energy(frame, target, cutoff)
        if abs((first := energies.setdefault(int(frame.atoms.numbers[0]), energy)) - energy) > SAME_ENERGY:
            raise DataError(
                f"{frame.where}: an isolated {frame.atoms.symbols} has the energy {energy}, and an earlier "
                f"one {first}: keep one of them"
            )
    return energies


def _symbols(numbers: Iterable[int]) -> list[str]:
    from ase.data import chemical_symbols

    return [chemical_symbols[each] for each in sorted(numbers)]


def _values(frame: _Frame) -> dict[str, Any]:
    return {key_of(key): each for key, each in values_of(frame.atoms).items()}


def _energy(frame: _Frame, target: str, cutoff: float) -> float:
    if problem := _problem(frame.atoms, cutoff):
        raise DataError(f"{frame.where}: {problem}")
    energy = _values(frame).get(key_of(target))
    if isinstance(energy, bool) or not (isinstance(energy, int | float | np.number) and np.isfinite(energy)):
        numbers = [key for key, each in values_of(frame.atoms).items() if isinstance(each, float)]
        hint = (
            f"task.target can name one of {abridged(numbers)}"
            if numbers
            else f"write {target}=NUMBER on the next line"
        )
        raise DataError(f"{frame.where}: the structure has no finite {target}; {hint}")
    return float(energy)


def _all_forces(frames: list[_Frame], name: str | None) -> Tensor | None:
    if name is None:
        return None
    found = [_forces(each, name) for each in frames]
    if all(each is None for each in found):
        return None
    if lacking := [frame for frame, each in zip(frames, found, strict=True) if each is None]:
        raise DataError(
            f"{lacking[0].where}: only some structures have forces; "
            "task.forces=null learns from energies alone"
        )
    return torch.from_numpy(np.concatenate(found)).float()


def _forces(frame: _Frame, name: str) -> Any:
    force = (values := _values(frame)).get(key_of(name))
    if force is not None and not (np.shape(force) == (len(frame.atoms), 3) and np.isfinite(force).all()):
        raise DataError(f"{frame.where}: {name} must be three finite numbers for each atom")
    alike = [key for key in values_of(frame.atoms) if "force" in key.lower()]
    if force is None and (alike or name != "forces"):
        raise DataError(
            f"{frame.where}: the structure has no {name}; "
            f"task.forces can name one of {abridged(alike or [*values])}, or be null"
        )
    return force


def unseen_structures(path: Path, models: list[Preprocessing]) -> tuple[Unseen, list[Any]]:
    """A structure gets a prediction if each of these models can give one."""
    frames, _ = read_frames(path)
    cutoff = max(each.schema.cutoff or 0 for each in models)
    formulas = [tuple(np.sort(frame.numbers).tolist()) for frame in frames]
    unknown = {formula: _unknown(formula, models) for formula in set(formulas)}
    problems = [
        _problem(frame, cutoff) or unknown[each] for frame, each in zip(frames, formulas, strict=True)
    ]
    shown = pd.DataFrame(
        {"structure": range(1, len(frames) + 1), "formula": [each.get_chemical_formula() for each in frames]}
    )
    data = None
    if good := [frame for frame, problem in zip(frames, problems, strict=True) if not problem]:
        atoms = packed_frames(good)
        data = StructureDataset(
            **atoms,
            energies=torch.zeros(len(good), dtype=torch.float64),
            forces=torch.zeros_like(atoms["positions"]) if models[0].has_forces else None,
            **unseen_fields(models[0], len(good), labelled=False),
        )
    columns = pd.concat([shown, table_of(path.name, frames).as_frame()], axis=1)
    return Unseen(columns, np.array(problems, dtype=object), data), frames


def _unknown(atoms: tuple[int, ...], models: list[Preprocessing]) -> str:
    if len(atoms) == 1 and all(atoms[0] in dict(each.reference_energies) for each in models):
        return ""
    if new := {element for each in models for element in set(atoms) - set(each.elements)}:
        return f"the model was not trained on {abridged(_symbols(new))}"
    if len(atoms) == 1:
        return "training had no isolated atom of this element"
    if not all(is_determined(atoms, each) for each in models):
        return (
            "the training formulas do not determine this formula's element energies: "
            "train with more formulas, or with isolated atoms"
        )
    return ""


def _problem(frame: Any, cutoff: float) -> str:
    if not np.isfinite(frame.positions).all():
        return "a position is not finite"
    if np.abs(frame.positions).max() > MOST_COORDINATE:
        return f"a position is beyond {MOST_COORDINATE:,.0f} Å"
    if frame.pbc.any() and frame.cell.rank:
        heights = 1 / np.linalg.norm(frame.cell.complete().reciprocal(), axis=1)
        vacuum = (heights * (1 - np.ptp(frame.get_scaled_positions(wrap=False), axis=0)))[frame.pbc].min()
        if not vacuum >= cutoff:
            return (
                f"the structure is periodic, with {max(vacuum, 0):.1f} Å of vacuum where task.cutoff is "
                f"{cutoff:g}, and gnngrid's models see no periodic images"
            )
    return ""
