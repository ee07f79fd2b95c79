"""Test a variant or a task against the contract."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ..causes import explained
from ..config.request import Request
from ..errors import UsageError
from . import AddArgument

if TYPE_CHECKING:
    from ..running.spec import RunSpec


@dataclass(frozen=True)
class Finding:
    subject: str
    check: str
    status: Literal["ok", "FAILED", "exempt"]
    reason: str | None = None


def check(*overrides: str, config_dir: str | Path | None = None) -> list[Finding]:
    """Check each variant and each task that the overrides name."""
    named = {override.split("=")[0] for override in overrides}
    if not named & {"variant", "task"}:
        raise UsageError("name what to check: variant=NAME or task=NAME")
    configs = Request(overrides, config_dir=config_dir).configs

    # These import torch, which a mistyped command should not wait for.
    from ..running.preflight import build_errors
    from ..running.spec import RunSpec, in_command

    findings = []
    with in_command():
        for spec in map(RunSpec, configs):
            with build_errors(spec):
                if "variant" in named:
                    findings += _variant_findings(spec)
                if "task" in named:
                    findings += _task_findings(spec)
    return list(dict.fromkeys(findings))


def _variant_findings(spec: RunSpec) -> Iterator[Finding]:
    from ...tasks.estimator import is_estimator
    from ...variants import Complex
    from ...variants.contract import verdicts

    if is_estimator(spec.variant.func) or spec.variant.func is Complex:
        yield Finding(spec.variant_name, "all checks", "exempt", "it is no layer")
        return
    for name, verdict in verdicts(spec.variant, spec.config["model"]["hidden"]):
        if isinstance(verdict, Exception):
            reason = explained(verdict).removeprefix("AssertionError: ")
            yield Finding(spec.variant_name, name, "FAILED", reason)
        else:
            yield Finding(spec.variant_name, name, "exempt" if verdict else "ok", verdict)


def _task_findings(spec: RunSpec) -> Iterator[Finding]:
    from ...tasks.data.checks import CHECKS

    problems = {name: find_problem(spec.data) for name, find_problem in CHECKS.items()}
    if not any(problems.values()):
        # Building the task checks its settings against the data.
        _ = spec.task
    for name, problem in problems.items():
        yield Finding(spec.task_name, name, "FAILED" if problem else "ok", problem)


def add_arguments(add: AddArgument) -> None:
    add("words", nargs="+", metavar="KEY=VALUE", help="variant=NAME or task=NAME, and overrides")


def execute(arguments: Namespace) -> int:
    findings = check(*arguments.words, config_dir=arguments.config_dir)
    for each in findings:
        print(f"{each.status:<7}{each.subject}: {each.check}" + (f": {each.reason}" if each.reason else ""))
    return int(any(each.status == "FAILED" for each in findings))
