"""Gathering a fit's final runs, weights and report in one folder."""

import shutil
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from ...tasks.data.folds import refolded
from ...tasks.predictions import target_names
from ..identity.digests import digest
from ..running.monitor import CURVES
from ..storage import models, store
from ..storage.models import StoredBlend, StoredModel
from .report import report
from .stages import Outcome


def export(results: Path, outcomes: list[Outcome]) -> Path:
    """The folder appears whole or not at all. One that is there stays, and becomes the latest."""
    task = outcomes[0].record.task
    name = f"{store.as_file_name(task)}-{digest([each.record.identity for each in outcomes])[:8]}"
    folder = results / models.FOLDER / name
    model = StoredModel(task=task, blends=[_described(each, place) for place, each in enumerate(outcomes)])
    if (folder / models.FILE).exists():
        # As with a finished grid, the disk may be full or read-only.
        with suppress(OSError):
            store.write_whole(folder / models.FILE, model.to_json())
        return folder
    stage = folder.with_name(f".{store.new_id()}")
    try:
        with store.writing_to(results):
            for outcome, blend in zip(outcomes, model.blends, strict=True):
                for run, name in zip(outcome.finals, blend.members, strict=True):
                    shutil.copytree(run.folder, stage / name, ignore=shutil.ignore_patterns(CURVES))
                if outcome.compounds is not None and blend.compounds:
                    trained = refolded(outcome.spec.data, outcome.spec.split, "all").splits[
                        outcome.spec.split
                    ]["train"]
                    (stage / blend.compounds).write_bytes(outcome.compounds[trained].to_bytes())
            (stage / models.REPORT).write_text(report(outcomes), "utf-8")
            (stage / models.FILE).write_bytes(model.to_json())
            if not folder.exists():
                stage.rename(folder)
    finally:
        shutil.rmtree(stage, ignore_errors=True)
    return folder


def _described(outcome: Outcome, place: int) -> StoredBlend:
    fitted = outcome.finals[0].preprocessing
    return StoredBlend(
        outcome.record.row,
        outcome.record.data_checksum,
        list(target_names(fitted)) if fitted.target_kind else [],
        [f"{run.record.variant}-{run.record.identity[:8]}" for run in outcome.finals],
        asdict(outcome.blend.pool),
        asdict(outcome.blend.calibration),
        None if outcome.compounds is None else f"compounds{place}.npz",
    )
