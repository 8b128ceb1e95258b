import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def examples():
    return REPOSITORY / "examples"


@pytest.fixture(scope="session")
def corpus():
    folder = REPOSITORY.parent / "shared" / "corpus"
    if not folder.is_dir():
        pytest.skip("there is no ../shared/corpus beside the repository")
    return folder


@pytest.fixture(scope="session")
def command():
    return Path(os.environ.get("NNPROVE", REPOSITORY / "target" / "debug" / "nnprove"))
