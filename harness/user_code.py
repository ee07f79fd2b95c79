"""The Python files in a user's config folder."""

import importlib
import sys
import sysconfig
import traceback
from pathlib import Path

from .errors import UsageError

_opened: list[tuple[Path, set[str], bool]] = []


def user_folder(config_dir: str | Path) -> Path:
    folder = Path(config_dir).expanduser().resolve()
    if not folder.is_dir():
        raise UsageError(f"the config folder {folder} does not exist")
    return folder


def import_from(folder: Path) -> None:
    """Make the folder's modules importable, and forget those of the folder before.

    Otherwise a second call in one process would run another folder's code, or a file from before an edit.
    """
    while _opened:
        previous, modules_before, was_added = _opened.pop()
        for name in sys.modules.keys() - modules_before:
            top = previous / name.split(".")[0]
            path = Path(vars(sys.modules[name]).get("__file__") or "") if sys.modules[name] else Path()
            if path == top.with_suffix(".py") or path.is_relative_to(top):
                del sys.modules[name]
        if was_added and str(previous) in sys.path:
            sys.path.remove(str(previous))
    _opened.append((folder, set(sys.modules), str(folder) not in sys.path))
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


def explained(error: BaseException) -> str:
    """The error in one line, with the last place in the user's own code that it went through."""
    libraries = [Path(__file__).parents[1] / name for name in ("harness", "kernels", "tasks", "variants")]
    libraries += [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
    paths = ((Path(frame.filename), frame.lineno) for frame in traceback.extract_tb(error.__traceback__))
    own = [
        f" ({path.name}, line {line})"
        for path, line in paths
        if path.is_file() and not any(path.is_relative_to(library) for library in libraries)
    ]
    kind = "" if type(error) is ValueError else f"{type(error).__name__}: "
    return f"{kind}{error}{own[-1] if own else ''}"
