"""The manual's Python, and its commands that need the package, do what it shows.

`docs/extending.md` has the conventions. `crates/nnprove/tests/manual` runs the rest.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"[#;] (\w+\.\w+)\n")
NEEDS_PACKAGE = "# needs the Python package"
NEEDS_MORE = ("# needs a cluster\n", "# needs Stable-Baselines3\n")

PAGES = [
    page
    for page in [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]
    if any(
        language == "python" or NEEDS_PACKAGE in text
        for language, text in BLOCK.findall(page.read_text())
    )
]


def run_python(text, page, names):
    code = compile(text, page.name, "exec")
    if text.startswith("# needs "):
        assert text.startswith(NEEDS_MORE)
        return
    exec(code, names)  # noqa: S102
    for name in [name for name in names if name.startswith("test_")]:
        names.pop(name)()


def run_commands(language, text):
    prompt = r"^\$ " if language == "console" else "^"
    for entry in re.split(prompt, text.replace("\\\n", " "), flags=re.MULTILINE):
        line, _, shown = entry.partition("\n")
        if line.endswith(NEEDS_PACKAGE):
            done = subprocess.run(
                line, shell=True, capture_output=True, text=True, check=False
            )
            assert done.returncode == 0, (line, done.stderr)
            pattern = ".*".join(map(re.escape, shown.split("...")))
            printed = done.stdout + done.stderr
            assert re.match(pattern, printed, re.DOTALL), (line, printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_does_what_it_shows(page, examples, command, tmp_path, monkeypatch):
    folders = [command.resolve().parent, Path(sys.executable).parent]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)), prepend=os.pathsep)
    monkeypatch.setenv("NNPROVE_PYTHON", sys.executable)
    monkeypatch.chdir(tmp_path)
    shutil.copytree(examples, "examples")
    names = {"__name__": "__main__"}
    for language, text in BLOCK.findall(page.read_text()):
        if file := FILE_NAME.match(text):
            Path(file[1]).write_text(text)
        elif language == "python":
            run_python(text, page, names)
        elif language in ("sh", "console"):
            run_commands(language, text)


def test_the_pages_are_found():
    assert {"README.md", "python.md", "dnnp.md"} <= {page.name for page in PAGES}
