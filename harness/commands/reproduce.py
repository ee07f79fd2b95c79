"""Run papers' recipes, and compare the scores.

examples:
  gnngrid reproduce                                   (lists the presets and their cost)
  gnngrid reproduce gcn_cora gat_cora launcher=joblib
  gnngrid reproduce --report --format md              (all presets, from the store)
"""

from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from ..board.formats import FORMATS
from ..board.rows import Row, new_row
from ..board.selection import stored_rows
from ..board.sheets import Entry, Sheet
from ..board.statistics import deviation
from ..config.composition import Composer
from ..config.overrides import as_override, is_setting, key_of
from ..config.published import FEWEST_RUNS, Published
from ..config.request import Request
from ..config.validation import checked
from ..errors import UsageError
from ..running.grid import run_request, started
from ..storage import store
from . import AddArgument


@dataclass(frozen=True)
class Reproduction:
    published: Published
    verdict: str
    """The verdict of `Published.verdict`, or the reason why there is none."""
    mean: float | None = None
    std: float | None = None
    n: int = 0
    row: Row | None = None


def presets(config_dir: str | Path | None = None) -> list[Published]:
    """Return the presets, cheapest first."""
    composer = Composer(config_dir)
    found = [_published(composer, name) for name in composer.loader.get_group_options("paper")]
    return sorted(filter(None, found), key=lambda each: (each.minutes or 0, each.preset))


def _published(composer: Composer, name: str) -> Published | None:
    values = composer.compose([as_override("paper", name)]).config["published"]
    return None if values is None else Published(**checked(Published, values, "published."))


def reproduce(*words: str, config_dir: str | Path | None = None, train: bool = True) -> list[Reproduction]:
    """The words are presets' names, and overrides as for `run`.

    With `train=False` it reports on what the store has, by default for all presets.
    """
    names = list(dict.fromkeys(name for word in words if "=" not in word for name in word.split(",")))
    overrides = [word for word in words if "=" in word]
    composer = Composer(config_dir)
    chosen = []
    for name in names:
        if (published := _published(composer, name)) is None:
            raise UsageError(f"paper/{name}.yaml has no published figure")
        chosen.append(published)
    for override in overrides:
        is_swept = composer.parse(override).is_sweep_override()
        if key_of(override) in ("paper", "variant", "task") or (is_swept and key_of(override) != "seed"):
            raise UsageError(f"reproduce takes presets by name and cannot take {override}; `gnngrid run` can")
        if not train and key_of(override) != "results":
            raise UsageError(f"a report takes results=DIR alone, and cannot take {override}")
    if not train:
        return _report(chosen or presets(config_dir), Request(overrides, config_dir=config_dir).results)
    if not chosen:
        raise UsageError("name a preset; `gnngrid reproduce` alone lists them")
    return _run(chosen, overrides, config_dir)


def _run(chosen: list[Published], overrides: list[str], config_dir: str | Path | None) -> list[Reproduction]:
    has_seeds = any(key_of(each) == "seed" for each in overrides)
    requests = []
    for each in chosen:
        seeds = [] if has_seeds else [f"seed=range({each.seeds})"]
        words = [as_override("paper", each.preset), *overrides, *seeds]
        requests.append(Request(words, config_dir=config_dir))
    firsts = [each.configs[0] for each in requests]
    # The presets run as one grid, so that a launcher gets all the runs at once.
    request = requests[0]
    request.configs = [composed for each in requests for composed in each.configs]
    changes = " ".join(filter(is_setting, overrides))
    with started(request) as grid:
        from ..running.spec import RunSpec

        records = run_request(request, grid)
        found = []
        for published, first in zip(chosen, firsts, strict=True):
            row_id = RunSpec(first).row
            row = new_row([each for each in records if each.row == row_id], None, request.results)
            found.append(compared(published, row, "" if first.config["published"] else changes))
        return found


def _report(chosen: list[Published], results: Path) -> list[Reproduction]:
    """Judge each preset by its latest row."""
    rows = stored_rows(results) if store.names_in(results / "runs") else []
    current = sorted(
        (row for row in rows if not row.superseded), key=lambda row: max(run.started for run in row.runs)
    )
    by_preset = {row.claim.preset: row for row in current if row.claim}
    return [compared(each, by_preset.get(each.preset), "") for each in chosen]


