"""A variant's search space, in Hydra's words for sweeps, as Optuna's distributions."""

import math
from collections.abc import Callable, Collection
from typing import Any

from hydra.core.override_parser.types import IntervalSweep, Override
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from ..config.composition import Composed, Composer
from ..config.overrides import key_of
from ..errors import UsageError
from ..running.spec import RunSpec

MOST_CHECKED = 20


def search_space(
    base: Composed, typed: Collection[str], parse: Callable[[str], Override]
) -> dict[str, BaseDistribution]:
    """Merge the shared space, the variant's, and the user's sweeps. Keys that the user set are left out."""
    spaces = (base.config.get("search") or {}, base.config["variant"].get("search") or {})
    if not all(isinstance(space, dict) for space in spaces):
        raise UsageError("search lists keys with their sweeps, as in `train.lr: choice(0.01, 0.1)`")
    fixed = {key_of(override) for override in base.overrides}
    if base.config["model"].get("params") is not None:
        fixed.add("model.hidden")
    listed = {key: sweep for key, sweep in (spaces[0] | spaces[1]).items() if sweep is not None}
    sweeps = [f"{key}={sweep}" for key, sweep in listed.items() if key.lstrip("+") not in fixed]
    return {sweep.split("=")[0]: _distribution(parse(sweep)) for sweep in [*sweeps, *typed]}


def check_space(composer: Composer, base: Composed, space: dict[str, BaseDistribution]) -> None:
    """Try values from the space now, so that one which a key does not take is not found by a late trial."""
    for key, each in space.items():
        values: Any = each.choices if isinstance(each, CategoricalDistribution) else [vars(each)["low"]]
        if isinstance(each, FloatDistribution):
            # This is no whole number, so a key that takes only those is noticed.
            values = [each.low + (each.high - each.low) / math.pi]
        for value in values[:MOST_CHECKED]:
            composed = composer.compose([*base.overrides, f"{key}={value}"])
            if composed.absent_keys:
                raise UsageError(
                    f"{base.variant} on {base.task} has no key {key}, which its search space names"
                )
            try:
                RunSpec(composed)
            except UsageError as error:
                hint = " For whole numbers, write int(interval(...))." if "integer" in str(error) else ""
                raise UsageError(f"in the search space, {error}{hint}") from error


def _distribution(override: Override) -> BaseDistribution:
    sweep = override.value()
    try:
        if isinstance(sweep, IntervalSweep) and sweep.start is not None and sweep.end is not None:
            is_log = "log" in sweep.tags
            if isinstance(sweep.start, int) and isinstance(sweep.end, int):
                return IntDistribution(sweep.start, sweep.end, log=is_log)
            return FloatDistribution(sweep.start, sweep.end, log=is_log)
        if override.is_discrete_sweep():
            # The choices are kept as text, since Optuna takes no lists.
            return CategoricalDistribution(list(override.sweep_string_iterator()))
    except ValueError as error:
        raise UsageError(f"{override.input_line} cannot be searched: {error}") from error
    raise UsageError(
        f"{override.input_line} is no search space: use choice(...), range(...) or interval(...)"
    )
