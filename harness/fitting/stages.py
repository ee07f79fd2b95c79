"""The stages of a fit: train the members, blend them, store that row, and train on all labelled rows."""

from dataclasses import dataclass, replace
from statistics import fmean

from ...tasks.data import DataError, GraphDataset
from ...tasks.data.datasets import Labelled
from ...tasks.data.folds import Fold, refolded
from ...tasks.estimator import is_estimator
from ...tasks.features.molecules import has_molecules
from ...tasks.task import CPU
from ..config.composition import Composed
from ..config.overrides import key_of
from ..config.request import Request
from ..errors import UsageError
from ..identity.digests import digest
from ..running.launching import complete
from ..running.planning import new_records, plan
from ..running.preflight import preflight
from ..running.reporting import outcome_of
from ..running.restoring import Restored
from ..running.spec import RunSpec
from ..running.tracking import Tracker
from ..spreadsheet import csv_text
from ..storage import store
from ..storage.pending import Pending
from ..storage.run_files import PREDICTIONS
from ..storage.store import Record
from .blend import Blend, Member
from .compounds import Compounds
from .labels import blend_labels
from .links import blend_links
from .members import members_for

# Raise it when the blending changes, as a class's revision is raised.
REVISION = 1
FOLDS = 5
# With so many validation rows, folds would take five times as long and change little.
ENOUGH_VALID = 1000


@dataclass(frozen=True)
class Outcome:
    """Of the targets of one kind."""

    spec: RunSpec
    members: list[Member]
    blend: Blend
    record: Record
    compounds: Compounds | None
    finals: list[Restored]
    """The blend's members, trained on all labelled rows."""

    @property
    def shares(self) -> dict[str, float]:
        found = dict(zip(self.blend.pool.members, self.blend.pool.shares, strict=True))
        return {member.name: found.get(place, 0.0) for place, member in enumerate(self.members)}

    def ranking(self) -> list[tuple[str, float, float, float | None]]:
        """The name, validation score, test score and share of the blend and its members, best first."""
        record = self.record
        lines = [("fit", record.valid[record.metric], record.test[record.metric], None)]
        scored = zip(self.members, self.blend.alone, self.shares.values(), strict=True)
        lines += [(member.name, member.mean_score("valid"), test, share) for member, test, share in scored]
        return sorted(lines, key=lambda line: line[2], reverse=record.higher_is_better)

    def summary(self) -> str:
        width = max(len(self.record.metric), *(len(member.name) for member in self.members)) + 2
        lines = [
            f"{name:<{width}}{valid:>10.4f}{test:>10.4f}{'' if share is None else format(share, '>8.0%')}"
            for name, valid, test, share in self.ranking()
        ]
        return "\n".join(["", f"{self.record.metric:<{width}}validation      test   share", *lines])


def fit_task(request: Request, overrides: list[str], effort: str, grid: str) -> Outcome:
    spec = plan(request, [request.composer.compose(overrides)], request.results, on_cpu=True)[0].spec
    lists = members_for(spec.data, effort)
    if spec.data.valid_is == "test":
        raise UsageError("this protocol validates on its test part, so fit has no rows to choose on")
    preflight([spec], builds_estimators=False)
    members = _trained_members(request, spec, lists, overrides, grid)
    data = spec.data
    compounds = Compounds.of(data) if isinstance(data, GraphDataset) and has_molecules(data) else None
    blend = blend_labels(members, compounds) if isinstance(data, Labelled) else blend_links(members)
    record = _stored_row(request, spec, members, blend, overrides, effort, grid)
    configs = [_for_all_rows(request, members[place]) for place in blend.pool.members]
    finals = [run for _, run in _completed(request, configs, grid)]
    return Outcome(spec, members, blend, record, compounds, finals)


