"""Many `verify` questions in one call."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping

from . import _native
from ._network import Network
from ._problem import Arithmetic, Asserts, Ball, Numbers, Question, choice
from ._questions import answer
from ._results import Answer, illustrated
from ._run import Device, Progress, checked_timeout, running
from ._values import FilePath, Quantity
from .errors import InputError, refusal

#: A network and a property as `verify` takes them, and perhaps a timeout.
Instance = tuple[object, object] | tuple[object, object, float | None]


class Results(list[Answer | InputError]):
    """A plain list, but for its table in a notebook."""

    #: The network and the property of each result, by its `id`, so that the list may be sorted.
    _names: dict[int, tuple[str, str]]

    def _repr_html_(self) -> str:
        rows: list[tuple[list[str], float | None]] = []
        for own in self:
            names = self._names.get(id(own), ("", ""))
            if isinstance(own, Answer):
                rows.append(([*names, own.json["engine"], own.verdict], own.seconds))
            else:
                rows.append(([*names, "", "error"], None))
        totals = Counter(texts[-1] for texts, _ in rows)
        summary = ", ".join(f"{number} {kind}" for kind, number in totals.items())
        return illustrated(summary, _native.Drawing.of_batch(rows))


def names_of(row: object) -> tuple[str, str]:
    def name(part: object) -> str:
        if isinstance(part, (str, os.PathLike)):
            return str(os.fspath(part))[:200].encode(errors="replace").decode()
        return f"({type(part).__name__})"

    if isinstance(row, (tuple, list)) and len(row) >= 2:
        return name(row[0]), name(row[1])
    return "", ""


def batch(
    instances: FilePath | Iterable[Instance],
    *,
    grid: Quantity | None = None,
    arithmetic: Arithmetic | None = None,
    parameters: Mapping[str, object] | None = None,
    asserts: Asserts = "unsafe",
    engine: str = "auto",
    timeout: float | None = None,
    threads: int | None = None,
    memory: int | None = None,
    seed: int = 0,
    device: Device = "auto",
    progress: Progress = None,
    client: object = None,
) -> list[Answer | InputError]:
    """Verifies each row of a CSV file or a list. A row that is refused gets its error instead.

    `timeout` is for each row, and caps a row's own. With `client`, rows run at once on a cluster.
    """
    # Each source is held too, so that its `id` is not used again.
    networks: dict[object, tuple[object, Network]] = {}

    def read_once(source: object) -> object:
        """Rows that share a `Network` also share its journey to each worker."""
        key: object
        if isinstance(source, (str, bytes, os.PathLike)):
            key = os.fspath(source)
        elif hasattr(source, "SerializeToString"):
            key = id(source)
        else:
            return source
        if key not in networks:
            networks[key] = source, Network(source)
        return networks[key][1]

    def pose(row: object) -> tuple[_native.Problem, float | None] | InputError:
        if isinstance(row, InputError):
            return row
        if not isinstance(row, (tuple, list)) or len(row) not in (2, 3):
            cause = f"a {type(row).__name__} of this form is no instance"
            return refusal(cause, "give (network, property), and perhaps a timeout")
        source, stated, *own = row
        try:
            limits = [checked_timeout(limit) for limit in (*own, timeout)]
            source = read_once(source)
            problem, _ = Question(
                source, stated, None, None, Ball(), None, parameters, asserts, numbers
            ).pose()
        except InputError as error:
            return error
        return problem, min(filter(None, limits), default=None)

    numbers = Numbers(grid, arithmetic)
    checked_timeout(timeout)
    choice(asserts, "asserts", "unsafe", "safe")
    if not isinstance(instances, (os.PathLike, Iterable)):
        cause = f"a {type(instances).__name__} is no list of instances"
        raise refusal(cause, "give the path of a CSV file, or (network, property) rows")
    with running(
        None, threads, memory, seed, progress, engine, client=client, device=device
    ) as run:
        if isinstance(instances, (str, os.PathLike)):
            rows: Iterable[object] = _native.instances(instances)
        else:
            rows = instances
        named = [(names_of(row), pose(row)) for row in rows]
        posed = [problem for _, problem in named]
        results = iter(_native.batch([r for r in posed if isinstance(r, tuple)], run))

    def result(row: tuple[_native.Problem, object] | InputError) -> Answer | InputError:
        if isinstance(row, InputError):
            return row
        own = next(results)
        return answer(own, row[0].describe()) if isinstance(own, tuple) else own

    answers = Results(map(result, posed))
    answers._names = {id(own): row[0] for own, row in zip(answers, named, strict=True)}
    return answers
