"""Lazy expressions: each is a function with arguments, of which at least one is not known yet."""

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NoReturn

import numpy as np

from ..errors import PropertyError
from .place import Place, here, nearest
from .scope import SCOPE

Function = Callable[..., Any]
Method = Callable[..., "Expression"]

SERIALS = itertools.count()
OPPOSITES: dict[Function, Function] = {
    np.less: np.greater_equal,
    np.less_equal: np.greater,
    np.greater: np.less_equal,
    np.greater_equal: np.less,
    np.equal: np.not_equal,
    np.not_equal: np.equal,
}


class UnknownAttribute(PropertyError, AttributeError):
    """`hasattr` must still work on an expression."""


def leaves(value: object) -> Iterator[object]:
    """What is inside nested lists, tuples and slices."""
    if isinstance(value, slice):
        value = value.start, value.stop, value.step
    if isinstance(value, (list, tuple)):
        for part in value:
            yield from leaves(part)
    else:
        yield value


def mapped(change: Callable[[Any], object], value: object) -> Any:
    """The same nest, with each of its leaves changed."""
    if isinstance(value, slice):
        return slice(*mapped(change, (value.start, value.stop, value.step)))
    if isinstance(value, (list, tuple)):
        parts = [mapped(change, part) for part in value]
        return parts if isinstance(value, list) else tuple(parts)
    return change(value)


def is_lazy(value: object) -> bool:
    return any(isinstance(own, Expression) for own in leaves(value))


def method(function: Function) -> Method:
    return lambda *arguments, **options: Expression(function, arguments, options)


def reflected(function: Function) -> Method:
    return lambda self, other: Expression(function, (other, self))


class Expression:
    """A value or a truth that depends on symbols. It behaves like a numpy array where it can."""

    _is_symbolic = True

    def __init__(
        self,
        function: Function,
        arguments: tuple[object, ...],
        options: Mapping[str, object] | None = None,
        place: Place | None = None,
    ) -> None:
        # Later changes to an array must not reach into the formula.
        def kept(own: object) -> object:
            return own.copy() if isinstance(own, np.ndarray) else own

        self._function = function
        self._arguments: tuple[Any, ...] = mapped(kept, arguments)
        self._options = {key: mapped(kept, own) for key, own in (options or {}).items()}
        self._place = place or here()
        self._serial = next(SERIALS)

    __add__, __radd__ = method(np.add), reflected(np.add)
    __sub__, __rsub__ = method(np.subtract), reflected(np.subtract)
    __mul__, __rmul__ = method(np.multiply), reflected(np.multiply)
    __truediv__, __rtruediv__ = method(np.divide), reflected(np.divide)
    __floordiv__, __rfloordiv__ = method(np.floor_divide), reflected(np.floor_divide)
    __mod__, __rmod__ = method(np.remainder), reflected(np.remainder)
    __pow__, __rpow__ = method(np.power), reflected(np.power)
    __matmul__, __rmatmul__ = method(np.matmul), reflected(np.matmul)
    __and__, __rand__ = method(np.bitwise_and), reflected(np.bitwise_and)
    __or__, __ror__ = method(np.bitwise_or), reflected(np.bitwise_or)
    __neg__, __pos__ = method(np.negative), method(np.positive)
    __abs__, __invert__ = method(np.absolute), method(np.invert)
    __lt__, __le__ = method(np.less), method(np.less_equal)
    __gt__, __ge__ = method(np.greater), method(np.greater_equal)
    __eq__, __ne__ = method(np.equal), method(np.not_equal)  # type: ignore[assignment]
    __hash__ = object.__hash__
    __getitem__ = method(operator.getitem)
    sum, mean = method(np.sum), method(np.mean)
    max, min = method(np.max), method(np.min)
    argmax, argmin = method(np.argmax), method(np.argmin)
    flatten, ravel = method(np.ravel), method(np.ravel)
    squeeze, swapaxes = method(np.squeeze), method(np.swapaxes)
    clip, dot = method(np.clip), method(np.dot)

    def reshape(self, *shape: object) -> "Expression":
        return Expression(np.reshape, (self, shape[0] if len(shape) == 1 else shape))

    def transpose(self, *axes: object) -> "Expression":
        order = axes[0] if len(axes) == 1 else axes or None
        return Expression(np.transpose, (self, order))

    @property
    def T(self) -> "Expression":
        return self.transpose()

    def all(self) -> "Expression":
        from .logic import And

        self._comparison("all")
        return Expression(And, (self,))

    def any(self) -> "Expression":
        opposite = Expression(OPPOSITES[self._comparison("any")], self._arguments)
        return ~opposite.all()

    def _comparison(self, word: str) -> Function:
        if self._function not in OPPOSITES:
            cause = f"`{word}` of a symbolic value takes one comparison"
            raise here().fault(cause, "join several with And(...) or Or(...)")
        return self._function

    def _measure(self, function: Function) -> Any:
        """A fact about the shape: at once if that is known, and else as an expression."""
        from .lowering import declarations, values_of

        lazy = Expression(function, (self,))
        try:
            parts = reachable(lazy)
            return values_of(parts, declarations(parts))[lazy._serial]
        except PropertyError:
            return lazy

    @property
    def shape(self) -> Any:
        return self._measure(np.shape)

    @property
    def size(self) -> Any:
        return self._measure(np.size)

    @property
    def ndim(self) -> Any:
        return self._measure(np.ndim)

    def __len__(self) -> int:
        length = self._measure(len)
        if not isinstance(length, int):
            raise here().fault(
                "the length of this symbolic value is not known here",
                "take it from a network's `input_shape`, or give Symbol(name, shape=...)",
            )
        return length

    def __iter__(self) -> Iterator["Expression"]:
        return (self[index] for index in range(len(self)))

    def __array_ufunc__(
        self, ufunc: np.ufunc, way: str, *arguments: object, **options: object
    ) -> "Expression":
        if "out" in options:
            self.__array__()
        function = ufunc if way == "__call__" else getattr(ufunc, way)
        return Expression(function, arguments, options)

    def __array_function__(
        self,
        function: Function,
        types: object,
        arguments: tuple[Any, ...],
        options: Mapping[str, object],
    ) -> Any:
        if len(arguments) == 1 and not options:
            if function in (np.shape, np.size, np.ndim):
                return self._measure(function)
            if function in (np.all, np.any):
                return self.all() if function is np.all else self.any()
        return Expression(function, arguments, options)

    def __bool__(self) -> NoReturn:
        raise here().fault(
            "a symbolic value has no truth yet, which `and`, `or`, `not`, `if`, `in` "
            "and, outside a DNNP file, `a <= x <= b`, `min` and `max` would need",
            "write (a <= x) & (x <= b), and use And, Or, Not, IfThenElse, "
            "np.minimum and np.maximum",
        )

    def __array__(self, *_: object, **__: object) -> NoReturn:
        self._refuse_misspelt()
        raise here().fault(
            "a symbolic value cannot be stored in a numpy array",
            "join symbolic values with np.stack or np.concatenate",
        )

    def __float__(self) -> NoReturn:
        self._refuse_misspelt()
        raise here().fault(
            "a number is needed here, and this value is symbolic",
            "use numpy's functions on it; take shapes from a network's `input_shape`",
        )

    __int__ = __index__ = __float__

    def _refuse_misspelt(self) -> None:
        """For a use that no symbolic value has."""

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            self._refuse_misspelt()
        except PropertyError as error:
            raise UnknownAttribute(str(error), error.file, error.line) from None
        place, cause = here(), f"a symbolic value has no attribute `{name}`"
        raise UnknownAttribute(place.message(cause, "use numpy's functions"), *place)

    def _text(self, depth: int) -> str:
        def shown(own: object) -> str:
            if isinstance(own, Expression):
                return own._text(depth - 1) if depth else "..."
            return f"array{own.shape}" if isinstance(own, np.ndarray) else repr(own)

        name = getattr(self._function, "__name__", self._function)
        return f"{name}({', '.join(map(shown, self._arguments))})"

    def __repr__(self) -> str:
        return self._text(6)