def _trained_members(
    request: Request, spec: RunSpec, lists: dict[str, list[str]], overrides: list[str], grid: str
) -> list[Member]:
    """Those that are applicable. Each seed of `fit` has seeds of its own for them."""
    folds = [f"folds={FOLDS}"] if _has_folds(spec) else []
    seeds = range(FOLDS * spec.seed, FOLDS * (spec.seed + 1)) if folds else [spec.seed]
    typed = [each for each in overrides if key_of(each) not in ("seed", "split")]
    configs = [
        request.composer.compose([*own, *typed, *folds, f"split={spec.split}", f"seed={seed}"])
        for own in lists.values()
        for seed in seeds
    ]
    request.refuse_unused(typed, configs)
    found = _completed(request, configs, grid)
    members = []
    for place, name in enumerate(lists):
        specs, runs = zip(*found[place * len(seeds) :][: len(seeds)], strict=True)
        is_repeat = any(each.specs[0].row == specs[0].row for each in members)
        if all(run.record.status == "ok" for run in runs) and not is_repeat:
            members.append(Member(name, list(specs), list(runs)))
    members = [each for each in members if _takes_all_rows(request, each)]
    if not members:
        raise UsageError(f"none of fit's models takes this task: {found[0][1].record.reason}")
    return members


def _takes_all_rows(request: Request, member: Member) -> bool:
    """A control may have a limit that its training part meets, and all the rows exceed."""
    spec = RunSpec(_for_all_rows(request, member))
    spec.device = CPU
    return not (is_estimator(spec.variant.func) and preflight([spec]))


def _has_folds(spec: RunSpec) -> bool:
    if len(spec.parts["valid"]) >= ENOUGH_VALID and spec.data.valid_is is None:
        return False
    try:
        for place in range(FOLDS):
            refolded(spec.data, spec.split, Fold(place, FOLDS))
    except DataError:
        return False
    return True


def _completed(request: Request, configs: list[Composed], grid: str) -> list[tuple[RunSpec, Restored]]:
    """A failure ends the fit, since a blend without that member would not be the same next time."""
    results = request.results
    records = {
        each.identity: each for each in complete(request, plan(request, configs, results), results, grid)
    }
    for record in records.values():
        if record.status == "missing":
            raise UsageError(
                "some of fit's runs are still in the queue: give the command again when they end"
            )
        if record.status == "failed":
            raise UsageError(
                f"{record.variant} on {record.task} {outcome_of(record)}. The same command retries it; "
                f"see {record.folder(results) / 'error.txt'}"
            )
    specs = [RunSpec(each) for each in configs]
    for spec in specs:
        spec.device = CPU
    return [(each, Restored(run := records[each.identity], run.folder(results))) for each in specs]


def _for_all_rows(request: Request, member: Member) -> Composed:
    """With no rows to validate on, it trains for as long as was best with some."""
    first = member.specs[0]
    changes = ["folds=all", "task.inductive=false"]
    if epochs := [run.record.selected_epoch for run in member.runs if run.record.selected_epoch]:
        count = round(fmean(epochs))
        changes += [f"train.epochs={count}", f"train.eval_every={count}", "train.select=last"]
    keys = {*map(key_of, changes)}
    return request.composer.compose(
        [*changes, *(each for each in first.composed.overrides if key_of(each) not in keys)]
    )


def _stored_row(
    request: Request,
    spec: RunSpec,
    members: list[Member],
    blend: Blend,
    overrides: list[str],
    effort: str,
    grid: str,
) -> Record:
    """The blend is stored and logged as a run is, and once."""
    runs = [run.record for member in members for run in member.runs]
    row = digest("fit", REVISION, [member.specs[0].row for member in members])
    config = spec.config | {"variant": {"effort": effort}, "model": {}, "train": {}, "published": None}
    record = replace(
        new_records([spec], request, grid)[0],
        identity=digest(row, spec.seed, spec.split),
        row=row,
        variant="fit",
        label=None,
        tuned=False,
        code={key: value for run in runs for key, value in run.code.items()}
        | {"variant fit: Blend": str(REVISION)},
        status="ok",
        test=blend.test,
        valid=blend.valid,
        seconds=sum(run.seconds for run in runs),
        overrides=[*overrides, f"effort={effort}"],
        config=config | {"members": [run.identity for run in runs]},
    )
    pending = Pending(request.results, record.identity)
    with store.writing_to(request.results), pending.claimed(wait=True):
        if stored := store.find(request.results, [record.identity])[record.identity]:
            record = store.decisive(stored)
        else:
            pending.store(record, {PREDICTIONS["test"]: csv_text(blend.table).encode(), "curves.json": b"[]"})
            Tracker(record, f"fit on {record.task}, seed {record.seed}", request.results, "run").finish()
        pending.clear(record)
    return record
