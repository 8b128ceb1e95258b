"""The Python syntax that means more in a DNNP file, since no object can overload it."""

import ast
import builtins
import operator
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np

from .expression import Expression, Function, is_lazy
from .logic import And, IfThenElse
from .place import here

TESTS: dict[str, Function] = {
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "Eq": operator.eq,
    "NotEq": operator.ne,
}


def chain(tests: tuple[str, ...], *values: object) -> object:
    return And(*(TESTS[own](a, b) for own, a, b in zip(tests, values, values[1:])))


def concrete(word: str, value: object) -> object:
    if isinstance(value, Expression):
        sign = {"and": "&", "or": "|", "not": "~"}[word]
        raise here().fault(
            f"`{word}` does not work on symbolic values",
            f"write {word.title()}(...), or {sign} with each comparison in parentheses",
        )
    return value


def invert(value: Any) -> object:
    return not value if isinstance(value, bool) else ~value


def choose(
    condition: object, then: Callable[[], object], otherwise: Callable[[], object]
) -> object:
    if isinstance(condition, Expression):
        return IfThenElse(condition, then(), otherwise())
    is_met = condition.all() if isinstance(condition, np.ndarray) else condition
    return then() if is_met else otherwise()


def discard(value: object) -> None:
    if is_lazy(value):
        raise here().fault(
            "this formula would be ignored, since only the last expression is the property",
            "assign it to a name, and join it to the last one with And",
        )


def folding(
    name: str, whole: Function, pair: Function, *arguments: Any, **options: Any
) -> object:
    """`min`, `max` or `sum`. Of one symbolic array, they take all elements."""
    if arguments and isinstance(arguments[0], Iterator):
        arguments = (list(arguments[0]), *arguments[1:])
    if options or not is_lazy(arguments):
        return getattr(builtins, name)(*arguments, **options)
    first, *rest = arguments
    if rest and name != "sum":
        return reduce(pair, arguments)
    parts = [whole(first)] if isinstance(first, Expression) else first
    return reduce(pair, [*parts, *rest])


def length(value: Any) -> Any:
    return value._measure(len) if isinstance(value, Expression) else len(value)


#: What a file finds among its built-in names.
BUILTINS: dict[str, object] = {
    "min": partial(folding, "min", np.min, np.minimum),
    "max": partial(folding, "max", np.max, np.maximum),
    "sum": partial(folding, "sum", np.sum, operator.add),
    "len": length,
    **{
        f"__{own.__name__}__": own for own in (chain, concrete, invert, choose, discard)
    },
}


def called(helper: str, at: ast.expr, *arguments: ast.expr) -> ast.expr:
    call = ast.Call(ast.Name(f"__{helper}__", ast.Load()), list(arguments), [])
    return ast.copy_location(call, at)


def delayed(body: ast.expr) -> ast.expr:
    none = ast.arguments(
        posonlyargs=[], args=[], kwonlyargs=[], kw_defaults=[], defaults=[]
    )
    return ast.copy_location(ast.Lambda(none, body), body)


class Rewriter(ast.NodeTransformer):
    """Turns that syntax into calls of the functions above."""

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        tests = [type(own).__name__ for own in node.ops]
        if len(tests) == 1 or not set(tests) <= set(TESTS):
            return node
        names = ast.Tuple([ast.Constant(own) for own in tests], ast.Load())
        return called("chain", node, names, node.left, *node.comparators)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        self.generic_visit(node)
        word = ast.Constant(type(node.op).__name__.lower())
        node.values = [called("concrete", own, word, own) for own in node.values]
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.Not):
            node.operand = called("concrete", node, ast.Constant("not"), node.operand)
        is_tilde = isinstance(node.op, ast.Invert)
        return called("invert", node, node.operand) if is_tilde else node

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        self.generic_visit(node)
        return called(
            "choose", node, node.test, delayed(node.body), delayed(node.orelse)
        )

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        self.generic_visit(node)
        if not isinstance(node.value, ast.Constant):
            node.value = called("discard", node.value, node.value)
        return node
