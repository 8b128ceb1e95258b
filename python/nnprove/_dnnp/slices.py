"""Parts of a network, numbered as DNNV numbers them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from .._network import Network
from .place import Refusal


@dataclass(frozen=True)
class Part:
    """What computes some operations of a network from some earlier ones."""

    network: Network
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]

    @staticmethod
    def whole(network: Network) -> "Part":
        operations = list(enumerate(network._operations))
        inputs = (k for k, own in operations if own.operator == "Input")
        outputs = sorted((rank, k) for k, own in operations for rank in own.outputs)
        return Part(network, tuple(inputs), tuple(k for _, k in outputs))

    def reads(self, operation: int) -> tuple[int, ...]:
        is_input = operation in self.inputs
        return () if is_input else self.network._operations[operation].reads

    def walk(self, roots: Iterable[int], stops: Callable[[int], bool]) -> list[int]:
        """Depth first from the outputs, which is the order of a cut's results and inputs."""
        seen: dict[int, None] = {}
        waiting = list(roots)[::-1]
        while waiting:
            if (own := waiting.pop()) not in seen:
                seen[own] = None
                waiting += () if stops(own) else self.reads(own)[::-1]
        return list(seen)

    def numbers(self, order: list[int]) -> tuple[dict[int, int], dict[int, int]]:
        """The shortest distances from the inputs, which are 0, and from the outputs, which are -1."""
        forward: dict[int, int] = {}
        for own in sorted(order):
            forward[own] = min((forward[k] + 1 for k in self.reads(own)), default=0)
        backward = dict.fromkeys(self.outputs, -1)
        for own in sorted(order, reverse=True):
            for k in self.reads(own):
                backward[k] = max(backward[own] - 1, backward.get(k, -len(order)))
        return forward, backward

    def cut(self, start: int, stop: int | None, choice: int | None) -> "Part":
        order = self.walk(self.outputs, lambda _: False)
        is_opaque = any(not self.network._operations[k].operator for k in order)
        if is_opaque and (start not in (0, 1) or stop is not None):
            cause = (
                "this network's format does not list operations, so it cannot be sliced"
            )
            raise Refusal(
                cause, "write it as ONNX with `nnprove convert`, and slice that"
            )
        forward, backward = self.numbers(order)
        outputs = list(self.outputs)
        if stop is not None and stop <= max(forward.values()):
            numbers = forward if stop >= 0 else backward
            outputs = [k for k in order if numbers[k] == stop - 1]
        if outputs and choice is not None:
            if not -len(outputs) <= choice < len(outputs):
                cause = f"this slice has no output {choice}; it has {len(outputs)}"
                raise Refusal(cause, "count from 0; to cut by operations, write N[a:b]")
            outputs = [outputs[choice]]

        def is_before(own: int) -> bool:
            return (forward if start >= 0 else backward)[own] < start

        if not outputs or all(map(is_before, outputs)):
            raise Refusal(
                "this slice keeps no operation",
                f"the operations are numbered from 0, the input, to {max(forward.values())}",
            )
        if start in (0, 1):
            return replace(self, outputs=tuple(outputs))
        inputs = (
            k for k in self.walk(outputs, is_before) if is_before(k) or k in self.inputs
        )
        return Part(self.network, tuple(inputs), tuple(outputs))
