"""Writes a formula as the JSON that `crates/formats/src/dnnp/program.rs` reads."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._network import Network
from . import networks
from .conditions import Condition, Junction
from .expression import Expression, leaves, reachable
from .lowering import declarations, values_of
from .quantifiers import search_of
from .scope import Scope
from .tensors import Node, Tensor

VERSION = 1


@dataclass(frozen=True)
class Program:
    text: str
    #: For messages.
    path: str
    #: In the order in which the text names them.
    networks: list[Network]
    names: list[str]


class Writer:
    """Lists the tensors that are asked for, operands first, and equal ones once."""

    def __init__(self) -> None:
        self.tensors: list[dict[str, Any]] = []
        self.networks: list[Network] = []
        self.numbers: dict[Node, int] = {}
        self.by_content: dict[object, int] = {}

    def tensor(self, root: Node) -> int:
        found, waiting = set(), [root]
        while waiting:
            if (node := waiting.pop()) not in self.numbers and node not in found:
                found.add(node)
                waiting += node.of
        for node in sorted(found, key=lambda own: own.serial):
            of, detail = tuple(self.numbers[own] for own in node.of), node.detail
            content = detail.tobytes() if isinstance(detail, np.ndarray) else detail
            key = node.op, math.prod(node.shape), of, content
            self.numbers[node] = self.by_content.setdefault(key, len(self.tensors))
            if self.numbers[node] == len(self.tensors):
                self.tensors.append(
                    {"shape": node.shape, "of": of, "op": self.op(node)}
                )
        return self.numbers[root]

    def op(self, node: Node) -> object:
        detail = node.detail
        if node.op == "apply":
            network, inputs, output = detail
            self.networks += [network] * (network not in self.networks)
            number = self.networks.index(network)
            detail = {"network": number, "inputs": inputs, "output": output}
        elif isinstance(detail, np.ndarray):
            detail = detail.tolist()
        return node.op if detail is None else {node.op: detail}

    def condition(self, own: Condition) -> object:
        if isinstance(own, bool):
            return {"all" if own else "any": []}
        if isinstance(own, Junction):
            return {"all" if own.is_all else "any": [*map(self.condition, own.parts)]}
        difference = Node("sub", own.left.shape, (own.left.node, own.right.node))
        return {
            "every" if own.is_every else "some": [self.tensor(difference), own.test]
        }

    def number_symbols(self, names: Iterable[str]) -> list[str]:
        """Puts numbers in place of their names, and gives those that are used."""
        ops = (own["op"] for own in self.tensors if isinstance(own["op"], dict))
        by_name = {op["symbol"]: op for op in ops if "symbol" in op}
        used = [name for name in names if name in by_name]
        for number, name in enumerate(used):
            by_name[name]["symbol"] = number
        return used


def write(formula: Expression, scope: Scope) -> Program:
    search, place, writer = search_of(formula, scope.names), formula._place, Writer()
    both = search.premise, search.condition
    expressions = reachable(*both)
    no_network = (
        "the property applies no network to a symbol",
        "compare N(x) with something",
    )
    symbols = declarations(expressions)
    if not any(isinstance(own._function, networks.Network) for own in expressions):
        raise place.fault(*no_network)
    try:
        values = values_of(expressions, symbols)
        premise, condition = (writer.condition(values[own._serial]) for own in both)
    except RecursionError:
        cause = "the property is nested too deeply"
        raise place.fault(cause, "give And and Or all their parts at once") from None
    if not writer.networks:
        # Constants may have decided every comparison of outputs, which is an answer too.
        nodes = (
            own.node for own in leaves([*values.values()]) if isinstance(own, Tensor)
        )
        applied = next((own for own in nodes if own.op == "apply"), None)
        if applied is None:
            raise place.fault(*no_network)
        writer.tensor(applied)
    names = [scope.used[own] for own in writer.networks]
    program = {
        "version": VERSION,
        "symbols": [
            {
                "name": name,
                "shape": symbols[name].shape,
                "is_double": symbols[name].dtype == np.float64,
            }
            for name in writer.number_symbols(search.names)
        ],
        "networks": names,
        "tensors": writer.tensors,
        "premise": premise,
        "condition": condition,
        "exists": search.exists,
    }
    text = json.dumps(program, separators=(",", ":"), allow_nan=False)
    return Program(text, scope.path or place.file, writer.networks, names)