class Symbol(Expression):
    """A variable. Without `shape`, it has that of the network input which it reaches."""

    def __init__(self, name: str, shape: int | Iterable[int] | None = None) -> None:
        super().__init__(Symbol, ())
        self.name = str(name)
        #: Whether it stands for a name that its file never assigns.
        self._is_implicit = False
        self._shape: tuple[int, ...] | None = None
        if shape is not None:
            lengths = np.ravel(np.asarray(shape))
            if lengths.size and (lengths.dtype.kind not in "iu" or lengths.min() < 1):
                cause = f"the shape of `{name}` is {shape!r}"
                raise here().fault(cause, "give whole numbers above zero, like (1, 3)")
            self._shape = tuple(lengths.tolist())

    def _refuse_misspelt(self) -> None:
        if self._is_implicit:
            scope = SCOPE.get()
            near = nearest(self.name, scope.names if scope else ())
            remedy = f"did you mean `{near}`?" if near else "assign or import it first"
            raise here().fault(
                f"`{self.name}` is never assigned, so it is a symbol, which has no such use",
                "add `import numpy as np`" if self.name == "np" else remedy,
            )

    def __call__(self, *_: object, **__: object) -> NoReturn:
        self._refuse_misspelt()
        cause = f"the symbol `{self.name}` cannot be called"
        raise here().fault(cause, f'for a network, write Network("{self.name}")')

    def _text(self, depth: int) -> str:
        return self.name


def reachable(*roots: Expression) -> list[Expression]:
    """All that they are made of, operands first. A long sum is too deep for recursion."""
    found, waiting = {own._serial: own for own in roots}, [*roots]
    while waiting:
        next_ = waiting.pop()
        for own in leaves((next_._arguments, *next_._options.values())):
            if isinstance(own, Expression) and own._serial not in found:
                found[own._serial] = own
                waiting.append(own)
    return [found[serial] for serial in sorted(found)]
