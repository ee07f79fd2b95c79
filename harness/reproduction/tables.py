"""The tables that `gnngrid reproduce` prints."""

from ..board.sheets import Entry, Sheet
from .command import Reproduction
from .published import FEWEST_RUNS, Published


def _with_spread(mean: float | None, std: float | None) -> str:
    return "" if mean is None else f"{mean:.4f}" + ("" if std is None else f" ± {std:.4f}")


def _sheet(title: str, lines: list[dict[str, str]], notes: list[str]) -> Sheet:
    entries = [list(map(Entry, line.values())) for line in lines]
    return Sheet(title, list(lines[0]), entries, notes, text_columns=("preset", "verdict", "source"))


def presets_sheet(listed: list[Published]) -> Sheet:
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
