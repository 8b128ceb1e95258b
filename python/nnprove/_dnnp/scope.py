"""The networks and parameters that are given to a property, and which of them it has asked for."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from .._network import Network
from .place import RUNNING, Place, listed

SCOPE: ContextVar["Scope | None"] = ContextVar("scope", default=None)


@dataclass
class Scope:
    path: str | None
    networks: Mapping[str | None, Network]
    parameters: Mapping[str, object]
    #: Whether `--mean` or `--std` stands between the symbols and the network.
    is_normalised: bool
    #: Every name that the file can see, to suggest one for a misspelt symbol.
    names: set[str] = field(default_factory=set)
    known_networks: set[str] = field(default_factory=set)
    known_parameters: set[str] = field(default_factory=set)
    #: Those that were used, under their names in the program.
    used: dict[Network, str] = field(default_factory=dict)
    #: The name that took the network which was given without one.
    taker: str | None = None

    @contextmanager
    def entered(self) -> Iterator["Scope"]:
        outer, outer_path = SCOPE.set(self), RUNNING.set(self.path)
        try:
            yield self
        finally:
            SCOPE.reset(outer)
            RUNNING.reset(outer_path)

    def find(self, name: str, place: Place) -> Network:
        self.known_networks.add(name)
        if name in self.networks:
            return self.use(self.networks[name], name)
        if None in self.networks and self.taker in (None, name):
            self.taker = name
            return self.use(self.networks[None], name)
        if self.taker is not None:
            raise place.fault(
                f"the property uses the networks `{self.taker}` and `{name}`, and one is given",
                f"name each, as in --network {self.taker}=FILE --network {name}=FILE; "
                "in Python, give a dict of them",
            )
        given = f"; given: {listed(map(str, self.networks))}" if self.networks else ""
        raise place.fault(
            f"the network `{name}` is missing{given}",
            f'add --network {name}=FILE; in Python, give {{"{name}": ...}} as the network',
        )

    def use(self, network: Network, name: str = "N") -> Network:
        if network not in self.used:
            while name in self.used.values():
                name += "_"
            self.used[network] = name
        return network

    def refuse_surplus(self, path: str) -> None:
        for name in self.parameters:
            if name not in self.known_parameters:
                raise Place(path).fault(
                    f"the property has no parameter `{name}`; "
                    f"it has {listed(sorted(self.known_parameters))}",
                    f"correct --prop.{name}, or leave it out",
                )
        for key, network in self.networks.items():
            if key is None and network not in self.used:
                raise Place(path).fault(
                    "the property does not use the network that is given",
                    'refer to it as Network("N"), or give the formula alone',
                )
            if key not in (None, *self.known_networks) and network not in self.used:
                raise Place(path).fault(
                    f"the property has no network `{key}`; "
                    f"it has {listed(sorted(self.known_networks))}",
                    f"correct --network {key}, or leave it out",
                )
