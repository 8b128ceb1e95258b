"""DNNV's two forms of the command line."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

from .. import __version__
from ..errors import refusal

#: DNNV's verifiers, and ours.
VERIFIERS = [
    "nnprove", "bab", "eran", "marabou", "mipverify", "neurify", "nnenum", "planet", "reluplex",
    "verinet",
]  # fmt: skip
THREADS = ["marabou.num_workers", "neurify.max_thread", "nnenum.num_processes"]
IGNORED = [
    "eran.domain", "eran.timeout_lp", "eran.timeout_milp", "mipverify.optimizer",
    "neurify.max_depth",
]  # fmt: skip
USAGE = """\
python -m nnprove.dnnv PROPERTY --network NAME FILE... --VERIFIER [--prop.NAME VALUE]...
       python -m nnprove.dnnv MODEL PROPERTY --VERIFIER... [--prop.NAME VALUE]..."""


@dataclass(frozen=True)
class Request:
    property: str
    #: The key None is the model of the older form, which takes any name.
    networks: dict[str | None, str]
    parameters: dict[str, str]
    #: Each with its number of threads.
    verifiers: dict[str, int | None]
    ignored: list[str]
    violation: str | None
    #: A format and a folder.
    conversion: tuple[str, str] | None
    seed: int | None
    timeout: float | None
    is_quiet: bool


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise refusal(message, "see python -m nnprove.dnnv --help")


def parser() -> Parser:
    own = Parser(usage=USAGE, allow_abbrev=False)
    own.description = "DNNV's command line. A DNNP property is a program, and is run."
    add = own.add_argument
    add("files", nargs="+", help=argparse.SUPPRESS)
    add(
        "-N",
        "--network",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "FILE"),
    )
    add("--vnnlib", action="store_true", help="the property is VNN-LIB")
    add("--save-violation", metavar="FILE.npy", help="where a witness is saved")
    add(
        "--seed", type=int, help="for the search, and for the property's random numbers"
    )
    add("--timeout", type=float, metavar="SECONDS", help="for each verifier")
    add("-q", "--quiet", action="store_true", help="no warnings")
    add("-v", "--verbose", "--debug", action="store_true", help="no effect")
    add("-V", "--version", action="version", version=f"nnprove {__version__}")
    add("--convert", action="store_true", help="write the problem in another format")
    add("--convert.to", choices=["vnnlib", "rlv", "nnet"], default="vnnlib")
    add("--convert.dest", metavar="FOLDER", default=".")
    add = own.add_argument_group("verifiers").add_argument
    for name in VERIFIERS:
        add(f"--{name}", dest="verifiers", action="append_const", const=name)
    for name in THREADS:
        add(f"--{name}", type=int, metavar="THREADS")
    for name in IGNORED:
        add(f"--{name}", metavar="VALUE", help="ignored")
    return own


def without_parameters(words: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """argparse cannot know their names, and would take `-1e-3` for an option."""
    rest, parameters, waiting = [], {}, iter(words)
    for word in waiting:
        if not word.startswith("--prop."):
            rest.append(word)
            continue
        name, sign, joined = word.removeprefix("--prop.").partition("=")
        value = joined if sign else next(waiting, None)
        if value is None or (not sign and value.startswith("--")):
            raise refusal(f"{word} has no value", f"write {word} VALUE")
        parameters[name] = value
    return rest, parameters


def parse(words: Sequence[str] | None) -> Request:
    rest, parameters = without_parameters(sys.argv[1:] if words is None else words)
    given = vars(parser().parse_intermixed_args(rest))
    *models, stated = given["files"]
    networks: dict[str | None, str] = dict(given["network"])
    verifiers: dict[str, int | None] = dict.fromkeys(given["verifiers"] or [])
    if len(networks) < len(given["network"]):
        raise refusal("a name is given to --network twice", "give each name once")
    if len(models) + bool(networks) > 1:
        remedy = "give MODEL PROPERTY, or PROPERTY --network NAME FILE"
        raise refusal(f"`{models[0]}` is one file too many", remedy)
    if models:
        networks[None] = models[0]
    elif len(verifiers) > 1:
        remedy = "give one; `nnprove verify --engine A --engine B` compares several"
        raise refusal("this form of the command takes one verifier", remedy)
    if given["vnnlib"] and stated.lower().endswith((".py", ".dnnp")):
        raise refusal(f"{stated} is named like a DNNP program", "leave out --vnnlib")
    for option in THREADS:
        if (name := option.partition(".")[0]) in verifiers:
            verifiers[name] = given[option]
    return Request(
        stated,
        networks,
        parameters,
        verifiers,
        [name for name in IGNORED if given[name] is not None],
        given["save_violation"],
        (given["convert.to"], given["convert.dest"]) if given["convert"] else None,
        given["seed"],
        given["timeout"],
        given["quiet"],
    )
