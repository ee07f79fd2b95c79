"""Records of runs that never happened, for the leaderboard's tests and its benchmark."""

import hashlib
import json
from itertools import count

from gnngrid.harness import Record

numbers = count()


def digest(*values):
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def made_up(variant, score, seed=0, config=None, valid=None, **changes):
    """A score of None is a failure."""
    scores, config = {} if score is None else {"score": score}, config or {}
    fields = {
        "started": f"2027-01-01T00:00:00.{next(numbers):06}",
        "grid": "grid",
        "task": "toy",
        "split": 0,
        "splits": 1,
        "split_name": "public",
        "sizes": {"train": 8000, "valid": 1000, "test": 1000},
        "data_checksum": "aaaa",
        "code": {},
        "metric": "score",
        "higher_is_better": True,
        "status": "failed" if score is None else "ok",
        "reason": "out of memory" if score is None else None,
        "parameters": 1234,
        "seconds": 2.0,
    } | changes
    settings = [config.get(group) for group in ("variant", "task", "model", "train")]
    row = digest(
        variant, settings, [fields[key] for key in ("task", "code", "data_checksum", "higher_is_better")]
    )
    return Record(
        identity=digest(row, seed, fields["split"]),
        row=row,
        variant=variant,
        seed=seed,
        test=scores,
        valid=scores if valid is None else {"score": valid},
        config=config,
        **fields,
    )


def stored(*arguments, **changes):
    record = made_up(*arguments, **changes)
    folder = record.folder("results")
    folder.mkdir(parents=True)
    (folder / "run.json").write_bytes(record.to_json())
    curve = [{"epoch": epoch, "valid/score": record.valid.get("score", 0) * epoch / 3} for epoch in (1, 2, 3)]
    (folder / "curves.json").write_text(json.dumps(curve))
    return record