def compared(published: Published, row: Row | None, changes: str) -> Reproduction:
    if row is None or not row.n:
        return Reproduction(published, "failed" if row and row.failed else "not run", row=row)
    # The deviation is over the splits where there are several, however many seeds each has.
    mean, std = row.mean, row.std
    count = len(row.splits) if len(row.splits) > 1 else row.n
    if published.protocol == "best_mean_epoch":
        scores = _at_best_mean_epoch(row)
        mean = fmean(scores)
        std = deviation(scores) if row.n > 1 else None
        count = row.n
    assert mean is not None
    if changes:
        verdict = f"no verdict: changed by {changes}"
    elif row.failed:
        # The mean of the runs that survived would be too good.
        verdict = f"no verdict: {row.failed} failed"
    elif not row.has_splits_of(published):
        verdict = "too few runs to tell" if row.n < published.seeds else "no verdict: other splits"
    else:
        verdict = published.verdict(mean, std, count, row.higher_is_better)
    return Reproduction(published, verdict, mean, std, count, row)


def _at_best_mean_epoch(row: Row) -> tuple[float, ...]:
    """The runs' validation scores at the one epoch where their mean is best."""
    curves = []
    for run in row.finished:
        if not (curve := run.validation_curve(run.folder(row.store))):
            raise UsageError(f"{run.folder(row.store)} has damaged curves: delete it, and run it again")
        curves.append(curve.values())
    return max(zip(*curves, strict=False), key=lambda scores: row.merit(fmean(scores)))


def add_arguments(add: AddArgument) -> None:
    add("words", nargs="*", metavar="PRESET", help="presets, and overrides as for run")
    add("--report", action="store_true", help="train nothing, and show what the store has")
    add("--format", choices=["table", "md", "latex"], default="table")


def execute(arguments: Namespace) -> int:
    write = FORMATS[arguments.format].write
    if not (arguments.words or arguments.report):
        print(write([_presets_sheet(presets(arguments.config_dir))]), end="")
        return 0
    found = reproduce(*arguments.words, config_dir=arguments.config_dir, train=not arguments.report)
    print(write([reproductions_sheet(found)]), end="")
    return int(any(each.verdict == "below" or (each.row and each.row.failed) for each in found))


def _with_spread(mean: float | None, std: float | None) -> str:
    return "" if mean is None else f"{mean:.4f}" + ("" if std is None else f" ± {std:.4f}")


def _sheet(title: str, lines: list[dict[str, str]], notes: list[str]) -> Sheet:
    entries = [list(map(Entry, line.values())) for line in lines]
    return Sheet(title, list(lines[0]), entries, notes, text_columns=("preset", "verdict", "source"))


def _presets_sheet(listed: list[Published]) -> Sheet:
    lines = [
        {
            "preset": each.preset,
            "published": _with_spread(each.score, each.std),
            "runs": str(each.seeds),
            "minutes": "" if each.minutes is None else f"{each.minutes:,.0f}",
            "source": each.source,
        }
        for each in listed
    ]
    return _sheet("Presets", lines, ["minutes: roughly, for all its runs on one CPU core"])


def reproductions_sheet(found: list[Reproduction]) -> Sheet:
    lines = [
        {
            "preset": each.published.preset,
            "published": _with_spread(each.published.score, each.published.std),
            "ours": _with_spread(each.mean, each.std),
            "n": str(each.n or ""),
            "difference": "" if each.mean is None else f"{each.mean - each.published.score:+.4f}",
            "margin": f"{each.published.margin(each.std or 0, each.n):.4f}" if each.n >= FEWEST_RUNS else "",
            "verdict": each.verdict,
            "source": each.published.source,
        }
        for each in found
    ]
    notes = []
    if untested := [each.published.preset for each in found if each.published.protocol == "best_mean_epoch"]:
        notes.append(
            f"no test set, but the best epoch of the folds' mean validation curve: {', '.join(untested)}"
        )
    if errors := [each.published.preset for each in found if each.row and not each.row.higher_is_better]:
        notes.append(f"lower is better, and counts as above: {', '.join(errors)}")
    return _sheet("Reproductions", lines, notes)
