"""Users' Python files: finding them, and making sure that what runs is what is on disk."""

import ast
import importlib
import secrets
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import cache_from_source, find_spec, resolve_name
from pathlib import Path
from typing import Any

import psutil

from ..causes import is_installed
from ..errors import UsageError
from .named_files import content_digest
from .syntax import needed_code

# A `_target_` in any other package is the user's code, wherever it is installed.
LIBRARIES = {"gnngrid", "torch", "dgl", "torch_geometric", "sklearn", "scipy", "numpy", "ogb", "hydra"}

added_folders: set[str] = set()
"""What gnngrid has put on `sys.path`, from where a worker may have inherited it."""
callers_packages = {"__main__"}
"""What the calling program has defined or imported itself, and so may have changed since."""
_opened: list[tuple[Path, set[str]]] = []
_imported: dict[str, tuple[Path, bytes]] = {}


def user_folder(config_dir: str | Path) -> Path:
    folder = Path(config_dir).expanduser().resolve()
    if not folder.is_dir():
        raise UsageError(f"the config folder {folder} does not exist")
    return folder


def use_code_in(folder: Path | None) -> None:
    """Begin a command: make the folder's modules importable, and forget those of the folder before."""
    load_code.cache_clear()
    _text_of.cache_clear()
    content_digest.cache_clear()
    while _opened:
        previous, modules_before = _opened.pop()
        new = [name for name in sys.modules.keys() - modules_before if sys.modules[name]]
        for name in [name for name in new if _lies_in(previous, name)]:
            del sys.modules[name]
    _forget_edited_modules()
    sys.path[:] = [each for each in sys.path if each not in added_folders]
    if folder is not None:
        _opened.append((folder, set(sys.modules)))
        if str(folder) not in sys.path:
            added_folders.add(str(folder))
            sys.path.append(str(folder))
    importlib.invalidate_caches()


def opened_folders() -> list[Path]:
    return [folder for folder, _ in _opened]


def _lies_in(folder: Path, name: str) -> bool:
    top, module = folder / name.split(".")[0], vars(sys.modules[name])
    if not module.get("__file__"):
        # A package without an __init__.py.
        return top.is_dir() and any(Path(each).is_relative_to(top) for each in module.get("__path__", ()))
    return Path(module["__file__"]) == top.with_suffix(".py") or Path(module["__file__"]).is_relative_to(top)


@cache
def load_code(target: str) -> tuple[list[Any], set[str]] | None:
    """Import the user's code behind a `_target_`, and return `needed_code` of it. None for a library's.

    All of it is imported now, so that an edit during a grid cannot reach some of its runs.
    """
    package, *names = target.split(".")
    if package in LIBRARIES | sys.stdlib_module_names:
        return None
    sources, trees, waiting = {}, {}, [target]
    while waiting:
        for name, path in _modules_along(waiting.pop(), package):
            if name not in sources:
                sources[name] = path, _text_of(path)
                # A syntax error is reported when the target is built.
                with suppress(SyntaxError, ValueError):
                    trees[name] = _without_main_block(ast.parse(sources[name][1]), name)
                    waiting += _imports(
                        trees[name], name if path.stem == "__init__" else name.rpartition(".")[0]
                    )
    if not sources or (package in sys.modules and package not in _imported):
        callers_packages.add(package)
    if not sources:
        # A notebook's class has no file to compare, so its runs can be taken for no others.
        return [secrets.token_hex()], set()
    _import_afresh(sources)
    return needed_code((trees[name] for name in sorted(trees)), names)


def _modules_along(dotted_name: str, own_package: str) -> Iterator[tuple[str, Path]]:
    """The user's files among a, a.b and a.b.c, found without running any."""
    top, *rest = dotted_name.split(".")
    if top == "__main__":
        if (script := Path(getattr(sys.modules[top], "__file__", ""))).is_file():
            yield top, script
        return
    spec = None
    with suppress(ImportError, ValueError):
        spec = None if top in LIBRARIES | sys.stdlib_module_names else find_spec(top)
    name, places = top, list(spec.submodule_search_locations or []) if spec else []
    while spec is not None:
        path = Path(spec.origin or (places or [""])[0])
        if top != own_package and is_installed(path):
            return
        if path.suffix == ".py":
            yield name, path
        if not (rest and places):
            return
        name += f".{(part := rest.pop(0))}"
        spec = PathFinder.find_spec(part, places)
        places = [f"{each}/{part}" for each in places if Path(each, part).is_dir()]


def _without_main_block(tree: ast.Module, name: str) -> ast.Module:
    def never_runs(node: ast.stmt) -> bool:
        return (
            isinstance(node, ast.If)
            and not node.orelse
            and ast.unparse(node.test) == "__name__ == '__main__'"
        )

    return (
        tree if name == "__main__" else ast.Module([each for each in tree.body if not never_runs(each)], [])
    )


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{module}.{alias.name}" for alias in node.names)


def _import_afresh(sources: dict[str, tuple[Path, bytes]]) -> None:
    modules = {name: source for name, source in sources.items() if name != "__main__"}
    # The user may have imported these before an edit to one of them.
    unknown = [name for name in modules if name in sys.modules and name not in _imported]
    if unknown and any(path.stat().st_mtime > psutil.Process().create_time() for path, _ in modules.values()):
        for name in unknown:
            del sys.modules[name]
    for name, (path, _) in modules.items():
        if name not in sys.modules:
            # Python would take the bytecode of a file that was edited within a second, at the same size.
            with suppress(OSError):
                Path(cache_from_source(str(path))).unlink()
    _imported.update(modules)
    for name in modules:
        # An error is reported where the module is needed.
        with suppress(Exception):
            importlib.import_module(name)


@cache
def _text_of(path: Path) -> bytes:
    """As the command first found it."""
    return path.read_bytes()


def _forget_edited_modules() -> None:
    """All of them if any is edited, since each may hold on to parts of the others."""
    if any(not path.is_file() or path.read_bytes() != text for path, text in _imported.values()):
        for name in _imported:
            sys.modules.pop(name, None)
    for name in _imported.keys() - sys.modules.keys():
        del _imported[name]
