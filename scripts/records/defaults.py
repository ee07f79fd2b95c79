"""Choose defaults by one procedure, on validation scores alone, and write them to conf/.

Each variant of a study gets the same candidates, drawn once from the study's space, and runs them on each
of its tasks with one seed. The best quarter, and at least two, are run with further seeds.
The best mean wins.
"""

import argparse
import math
import random
from collections import defaultdict
from os.path import expandvars
from pathlib import Path
from statistics import fmean
from typing import Any

import yaml
from omegaconf import OmegaConf

from gnngrid.harness.config.overrides import as_override
from gnngrid.harness.config.request import Request
from gnngrid.harness.running.grid import started
from gnngrid.harness.running.launching import complete
from gnngrid.harness.running.planning import plan

ROOT = Path(__file__).parents[2]
STUDIES = yaml.safe_load(Path(__file__).with_name("studies.yaml").read_text("utf-8"))
FIRST_SEED = 100

type Candidate = dict[str, Any]


def candidates(study: dict[str, Any], variant: str) -> list[Candidate]:
    """Each key's values come about equally often, in an order of their own. Repeats count once."""
    count = study["candidates"]
    drawn: list[Candidate] = [{} for _ in range(count)]
    for key, values in (study["space"] | study["variants"][variant]).items():
        options = values if isinstance(values, list) else [values]
        shuffled = random.Random(key).sample((options * count)[:count], count)
        for candidate, value in zip(drawn, shuffled, strict=True):
            candidate |= value if isinstance(value, dict) else {key: value}
    return list({repr(each): each for each in drawn}.values())


def merits(request: Request, study: Any, variant: str, tried: list[Candidate], seeds: range) -> list[float]:
    """Each candidate's mean over the tasks, in units of the best candidate's score on each."""
    runs = [(place, task, seed) for place in range(len(tried)) for task in study["tasks"] for seed in seeds]
    request.configs = [
        request.composer.compose(
            [
                f"variant={variant}",
                *map(expandvars, task.split()),
                "~task_defaults",
                *(as_override(key, value) for key, value in tried[place].items()),
                *request.overrides,
                f"seed={seed}",
            ]
        )
        for place, task, seed in runs
    ]
    if unknown := set().union(*(each.absent_keys for each in request.configs)):
        raise SystemExit(f"{variant} has no key {unknown.pop()}")
    with started(request) as grid:
        planned = plan(request, request.configs, request.results)
        # With pruners, even none, the runs are trials, which never see the test part.
        records = {each.identity: each for each in complete(request, planned, request.results, grid, {})}
    scores = defaultdict(lambda: defaultdict(list))
    for (place, task, _), each in zip(runs, planned, strict=True):
        record = records[each.spec.identity]
        sign = 1 if record.higher_is_better else -1
        scores[task][place].append(sign * record.valid[record.metric] if record.valid else -math.inf)
    means = [[fmean(own) for own in by_place.values()] for by_place in scores.values()]
    for place, candidate in enumerate(tried):
        print(variant, *(f"{abs(each[place]):.4f}" for each in means), candidate, flush=True)
    return [fmean(each[place] / abs(max(each)) for each in means) for place in range(len(tried))]


def choose(request: Request, study: dict[str, Any], variants: list[str]) -> Candidate:
    tried = candidates(study, variants[0])
    for count, kept in ((1, max(math.ceil(len(tried) / 4), 2)), (study["seeds"], 1)):
        seeds = range(FIRST_SEED, FIRST_SEED + count)
        by_variant = [merits(request, study, variant, tried, seeds) for variant in variants]
        means = [fmean(each) for each in zip(*by_variant, strict=True)]
        tried = [tried[place] for place in sorted(range(len(tried)), key=lambda each: -means[each])[:kept]]
    return tried[0]


def write(path: Path, study: str, winner: Candidate) -> None:
    config = OmegaConf.from_dotlist([as_override(key.lstrip("+"), value) for key, value in winner.items()])
    path.parent.mkdir(exist_ok=True)
    header = f"# @package _global_\n# Chosen by `scripts/defaults {study}`.\n"
    path.write_text(header + OmegaConf.to_yaml(config, sort_keys=True), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser("scripts/defaults", description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("variants", nargs="*", help="by default all of the study's")
    parser.add_argument("--results", default="results/defaults", help="the trials' store")
    arguments = parser.parse_args()
    study = STUDIES[arguments.study]
    request = Request([as_override("results", arguments.results), "wandb.mode=disabled"])
    by_file = defaultdict(list)
    for variant in arguments.variants or study["variants"]:
        by_file[study["writes"].format(variant=variant)].append(variant)
    for name, variants in by_file.items():
        write(ROOT / "conf" / name, arguments.study, choose(request, study, variants))


if __name__ == "__main__":
    main()
