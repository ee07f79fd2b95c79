"""The part of some Python modules that one name depends on, without comments, docstrings or layout."""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import Any

# With any of these, code can reach a definition without naming it.
DYNAMIC = {"getattr", "globals", "vars", "eval", "exec", "__subclasses__", "__init_subclass__", "__dict__"}
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def needed_code(modules: Iterable[ast.Module], names: Iterable[str]) -> tuple[list[Any], set[str]]:
    """The statements that `names` may depend on, as plain lists, and every word in them.

    Left out are only plain definitions, constants and imports whose name stands nowhere in the rest. So a new
    class in a file changes nothing for the others.
    """
    statements = [each for module in modules for each in _statements(module)]
    words, kept = set(names), set()
    while found := [
        index
        for index, (name, _) in enumerate(statements)
        if index not in kept and (name is None or name in words or words & DYNAMIC)
    ]:
        kept.update(found)
        words.update(word for index in found for word in _words(statements[index][1]))
    needed = [statements[index][1] for index in sorted(kept)]
    # Sorting imports is no edit.
    imports = sorted(ast.unparse(each) for each in needed if isinstance(each, ast.Import | ast.ImportFrom))
    rest = [_plain(each) for each in needed if not isinstance(each, ast.Import | ast.ImportFrom)]
    return [*imports, *rest], words


def _statements(module: ast.Module) -> Iterator[tuple[str | None, ast.stmt]]:
    """Each top-level statement, with the name that it defines if it does nothing else."""
    for node in module.body:
        match node:
            case ast.Import(names=aliases):
                yield from ((each.asname or each.name.split(".")[0], ast.Import([each])) for each in aliases)
            case ast.ImportFrom(module=source, names=aliases, level=level):
                for each in aliases:
                    name = None if each.name == "*" else each.asname or each.name
                    yield name, ast.ImportFrom(source, [each], level)
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)) if (
                not _calls(node)
            ):
                yield name, node
            case _ if isinstance(node, DEFINITIONS) and all(map(_registers_nothing, node.decorator_list)):
                yield node.name, node
            case _ if not _is_docstring(node):
                yield None, node


def _registers_nothing(decorator: ast.expr) -> bool:
    known = r"(\w+\.)*(dataclass|cache|lru_cache|no_grad|inference_mode|compile|contextmanager)\b"
    return bool(re.match(known, ast.unparse(decorator)))


def _calls(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Call) for each in ast.walk(node))


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _words(node: ast.AST) -> Iterator[str]:
    for field, value in ast.iter_fields(node):
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, ast.AST) and not _is_docstring(item):
                yield from _words(item)
            # `model.eval()` is not the built-in.
            elif isinstance(item, str) and (field, item) != ("attr", "eval"):
                yield from item.split(".")


def _plain(node: Any) -> Any:
    """Empty fields are left out, as each version of Python has others."""
    if isinstance(node, list):
        return [_plain(each) for each in node if not _is_docstring(each)]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = {name: _plain(value) for name, value in ast.iter_fields(node) if value not in (None, [])}
    return [type(node).__name__, fields]
