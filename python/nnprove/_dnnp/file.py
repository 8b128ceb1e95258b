"""Runs a DNNP file."""

import ast
import builtins
import codecs
import linecache
import traceback
import warnings
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any

from ..errors import PropertyError
from .expression import Expression, Symbol
from .place import Place
from .scope import Scope
from .syntax import BUILTINS, Rewriter


def language() -> ModuleType:
    from .. import properties

    return properties


def importing(
    name: str,
    globals: Any = None,
    locals: Any = None,
    fromlist: Any = (),
    level: int = 0,
) -> ModuleType:
    """The file's own `import`, which answers for DNNV without touching `sys.modules`."""
    words = name.split(".")
    if level or words[0] != "dnnv":
        return builtins.__import__(name, globals, locals, fromlist, level)
    if words[1:2] not in ([], ["properties"]):
        raise ImportError(f"of DNNV, only dnnv.properties is offered, not {name}")
    package = ModuleType("dnnv")
    vars(package)["properties"] = language()
    return language() if fromlist and words[1:] else package


def source(path: str) -> str:
    """Python's own rules, and the UTF-16 that every other text format may have."""
    data = Path(path).read_bytes()
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = decode_source(data.decode("utf-16").encode() if is_wide else data)
    # Messages show the lines that were run, even if the file changes.
    linecache.cache[path] = len(text), None, text.split("\n"), path
    return text


def parse(path: str) -> tuple[ast.Module, ast.expr]:
    """Its statements, and its final expression."""
    try:
        with warnings.catch_warnings():
            # The docstrings of published properties hold LaTeX.
            warnings.simplefilter("ignore")
            tree = ast.parse(source(path), path)
    except OSError as error:
        raise Place(path).fault(
            f"cannot read it: {error.strerror}", "check the path"
        ) from None
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        place = Place(path, getattr(error, "lineno", None))
        cause = f"this is not valid Python: {getattr(error, 'msg', error)}"
        raise place.fault(cause, "a DNNP file has Python's syntax") from None
    last = tree.body.pop() if tree.body else None
    if not isinstance(last, ast.Expr):
        raise Place(path, last.lineno if last else None).fault(
            "the file does not end with a formula",
            "end it with an expression, like Forall(x, Implies(0 <= x <= 1, N(x) > 0))",
        )
    return tree, last.value


def symbols(path: str, trees: list[ast.AST], known: set[str]) -> dict[str, Symbol]:
    """One for each name that may be unknown. An assignment or an import then replaces it."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    # A symbol may have a built-in name, like `input`.
    quantified = {
        getattr(node.args[0], "id", None)
        for node in nodes
        if isinstance(node, ast.Call) and node.args
        if getattr(node.func, "id", None) in ("Forall", "Exists")
    }
    names = (node for node in nodes if isinstance(node, ast.Name))
    found: dict[str, Symbol] = {}
    for node in sorted(names, key=lambda own: (own.lineno, own.col_offset)):
        if node.id not in found and (node.id not in known or node.id in quantified):
            symbol = found[node.id] = Symbol(node.id)
            symbol._place, symbol._is_implicit = Place(path, node.lineno), True
    return found


def run(scope: Scope) -> Expression:
    assert scope.path is not None
    path = scope.path
    body, last = parse(path)
    predefined = {name: getattr(language(), name) for name in language().__all__}
    space: dict[str, Any] = {
        "__builtins__": {**vars(builtins), **BUILTINS, "__import__": importing},
        "__name__": "__property__",
        "__file__": path,
        "__path__": Path(path).absolute(),
        **predefined,
    }
    space |= symbols(path, [body, last], {*space, *vars(builtins)})
    scope.names |= {*predefined, "abs", "min", "max", "sum", "len", "True", "False"}
    try:
        statements, final = (
            ast.fix_missing_locations(Rewriter().visit(own))
            for own in (body, ast.Expression(last))
        )
        exec(compile(statements, path, "exec", dont_inherit=True), space)  # noqa: S102
        scope.names |= {
            name
            for name, own in space.items()
            if not (isinstance(own, Symbol) and own._is_implicit)
        }
        formula = eval(compile(final, path, "eval", dont_inherit=True), space)
    except PropertyError:
        raise
    except (Exception, SystemExit) as error:  # noqa: BLE001
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == path]
        place = Place(path, lines[-1] if lines else getattr(error, "lineno", None))
        if isinstance(error, SystemExit):
            cause = f"the file exits with {error.code!r} before it states its property"
            raise place.fault(cause, "let it reach its last expression") from None
        cause = f"{type(error).__name__}: {error}"
        raise place.fault(cause, "the file runs as Python; correct this line") from None
    if not isinstance(formula, Expression):
        raise Place(path, last.lineno).fault(
            "the last expression is no formula about a symbol",
            "end with one, like Forall(x, Implies(0 <= x <= 1, N(x) > 0))",
        )
    return formula
