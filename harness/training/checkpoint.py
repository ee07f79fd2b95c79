"""The state of a run between two epochs, saved now and then."""

import io
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from ..storage.store import write_through


class Checkpoint:
    def __init__(self, path: Path, every_seconds: float) -> None:
        self.path = path
        self.every_seconds = every_seconds
        saved = _read(path)
        self.state: dict[str, Any] | None = saved.get("state")
        self.curves: list[dict[str, float]] = saved.get("curves", [])
        self._saved_at = time.perf_counter()
        self._start = self._saved_at - saved.get("seconds", 0.0)

    @property
    def seconds(self) -> float:
        """The run's time, without what was lost to interruptions."""
        return time.perf_counter() - self._start

    def save_if_due(self, state: Callable[[], dict[str, Any]]) -> None:
        if time.perf_counter() - self._saved_at < self.every_seconds:
            return
        content = io.BytesIO()
        partial = self.path.with_suffix(".part")
        torch.save({"state": state(), "curves": self.curves, "seconds": self.seconds}, content)
        try:
            write_through(partial, content.getvalue())
            partial.replace(self.path)
        except OSError as error:
            print(f"no checkpoint could be written ({error.strerror}); the run goes on", file=sys.stderr)
            with suppress(OSError):
                partial.unlink()
        self._saved_at = time.perf_counter()


def _read(path: Path) -> dict[str, Any]:
    try:
        return torch.load(path, map_location="cpu", weights_only=True) if path.exists() else {}
    except Exception:
        print(f"{path} is damaged; the run starts from the beginning", file=sys.stderr)
        return {}
