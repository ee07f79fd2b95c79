"""Ship a store's rows with the package, and write docs/results.md's tables from all that ship."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from gnngrid.harness import leaderboard, presets, render
from gnngrid.harness.board.formats import FORMATS
from gnngrid.harness.board.ranking import ranked
from gnngrid.harness.board.reference import SHIPPED, reference_rows
from gnngrid.harness.board.rows import Row
from gnngrid.harness.commands.reproduce import compared, reproductions_sheet
from gnngrid.harness.config.overrides import is_setting, key_of
from gnngrid.harness.identity import SETTINGS

PAGE = Path(__file__).parents[2] / "docs" / "results.md"
# No choice of a default may use these.
FRESH_SEEDS = range(1000, 1100)
OWN = ("identity", "seed", "split", "sizes", "test", "valid", "parameters", "epochs", "seconds")
SHARED = ("row", "variant", "task", "label", "tuned", "splits", "split_name", "data_checksum", "code")
SHARED += ("metric", "higher_is_better", "status")


def line_of(row: Row) -> dict[str, Any]:
    """Without hosts, paths, dates and weights."""
    first = row.runs[0]
    words = list(filter(is_setting, first.overrides))
    if first.options or {*map(key_of, words)} - {"variant", "task", "paper"}:
        raise SystemExit(f"{row.name} on {row.task} is neither a default nor a preset")
    if row.n < len(row.runs) or not (row.claim or set(row.seeds) <= set(FRESH_SEEDS)):
        raise SystemExit(f"{row.name} on {row.task} lacks runs, or has seeds outside {FRESH_SEEDS}")
    config = {key: first.config[key] for key in (*SETTINGS, "split", "published")}
    config["task"] = config["task"] | {"data": {"_target_": config["task"]["data"]["_target_"]}}
    shared = {name: getattr(first, name) for name in SHARED} | {"overrides": words, "config": config}
    runs = [{name: getattr(run, name) for name in OWN} for run in row.runs]
    return {
        "shared": shared,
        "runs": json.loads(json.dumps(runs), parse_float=lambda text: round(float(text), 6)),
    }


def ship(row: Row) -> None:
    """It takes the place of the task's row of that name."""
    path = SHIPPED / f"{row.task}.jsonl"
    lines = [*map(json.loads, path.read_text("utf-8").splitlines() if path.exists() else []), line_of(row)]
    by_name = {line["shared"]["label"] or line["shared"]["variant"]: line for line in lines}
    texts = (json.dumps(by_name[name], separators=(",", ":")) for name in sorted(by_name))
    path.write_text("".join(f"{text}\n" for text in texts), "utf-8")


def tables() -> dict[str, str]:
    rows = reference_rows()
    by_preset = {row.claim.preset: row for row in rows if row.claim}
    judged = [compared(each, by_preset[each.preset], "") for each in presets() if each.preset in by_preset]
    defaults = [row for row in rows if not row.claim]
    for row in defaults:
        row.label = row.variant
    columns = ["n", "best", "tuned", "validation", "seconds"]
    boards = [
        render(ranked([row for row in defaults if row.task == task], False), "md", columns)
        for task in dict.fromkeys(row.task for row in defaults)
    ]
    reproductions = FORMATS["md"].write([reproductions_sheet(judged)]) if judged else ""
    return {"defaults": "\n".join(boards), "reproductions": reproductions.partition("\n\n")[2]}


def page() -> str:
    text = PAGE.read_text("utf-8")
    for name, table in tables().items():
        start, end = f"<!-- {name} -->\n", f"<!-- end of {name} -->"
        text = re.sub(f"{start}.*{end}", lambda _, new=start + table + end: new, text, flags=re.DOTALL)
    return text


if __name__ == "__main__":
    parser = argparse.ArgumentParser("scripts/reference", description=__doc__)
    parser.add_argument("stores", nargs="*", metavar="STORE")
    for store in parser.parse_args().stores:
        for each in leaderboard(store):
            if each.status != "not applicable":
                ship(each)
    PAGE.write_text(page(), "utf-8")
