"""An exception's cause, in one line for the user."""

import site
import sysconfig
import traceback
from pathlib import Path

INSTALLED = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
INSTALLED += map(Path, [*site.getsitepackages(), site.getusersitepackages()])


def is_installed(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in INSTALLED)


def is_raised_by_user(error: BaseException) -> bool:
    paths = [Path(frame.filename) for frame in traceback.extract_tb(error.__traceback__)]
    return not is_installed([path for path in paths if path.is_file()][-1])


def explained(error: BaseException) -> str:
    """The error in one line, with the last place in the user's own code that it went through."""
    libraries = [Path(__file__).parents[1] / name for name in ("harness", "kernels", "tasks", "variants")]
    paths = ((Path(frame.filename), frame.lineno) for frame in traceback.extract_tb(error.__traceback__))
    own = [
        f" ({path.name}, line {line})"
        for path, line in paths
        if path.is_file() and not is_installed(path) and not any(map(path.is_relative_to, libraries))
    ]
    kind = "" if type(error) is ValueError else f"{type(error).__name__}: "
    kind = "out of memory: " if is_out_of_memory(error) else kind
    # Below the first line of a CUDA error stands the same advice for all of them.
    text = str(error).partition("\n")[0] if str(error).startswith("CUDA error") else str(error)
    return f"{kind}{text}".removesuffix(": ") + (own[-1] if own else "")


def is_out_of_memory(error: BaseException) -> bool:
    """On a CPU, torch raises a plain RuntimeError."""
    words = ("can't allocate memory", "out of memory")
    return isinstance(error, MemoryError) or any(each in str(error) for each in words)
