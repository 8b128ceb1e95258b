"""Plants faults in a temporary copy of the sources, one at a time, and expects the tester to fail.

Arguments go to the tester. Without a fault, it must pass with the same ones.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]


class Fault(NamedTuple):
    name: str
    file: str
    right: str
    wrong: str


# Those in the lowest crates come last, since they rebuild the most.
FAULTS = [
    Fault(
        "an exact leaf takes a strict comparison as loose",
        "crates/engines/src/exact/search.rs",
        "form.row(relation.is_strict() || self.goal",
        "form.row(self.goal",
    ),
    Fault(
        "a box that is halved twice loses a quarter",
        "crates/engines/src/input_split/search/divide.rs",
        "self.split(half, false, children)",
        "self.split(half, false, children); children.pop();",
    ),
    Fault(
        "a circuit takes the Sign of zero as negative",
        "crates/boolean/src/derive/compare.rs",
        "Some([reaches, self.builder.all([reaches, passes])])",
        "Some([passes, passes])",
    ),
    Fault(
        "a cut of the forms drops its rounding term",
        "crates/bounds/src/linear/cuts.rs",
        "{ error * magnitude }",
        "{ 0.0 * error }",
    ),
    Fault(
        "the backward pass drops its rounding term",
        "crates/bounds/src/backward/certify.rs",
        "sums.total[k] - error * sums.size[k]",
        "sums.total[k] - 0.0 * error * sums.size[k]",
    ),
    Fault(
        "the line above a ReLU is a billionth too low",
        "crates/core/src/activation/relu.rs",
        "at_ends * (1.0 + 4.0 * f64::EPSILON)",
        "at_ends * (1.0 - 1e-9)",
    ),
]


def run_tester(tree: Path) -> subprocess.CompletedProcess[str]:
    build = ["cargo", "build", "--quiet", "--locked", "--profile", "checked"]
    build += ["--package", "nnprove-differential", "--target-dir", "target"]
    subprocess.run(build, cwd=tree, check=True)
    tester = tree / "target/checked/nnprove-differential"
    return subprocess.run(
        [tester, *sys.argv[1:]], check=False, capture_output=True, text=True
    )


def is_caught(fault: Fault, tree: Path) -> bool:
    path = tree / fault.file
    source = path.read_text()
    path.write_text(source.replace(fault.right, fault.wrong))
    result = run_tester(tree)
    path.write_text(source)
    caught = result.returncode == 1
    report = result.stdout.split("\n\n")[0]
    print(f"{'CAUGHT' if caught else 'MISSED'}: {fault.name}\n{report}\n", flush=True)
    return caught


def main() -> None:
    for fault in FAULTS:
        if (ROOT / fault.file).read_text().count(fault.right) != 1:
            sys.exit(f"{fault.file} must hold `{fault.right}` exactly once")
    control = run_tester(ROOT)
    if control.returncode != 0:
        sys.exit(f"the tester fails without a fault:\n{control.stdout}{control.stderr}")
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder)
        for name in ["Cargo.toml", "Cargo.lock"]:
            shutil.copy2(ROOT / name, tree)
        for name in ["crates", "target/checked"]:
            shutil.copytree(ROOT / name, tree / name)
        caught = sum(is_caught(fault, tree) for fault in FAULTS)
    print(f"{caught} of {len(FAULTS)} faults caught")
    sys.exit(caught < len(FAULTS))


if __name__ == "__main__":
    main()
