"""Deleting runs from a store."""

import secrets
import shutil
from collections.abc import Collection
from pathlib import Path

from . import store
from .pending import Pending


def folders_of(results: Path, identities: Collection[str]) -> dict[str, list[Path]]:
    """Each run's attempts, whose folders end in its identity and their own id."""
    found: dict[str, list[Path]] = {identity: [] for identity in identities}
    for name in store.names_in(results / "runs"):
        if (identity := ["", *name.split("-")][-2]) in found:
            found[identity].append(results / "runs" / name)
    return found


def delete_runs(results: Path, identities: Collection[str]) -> set[str]:
    """Return those that were deleted. One that a process has taken up meanwhile stays."""
    deleted, unended = set(), set(store.names_in(results / "pending"))
    with store.writing_to(results):
        for identity, folders in folders_of(results, identities).items():
            if identity in unended:
                if (pending := Pending(results, identity)).is_running():
                    continue
                folders.append(pending.folder)
            for folder in folders:
                # Under a hidden name no reader meets half a run.
                hidden = folder.rename(folder.with_name(f".{secrets.token_hex(6)}.removed"))
                if hidden.is_symlink():
                    hidden.unlink()
                else:
                    shutil.rmtree(hidden)
            deleted.add(identity)
    return deleted
