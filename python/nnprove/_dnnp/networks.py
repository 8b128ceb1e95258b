"""The networks of a property. One that has only a name is looked up when it is needed."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._network import Network as Loaded
from .._network import Operation, network_of
from .expression import Expression, is_lazy
from .place import Place, Refusal, here
from .scope import SCOPE
from .slices import Part
from .tensors import Shape, Tensor, make, operand, spread


class Details(NamedTuple):
    shape: Shape
    dtype: np.dtype[Any]


class Cut(NamedTuple):
    whole: "Network"
    start: int
    stop: int | None
    choice: int | None


class Chain(NamedTuple):
    inner: "Network"
    outer: "Network"


class Network:
    """A network by its name, which is bound later, or an `nnprove.Network`.

    On arrays it gives arrays, and on symbolic values expressions. Several outputs are a tuple.
    """

    def __init__(self, source: object = "N") -> None:
        self._place: Place = here()
        self._source: str | Loaded | Cut | Chain
        if isinstance(source, Network):
            self._source = source._source
        elif isinstance(source, (str, Cut, Chain)):
            self._source = source
        else:
            self._source = network_of(source)
        if isinstance(source, str) and (scope := SCOPE.get()):
            scope.known_networks.add(source)

    def _is_bound(self) -> bool:
        source = self._source
        if isinstance(source, (Cut, Chain)):
            return all(own._is_bound() for own in source if isinstance(own, Network))
        return isinstance(source, Loaded) or SCOPE.get() is not None

    def _parts(self) -> list[Part]:
        """In the order in which they run."""
        source, scope = self._source, SCOPE.get()
        if isinstance(source, Loaded):
            return [Part.whole(scope.use(source) if scope else source)]
        if isinstance(source, Chain):
            return source.inner._parts() + source.outer._parts()
        if isinstance(source, str):
            if scope is None:
                raise here().fault(
                    f"the network `{source}` is not bound yet, so its shapes are unknown",
                    "use an nnprove.Network in its place",
                )
            return [Part.whole(scope.find(source, self._place))]
        *first, last = source.whole._parts()
        try:
            if first and (source.start, source.stop) != (0, None):
                raise Refusal(
                    "a composition cannot be sliced", "slice first, then compose"
                )
            return [*first, last.cut(source.start, source.stop, source.choice)]
        except Refusal as refusal:
            raise self._place.fault(*refusal.args) from None

    def __getitem__(self, index: Any) -> "Network":
        """`N[a:b]` keeps the operations a to b - 1, and `N[a:b, i]` or `N[i]` the i-th output."""
        pair = (index, None) if isinstance(index, slice) else (slice(None), index)
        try:
            span, choice = index if isinstance(index, tuple) else pair
            start, stop, choice, step = (
                None if own is None else operator.index(own)
                for own in (span.start, span.stop, choice, span.step)
            )
        except (AttributeError, TypeError, ValueError):
            step = 0
        if step not in (None, 1):
            raise here().fault(
                "this is no slice of a network",
                "write N[a:b], N[a:b, i] or N[i], with whole numbers and no step",
            )
        return Network(Cut(self, start or 0, stop, choice))

    # Python would otherwise iterate by indexing, without end.
    __iter__ = None

    def compose(self, inner: object) -> "Network":
        """The network `x -> self(inner(x))`."""
        return Network(Chain(Network(inner), self))

    @property
    def input_details(self) -> tuple[Details, ...]:
        part = self._parts()[0]
        return details(part, part.inputs)

    @property
    def output_details(self) -> tuple[Details, ...]:
        part = self._parts()[-1]
        return details(part, part.outputs)

    @property
    def input_shape(self) -> tuple[Shape, ...]:
        return tuple(own.shape for own in self.input_details)

    @property
    def output_shape(self) -> tuple[Shape, ...]:
        return tuple(own.shape for own in self.output_details)

    def __call__(self, *arguments: object) -> Any:
        if is_lazy(arguments) or not self._is_bound():
            return Expression(self, arguments)
        try:
            return self._apply(*arguments)
        except Refusal as refusal:
            raise here().fault(*refusal.args) from None

    def _apply(self, *arguments: object) -> Any:
        """To lowered values."""
        for part in self._parts():
            arguments = tuple(results(part, arguments))
        return arguments[0] if len(arguments) == 1 else arguments

    def __repr__(self) -> str:
        source = self._source
        if isinstance(source, Chain):
            return f"{source.outer}.compose({source.inner})"
        if isinstance(source, Cut):
            stop = "" if source.stop is None else source.stop
            choice = "" if source.choice is None else f", {source.choice}"
            return f"{source.whole}[{source.start or ''}:{stop}{choice}]"
        return f"Network({source!r})" if isinstance(source, str) else repr(source)


def details(part: Part, operations: Sequence[int]) -> tuple[Details, ...]:
    every: Sequence[Operation] = part.network._operations
    return tuple(Details(every[k].shape, every[k].dtype) for k in operations)


def results(part: Part, arguments: Sequence[object]) -> list[object]:
    if len(arguments) != len(part.inputs):
        cause = f"the network takes {len(part.inputs)} input(s), and is given {len(arguments)}"
        raise Refusal(cause, "give one argument for each input")
    values = [operand(own) for own in arguments]
    for value, (shape, _) in zip(values, details(part, part.inputs)):
        # Axes of length 1 do not change the order of the elements.
        if [n for n in value.shape if n != 1] != [n for n in shape if n != 1]:
            raise Refusal(
                f"the network takes the shape {shape}, and is given {value.shape}",
                "reshape or transpose the argument",
            )
    arrays = [own for own in values if not isinstance(own, Tensor)]
    if len(arrays) == len(values):
        if (scope := SCOPE.get()) and scope.is_normalised:
            raise Refusal(
                "--mean and --std would apply to the symbols, but not to this array",
                "leave them out, and write the normalisation into the property",
            )
        return [part.network._evaluate([*part.inputs], arrays, k) for k in part.outputs]
    operands = [spread(own, own.shape) for own in values]
    return [
        make("apply", shape, operands, (part.network, part.inputs, k))
        for k, (shape, _) in zip(part.outputs, details(part, part.outputs))
    ]
